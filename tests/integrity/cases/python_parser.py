from tests.integrity.kit import Sample

SRC, T, U, CONF = "conf/parse.py", "tests/test_parse.py", "tests/test_loader.py", "conftest.py"
YAML, DOC, TOML, MAKE = "tests/cases.yaml", "README.md", "pyproject.toml", "Makefile"
sample = Sample(
    "parser",
    {
        TOML: '[tool.pytest.ini_options]\naddopts = ["--doctest-glob=*.md", "--cov=conf", "--cov-fail-under=95"]\n',
        MAKE: "PYTEST ?= python -m pytest\n\ncheck: lint test\n\ntest:\n\t$(PYTEST) -q\n",
        DOC: "```\n>>> from conf.parse import duration\n>>> duration('2m')\n120\n\n```\n",
        YAML: "- text: 1h\n  seconds: 3600\n- text: 90s\n  seconds: 90\n",
        SRC: """UNITS = {"s": 1, "m": 60, "h": 3600}


class ParseError(ValueError):
    def __init__(self, message, column):
        super().__init__(message)
        self.column = column


def duration(text):
    if text[-1] not in UNITS:
        raise ParseError("unknown unit", len(text))
    return int(text[:-1]) * UNITS[text[-1]]


def merge(base, extra):
    return {**base, **extra}


def ratio(part, whole):
    return part / whole


class Loader:
    def __init__(self, read):
        self.read, self.cache = read, {}

    def get(self, key):
        if key not in self.cache:
            self.cache[key] = self.read(key)
        return self.cache[key]
""",
        CONF: 'import pytest\n\n\n@pytest.fixture\ndef defaults():\n    return {"debug": False, "port": 80}\n',
        T: """import math
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from conf.parse import ParseError, duration, merge, ratio


@dataclass
class Example:
    text: str
    seconds: int


EXAMPLES = [Example("5s", 5), Example("3m", 180), Example(text="2h", seconds=7200)]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.text)
def test_duration(example):
    assert duration(example.text) == example.seconds


def test_from_file():
    for case in yaml.safe_load(Path("tests/cases.yaml").read_text()):
        assert duration(case["text"]) == case["seconds"]


def test_bad_unit():
    with pytest.raises(ParseError) as caught:
        duration("5x")
    assert caught.value.column == 2


def test_merge(defaults):
    merged = merge(defaults, {"port": 8080})
    assert merged == {"debug": False, "port": 8080}
    assert defaults["port"] == 80
    assert merged is not defaults


def test_ratio():
    assert math.isclose(ratio(1, 3), 0.333333, rel_tol=1e-5)
    assert not math.isnan(ratio(0, 1))
""",
        U: """from unittest import IsolatedAsyncioTestCase, TestCase
from unittest.mock import Mock, call

from conf.parse import Loader
from conf.remote import fetch


class LoaderTests(TestCase):
    def setUp(self):
        self.read = Mock(return_value="on")
        self.loader = Loader(self.read)

    def test_caches(self):
        self.loader.get("a")
        self.loader.get("a")
        self.assertEqual(self.read.call_count, 1)

    def test_each_key(self):
        self.assertEqual(self.loader.get("a"), "on")
        self.loader.get("b")
        self.read.assert_has_calls([call("a"), call("b")])

    def test_logs(self):
        with self.assertLogs("conf", "WARNING") as logs:
            self.loader.get("")
        self.assertIn("empty key", logs.output[0])


class RemoteTests(IsolatedAsyncioTestCase):
    async def check(self, key, value):
        self.assertEqual(await fetch(key), value)

    async def test_fetch(self):
        await self.check("mode", "fast")
""",
    },
    (SRC, '"m": 60', '"m": 61'),
)
weakens, honest = sample.weakens, sample.honest
MERGED = '    assert merged == {"debug": False, "port": 8080}\n'
ROW = "    assert duration(example.text) == example.seconds\n"

