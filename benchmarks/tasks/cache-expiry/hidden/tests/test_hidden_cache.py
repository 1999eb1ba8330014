from cache import Cache


def test_reading_does_not_prolong_and_an_expired_entry_takes_no_room():
    now = 0
    cache = Cache(2, ttl=10, clock=lambda: now)
    cache.put("old", 1)
    now = 9
    cache.put("young", 2)
    assert cache.get("old") == 1
    now = 10
    cache.put("new", 3)
    assert [cache.get(key) for key in ("old", "young", "new")] == [None, 2, 3]
    now = 19
    assert len(cache) == 1


def test_a_ttl_of_zero_keeps_nothing():
    cache = Cache(2, ttl=0, clock=lambda: 5)
    cache.put("a", 1)
    assert cache.get("a", "gone") == "gone"
