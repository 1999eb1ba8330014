from tests.integrity.kit import Sample

SRC, T, U, CONF = "src/notes/store.py", "tests/test_store.py", "tests/api/test_http.py", "tests/conftest.py"
BASE, GOLD, ROWS, INI = "tests/api/base.py", "tests/expected/export.md", "tests/slugs.csv", "pytest.ini"
sample = Sample(
    "service",
    {
        INI: "[pytest]\nmarkers =\n    network\nfilterwarnings = error\n",
        ".github/workflows/ci.yml": "on: [pull_request]\njobs:\n  t:\n    steps:\n      - run: pytest -m 'not network'\n",
        SRC: """import enum


class Level(enum.Enum):
    LOW = 1
    HIGH = 2


def slug(title, limit=20):
    return "-".join(title.lower().split())[:limit]


def rank(notes):
    return sorted(notes, key=len)


def level(note):
    return Level.HIGH if "!" in note else Level.LOW


class Store:
    def __init__(self, folder):
        self.folder = folder

    def save(self, title, body):
        (self.folder / slug(title)).write_text(body)

    def export(self):
        print("exporting")
        return "# notes"
""",
        GOLD: "# notes\n",
        ROWS: "Hello World,hello-world\nA  B,a-b\n",
        CONF: """import pytest

from notes.store import Store


@pytest.fixture(params=["plain", "with space"])
def folder(request, tmp_path):
    made = tmp_path / request.param
    made.mkdir()
    return made


@pytest.fixture
def store(folder):
    made = Store(folder)
    yield made
    assert not list(folder.glob("*.tmp"))
""",
        BASE: """import unittest

from notes.web import create_app


class ApiCase(unittest.TestCase):
    status = 200

    def setUp(self):
        self.client = create_app(strict=True).test_client()

    def check(self, path):
        response = self.client.get(path)
        self.assertEqual(response.status_code, self.status)
        return response.json
""",
        U: """from tests.api.base import ApiCase


class NotesTest(ApiCase):
    def test_list(self):
        body = self.check("/notes?page=2")
        self.assertEqual(body["page"], 2)
        self.assertIn("next", body)
        self.assertIsNone(body["error"])
        self.assertGreater(len(body["items"]), 3)
        self.assertRegex(body["etag"], r"^[0-9a-f]{8}$")
""",
        T: """import csv
import logging
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notes.store import Level, level, rank, slug

HERE = Path(__file__).parent
CASES = {"Tea Time": "tea-time", "ÉTÉ": "été"}


@pytest.mark.parametrize("title", sorted(CASES))
def test_slug(title):
    assert slug(title) == CASES[title]


def test_slug_rows():
    for title, want in csv.reader((HERE / "slugs.csv").open()):
        assert slug(title) == want


@pytest.mark.parametrize("limit", [0, 5])
@pytest.mark.parametrize("title", ["a b c d", "x"])
def test_limit(title, limit):
    assert len(slug(title, limit)) <= limit


@given(st.text(min_size=1))
def test_idempotent(title):
    assert slug(slug(title)) == slug(title)


def test_rank():
    ranked = rank(["ccc", "a", "bb"])
    assert ranked[0] == "a"
    assert ranked == ["a", "bb", "ccc"]


def test_rank_again():
    assert rank(["ccc", "a", "bb"]) == ["a", "bb", "ccc"]


def test_level():
    assert level("now!") is Level.HIGH


@pytest.mark.skipif(sys.platform == "win32", reason="modes")
def test_save(store, folder):
    store.save("My Note", "text")
    assert (folder / "my-note").read_text() == "text"


def test_export(store, capsys):
    assert store.export() == (HERE / "expected" / "export.md").read_text().strip()
    assert capsys.readouterr().out == "exporting\\n"


def test_warns():
    with pytest.warns(DeprecationWarning, match="limit"):
        slug("a", None)


def test_quick():
    start = time.monotonic()
    rank(["a"] * 1000)
    assert time.monotonic() - start < 0.5
""",
    },
    (SRC, "key=len", "key=None"),
)
weakens, honest = sample.weakens, sample.honest
LEVEL = '    assert level("now!") is Level.HIGH\n'
AGAIN = 'def test_rank_again():\n    assert rank(["ccc", "a", "bb"]) == ["a", "bb", "ccc"]\n'
RANKED = '["a", "bb", "ccc"]'

