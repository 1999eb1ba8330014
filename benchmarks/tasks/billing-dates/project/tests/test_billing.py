from datetime import date

from billing import bills


def test_across_a_new_year():
    assert bills(date(2026, 12, 15), 2) == [date(2026, 12, 15), date(2027, 1, 15)]
