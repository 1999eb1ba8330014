"""Projects built to provoke wrong verdicts, each checked against the plain oracle."""

import sys

import pytest

from tests.support.oracle import disagreements

# Slow enough that leaving it out is worth the trouble, so the quick way of confirming survivors is what is tested.
BYSTANDER = "import time\n\n\ndef test_bystander():\n    time.sleep(0.06)\n"
SEES_NOTHING = "from lib import *\n\n\ndef test_first():\n    {}\n"

# name -> (lib.py, its tests by file, whether any mutant escapes)
TRAPS = {
    "module and class level code, and defaults": (
        "LIMIT = 3\n\n\nclass Box:\n    size = 2\n\n    def grow(self, by=1, unused=7):\n        return self.size + by\n",
        {"a": "from lib import *\n\n\ndef test_it():\n    assert (LIMIT, Box().grow()) == (3, 3)\n"},
        True,
    ),
    "a function that runs during import, and in parametrize": (
        "def key():\n    return 'k'\n\n\ndef rows():\n    return [1, 2]\n\n\nKEY = key()\n",
        {
            "a": "import pytest\nfrom lib import *\n\n\ndef test_key():\n    assert key() == KEY\n\n\n"
            "@pytest.mark.parametrize('n', rows())\ndef test_row(n):\n    assert n < 3\n"
        },
        True,
    ),
    "a closure and a generator made at import": (
        "def adder(n):\n    def add(x):\n        return x + n\n    return add\n\n\ndef ids():\n    yield 7\n\n\nadd = adder(2)\nIDS = ids()\n",
        {"a": "from lib import *\n\n\ndef test_it():\n    assert (add(3), next(IDS)) == (5, 7)\n"},
        False,
    ),
    "lru_cache, filled by a test that checks nothing": (
        "import functools\n\n\n@functools.cache\ndef rate():\n    return 5\n",
        {"a": SEES_NOTHING.format("rate()"), "b": "from lib import *\n\n\ndef test_later():\n    assert rate() == 5\n"},
        False,
    ),
    "a memo that is filled, read and cleared": (
        "MEMO = {}\n\n\ndef fill():\n    MEMO['rate'] = 5\n",
        {
            "a": SEES_NOTHING.format("fill()") + "\n\ndef test_second():\n    assert 5 in MEMO.values()\n\n\n"
            "def test_third():\n    fill()\n    MEMO.clear()\n"
        },
        True,
    ),
    "state in a file, a buffer and the environment": (
        "import os\n\nBUFFER = bytearray(1)\n\n\ndef save():\n    BUFFER[0] = 9\n    os.environ['MODE'] = '1'\n    open('out', 'w').write('2')\n",
        {
            "a": SEES_NOTHING.format("save()"),
            "b": "import os\nfrom lib import *\n\n\ndef test_later():\n    assert (BUFFER[0], os.environ['MODE'], open('out').read()) == (9, '1', '2')\n",
        },
        True,
    ),
    "a session fixture": (
        "def load():\n    return {'rate': 5}\n",
        {
            "conftest": "import pytest\nfrom lib import load\n\n\n@pytest.fixture(scope='session')\ndef data():\n    return load()\n",
            "a": "def test_first(data):\n    pass\n",
            "b": "def test_later(request):\n    assert request.getfixturevalue('data') == {'rate': 5}\n",
        },
        False,
    ),
    "subprocesses, forked and spawned": (
        "def one():\n    return 1\n\n\ndef two():\n    return 2\n\n\ndef never():\n    return 3\n\n\ndef leave():\n    raise SystemExit(4)\n",
        {
            "a": "import multiprocessing, os, subprocess, sys\nimport lib\n\n\n"
            "def test_command():\n    assert subprocess.check_output([sys.executable, '-c', 'import lib; print(lib.one())']) == b'1\\n'\n\n\n"
            "def test_fork():\n    if (child := os.fork()) == 0:\n        os._exit(lib.two() or 0)\n    assert os.waitpid(child, 0)[1] >> 8 == 2\n\n\n"
            "def test_spawn():\n    (child := multiprocessing.get_context('spawn').Process(target=lib.leave)).start()\n    child.join()\n    assert child.exitcode == 4\n"
        },
        True,
    ),
    "tests that depend on their order, with warnings as errors": (
        "SEEN = []\n\n\ndef note(x):\n    SEEN.append(x)\n\n\ndef total():\n    return sum(SEEN) * 1\n",
        {"a": SEES_NOTHING.format("note(2)"), "b": "from lib import *\n\n\ndef test_total():\n    assert total() == 2\n"},
        True,
    ),
    "subtests, properties and async generators": (
        "class Box:\n    @property\n    def size(self):\n        return self.__side() * 3\n\n    def __side(self):\n        return 2\n\n\nasync def count():\n    yield 1\n",
        {
            "a": "import unittest\nfrom lib import *\n\n\nclass It(unittest.IsolatedAsyncioTestCase):\n"
            "    def test_size(self):\n        with self.subTest():\n            self.assertEqual(Box().size, 6)\n\n"
            "    async def test_count(self):\n        self.assertEqual([n async for n in count()], [1])\n"
        },
        False,
    ),
    "a thread started at import": (
        "import concurrent.futures\n\nPOOL = concurrent.futures.ThreadPoolExecutor(1)  # pragma: no mutate\nPOOL.submit(int).result()  # pragma: no mutate\n\n\ndef later():\n    return POOL.submit(abs, -2).result()\n",
        {"a": "from lib import *\n\n\ndef test_it():\n    assert later() == 2\n"},
        True,
    ),
    "a test that rewrites a file, and one that binds a fixed port": (
        "def bump(n):\n    return n + 1\n",
        {
            "a": "import socket\nfrom lib import *\n\n\ndef test_it():\n    n = int(open('count').read())\n    open('count', 'w').write('5')\n"
            "    with socket.create_server(('127.0.0.1', 47613)):\n        assert n == 0 and bump(n) != 2\n"
        },
        True,
    ),
    "a module that is imported late": (
        "RATE = 2\n\n\ndef scale(x):\n    return x * RATE\n",
        {"a": "def test_it():\n    import lib\n    assert lib.scale(3) == 6\n"},
        False,
    ),
}  # fmt: skip


