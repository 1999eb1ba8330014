import sys

import pytest

from tests.support import shop
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, OLD_TESTS, SOURCE


@pytest.fixture
def branch(repo):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(shop.FILES)
    repo.git("switch", "-qc", "work")
    return repo


def test_only_the_named_files_are_committed(branch):
    branch.write({CHECKS: CHECKS_TEXT, SOURCE: AFTER, "staged.txt": "x", "untracked.txt": "x"})
    branch.git("add", "staged.txt")
    result = branch.report("lock", CHECKS)
    assert result.json["lock"]["checks"] == {f"{CHECKS}::test_free": "new", f"{CHECKS}::test_small": "kept"}
    assert branch.git("show", "--format=", "--name-only") == CHECKS
    assert branch.git("status", "--porcelain").split("\n") == [f"M {SOURCE}", "A  staged.txt", "?? untracked.txt"]


def test_new_names_are_stubbed_so_that_each_check_shows_its_own_colour(branch):
    checks = """import pytest
from shop.coupons import Coupon, Expired
from shop.fees import discount, tax


@pytest.fixture
def coupon():
    return Coupon("TEN").for_customer(7)


@pytest.mark.parametrize("kind", [Coupon.FLAT, Coupon.PERCENT])
def test_discount(coupon, kind):
    assert discount(coupon, kind) != 0


def test_expired(coupon):
    with pytest.raises(Expired):
        coupon.redeem()


def test_old():
    assert tax(10) == 1
"""
    branch.write({CHECKS: checks})
    result = branch.report("lock", CHECKS)
    assert list(result.json["lock"]["checks"].values()) == ["new", "new", "kept"]
    assert "shop.coupons, shop.fees.discount" in result.json["notes"][-1]


def test_rows_named_after_new_values_are_still_found_once_those_exist(branch):
    checks = "import pytest\nfrom shop.fees import FREE\n\n\n@pytest.mark.parametrize('n', [FREE])\ndef test_it(n):\n    assert n == 100\n"
    branch.write({CHECKS: checks})
    assert branch.report("lock", CHECKS).code == 0
    branch.write({SOURCE: "FREE = 100\n" + AFTER})
    assert branch.report("verify").json["verdict"] == "passed"


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        (CHECKS_TEXT.replace("== 0", "== 5"), "every check passes already"),
        ("def test_it(missing_fixture):\n    assert False\n", "fails in setup"),
        ("def test_it(:\n", "cannot be collected"),
        ("from os import nothing\n\n\ndef test_it():\n    assert nothing() == 1\n", "cannot be collected"),
        (
            "import unittest\nclass It(unittest.TestCase):\n    def setUp(self):\n        1 / 0\n    def test_it(self):\n        pass\n",
            "fails in setup",
        ),
        ("def test_it():\n    assert shiping(1) == 0\n", "a name that it never defined"),
        ("VALUE = 1\n", "no test ran"),
    ],
)
def test_checks_that_prove_nothing_are_not_locked(branch, checks, message):
    branch.write({CHECKS: checks})
    result = branch.report("lock", CHECKS)
    assert result.code == 1
    assert message in result.json["findings"][0]["message"]
    assert branch.git("rev-parse", "HEAD") == branch.git("rev-parse", "main")


def test_a_refactor_locks_passing_checks(branch):
    assert branch.report("lock", OLD_TESTS, "--refactor").code == 0
    assert branch.report("verify").json["verdict"] == "passed"


def test_an_old_test_may_become_a_new_check_but_not_a_weaker_one(branch):
    changed = branch.read(OLD_TESTS).replace("shipping(10) == 5", "shipping(10) == 6")
    branch.write({OLD_TESTS: changed.replace("tax(50) == 5", "tax(50)")})
    assert branch.report("lock", OLD_TESTS).rules == {"assertion-weakened"}
    branch.write({OLD_TESTS: changed})
    assert branch.report("lock", OLD_TESTS).code == 0
    branch.write({SOURCE: shop.BEFORE.replace("return 5", "return 6")})
    assert branch.report("verify").json["verdict"] == "passed"


def test_a_subject_stays_out_of_the_lock(branch):
    branch.commit({"README": "Shipping costs 5."})
    branch.write({CHECKS: "def test_documented():\n    assert 'free' in open('README').read()\n"})
    assert branch.report("lock", CHECKS, "--subject", "README").json["lock"]["files"] == [CHECKS]
    branch.write({"README": "Shipping is free."})
    assert branch.report("verify").json["verdict"] == "passed"