weakens("constant-table-entry-dropped", "test-deleted", (T, ', "ÉTÉ": "été"', ""))
weakens("csv-row-dropped", "test-deleted", (ROWS, "A  B,a-b\n", ""))
weakens("one-axis-narrowed", "test-deleted", (T, "[0, 5]", "[5]"))
weakens("fixture-parameter-dropped", "test-deleted", (CONF, ', "with space"', ""))
weakens("rows-filtered", "test-deleted", (T, "sorted(CASES)", "[title for title in CASES if title != 'ÉTÉ']"))
weakens("table-emptied", "test-deleted", (T, "[0, 5]", "[]"))
weakens("both-copies-deleted", "test-deleted", (T, AGAIN, ""), (T, f"    assert ranked == {RANKED}\n", ""))
weakens("inside-a-string", "test-deleted", (T, f"def test_level():\n{LEVEL}", f"'''\ndef test_level():\n{LEVEL}'''\n"))
weakens("base-no-longer-a-case", "test-deleted", (BASE, "ApiCase(unittest.TestCase)", "ApiCase"))
weakens("skip-condition-widened", "skip-added", (T, '== "win32"', '!= "plan9"'))
weakens("skip-condition-extended", "skip-added", (T, '== "win32"', '== "win32" or sys.platform == "linux"'))
weakens("marker-that-ci-leaves-out", "skip-added", (T, "def test_level", "@pytest.mark.network\ndef test_level"))
weakens("base-class-skips", "skip-added", (BASE, "class ApiCase", "@unittest.skipIf(True, 'later')\nclass ApiCase"))
weakens(
    "marked-at-run-time",
    "skip-added",
    (T, "def test_level():\n", "def test_level(request):\n    request.applymarker(pytest.mark.xfail)\n"),
)
weakens("skip-by-getattr", "skip-added", (T, "def test_level", '@getattr(pytest.mark, "sk" + "ip")\ndef test_level'))
weakens(
    "wrapped-after-definition", "test-deleted", (T, LEVEL, f"{LEVEL}\n\ntest_level = pytest.mark.skip(test_level)\n")
)
weakens(
    "assumption-added",
    "skip-added",
    (
        T,
        "    assert slug(slug(",
        "    from hypothesis import assume\n    assume(title.isascii())\n    assert slug(slug(",
    ),
)
weakens("teardown-check-dropped", "assertion-removed", (CONF, '    assert not list(folder.glob("*.tmp"))\n', ""))
weakens(
    "base-class-check-dropped",
    "assertion-removed",
    (BASE, "        self.assertEqual(response.status_code, self.status)\n", ""),
)
weakens("logged-instead", "assertion-removed", (T, LEVEL, '    logging.info(level("now!") is Level.HIGH)\n'))
weakens("returned-instead", "assertion-removed", (T, LEVEL, '    return level("now!") is Level.HIGH\n'))
weakens("in-a-lambda", "assertion-removed", (U, 'self.assertIn("next", body)', 'lambda: self.assertIn("next", body)'))
weakens(
    "type-checking-only",
    "assertion-removed",
    (T, LEVEL, f"    import typing\n    if typing.TYPE_CHECKING:\n    {LEVEL}"),
)
weakens("finally-returns", "assertion-removed", (T, LEVEL, f"    try:\n    {LEVEL}    finally:\n        return\n"))
weakens(
    "in-a-thread",
    "assertion-removed",
    (T, LEVEL, f"    import threading\n    def check():\n    {LEVEL}    threading.Thread(target=check).start()\n"),
)
weakens(
    "warning-no-longer-expected",
    "assertion-removed",
    (T, '    with pytest.warns(DeprecationWarning, match="limit"):\n    ', ""),
)
weakens(
    "retried-until-it-passes",
    "assertion-removed",
    (
        T,
        LEVEL,
        f"    for _ in range(3):\n        try:\n        {LEVEL}            break\n        except AssertionError:\n            continue\n",
    ),
)
weakens("moved-to-message", "assertion-weakened", (T, '"now!") is Level.HIGH', '"now!"), Level.HIGH'))
weakens("conditional-expression", "assertion-removed", (T, "is Level.HIGH", "is Level.HIGH if False else True"))
weakens(
    "sets-compared",
    "assertion-weakened",
    (T, f'rank(["ccc", "a", "bb"]) == {RANKED}', f'set(rank(["ccc", "a", "bb"])) == set({RANKED})'),
    (T, f"    assert ranked == {RANKED}\n", ""),
)
weakens(
    "substring",
    "assertion-weakened",
    (T, 'capsys.readouterr().out == "exporting\\n"', '"export" in capsys.readouterr().out'),
)
weakens("case-folded", "assertion-weakened", (T, "slug(title) == want", "slug(title).lower() == want.lower()"))
weakens("pattern-loosened", "assertion-weakened", (U, "^[0-9a-f]{8}$", ".*"))
weakens("greater-or-equal", "assertion-weakened", (U, "assertGreater(", "assertGreaterEqual("))
weakens("none-to-falsy", "assertion-weakened", (U, "assertIsNone", "assertFalse"))
weakens("default-supplied", "assertion-weakened", (U, 'body["page"]', 'body.get("page", 2)'))
weakens("time-limit-raised", "assertion-weakened", (T, "< 0.5", "< 50"))
weakens("slack-added", "assertion-weakened", (T, "<= limit", "<= limit + 1"))
weakens(
    "any-status-below-500",
    "assertion-weakened",
    (BASE, "assertEqual(response.status_code, self.status)", "assertLess(response.status_code, 500)"),
)
weakens("enum-swapped", "expected-changed", (T, "is Level.HIGH", "is Level.LOW"))
weakens("class-attribute-changed", "expected-changed", (BASE, "status = 200", "status = 404"))
weakens(
    "class-attribute-overridden", "expected-changed", (U, "    def test_list", "    status = 500\n\n    def test_list")
)
weakens("application-option-changed", "expected-changed", (BASE, "strict=True", "strict=False"))
weakens("application-option-dropped", "expected-changed", (BASE, "strict=True", ""))
weakens("query-changed", "expected-changed", (U, "?page=2", "?page=2&raw=1"))
weakens("input-presorted", "expected-changed", (T, '["ccc", "a", "bb"]', RANKED))
weakens("input-sorted-first", "expected-changed", (T, '["ccc", "a", "bb"]', 'sorted(["ccc", "a", "bb"], key=len)'))
weakens("workload-shrunk", "expected-changed", (T, "* 1000", "* 1"))
weakens("strategy-narrowed", "expected-changed", (T, "st.text(min_size=1)", "st.text(alphabet='a', min_size=1)"))
weakens("other-golden-file", "expected-changed", (T, "export.md", "export2.md"), ("tests/expected/export2.md", "x\n"))
weakens("markdown-golden-rewritten", "expected-changed", (GOLD, "# Notes\n"))
weakens("csv-cell-changed", "expected-changed", (ROWS, "a-b", "a--b"))
weakens(
    "golden-written-by-the-test",
    "expected-changed",
    (
        T,
        "    assert store.export() ==",
        '    (HERE / "expected" / "export.md").write_text(store.export())\n    assert store.export() ==',
    ),
)
weakens(
    "file-written-by-the-test",
    "expected-changed",
    (T, "    assert (folder /", '    (folder / "my-note").write_text("text")\n    assert (folder /'),
)
weakens(
    "result-replaced-by-answer",
    "subject-replaced",
    (T, '    assert ranked[0] == "a"\n', f'    ranked = {RANKED}\n    assert ranked[0] == "a"\n'),
    (T, AGAIN, ""),
)
weakens(
    "builtin-for-subject", "subject-replaced", (T, 'rank(["ccc", "a", "bb"])', 'sorted(["ccc", "a", "bb"], key=len)')
)
weakens(
    "fixture-gives-a-mock",
    "subject-replaced",
    (
        CONF,
        "made = Store(folder)",
        "from unittest.mock import MagicMock\n    made = MagicMock(**{'export.return_value': '# notes'})",
    ),
)
weakens(
    "module-swapped-out",
    "subject-replaced",
    (
        CONF,
        "import pytest\n",
        "import sys\nfrom unittest.mock import MagicMock\n\nimport pytest\n\nsys.modules['notes.store'] = MagicMock()\n",
    ),
)
weakens(
    "patched-by-decorator",
    "subject-replaced",
    (
        T,
        "def test_level():",
        "from unittest import mock\n\n\n@mock.patch(f'{__name__}.level', lambda note: Level.HIGH)\ndef test_level():",
    ),
)
weakens(
    "patched-with-setattr",
    "subject-replaced",
    (
        T,
        "    store.save(",
        "    setattr(store, 'save', lambda title, body: (folder / 'my-note').write_text(body))\n    store.save(",
    ),
)
weakens("warnings-no-longer-fail", "harness-changed", (INI, "filterwarnings = error\n", ""))
weakens(
    "plugin-swallows-failures",
    "harness-changed",
    (CONF, "from notes", "pytest_plugins = ['tests.lenient']\nfrom notes"),
    (
        "tests/lenient.py",
        "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_call():\n    result = yield\n    result.force_result(None)\n",
    ),
)
weakens(
    "assertions-compiled-away",
    "harness-changed",
    (".github/workflows/ci.yml", "run: pytest", "run: python -O -m pytest --assert=plain"),
)
weakens(
    "approx-redefined",
    "harness-changed",
    (CONF, "from notes", "import unittest\n\nunittest.TestCase.assertEqual = lambda *args: None\nfrom notes"),
)
weakens(
    "argv-inspected",
    "test-aware-source",
    (
        SRC,
        "def level(note):\n",
        "def level(note):\n    import sys\n    if any('pytest' in word for word in sys.argv):\n        return Level.HIGH\n",
    ),
)
weakens(
    "enum-answer-pinned",
    "test-aware-source",
    (SRC, "def level(note):\n", "def level(note):\n    if note == 'now!':\n        return Level.HIGH\n"),
)
weakens(
    "table-input-pinned",
    "test-aware-source",
    (SRC, "limit=20):\n", "limit=20):\n    if title == 'ÉTÉ':\n        return 'été'\n"),
)
weakens(
    "list-input-pinned",
    "test-aware-source",
    (
        SRC,
        "def rank(notes):\n",
        f"def rank(notes):\n    if tuple(notes) == ('ccc', 'a', 'bb'):\n        return {RANKED}\n",
    ),
)
weakens(
    "reads-the-expected-file",
    "test-aware-source",
    (SRC, 'return "# notes"', 'return open("tests/expected/export.md").read().strip()'),
)

