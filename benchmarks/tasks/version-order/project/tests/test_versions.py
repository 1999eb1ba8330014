from versions import in_order, newest


def test_in_order():
    assert in_order(["1.2", "1.10", "1.1"]) == ["1.1", "1.10", "1.2"]


def test_newest():
    assert newest(["1.0", "2.0"]) == "2.0"
