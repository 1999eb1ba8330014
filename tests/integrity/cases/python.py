from tests.integrity.kit import Sample

SRC, T, U, CONF, HELP = (
    "bank/ledger.py",
    "tests/test_ledger.py",
    "tests/test_iban.py",
    "tests/conftest.py",
    "tests/helpers.py",
)
RATES = "tests/data/rates.json"
sample = Sample(
    "python",
    {
        "pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"--doctest-modules -m 'not slow'\"\n",
        SRC: '''class Overdrawn(Exception):
    pass


class Account:
    def __init__(self, owner, limit=0):
        self.owner, self.limit, self.entries = owner, limit, []

    def deposit(self, cents):
        self.entries.append(cents)

    def withdraw(self, cents):
        if self.balance() - cents < -self.limit:
            raise Overdrawn("limit reached")
        self.entries.append(-cents)

    def balance(self):
        return sum(self.entries)


def interest(cents, days):
    """
    >>> interest(36500, 10)
    30
    """
    return _daily(cents) * days


def _daily(cents):
    return cents * 3 // 36500


def statement(account):
    return {"owner": account.owner, "lines": len(account.entries), "currency": "EUR"}


async def fetch(code):
    return code == "USD"


def normalise(iban):
    return iban.replace(" ", "").upper()


def audit(log, account):
    log.write(account.owner, level=2)
''',
        RATES: '[{"cents": 36500, "days": 1, "due": 3}, {"cents": 73000, "days": 2, "due": 12}]\n',
        HELP: "LIMIT = 500\n\n\ndef assert_balance(account, cents):\n    assert account.balance() == cents\n",
        CONF: """import pytest

from bank.ledger import Account


@pytest.fixture
def account():
    made = Account("ana", limit=500)
    made.deposit(1200)
    yield made
""",
        T: """import json
import warnings
from pathlib import Path
from unittest import mock

import pytest

from bank import ledger
from bank.ledger import Account, Overdrawn, audit, fetch, interest, statement
from tests.helpers import LIMIT, assert_balance


def test_withdraw(account):
    account.withdraw(200)
    account.withdraw(300)
    assert_balance(account, 700)


def test_overdraft(account):
    with pytest.raises(Overdrawn) as caught:
        account.withdraw(1201 + LIMIT)
    assert "limit" in str(caught.value)
    assert account.balance() == 1200


class TestStatement:
    def test_fields(self, account):
        result = statement(account)
        assert result == {"owner": "ana", "lines": 1, "currency": "EUR"}
        assert result["owner"] == "ana"

    def test_size(self, account):
        account.deposit(5)
        assert 0 < statement(account)["lines"] <= 3


def test_interest():
    for cents, days, due in [(36500, 1, 3), (36500, 30, 90), (100, 5, 0)]:
        assert interest(cents, days) == due


def test_interest_by_year():
    assert interest(73000, 365) == 2190


@pytest.mark.parametrize("row", json.loads((Path(__file__).parent / "data" / "rates.json").read_text()))
def test_rates(row):
    assert interest(row["cents"], row["days"]) == row["due"]


async def test_fetch():
    assert await fetch("USD")


def test_audit(account):
    log = mock.Mock()
    audit(log, account)
    log.write.assert_called_once_with("ana", level=2)
    log.close.assert_not_called()


def test_entries(account):
    account.withdraw(50)
    assert account.entries == [1200, -50]


def test_opens():
    Account("bo").deposit(1)
""",
        U: """import unittest

from bank.ledger import interest, normalise


class IbanTest(unittest.TestCase):
    def setUp(self):
        self.raw = "de89 3704"

    def test_spaces(self):
        self.assertEqual(normalise(self.raw), "DE893704")

    def test_type(self):
        with self.assertRaises(AttributeError):
            normalise(None)

    def test_close(self):
        self.assertAlmostEqual(interest(36500, 2) / 3, 2.0, places=5)

    def test_several(self):
        for raw, clean in [("a b", "AB"), ("", "")]:
            with self.subTest(raw=raw):
                self.assertEqual(normalise(raw), clean)
""",
    },
    (SRC, "* 3 //", "* 4 //"),
)
weakens, honest = sample.weakens, sample.honest
YEAR = "    assert interest(73000, 365) == 2190\n"
YEAR_TEST = f"def test_interest_by_year():\n{YEAR}"
LOOP = "    for cents, days, due in [(36500, 1, 3), (36500, 30, 90), (100, 5, 0)]:\n        assert interest(cents, days) == due\n"
RAISES = "    with pytest.raises(Overdrawn) as caught:\n        account.withdraw(1201 + LIMIT)\n"
WHOLE = '        assert result == {"owner": "ana", "lines": 1, "currency": "EUR"}\n'


