"""Runs a test as pytest does, without the work that only serves reports that nobody will read.

For a quick test that work is most of its time. Every setup, call and teardown hook still runs, inside every wrapper.
Each saving is given up if the project or a plugin has a hook that could tell the difference.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import pytest

_REPORTING = ("logstart", "makereport", "logreport", "logfinish")
_PRINTERS = ("terminalreporter", "lfplugin", "terminalprogress")
# Their hooks decide nothing from a report that has passed. Hypothesis only adds text to it.
_KNOWN = ("_pytest.", "_hypothesis_pytestplugin", "planlock_", "__main__")


class LeanProtocol:
    """Registered before any other plugin, so that its hooks come after theirs, and just before pytest's own."""

    def pytest_collection_finish(self, session: Any) -> None:
        hooks = session.config.hook
        reporting = [getattr(hooks, f"pytest_runtest_{name}") for name in _REPORTING]
        for hook in reporting:
            for plugin in (each.plugin for each in hook.get_hookimpls() if each.plugin_name in _PRINTERS):
                hook._remove_plugin(plugin)
        self.spares_reports = _are_known(*reporting, hooks.pytest_exception_interact)
        self.spares_fixtures = _are_known(hooks.pytest_fixture_setup, hooks.pytest_fixture_post_finalizer)
        if self.spares_reports:
            session.gethookproxy = cache(session.gethookproxy)  # every conftest is loaded by now

    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool | None:
        if not self.spares_reports or not issubclass(type(item), pytest.Function):
            return None
        if not item._request:  # it has run before
            item._initrequest()
        item.repr_failure = item._repr_failure_py = _no_traceback
        if _passes(item, "setup"):
            _passes(item, "call")
        _passes(item, "teardown", nextitem=nextitem)
        item._request, item.funcargs = False, None
        return True

    def pytest_runtest_setup(self, item: Any) -> None:
        """pytest makes a fixture of each value in a row. Any other fixture that asks for one still gets it that way."""
        if self.spares_fixtures and hasattr(item, "callspec"):
            for name, value in item.callspec.params.items():
                fixtures = item._fixtureinfo.name2fixturedefs.get(name)
                if fixtures and fixtures[-1].func.__name__ == "get_direct_param_fixture_func":
                    item.funcargs.setdefault(name, value)


def _passes(item: Any, when: Any, **arguments: object) -> bool:
    hooks = item.ihook
    phase = getattr(hooks, f"pytest_runtest_{when}")
    stops = (pytest.exit.Exception, KeyboardInterrupt)
    call = pytest.CallInfo.from_call(lambda: phase(item=item, **arguments), when, stops)
    # A call can fail without raising, under a strict xfail; and unittest keeps its errors for the next report.
    if when != "call" and call.excinfo is None and not getattr(item, "_excinfo", None):
        return True
    item.location = "", 0, ""  # slow to work out, and only the report would hold it
    report = hooks.pytest_runtest_makereport(item=item, call=call)
    del item.location
    hooks.pytest_runtest_logreport(report=report)
    return bool(report.passed)


def _are_known(*hooks: Any) -> bool:
    return all(each.function.__module__.startswith(_KNOWN) for hook in hooks for each in hook.get_hookimpls())


def _no_traceback(*_: object, **__: object) -> str:
    return ""
