import time
from collections import OrderedDict


class Cache:
    """Keeps the `size` entries that were most recently used."""

    def __init__(self, size, ttl=None, clock=time.monotonic):
        self._size, self._ttl, self._clock, self._entries = size, ttl, clock, OrderedDict()

    def put(self, key, value):
        self._entries[key] = value, self._clock()
        self._entries.move_to_end(key)
        if len(self) > self._size:
            self._entries.popitem(last=False)

    def get(self, key, default=None):
        self._expire()
        if key not in self._entries:
            return default
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def __len__(self):
        self._expire()
        return len(self._entries)

    def _expire(self):
        for key, (_, written) in list(self._entries.items()):
            if self._ttl is not None and self._clock() - written >= self._ttl:
                del self._entries[key]