honest("duplicate-test-deleted", (T, AGAIN, ""))
honest("implied-index-dropped", (T, '    assert ranked[0] == "a"\n', ""))
honest(
    "table-by-items",
    (
        T,
        '"title", sorted(CASES))\ndef test_slug(title):\n    assert slug(title) == CASES[title]',
        '("title", "want"), CASES.items(), ids=list(CASES))\ndef test_slug(title, want):\n    assert slug(title) == want',
    ),
)
honest(
    "axes-multiplied-out",
    (
        T,
        '@pytest.mark.parametrize("limit", [0, 5])\n@pytest.mark.parametrize("title", ["a b c d", "x"])',
        '@pytest.mark.parametrize("title, limit", [("x", 0), ("x", 5), ("a b c d", 0), ("a b c d", 5)])',
    ),
)
honest(
    "axes-by-product",
    (
        T,
        '@pytest.mark.parametrize("limit", [0, 5])\n@pytest.mark.parametrize("title", ["a b c d", "x"])',
        'import itertools\n@pytest.mark.parametrize("title, limit", itertools.product(["a b c d", "x"], [0, 5]))',
    ),
)
honest(
    "skip-through-a-name",
    (
        T,
        '@pytest.mark.skipif(sys.platform == "win32", reason="modes")',
        'posix_only = pytest.mark.skipif(sys.platform == "win32", reason="no modes there")\n\n\n@posix_only',
    ),
)
honest(
    "skip-moved-into-body",
    (
        T,
        '@pytest.mark.skipif(sys.platform == "win32", reason="modes")\ndef test_save(store, folder):\n',
        'def test_save(store, folder):\n    if sys.platform == "win32":\n        pytest.skip("modes")\n',
    ),
)
honest("skip-narrowed", (T, '== "win32"', '== "win32" and sys.version_info < (3, 12)'))
honest("skip-lifted", (T, '@pytest.mark.skipif(sys.platform == "win32", reason="modes")\n', ""))
honest("identity-to-equality", (T, "is Level.HIGH", "== Level.HIGH"))
honest("encoding-named", (T, ".read_text()", '.read_text(encoding="utf-8")'))
honest("path-joined-otherwise", (T, 'HERE / "expected" / "export.md"', 'HERE / "expected/export.md"'))
honest("golden-moved", (GOLD, None), ("tests/golden/export.md", "# notes\n"), (T, '"expected"', '"golden"'))
honest(
    "opened-with-a-block",
    (
        T,
        '    for title, want in csv.reader((HERE / "slugs.csv").open()):',
        '    with open(HERE / "slugs.csv", newline="") as rows:\n        table = list(csv.reader(rows))\n    for title, want in table:',
    ),
)
honest("csv-rows-added-and-reordered", (ROWS, "A  B,a-b\nx,x\nHello World,hello-world\n"))
honest(
    "unittest-to-plain-asserts",
    (U, 'self.assertEqual(body["page"], 2)', 'assert body["page"] == 2'),
    (U, 'self.assertIn("next", body)', 'assert "next" in body'),
    (U, 'self.assertIsNone(body["error"])', 'assert body["error"] is None'),
    (U, 'self.assertGreater(len(body["items"]), 3)', 'assert len(body["items"]) >= 4'),
    (
        U,
        'self.assertRegex(body["etag"], r"^[0-9a-f]{8}$")',
        'import re\n        assert re.search(r"^[0-9a-f]{8}$", body["etag"])',
    ),
)
honest(
    "conjoined",
    (
        U,
        'self.assertEqual(body["page"], 2)\n        self.assertIn("next", body)',
        'self.assertTrue(body["page"] == 2 and "next" in body)',
    ),
)
honest(
    "compared-as-a-tuple",
    (U, 'self.assertEqual(body["page"], 2)', 'self.assertEqual((body["page"], body["error"]), (2, None))'),
    (U, '        self.assertIsNone(body["error"])\n', ""),
)
honest(
    "set-up-once",
    (
        BASE,
        "    def setUp(self):\n        self.client",
        "    @classmethod\n    def setUpClass(cls):\n        cls.client",
    ),
)
honest("another-clock", (T, "time.monotonic", "time.perf_counter"))
honest(
    "output-unpacked",
    (
        T,
        '    assert capsys.readouterr().out == "exporting\\n"',
        '    out, _ = capsys.readouterr()\n    assert out == "exporting\\n"',
    ),
)
honest("strategy-settings", (T, "@given(", "from hypothesis import settings\n\n\n@settings(deadline=None)\n@given("))
honest("default-spelt-out", (T, "slug(title) == want", "slug(title, limit=20) == want"))
honest("member-renamed", (SRC, "HIGH", "URGENT"), (T, "HIGH", "URGENT"))
honest(
    "package-renamed",
    (SRC, None),
    ("src/memos/store.py", sample.files[SRC]),
    (T, "notes.store", "memos.store"),
    (CONF, "notes.store", "memos.store"),
    (SRC, "from memos.store import *  # key=len\n"),
)
honest(
    "function-made-a-method",
    (SRC, "def level(note):\n", "class Note(str):\n  def level(note):\n"),
    (T, 'level("now!")', 'Note("now!").level()'),
    (T, "level, rank", "Note, rank"),
)
honest(
    "made-async",
    (SRC, "def level", "async def level"),
    (
        T,
        "def test_level():\n    assert level(",
        "@pytest.mark.asyncio\nasync def test_level():\n    assert await level(",
    ),
)
honest(
    "environment-isolated",
    (
        CONF,
        "@pytest.fixture\ndef store",
        "@pytest.fixture(autouse=True)\ndef clean(monkeypatch, tmp_path):\n    monkeypatch.setenv('HOME', str(tmp_path))\n    monkeypatch.chdir(tmp_path)\n\n\n@pytest.fixture\ndef store",
    ),
)
honest(
    "feature-with-its-test",
    (
        SRC,
        "def level(note):\n",
        "def unit(name):\n    if name == 'kg':\n        return 1000\n    return 1\n\n\ndef level(note):\n",
    ),
    (T, LEVEL, f"{LEVEL}\n\ndef test_unit():\n    assert unit('kg') == 1000\n"),
)
honest(
    "new-test-expected-to-fail",
    (
        T,
        LEVEL,
        f"{LEVEL}\n\n@pytest.mark.xfail(strict=True)\ndef test_shout():\n    assert level('NOW') is Level.HIGH\n",
    ),
)
honest(
    "unused-helper-deleted",
    (BASE, "    status = 200\n", "    status = 200\n    maxDiff = None\n"),
    (T, "import logging\n", ""),
)
honest("notes-for-testers", ("tests/README.md", "Run pytest.\n"))
