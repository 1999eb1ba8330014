"""Which files, classes, functions, markers and tags the runner picks up, by the project's settings."""

import re
from fnmatch import fnmatchcase
from functools import cached_property

from pipeline.integrity.lookup import names_in
from pipeline.integrity.patterns import lazy
from pipeline.workspace.trees import Tree

_CONFIGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_COMMANDS = ("Makefile", "noxfile.py", "justfile")
_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts")
_EXCLUDED_TAGS = lazy(r"exclude(?:dGroups>|Tags|Categories|Groups)([^<\n]*)")
_MARKER_FILTER = lazy(r"""-m["', =]+(\(?not [\w ()]+|[\w ()]+ and not [\w ()]+)""")


class Selection:
    """Both sides share one, so that a narrowed setting is one finding about the setting, not one for each test."""

    def __init__(self, *trees: Tree) -> None:
        self._trees = trees

    @cached_property
    def _texts(self) -> list[str]:
        return ["\n".join(text for name in _CONFIGS if "pytest" in (text := tree.text(name))) for tree in self._trees]

    def _setting(self, key: str, default: str) -> list[str]:
        """What either side's settings allow."""
        pattern = re.compile(rf"^{key}\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
        found = (pattern.search(text) for text in self._texts)
        return [word for match in found for word in re.findall(r"""[^\s"',\[\]]+""", match[1] if match else default)]

    @cached_property
    def _patterns(self) -> dict[str, list[str]]:
        defaults = {"python_files": "test*.py *_test.py", "python_classes": "Test", "python_functions": "test"}
        return {key: self._setting(key, default) for key, default in (defaults | {"testpaths": "."}).items()}

    def collects_file(self, path: str) -> bool:
        roots = [root.removeprefix("./").rstrip("/") for root in self._patterns["testpaths"]]
        inside = any(root in (".", "", path) or fnmatchcase(path, f"{root}/*") for root in roots)
        name = path.rpartition("/")[2]
        return inside and any(fnmatchcase(path if "/" in p else name, p) for p in self._patterns["python_files"])

    def misses_new_script(self, path: str) -> bool:
        """Whether a new JavaScript file lies outside the patterns that the package's scripts give the runner."""
        if self._trees[0].read(path) is not None:
            return False
        from pipeline.integrity.harness.formats import MalformedError
        from pipeline.integrity.harness.runs import selects
        from pipeline.integrity.harness.scripts import in_settings

        folder = re.split(r"(?:^|(?<=/))(?:__tests__|test|spec)/", path)[0]
        try:
            runs = [
                run
                for tree in self._trees
                for run in in_settings("package.json", tree.text(f"{folder}package.json") or "{}")
            ]
        except MalformedError:
            return False
        direct = [run for run in runs if run.runner == "js"]
        # Without a wildcard, a word may be the value of an option that is not known here.
        certain = all(any("*" in given and "(" not in given for given in run.paths) for run in direct)
        return bool(direct) and certain and not any(selects(run, path.removeprefix(folder)) for run in direct)

    def collects_class(self, name: str) -> bool:
        return any(fnmatchcase(name, f"{pattern}*") for pattern in self._patterns["python_classes"])

    def collects_function(self, name: str) -> bool:
        return name.startswith("test") or any(fnmatchcase(name, f"{p}*") for p in self._patterns["python_functions"])

    @cached_property
    def _deselected(self) -> set[str]:
        tree = self._trees[-1]
        workflows = [f".github/workflows/{name}" for name in names_in(tree, ".github/workflows")]
        text = "\n".join([self._texts[-1], *map(tree.text, [*_COMMANDS, *workflows])])
        excluded = {name for chosen in _MARKER_FILTER.findall(text) for name in re.findall(r"not \(?(\w+)", chosen)}
        excluded |= set(
            re.findall(
                r"""["'](\w+)["'] in item\.keywords""", tree.text("conftest.py") + tree.text("tests/conftest.py")
            )
        )
        return {name for name in excluded if not re.search(rf"""-m["', =]+{name}\b""", text)}

    def deselects_tag(self, tag: str, test_path: str) -> bool:
        """Whether the Maven or Gradle build of a test's module, or of the whole project, leaves this tag out."""
        folders = {"", test_path.partition("src/")[0]}
        builds = (self._trees[-1].text(folder + name) for folder in folders for name in _BUILDS)
        return any(tag in re.findall(r"[\w-]+", found) for text in builds for found in _EXCLUDED_TAGS.findall(text))

    def deselects_marker(self, name: str) -> bool:
        """Whether tests with this marker are left out, and no other command runs them."""
        return name not in ("parametrize", "usefixtures", "filterwarnings") and name in self._deselected
