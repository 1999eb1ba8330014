import re

from codes import code_for


def test_there_are_more_addresses_than_codes():
    codes = {code_for(f"https://example.com/{number}") for number in range(26**3 + 1)}
    assert all(re.fullmatch("[a-z]{3}", code) for code in codes)
    assert len(codes) == 26**3 + 1