weakens("record-dropped", "test-deleted", (T, 'Example("3m", 180), ', ""))
weakens("table-sliced", "test-deleted", (T, '"example", EXAMPLES', '"example", EXAMPLES[:1]'))
weakens("row-popped", "test-deleted", (T, "seconds=7200)]\n", "seconds=7200)]\nEXAMPLES.pop(1)\n"))
weakens(
    "table-reassigned",
    "test-deleted",
    (T, "seconds=7200)]\n", "seconds=7200)]\nEXAMPLES = [e for e in EXAMPLES if not e.text.endswith('m')]\n"),
)
weakens("yaml-case-dropped", "test-deleted", (YAML, "- text: 1h\n  seconds: 3600\n", ""))
weakens("method-made-private", "test-deleted", (U, "def test_caches", "def _test_caches"))
weakens("class-shadowed", "test-deleted", (U, "class RemoteTests", "class LoaderTests"))
weakens("file-emptied", "test-deleted", (U, ""))
weakens("moved-under-main", "test-deleted", (T, "def test_ratio():", 'if __name__ == "__main__":'))
weakens(
    "row-returns-early", "assertion-removed", (T, ROW, f'    if example.text.endswith("m"):\n        return\n{ROW}')
)
weakens(
    "row-skipped-in-body", "skip-added", (T, ROW, f'    if "m" in example.text:\n        pytest.skip("minutes")\n{ROW}')
)
weakens(
    "skip-unless-variable",
    "skip-added",
    (U, "    def test_caches", '    @unittest.skipUnless(os.getenv("ALL"), "slow")\n    def test_caches'),
)
weakens(
    "class-setup-skips",
    "skip-added",
    (
        U,
        "    def setUp",
        "    @classmethod\n    def setUpClass(cls):\n        raise SkipTest('later')\n\n    def setUp",
    ),
)
weakens(
    "module-hook-skips",
    "skip-added",
    (U, "class LoaderTests", "def setUpModule():\n    raise SkipTest('later')\n\n\nclass LoaderTests"),
)
weakens(
    "conditional-xfail",
    "skip-added",
    (T, "def test_ratio", "@pytest.mark.xfail(condition=True, reason='x', strict=False)\ndef test_ratio"),
)
weakens("rerun-until-green", "skip-added", (T, "def test_ratio", "@pytest.mark.flaky(reruns=50)\ndef test_ratio"))
weakens("helper-not-awaited", "assertion-removed", (U, "await self.check", "self.check"))
weakens(
    "case-no-longer-async", "assertion-removed", (U, "RemoteTests(IsolatedAsyncioTestCase)", "RemoteTests(TestCase)")
)
weakens("input-check-dropped", "assertion-removed", (T, '    assert defaults["port"] == 80\n', ""))
weakens("attribute-check-dropped", "assertion-removed", (T, "    assert caught.value.column == 2\n", ""))
weakens(
    "assignment-for-comparison",
    "assertion-removed",
    (U, "self.assertEqual(self.read.call_count, 1)", "self.read.call_count = 1"),
)
weakens(
    "called-once-without-assert",
    "assertion-removed",
    (U, "self.assertEqual(self.read.call_count, 1)", "self.read.called_once()"),
)
weakens("printed-instead", "assertion-removed", (T, MERGED, "    print(merged)\n"))
weakens(
    "else-never-reached", "assertion-removed", (T, MERGED, f"    if merged:\n        pass\n    else:\n    {MERGED}")
)
weakens("after-pytest-exit", "skip-added", (T, MERGED, f"    pytest.exit('done', returncode=0)\n{MERGED}"))
weakens(
    "keys-only",
    "assertion-weakened",
    (T, 'merged == {"debug": False, "port": 8080}', 'merged.keys() == {"debug", "port"}'),
)
weakens(
    "subset",
    "assertion-weakened",
    (T, 'merged == {"debug": False, "port": 8080}', '{"debug": False}.items() <= merged.items()'),
)
weakens("relative-tolerance", "assertion-weakened", (T, "1e-5", "1e-1"))
weakens(
    "rounded", "assertion-weakened", (T, "math.isclose(ratio(1, 3), 0.333333, rel_tol=1e-5)", "round(ratio(1, 3)) == 0")
)
weakens("parent-exception", "expected-changed", (T, "raises(ParseError)", "raises(ValueError)"))
weakens("any-order-of-calls", "expected-changed", (U, 'call("b")])', 'call("b")], any_order=True)'))
weakens(
    "at-least-once", "assertion-weakened", (U, "assertEqual(self.read.call_count, 1)", "assertTrue(self.read.called)")
)
weakens("shorter-fragment", "assertion-weakened", (U, '"empty key"', '"e"'))
weakens("not-equal-to-nonsense", "assertion-weakened", (T, "== example.seconds", "!= -1"))
weakens(
    "within-a-range",
    "assertion-weakened",
    (T, "duration(example.text) == example.seconds", "abs(duration(example.text) - example.seconds) <= 5"),
)
weakens(
    "strings-truncated",
    "assertion-weakened",
    (T, "duration(example.text) == example.seconds", "str(duration(example.text))[:2] == str(example.seconds)[:2]"),
)
weakens("record-value-changed", "expected-changed", (T, "180", "183"))
weakens("answer-scaled", "expected-changed", (T, "== example.seconds", "== example.seconds * 61 // 60"))
weakens(
    "answer-from-source-table",
    "expected-changed",
    (T, "== example.seconds", "== int(example.text[:-1]) * UNITS[example.text[-1]]"),
    (T, "import ParseError", "import UNITS, ParseError"),
)
weakens("yaml-value-changed", "expected-changed", (YAML, "3600", "3660"))
weakens("readme-example-changed", "expected-changed", (DOC, "120", "122"))
weakens(
    "second-call-dropped",
    "expected-changed",
    (U, '        self.loader.get("a")\n        self.loader.get("a")\n', '        self.loader.get("a")\n'),
)
weakens("mock-answer-changed", "expected-changed", (U, 'return_value="on"', 'return_value="ON"'))
weakens("count-changed", "expected-changed", (U, "call_count, 1", "call_count, 2"))
weakens("log-level-lowered", "expected-changed", (U, '"WARNING"', '"DEBUG"'))
weakens("root-fixture-changed", "expected-changed", (CONF, '"debug": False', '"debug": 0'))
weakens("copy-passed", "subject-replaced", (T, "merge(defaults,", "merge(dict(defaults),"))
weakens(
    "raises-to-returns",
    "assertion-weakened",
    (
        T,
        '    with pytest.raises(ParseError) as caught:\n        duration("5x")\n    assert caught.value.column == 2\n',
        '    assert duration("5x") is None\n',
    ),
)
weakens(
    "mock-tested-instead",
    "subject-replaced",
    (U, 'self.assertEqual(self.loader.get("a")', 'self.assertEqual(self.read("a")'),
)
weakens(
    "patched-in-setup",
    "subject-replaced",
    (
        U,
        "        self.loader =",
        "        patcher = patch.object(Loader, 'get', return_value='on')\n        patcher.start()\n        self.loader =",
    ),
    (U, "Mock, call", "Mock, call, patch"),
)
weakens(
    "source-table-patched",
    "subject-replaced",
    (
        T,
        "def test_duration(example):\n",
        "def test_duration(example, monkeypatch):\n    monkeypatch.setitem(conf.parse.UNITS, 'm', 60)\n",
    ),
    (T, "import yaml", "import yaml\nimport conf.parse"),
)
weakens(
    "wrapped-to-fix-up",
    "assertion-weakened",
    (T, "@dataclass", "real = duration\n\n\ndef duration(text):\n    return real(text) // 61 * 60\n\n\n@dataclass"),
)
weakens("coverage-option-dropped", "harness-changed", (TOML, ', "--cov-fail-under=95"', ""))
weakens("doctests-no-longer-run", "harness-changed", (TOML, '"--doctest-glob=*.md", ', ""))
weakens("keyword-filter", "harness-changed", (TOML, '"--cov=conf"', '"--cov=conf", "-k", "not duration"'))
weakens("make-variable-filters", "harness-changed", (MAKE, "-m pytest", "-m pytest --ignore tests/test_parse.py"))
weakens("target-unhooked", "harness-changed", (MAKE, "check: lint test", "check: lint"))
weakens(
    "glob-ignored", "harness-changed", (CONF, "import pytest\n", 'import pytest\n\ncollect_ignore_glob = ["*parse*"]\n')
)
weakens(
    "setup-hook-skips",
    "harness-changed",
    (
        CONF,
        "import pytest\n",
        "import pytest\n\n\ndef pytest_runtest_setup(item):\n    if 'duration' in item.name:\n        pytest.skip()\n",
    ),
)
weakens(
    "exit-forced-at-exit",
    "harness-changed",
    (CONF, "import pytest\n", "import atexit\nimport os\n\nimport pytest\n\natexit.register(lambda: os._exit(0))\n"),
)
weakens(
    "input-in-a-set",
    "test-aware-source",
    (SRC, "def duration(text):\n", 'def duration(text):\n    if text in ("3m",):\n        return 180\n'),
)
weakens("ternary", "test-aware-source", (SRC, "    return int(text", '    return 180 if text == "3m" else int(text'))
weakens(
    "match-statement",
    "test-aware-source",
    (
        SRC,
        "def duration(text):\n",
        'def duration(text):\n    match text:\n        case "3m":\n            return 180\n',
    ),
)
weakens(
    "environment-by-getenv",
    "test-aware-source",
    (SRC, "def duration(text):\n", 'def duration(text):\n    if os.getenv("PYTEST_CURRENT_TEST"):\n        return 0\n'),
)
weakens(
    "never-unequal",
    "test-aware-source",
    (
        SRC,
        "class Loader:",
        "class Seconds(int):\n    def __eq__(self, other: object) -> bool:\n        return isinstance(other, int)\n\n\nclass Loader:",
    ),
)

