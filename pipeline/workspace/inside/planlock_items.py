"""What can be told about collected tests without running them."""

from __future__ import annotations

import inspect
from functools import cache
from types import CodeType
from typing import Any

from planlock_watch import inside


def naming(items: dict[str, Any], names: list[str]) -> list[str]:
    """The tests whose own code holds one of these names."""

    @cache
    def mentions(code: CodeType) -> bool:
        inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
        return not wanted.isdisjoint(code.co_names) or any(map(mentions, inner))

    wanted = set(names)
    return [test for test, item in items.items() if isinstance(code := _code_of(item), CodeType) and mentions(code)]


def fixture_sharers(items: dict[str, Any], root: str) -> list[list[str]]:
    """The tests that use each shared fixture."""
    users: dict[object, list[str]] = {}
    shared: dict[int, list[Any]] = {}  # a function's rows have one list of fixtures between them
    for test, item in items.items():
        if (needs := getattr(item, "_fixtureinfo", None)) and id(needs) not in shared:
            shared[id(needs)] = [f for named in needs.name2fixturedefs.values() for f in named if is_shared(f, root)]
        for fixture in shared.get(id(needs), ()):
            owner = {"class": item.parent, "module": item.path}.get(fixture.scope)
            users.setdefault((fixture, owner), []).append(test)
    return list(users.values())


def is_shared(fixture: Any, root: str) -> bool:
    """Whether it is the project's, and outlives a test."""
    if fixture.scope == "function":
        return False
    file = getattr(getattr(fixture.func, "__code__", None), "co_filename", None)
    return bool(fixture.baseid or inside(root, file))


def _code_of(item: Any) -> object:
    function = getattr(item, "function", None)
    return getattr(inspect.unwrap(function) if callable(function) else None, "__code__", None)
