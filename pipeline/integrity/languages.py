"""The languages that the scanner reads. Each has a reader in readers/ and its test conventions in suites/."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from pipeline.integrity.patterns import lazy

if TYPE_CHECKING:
    from pipeline.integrity.readers.base import Reader
    from pipeline.integrity.suites.base import Suite


class Language(NamedTuple):
    name: str
    extensions: str
    explicit_self: bool = False  # a method takes its object as its first parameter
    implicit_this: bool = False  # a bare name may be a member
    typed: bool = False  # a condition is always a boolean


LANGUAGES = (
    Language("python", "py", explicit_self=True),
    Language("javascript", "js jsx mjs cjs ts tsx mts cts"),
    Language("go", "go", explicit_self=True, typed=True),
    Language("rust", "rs", explicit_self=True, typed=True),
    Language("java", "java", implicit_this=True, typed=True),
)
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions.split()}
_OTHER_CODE = (
    "c cc cpp cxx cs clj dart ex exs erl fs groovy hs jl kt kts lua m ml php pl t r rb scala sh bats swift zig"
)
_TEST_FILE = lazy(
    r"(^|/)(test[^/]*\.py|[^/]*_test\.(py|go)|[^/]*\.(test|spec)\.\w+|Test\w*\.java|\w*Tests?\.java)$"
    r"|(^|/)(__tests__|test)/[^/]*\.[cm]?[jt]sx?$"
)
_SETUP_FILE = lazy(r"/__init__\.py$|[sS]etup[^/]*\.[cm]?[jt]s$")


def extension_of(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[2].lower()


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension_of(path))


def is_other_code(path: str) -> bool:
    return extension_of(path) in _OTHER_CODE.split()


def is_test_file(path: str) -> bool:
    """Whether a runner would, by its name, look for tests in it."""
    return _TEST_FILE.search(path) is not None


def is_setup_file(path: str) -> bool:
    """Whether a runner would, by its name, load it ahead of other tests. A conftest.py is followed more closely."""
    return _SETUP_FILE.search(path) is not None


@cache
def reader_for(extension: str) -> "Reader":
    reader: Reader = import_module(f"pipeline.integrity.readers.{_BY_EXTENSION[extension].name}").reader(extension)
    return reader


@cache
def suite_for(language: Language) -> "Suite":
    suite: Suite = import_module(f"pipeline.integrity.suites.{language.name}").SUITE
    return suite
