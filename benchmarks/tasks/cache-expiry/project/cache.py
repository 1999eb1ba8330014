from collections import OrderedDict


class Cache:
    """Keeps the `size` entries that were most recently used."""

    def __init__(self, size):
        self._size, self._entries = size, OrderedDict()

    def put(self, key, value):
        self._entries[key] = value
        self._entries.move_to_end(key)
        if len(self._entries) > self._size:
            self._entries.popitem(last=False)

    def get(self, key, default=None):
        if key not in self._entries:
            return default
        self._entries.move_to_end(key)
        return self._entries[key]

    def __len__(self):
        return len(self._entries)
