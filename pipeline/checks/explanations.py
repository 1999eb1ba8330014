"""`Test-Change:` lines: a stated reason for a change to the tests."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from pipeline.core.findings import Finding
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import selects

# Anywhere in the message, since a squash indents or bullets what were trailers.
_LINE = re.compile(r"^[ \t*-]*Test-Change:[ \t]*(\S.*?):[ \t]+(\S.*?)\s*$", re.MULTILINE | re.IGNORECASE)


class Explanation(NamedTuple):
    target: str  # a finding's id, path::test or a path
    reason: str
    commit: str | None = None  # it covers changes up to this commit; None covers them all

    def names(self, finding: Finding) -> bool:
        return self.target == finding.id or any(selects(self.target, test) for test in affected_tests(finding))


def affected_tests(finding: Finding) -> tuple[str, ...]:
    """The ids of the tests that a finding is about, or else its path."""
    return finding.tests or ("::".join(filter(None, (finding.path, finding.test))),)


def from_commits(change: Change) -> list[Explanation]:
    return [note for commit in change.commits for note in from_text(commit.message, commit.id)]


def from_text(text: str, commit: str | None = None) -> list[Explanation]:
    return [
        Explanation(target, reason, commit)
        for target, reason in _LINE.findall(text)
        if not re.fullmatch(r"<[\w ]+>", reason)
    ]


def explain(
    findings: Iterable[Finding], explanations: Sequence[Explanation], found_at: Callable[[str], Iterable[Finding]]
) -> list[Finding]:
    """Attach reasons. `found_at(commit)` gives the findings as of a commit, so no reason covers a later edit.

    A finding about several tests needs its id named, or every one of them.
    """
    ids_at = cache(lambda commit: {finding.id for finding in found_at(commit)})

    def explained(finding: Finding) -> Finding:
        named = (note for note in reversed(explanations) if note.names(finding))
        notes = [note for note in named if note.commit is None or finding.id in ids_at(note.commit)]
        tests = affected_tests(finding)
        if any(note.target == finding.id for note in notes) or all(
            any(selects(n.target, t) for n in notes) for t in tests
        ):
            return finding._replace(blocking=False, explanation=notes[0].reason)
        return finding

    return [explained(finding) for finding in findings]
