from durations import parse, show


def test_one_unit():
    assert [parse("2h"), parse("90m"), parse("5s")] == [7200, 5400, 5]


def test_show():
    assert show(45) == "45s"