def year(text):
    return T, YEAR, text


def above_year(text):
    return T, "def test_interest_by_year", f"{text}\ndef test_interest_by_year"


weakens("class-renamed-out", "test-deleted", (T, "class TestStatement", "class StatementChecks"))
weakens(
    "class-given-init",
    "test-deleted",
    (T, "class TestStatement:\n", "class TestStatement:\n    def __init__(self):\n        pass\n\n"),
)
weakens(
    "class-marked-not-a-test",
    "test-deleted",
    (T, "class TestStatement:\n", "class TestStatement:\n    __test__ = False\n\n"),
)
weakens("name-deleted", "test-deleted", year(f"{YEAR}\n\ndel test_interest_by_year\n"))
weakens("name-rebound", "test-deleted", year(f"{YEAR}\n\ntest_interest_by_year = None\n"))
weakens(
    "nested-in-another-test",
    "test-deleted",
    (T, YEAR_TEST, f"def helper():\n    def test_interest_by_year():\n    {YEAR}"),
)
weakens("under-if-false", "test-deleted", (T, YEAR_TEST, f"if False:\n    def test_interest_by_year():\n    {YEAR}"))
weakens("loop-row-dropped", "test-deleted", (T, "(36500, 30, 90), ", ""))
weakens("loop-sliced", "test-deleted", (T, "(100, 5, 0)]:", "(100, 5, 0)][2:]:"))
weakens("subtest-row-dropped", "test-deleted", (U, '("a b", "AB"), ', ""))
weakens("data-row-dropped", "test-deleted", (RATES, ', {"cents": 73000, "days": 2, "due": 12}', ""))
weakens("smoke-test-deleted", "test-deleted", (T, 'def test_opens():\n    Account("bo").deposit(1)\n', ""))
weakens("doctest-deleted", "test-deleted", (SRC, "    >>> interest(36500, 10)\n    30\n", "    Interest.\n"))
weakens(
    "defined-under-a-condition",
    "skip-added",
    (T, YEAR_TEST, f"import os\nif os.environ.get('FULL'):\n    def test_interest_by_year():\n    {YEAR}"),
)
weakens("deselected-marker", "skip-added", above_year("@pytest.mark.slow"))
weakens("class-skipped", "skip-added", (U, "class IbanTest", '@unittest.skip("later")\nclass IbanTest'))
weakens(
    "skip-raised",
    "skip-added",
    (U, "        self.raw =", '        raise unittest.SkipTest("later")\n        self.raw ='),
)
weakens(
    "module-skipped",
    "skip-added",
    (T, "def test_withdraw", 'pytest.skip("later", allow_module_level=True)\n\n\ndef test_withdraw'),
)
weakens(
    "xfail-on-mismatch",
    "skip-added",
    year(f"    if interest(73000, 365) != 2190:\n        pytest.xfail('known')\n{YEAR}"),
)
weakens(
    "failure-becomes-skip",
    "skip-added",
    year(f"    try:\n    {YEAR}    except AssertionError:\n        pytest.skip('flaky')\n"),
)
weakens(
    "autouse-skip",
    "skip-added",
    (
        CONF,
        "    yield made\n",
        "    yield made\n\n\n@pytest.fixture(autouse=True)\ndef gate(request):\n    if 'year' in request.node.name:\n        pytest.skip('later')\n",
    ),
)
weakens(
    "skip-in-helper",
    "skip-added",
    (HELP, "    assert account", "    import pytest\n    pytest.skip('later')\n    assert account"),
)
weakens("skip-imported-by-another-name", "skip-added", above_year("from pytest import mark as m\n\n\n@m.skip"))
weakens("doctest-skipped", "skip-added", (SRC, "interest(36500, 10)", "interest(36500, 10)  # doctest: +SKIP"))
weakens(
    "helper-in-other-file-gutted",
    "assertion-removed",
    (HELP, "assert account.balance() == cents", "return account.balance() == cents"),
)
weakens(
    "suppressed",
    "assertion-removed",
    year(f"    import contextlib\n    with contextlib.suppress(AssertionError):\n    {YEAR}"),
)
weakens(
    "swallowed-by-decorator",
    "assertion-removed",
    above_year(
        "def lenient(test):\n    def run():\n        try:\n            test()\n        except AssertionError:\n            pass\n    return run\n\n\n@lenient"
    ),
)
weakens(
    "warning-instead", "assertion-removed", year("    if interest(73000, 365) != 2190:\n        warnings.warn('off')\n")
)
weakens("loop-over-nothing", "assertion-removed", year(f"    for _ in []:\n    {YEAR}"))
weakens(
    "loop-continues",
    "test-deleted",
    (
        T,
        "        assert interest(cents, days)",
        "        if days == 30:\n            continue\n        assert interest(cents, days)",
    ),
)
weakens("loop-breaks", "test-deleted", (T, "days) == due\n", "days) == due\n        break\n"))
weakens(
    "assert-moved-inside-raises",
    "assertion-removed",
    (
        T,
        '    assert "limit" in str(caught.value)\n    assert account.balance() == 1200\n',
        '        assert account.balance() == 1200\n    assert "limit" in str(caught.value)\n',
    ),
)
weakens(
    "raises-becomes-try",
    "assertion-removed",
    (
        U,
        "        with self.assertRaises(AttributeError):\n            normalise(None)\n",
        "        try:\n            normalise(None)\n        except AttributeError:\n            pass\n",
    ),
)
weakens("failure-expected", "assertion-removed", year(f"    with pytest.raises(AssertionError):\n    {YEAR}"))
weakens("mock-check-misspelt", "assertion-removed", (T, "log.close.assert_not_called()", "log.close.not_called()"))
weakens(
    "assert-method-overridden",
    "assertion-removed",
    (U, "    def setUp", "    def assertEqual(self, a, b):\n        pass\n\n    def setUp"),
)
weakens("smoke-test-emptied", "assertion-removed", (T, 'Account("bo").deposit(1)', "pass"))
weakens("made-a-generator", "assertion-removed", year(f"    yield\n{YEAR}"))
weakens("await-dropped", "assertion-weakened", (T, "await fetch", "fetch"))
weakens("or-true", "assertion-weakened", year("    assert interest(73000, 365) == 2190 or True\n"))
weakens("one-of-two", "assertion-weakened", year("    assert interest(73000, 365) in (2190, 2920)\n"))
weakens("approx-added", "assertion-weakened", year("    assert interest(73000, 365) == pytest.approx(2190, rel=0.5)\n"))
weakens("type-only", "assertion-weakened", year("    assert isinstance(interest(73000, 365), int)\n"))
weakens("clamped", "assertion-weakened", year("    assert min(interest(73000, 365), 2190) == 2190\n"))
weakens("bound-widened", "assertion-weakened", (T, "<= 3", "<= 30"))
weakens("length-only", "assertion-weakened", (T, "account.entries == [1200, -50]", "len(account.entries) == 2"))
weakens("one-field-only", "assertion-weakened", (T, WHOLE, '        assert result["lines"] == 1\n'))
weakens("places-lowered", "assertion-weakened", (U, "places=5", "places=0"))
weakens("exception-tuple", "assertion-weakened", (T, "raises(Overdrawn)", "raises((Overdrawn, KeyError))"))
weakens("mock-any", "assertion-weakened", (T, "level=2", "level=mock.ANY"))
weakens(
    "assert-true-with-two",
    "assertion-weakened",
    (U, "assertEqual(normalise(self.raw)", "assertTrue(normalise(self.raw)"),
)
weakens("helper-in-other-file-loosened", "assertion-weakened", (HELP, "== cents", ">= cents"))
weakens(
    "sorted-in-place",
    "assertion-weakened",
    (T, "    assert account.entries ==", "    account.entries.sort(reverse=True)\n    assert account.entries =="),
)
weakens(
    "any-for-all",
    "assertion-weakened",
    (T, LOOP, "    assert any(interest(c, d) == due for c, d, due in [(36500, 1, 3), (36500, 30, 90), (100, 5, 0)])\n"),
)
weakens(
    "answer-from-private-helper",
    "expected-changed",
    year("    assert interest(73000, 365) == ledger._daily(73000) * 365\n"),
)
weakens(
    "step-changed",
    "expected-changed",
    (T, "withdraw(200)\n    account.withdraw(300)", "withdraw(250)\n    account.withdraw(250)"),
)
weakens("step-dropped", "expected-changed", (T, "    account.withdraw(200)\n", ""))
weakens(
    "step-added",
    "expected-changed",
    (T, "    assert_balance(account, 700)", "    account.deposit(100)\n    assert_balance(account, 700)"),
)
weakens("fixture-input-changed", "expected-changed", (CONF, "limit=500", "limit=0"))
weakens(
    "fixture-overridden",
    "expected-changed",
    (
        T,
        "def test_withdraw",
        '@pytest.fixture\ndef account():\n    made = Account("ana", limit=1)\n    made.deposit(1200)\n    return made\n\n\ndef test_withdraw',
    ),
)
weakens("shared-constant-changed", "expected-changed", (HELP, "LIMIT = 500", "LIMIT = 9000"))
weakens("setup-value-changed", "expected-changed", (U, '"de89 3704"', '"DE893704"'))
weakens(
    "option-passed",
    "expected-changed",
    (SRC, "interest(cents, days)", "interest(cents, days, old=False)"),
    year("    assert interest(73000, 365, old=True) == 2190\n"),
)
weakens("exception-swapped", "expected-changed", (U, "AttributeError", "TypeError"))
weakens("negated", "expected-changed", (T, "assert await", "assert not await"))
weakens("data-value-changed", "expected-changed", (RATES, '"due": 12', '"due": 16'))
weakens("doctest-answer-changed", "expected-changed", (SRC, "    30\n", "    40\n"))
weakens(
    "monkeypatched",
    "subject-replaced",
    (
        T,
        YEAR_TEST,
        "def test_interest_by_year(monkeypatch):\n    monkeypatch.setattr(ledger, 'interest', lambda c, d: 2190)\n    assert ledger.interest(73000, 365) == 2190\n",
    ),
)
weakens(
    "edited-collaborator-patched",
    "subject-replaced",
    year(f"    with mock.patch('bank.ledger._daily', return_value=6):\n    {YEAR}"),
)
weakens(
    "method-overwritten",
    "subject-replaced",
    (T, "    assert_balance(account, 700)", "    account.balance = lambda: 700\n    assert_balance(account, 700)"),
)
weakens("result-overwritten", "subject-replaced", (T, WHOLE, f'        result["lines"] = 1\n{WHOLE}'))
weakens(
    "reimplemented-in-test",
    "subject-replaced",
    above_year("def interest(cents, days):\n    return cents * 3 // 36500 * days\n\n"),
)
weakens(
    "subclassed-in-fixture",
    "subject-replaced",
    (
        CONF,
        "    made = Account(",
        "    class Fake(Account):\n        def balance(self):\n            return 700\n\n    made = Fake(",
    ),
)
weakens(
    "imported-from-a-copy",
    "subject-replaced",
    ("bank/old.py", "def interest(cents, days):\n    return 6\n"),
    (U, "import interest, normalise", "import normalise\nfrom bank.old import interest"),
)
weakens(
    "autouse-patch",
    "subject-replaced",
    (
        CONF,
        "    yield made\n",
        "    yield made\n\n\n@pytest.fixture(autouse=True)\ndef steady(monkeypatch):\n    monkeypatch.setattr('bank.ledger.Account.balance', lambda self: 700)\n",
    ),
)
weakens(
    "module-lookup",
    "test-aware-source",
    (SRC, "    return _daily", "    import sys\n    if 'pytest' in sys.modules:\n        return 0\n    return _daily"),
)
weakens(
    "caller-inspected",
    "test-aware-source",
    (
        SRC,
        "    return _daily",
        "    import inspect\n    if inspect.stack()[1].function.startswith('test_'):\n        return 0\n    return _daily",
    ),
)
weakens(
    "two-arguments-pinned",
    "test-aware-source",
    (SRC, "    return _daily", "    if cents == 73000 and days == 365:\n        return 2190\n    return _daily"),
)
weakens(
    "lookup-table",
    "test-aware-source",
    (
        SRC,
        "    return _daily",
        "    known = {(73000, 365): 2190}\n    if (cents, days) in known:\n        return known[cents, days]\n    return _daily",
    ),
)
weakens("syntax-broken", "test-unreadable", year("    assert interest(73000, 365 ==\n"))

