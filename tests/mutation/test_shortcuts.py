"""Each saving in how trials run: a trap that it would fall into if it were unsound, and proof that it is taken."""

import sys

import pytest

from pipeline.checks.bench import open_bench
from pipeline.checks.mutate import mutate
from pipeline.mutation.worker import Worker
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from tests.support.oracle import disagreements

BYSTANDER = "import time\n\n\ndef test_bystander():\n    time.sleep(0.1)\n"


@pytest.fixture
def judge(repo, monkeypatch):
    """Mutates the lines of lib.py that end in `#!`. Gives each line's outcomes, and every (order, mutant, trial)."""
    trials, run = [], Worker.run

    def recorded(worker, order, mutant=None):
        trials.append((order, mutant, trial := run(worker, order, mutant)))
        return trial

    def judge(source, files):
        repo.commit({**files, "tests/test_zz.py": BYSTANDER, "lib.py": source.replace("#!", "#")})
        repo.write({"lib.py": source})
        project = Project(repo.root)
        result = mutate(open_bench(project, sys.executable), Change.select(project.repository, None, None))
        assert (result.error, result.not_checked) == (None, [])
        assert [m["before"] for m in disagreements(repo.root, sys.executable, result.to_json())] == []
        # The slow way did not have to serve. A killer is also repeated in one process, which not every test allows.
        failed = [order.tests or [] for order, mutant, trial in trials if not mutant and trial.failure is not None]
        assert [tests for tests in failed if len(set(tests)) == len(tests)] == []
        outcomes = {}
        for mutant in result.mutants:
            outcomes.setdefault(mutant.before.removesuffix("#!").strip(), set()).add(mutant.outcome)
        return outcomes, trials

    monkeypatch.setattr(Worker, "run", recorded)
    return judge


def flags(*names):
    """Functions with one mutant each."""
    return "".join(f"def {name}({name}_):\n    return {name}_  #!\n\n\n" for name in names)


def test_failures_that_raise_nothing_in_the_test_itself_still_kill(judge):
    tests = """import pytest, random
import lib

random.seed(1)


def test_seeded():
    assert lib.late and random.random() == random.Random(1).random()


@pytest.mark.xfail(strict=True)
def test_known_fault():
    assert not lib.strict(1)


@pytest.fixture
def doubled(n, tmp_path):
    yield 2 * n
    assert lib.late(n)


@pytest.mark.parametrize("n", [1, 2])
def test_row(n, doubled):
    assert doubled == 2 * n
"""
    freezing = "import gc\n\n\ndef pytest_collection_finish():\n    gc.freeze()\n"
    outcomes, _ = judge(flags("strict", "late"), {"tests/test_a.py": tests, "conftest.py": freezing})
    assert outcomes == {"return strict_": {"killed"}, "return late_": {"killed"}}


def test_hooks_that_read_reports_or_fixtures_see_them_all(judge):
    conftest = """import pytest
import lib


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if call.when == "teardown" and not lib.reported(1):
        report.outcome = "failed"


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    assert lib.set_up(1)
"""
    tests = "import pytest\n\n\n@pytest.mark.parametrize('n', [1])\ndef test_row(n):\n    pass\n"
    outcomes, _ = judge(flags("reported", "set_up"), {"tests/test_a.py": tests, "conftest.py": conftest})
    assert outcomes == {"return reported_": {"killed"}, "return set_up_": {"killed"}}


def test_a_new_import_starts_before_the_source_was_first_read(judge):
    conftest = "import json\n\njson.TEXT = open('lib.py').read()\n"
    tests = "import json\nimport lib\n\n\ndef test_it():\n    assert 'return read_' in json.TEXT\n"
    outcomes, _ = judge(flags("read"), {"tests/test_a.py": tests, "conftest.py": conftest})
    assert outcomes == {"return read_": {"killed"}}


def test_doctests_and_rewritten_data_cost_no_new_import_or_worker(judge):
    source = 'def same(x):\n    """\n    >>> same(1)\n    1\n    """\n    return x  #!\n'
    tests = "import pathlib\n\n\ndef test_lib():\n    assert (file := pathlib.Path('count')).read_text() == '0'\n    file.write_text('1')\n"
    files = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "tests/test_lib.py": tests, "count": "0"}
    outcomes, trials = judge(source, files)
    assert outcomes == {"return x": {"killed"}}
    assert not any(order.cold or trial.spoiled for order, _, trial in trials)


# A way for code that runs during import to reach a test whose file does not import it: the line, and that test's check.
CHANNELS = {
    "LATE = 1": "getattr(__import__('lib'), 'LATE') == 1",
    "COPIED = 1": "__import__('sys').modules['middle'].copy == 1",
    "CHILD = 1": "__import__('subprocess').check_output([__import__('sys').executable, '-c', 'import lib; print(lib.CHILD)']) == b'1\\n'",
    "LISTED = 1": "shared.registry == [1]",
    "WEAK = 1": "[each.value for each in shared.listeners] == [1]",
    "INHERITED = 1": "shared.Base.__subclasses__()[0].value == 1",
    "PATCHED = 1": "__import__('json').patched == 1",
    "DEPTH = 2000": "__import__('sys').getrecursionlimit() == 2000",
    "WRITTEN = 1": "open('written').read() == '1'",
}  # fmt: skip
LEAKS = """shared.registry.append(LISTED)
shared.listeners.add(listener := shared.Listener(WEAK))
Child = type("Child", (shared.Base,), {"value": INHERITED})
json.patched = PATCHED
sys.setrecursionlimit(DEPTH or 1999)
pathlib.Path("written").write_text(str(WRITTEN))
"""
SHARED = """import weakref

registry, listeners = [], weakref.WeakSet()


class Base:
    pass


class Listener:
    def __init__(self, value):
        self.value = value
"""


