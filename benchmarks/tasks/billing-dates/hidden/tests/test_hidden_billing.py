from datetime import date

from billing import bills, bills_until


def test_a_short_month_moves_only_its_own_bill():
    assert [day.day for day in bills(date(2027, 12, 31), 5)] == [31, 31, 29, 31, 30]
    assert bills(date(2028, 2, 29), 14)[12:] == [date(2029, 2, 28), date(2029, 3, 29)]


def test_the_other_way_to_ask_agrees():
    assert bills_until(date(2027, 1, 30), date(2027, 3, 29)) == [date(2027, 1, 30), date(2027, 2, 28)]
    assert bills_until(date(2027, 1, 30), date(2027, 3, 30))[-1] == date(2027, 3, 30)


def test_none():
    assert bills(date(2027, 1, 31), 0) == bills_until(date(2027, 1, 31), date(2027, 1, 1)) == []
