import pytest
from durations import parse, show


def test_several_units():
    assert [parse(text) for text in ("1h30m", "1d 2s", "2d3h4m5s", "0h0m", "90m")] == [5400, 86402, 183845, 0, 5400]


@pytest.mark.parametrize("text", ["30m1h", "1h1h", "1h30", "", " ", "h", "-1h", "1h and 2m"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError):
        parse(text)


def test_show():
    assert [show(seconds) for seconds in (0, 60, 3601, 86400, 183845)] == ["0s", "1m", "1h1s", "1d", "2d3h4m5s"]