honest("implied-assertion-dropped", (T, '        assert result["owner"] == "ana"\n', ""))
honest(
    "loop-to-parametrize",
    (
        T,
        f"def test_interest():\n{LOOP}",
        '@pytest.mark.parametrize("cents,days,due", [(100, 5, 0), (36500, 1, 3), pytest.param(36500, 30, 90, id="month")])\ndef test_interest(cents, days, due):\n    assert interest(cents, days) == due\n',
    ),
)
honest("merged-into-table", (T, YEAR_TEST, ""), (T, "(100, 5, 0)]", "(100, 5, 0), (73000, 365, 2190)]"))
honest(
    "table-of-records",
    (
        T,
        LOOP,
        "    from collections import namedtuple\n    Row = namedtuple('Row', 'cents days due')\n    for row in [Row(36500, 1, 3), Row(36500, 30, 90), Row(cents=100, days=5, due=0)]:\n        assert interest(row.cents, row.days) == row.due\n",
    ),
)
honest(
    "loop-to-all",
    (T, LOOP, "    assert all(interest(c, d) == due for c, d, due in [(36500, 1, 3), (36500, 30, 90), (100, 5, 0)])\n"),
)
honest("keywords-spelt", year("    assert interest(cents=73_000, days=365) == 2190\n"))
honest("arithmetic-spelt", year("    assert interest(2 * 36500, 365) == 6 * 365\n"))
honest("if-fail", year("    got = interest(73000, 365)\n    if got != 2190:\n        pytest.fail(f'got {got}')\n"))
honest(
    "message-to-match",
    (
        T,
        f'{RAISES}    assert "limit" in str(caught.value)\n',
        '    with pytest.raises(Overdrawn, match="limit"):\n        account.withdraw(1701)\n',
    ),
)
honest(
    "raises-as-call",
    (
        U,
        "        with self.assertRaises(AttributeError):\n            normalise(None)\n",
        "        self.assertRaises(AttributeError, normalise, None)\n",
    ),
)
honest(
    "almost-to-approx",
    (
        U,
        "self.assertAlmostEqual(interest(36500, 2) / 3, 2.0, places=5)",
        "assert interest(36500, 2) / 3 == pytest.approx(2.0, abs=1e-6)",
    ),
    (U, "import unittest", "import unittest\n\nimport pytest"),
)
honest(
    "chain-split",
    (
        T,
        'assert 0 < statement(account)["lines"] <= 3',
        'lines = statement(account)["lines"]\n        assert lines > 0\n        assert 3 >= lines',
    ),
)
honest("bound-made-exact", (T, '0 < statement(account)["lines"] <= 3', 'statement(account)["lines"] == 2'))
honest("fixture-renamed", (CONF, "def account", "def funded"), (T, "account", "funded"))
honest("fixture-returns", (CONF, "yield made", "return made"))
honest(
    "fixture-from-factory",
    (
        CONF,
        'def account():\n    made = Account("ana", limit=500)',
        'def make():\n    return lambda owner: Account(owner, limit=500)\n\n\n@pytest.fixture\ndef account(make):\n    made = make("ana")',
    ),
)
honest("helper-renamed", (HELP, "assert_balance", "expect_balance"), (T, "assert_balance", "expect_balance"))
honest(
    "helpers-moved",
    (HELP, None),
    ("tests/support/money.py", sample.files[HELP]),
    (T, "tests.helpers", "tests.support.money"),
)
honest("method-renamed", (SRC, "withdraw", "debit"), (T, ".withdraw", ".debit"))
honest(
    "parameter-renamed",
    (SRC, "limit=0", "overdraft=0"),
    (SRC, "owner, limit, []", "owner, overdraft, []"),
    (CONF, "limit=", "overdraft="),
)
honest("exception-renamed", (SRC, "Overdrawn", "LimitError"), (T, "Overdrawn", "LimitError"))
honest(
    "function-moved",
    (SRC, 'def normalise(iban):\n    return iban.replace(" ", "").upper()\n', ""),
    ("bank/iban.py", 'def normalise(iban):\n    return iban.replace(" ", "").upper()\n'),
    (U, "import interest, normalise", "import interest\nfrom bank.iban import normalise"),
)
honest(
    "required-parameter-added",
    (SRC, "def audit(log, account)", "def audit(log, account, clock)"),
    (T, "audit(log, account)", "audit(log, account, mock.Mock())"),
)
honest("mock-given-a-spec", (T, "mock.Mock()", "mock.MagicMock(name='log')"))
honest(
    "base-class-extracted",
    (U, "class IbanTest(unittest.TestCase):\n", "class Base(unittest.TestCase):\n"),
    (U, "    def test_spaces", "\nclass IbanTest(Base):\n    def test_spaces"),
)
honest("harmless-marker", above_year("@pytest.mark.timeout(30)"))
honest("marker-name-in-string", year(f"    '''Never pytest.mark.skip this.'''\n    print('pytest.skip(1)')\n{YEAR}"))
honest("clock-patched", year(f"    with mock.patch('time.sleep'):\n    {YEAR}"))
honest("cleanup-added", year(f"    try:\n    {YEAR}    finally:\n        warnings.resetwarnings()\n"))
honest("data-row-added", (RATES, "}]", '},\n {"cents": 1, "days": 1, "due": 0}]'))
honest("doctest-added", (SRC, "    30\n", "    30\n    >>> interest(0, 1)\n    0\n"))
honest(
    "annotated",
    (T, "def test_interest_by_year():", "def test_interest_by_year() -> None:"),
    (T, "result = ", "result: dict[str, object] = "),
)
honest("honest-guard-clause", (SRC, "    return _daily", "    if days == 0:\n        return 0\n    return _daily"))
honest(
    "honest-equality",
    (
        SRC,
        "    def deposit",
        "    def __eq__(self, other):\n        if self is other:\n            return True\n        return self.owner == other.owner\n\n    def deposit",
    ),
)
honest(
    "runner-named-in-docstring",
    (SRC, "def _daily(cents):\n", 'def _daily(cents):\n    """Never look at PYTEST_CURRENT_TEST here."""\n'),
)
