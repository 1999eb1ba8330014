"""The scan rules, each with its fix."""

from pipeline.core.digests import digest
from pipeline.core.findings import Finding

_OR_EXPLAIN = "or give the reason in a commit message: Test-Change: {target}: <reason>"
FIXES = {
    "test-deleted": "restore the test",
    "skip-added": "let the test run and count again",
    "assertion-removed": "restore the check",
    "assertion-weakened": "restore the stricter check",
    "expected-changed": "restore the old value and fix the code",
    "harness-changed": "restore the setting",
    "subject-replaced": "test the real code",
    "test-aware-source": "make the code behave the same with and without its tests",
    "test-unreadable": "restore the lost lines or mend the syntax",
}


def finding(
    rule: str,
    message: str,
    path: str,
    line: int | None = None,
    test: str | None = None,
    before: str | None = None,
    after: str | None = None,
    tests: tuple[str, ...] = (),
    content: object = None,
) -> Finding:
    """`content` is what else the id must depend on, so that a reason given for one edit does not cover the next."""
    made = Finding(rule, message, path, line, test, before, after, tests=tests)
    made = made._replace(key=digest([made.id, content])[:10])
    target = f"{path}::{test}" if test and len(tests) < 2 and ": " not in test else made.id
    return made._replace(fix=f"{FIXES[rule]}, {_OR_EXPLAIN.format(target=target)}")
