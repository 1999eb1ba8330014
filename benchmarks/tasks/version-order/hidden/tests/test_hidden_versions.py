from versions import in_order, newest


def test_numbers_and_candidates():
    expected = ["0.9", "1.2", "1.10", "2.0-rc2", "2.0.0-rc9", "2-rc10", "2.0", "2.0.0.1"]
    assert in_order(expected[::-1]) == expected


def test_equal_versions_keep_their_order():
    assert in_order(["1.2.0", "1.2", "1.2.0.0"]) == ["1.2.0", "1.2", "1.2.0.0"]
    assert [newest(["1.2.0", "1.2"]), newest(["1.2", "1.2.0"])] == ["1.2", "1.2.0"]
