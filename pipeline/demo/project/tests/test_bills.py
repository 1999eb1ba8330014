import pytest
from billsplit.receipt import money, receipt
from billsplit.shares import split


def test_even_split():
    assert split(900, 3) == [300, 300, 300]


def test_nobody_to_pay():
    with pytest.raises(ValueError, match="at least one person"):
        split(900, 0)


def test_money():
    assert [money(5), money(1250), money(-1250)] == ["0.05", "12.50", "-12.50"]


def test_receipt():
    assert receipt(1001, ["Ann", "Bo"]) == ["Ann: 5.00", "Bo: 5.00"]