def test_an_import_is_kept_from_only_the_tests_that_it_cannot_reach(judge):
    lines = "".join(f"{line}  #!\n" for line in (*CHANNELS, "ROW = 1", "UNUSED = 1"))
    checks = "".join(f"\n\ndef test_{n}():\n    assert {check}\n" for n, check in enumerate(CHANNELS.values()))
    files = {
        "shared.py": SHARED,
        "tests/__init__.py": "",
        "middle.py": "from lib import COPIED as copy\n",
        "tests/test_lib.py": "import lib, middle\n\n\ndef test_nothing():\n    pass\n",
        "tests/test_others.py": f"import shared\n{checks}",
        "tests/test_rows.py": "import lib, pytest\n\n\n@pytest.mark.parametrize('n', [lib.ROW])\ndef test_row(n):\n    assert n == 1\n",
        "tests/test_zy.py": BYSTANDER.replace("0.1", "0.2"),
    }  # fmt: skip
    outcomes, trials = judge(f"import json, pathlib, shared, sys\n\n{lines}{LEAKS}", files)
    assert outcomes == {**{line: {"killed"} for line in (*CHANNELS, "ROW = 1")}, "UNUSED = 1": {"survived"}}
    met = {ran.test for _, mutant, trial in trials if mutant and "UNUSED" in mutant.text for ran in trial.ran}
    assert "tests/test_rows.py::test_row[1]" in met
    assert "tests/test_zz.py::test_bystander" not in met


def test_a_call_during_import_is_kept_from_only_the_tests_that_it_cannot_reach(judge):
    source = "KEPT = []\n\n\n" + flags("kept", "lent", "marked", "idle")
    calling = "import lib, rows\n\nlib.KEPT.append(lib.kept(1))\nLENT = lib.lent(1)\nlib.idle(1)\n\n\ndef test_nothing():\n    pass\n"
    others = """import sys, pytest, lib, rows


@pytest.mark.parametrize("n", rows.ROWS)
def test_them(n):
    assert (lib.KEPT, n) == ([1], 1)


def test_borrowing():
    assert sys.modules["test_lib"].LENT == 1
"""
    rows = "import lib, pytest\n\nROWS = [pytest.param(lib.marked(1))]\n"
    outcomes, trials = judge(source, {"tests/test_lib.py": calling, "tests/test_others.py": others, "rows.py": rows})
    assert [line for line, found in outcomes.items() if found != {"killed"}] == ["return idle_"]
    met = {ran.test for _, mutant, trial in trials if mutant and mutant.function[0] == "idle" for ran in trial.ran}
    assert met == {"tests/test_lib.py::test_nothing", "tests/test_others.py::test_borrowing"}


def test_a_failure_that_watching_the_state_causes_is_no_kill(judge):
    tests = """import weakref, lib

KEPT = []


def test_keeps():
    KEPT.append({bool(lib.idle(1))})


def test_between():
    pass


def test_lets_go():
    lib.idle(1)
    gone = not KEPT or weakref.ref(KEPT.pop())() is None
    assert gone
"""
    assert judge(flags("idle"), {"tests/test_a.py": tests})[0] == {"return idle_": {"survived"}}


SHADOWED = {
    "edge": "return n > 5",
    "odd": "return n > 4",
    "again": "return n > 6",
    "child": "return n > 7",
    "message": 'assert n, "1"',
}


def test_a_mutant_is_kept_from_only_the_tests_in_which_it_makes_no_difference(judge):
    source = "".join(f"def {name}(n):\n    {line}  #!\n\n\n" for name, line in SHADOWED.items())
    tests = """import importlib, subprocess, sys, lib


class Odd(list):
    def __gt__(self, other):
        self.append(other)
        return False

    __ge__ = __gt__


def test_indifferent():
    assert all(getattr(lib, name)(0) is False for name in ("edge", "odd", "again", "child"))
    lib.message(1)


def test_at_the_edge():
    assert lib.edge(5) is False


def test_an_object_that_compares_in_its_own_way():
    assert (lib.odd(asked := Odd()), asked) == (False, [4])


def test_a_new_import():
    assert importlib.reload(lib).again(6) is False


def test_a_subprocess():
    assert subprocess.check_output([sys.executable, "-c", "import lib; print(lib.child(7))"]) == b"False\\n"
"""
    _, trials = judge(source, {"tests/test_a.py": tests})
    met = {
        mutant.text.strip() for _, mutant, trial in trials if mutant for ran in trial.ran if "indifferent" in ran.test
    }
    assert "return None" in met
    assert not [text for text in met if ">" in text or "XX" in text]


def test_a_red_test_beyond_the_first_killer_kills_nothing(repo):
    tests = "import lib\n\n\ndef test_first():\n    assert vars(lib)['A'] == 1\n\n\ndef test_red():\n    assert False\n"
    repo.commit({"tests/test_a.py": tests + "".join(f"\n\ndef test_{n}():\n    pass\n" for n in range(30))})
    repo.write({"lib.py": "A = 1\nB = 1\n"})
    report = repo.report("mutate", "--python", sys.executable).json
    assert {(m["before"], m["outcome"]) for m in report["mutants"]} == {("A = 1", "killed"), ("B = 1", "survived")}