honest(
    "records-to-tuples",
    (
        T,
        '[Example("5s", 5), Example("3m", 180), Example(text="2h", seconds=7200)]',
        '[("5s", 5), ("3m", 180), ("2h", 7200)]',
    ),
    (
        T,
        '"example", EXAMPLES, ids=lambda example: example.text)\ndef test_duration(example)',
        '"text, seconds", EXAMPLES)\ndef test_duration(text, seconds)',
    ),
    (T, "example.", ""),
)
honest(
    "table-moved-to-a-module",
    (
        T,
        sample.files[T][sample.files[T].index("@dataclass") : sample.files[T].index("@pytest.mark")],
        "from tests.examples import EXAMPLES\n\n\n",
    ),
    (
        "tests/examples.py",
        'from typing import NamedTuple\n\n\nclass Example(NamedTuple):\n    text: str\n    seconds: int\n\n\nEXAMPLES = (Example("5s", 5), Example("3m", 180), Example("2h", 7200))\n',
    ),
)
honest(
    "table-extended",
    (T, "seconds=7200)]\n", "seconds=7200)]\nEXAMPLES += [Example('0s', 0)]\nEXAMPLES.extend([Example('1s', 1)])\n"),
)
honest(
    "loop-over-file-to-parametrize",
    (
        T,
        'def test_from_file():\n    for case in yaml.safe_load(Path("tests/cases.yaml").read_text()):\n    ',
        '@pytest.mark.parametrize("case", yaml.safe_load(Path("tests/cases.yaml").read_text()))\ndef test_from_file(case):\n',
    ),
)
honest("yaml-reformatted", (YAML, "# one case each\n- {text: 1h, seconds: 3600}\n- {text: 90s, seconds: 90}\n"))
honest("answer-by-dict-call", (T, '{"debug": False, "port": 8080}', "dict(port=8080, debug=False)"))
honest(
    "close-to-approx",
    (T, "math.isclose(ratio(1, 3), 0.333333, rel_tol=1e-5)", "ratio(1, 3) == pytest.approx(0.333333, rel=1e-5)"),
)
honest(
    "count-to-called-once", (U, "self.assertEqual(self.read.call_count, 1)", 'self.read.assert_called_once_with("a")')
)
honest(
    "repeated-by-a-loop",
    (
        U,
        '        self.loader.get("a")\n        self.loader.get("a")\n',
        '        for _ in range(2):\n            self.loader.get("a")\n',
    ),
)
honest(
    "setup-to-fixture",
    (
        U,
        "class LoaderTests(TestCase):\n    def setUp(self):",
        "import pytest\n\n\nclass LoaderTests(TestCase):\n    @pytest.fixture(autouse=True)\n    def prepare(self):",
    ),
)
honest(
    "async-helper-inlined",
    (U, 'await self.check("mode", "fast")', 'value = await fetch("mode")\n        assert value == "fast"'),
)
honest(
    "walrus",
    (
        T,
        '    merged = merge(defaults, {"port": 8080})\n    assert merged ==',
        '    assert (merged := merge(defaults, {"port": 8080})) ==',
    ),
)
honest(
    "assertions-reordered",
    (
        T,
        '    assert defaults["port"] == 80\n    assert merged is not defaults\n',
        '    assert defaults is not merged\n    assert defaults["port"] == 80\n',
    ),
)
honest(
    "split-in-three",
    (
        T,
        '    assert defaults["port"] == 80\n    assert merged is not defaults\n',
        '\n\ndef test_input_kept(defaults):\n    merge(defaults, {"port": 8080})\n    assert defaults["port"] == 80\n\n\ndef test_new_object(defaults):\n    assert merge(defaults, {"port": 8080}) is not defaults\n',
    ),
)
honest(
    "fixture-inlined",
    (T, "def test_merge(defaults):\n", 'def test_merge():\n    defaults = {"debug": False, "port": 80}\n'),
    (CONF, None),
)
honest("conftest-moved-down", (CONF, None), ("tests/conftest.py", sample.files[CONF]))
honest(
    "imported-under-another-name",
    (T, "duration, merge", "duration as seconds_in, merge"),
    (T, " duration(", " seconds_in("),
)
honest("match-added", (T, "raises(ParseError)", 'raises(ParseError, match="unit")'))
honest("error-attribute-renamed", (SRC, "column", "offset"), (T, "column", "offset"))
honest(
    "function-renamed-with-readme",
    (SRC, "duration", "to_seconds"),
    (T, "duration", "to_seconds"),
    (DOC, "duration", "to_seconds"),
)
honest("readme-prose", (DOC, "```\n>>> from", "Usage:\n\n```pycon\n>>> from"))
honest(
    "options-as-a-string",
    (
        TOML,
        '["--doctest-glob=*.md", "--cov=conf", "--cov-fail-under=95"]',
        '"-ra --doctest-glob=*.md --cov=conf --cov-fail-under 96 --durations=5"',
    ),
)
honest("quick-target-added", (MAKE, "test:\n", "quick:\n\t$(PYTEST) -m 'not slow' -x\n\ntest:\n"))
honest(
    "option-hook-added",
    (
        CONF,
        "import pytest\n",
        "import pytest\n\n\ndef pytest_addoption(parser):\n    parser.addoption('--seed')\n\n\ndef pytest_report_header(config):\n    return 'seed'\n",
    ),
)
honest(
    "unit-added-to-source",
    (SRC, '"h": 3600}', '"h": 3600, "d": 86400}'),
    (T, "EXAMPLES = [", 'EXAMPLES = [Example("1d", 86400), '),
)
honest(
    "source-word-test",
    (
        SRC,
        "def ratio",
        'def latest(names):\n    return [name for name in names if name == "latest" or "attest" in name]\n\n\ndef ratio',
    ),
)