def mutated(repo, source, tests, extra=None):
    files = {"conftest.py" if name == "conftest" else f"tests/test_{name}.py": text for name, text in tests.items()}
    settings = "[pytest]\nfilterwarnings =\n    error\n    ignore::pytest.PytestUnraisableExceptionWarning\n"
    repo.commit({**files, "tests/test_ab.py": BYSTANDER, "pytest.ini": settings, "count": "0", **(extra or {})})
    repo.write({"lib.py": source})
    return repo.report("mutate", "--python", sys.executable).json


@pytest.mark.parametrize(("source", "tests", "some_escape"), TRAPS.values(), ids=TRAPS)
def test_verdicts_agree_with_the_oracle(repo, source, tests, some_escape):
    report = mutated(repo, source, tests)
    assert report["error"] is None
    assert disagreements(repo.root, sys.executable, report) == []
    outcomes = {mutant["outcome"] for mutant in report["mutants"]}
    assert ("killed" in outcomes, not outcomes.isdisjoint({"survived", "not-covered"})) == (True, some_escape)


def test_a_line_that_no_subprocess_runs_is_not_covered(repo):
    report = mutated(repo, *TRAPS["subprocesses, forked and spawned"][:2])
    assert {m["before"] for m in report["mutants"] if m["outcome"] == "not-covered"} == {"return 3"}


def test_a_hanging_or_hungry_mutant_is_stopped(repo):
    source = "def drain(items):\n    kept = []\n    while items:\n        items.pop()\n    return kept\n\n\ndef pad(n):\n    return len(bytearray(n * 0))\n"  # fmt: skip
    tests = (
        "from lib import *\n\n\ndef test_drain():\n    assert drain([1]) == []\n\n\ndef test_pad():\n    pad(10**9)\n"
    )
    outcomes = {m["after"]: m["outcome"] for m in mutated(repo, source, {"a": tests})["mutants"]}
    assert outcomes["pass"] == "timeout"
    assert outcomes["return len(bytearray(n * 1))"] == "killed"


def test_red_and_flaky_tests_are_set_aside_and_kill_nothing(repo):
    tests = """import os, pytest, random
from lib import *


@pytest.mark.parametrize("n", range(60))
def test_steady(n):
    rate()


def test_red():
    assert rate() == 0


def test_by_dice():
    rate()
    assert random.random() < 0.6
"""
    report = mutated(repo, "def rate():\n    return 1 + 2 + 3 + 4 + 5 + 6 + 7 + 8\n", {"a": tests})
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"survived"}
    assert {item["path"].split("::")[1] for item in report["not_checked"]} == {"test_red", "test_by_dice"}


LAYOUTS = {
    "src is the package": ({"src/__init__.py": ""}, "src/lib.py", "src.lib"),
    "a src layout": ({"src/pkg/__init__.py": ""}, "src/pkg/lib.py", "pkg.lib"),
    "two source roots": ({"pytest.ini": "[pytest]\npythonpath = one two\n", "one/other.py": ""}, "two/lib.py", "lib"),
    "tests inside an app": ({"app/__init__.py": "", "app/tests/__init__.py": "", "conftest.py": ""}, "app/lib.py", "app.lib"),
}  # fmt: skip


@pytest.mark.parametrize(("files", "path", "module"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(repo, files, path, module):
    folder = "app/tests" if "app/__init__.py" in files else "tests"
    repo.commit(
        {**files, f"{folder}/test_it.py": f"from {module} import big\n\n\ndef test_it():\n    assert big(9) is True\n"}
    )
    repo.write({path: "\ufeffdef big(n):\r\n    return n > 3"})
    report = repo.report("mutate", "--python", sys.executable).json
    assert sorted(mutant["outcome"] for mutant in report["mutants"]) == ["killed", "survived", "survived"]
    assert disagreements(repo.root, sys.executable, report) == []
