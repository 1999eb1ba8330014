"""Secrets on the lines that a change adds."""

from collections.abc import Callable, Iterable

from pipeline.checks.explanations import Explanation, from_commits, from_text
from pipeline.core.digests import digest
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.policy.secrets import SecretFinder
from pipeline.workspace.change import Change
from pipeline.workspace.trees import PLAIN_DIFF, Tree

_LARGEST_FILE = 2_000_000
_MOST_COMMITS = 200


def secrets_added(change: Change, finder: SecretFinder, notes: Iterable[Explanation] | None = None) -> Report:
    """A finding never holds the secret. Only its id, in a `Test-Change:` line, explains one.

    Without `notes`, those lines are the commits'.
    """
    report = Report()
    reasons = {note.target: note.reason for note in (from_commits(change) if notes is None else notes)}
    for path in (path for path, file in change.files.items() if file.after and file.after.is_file):
        if len(content := change.head.read(path) or b"") > _LARGEST_FILE:
            report.not_checked.append(NotChecked(path, f"over {_LARGEST_FILE:,} bytes, so not searched for secrets"))
            continue
        text = "" if b"\0" in content[:8000] else change.head.text(path)
        found = {text[secret.start : secret.end]: secret for secret in finder.find(text)}
        for value, secret in found.items():
            if value not in change.base.text(path) and not _was_moved(value, change):
                name = digest([path, value])[:10]
                fix = f"remove it, and revoke it if it is real; if it is not, say so: Test-Change: {name}: <reason>"
                line, reason = text.count("\n", 0, secret.start) + 1, reasons.get(name)
                message = f"this adds what looks like a secret ({secret.kind})"
                finding = Finding("secret-added", message, path, line, fix=fix, key=name)
                report.findings.append(finding._replace(blocking=not reason, explanation=reason))
    return report


def secrets_on_the_way(change: Change, revisions: list[str], finder: SecretFinder, known: Iterable[Finding]) -> Report:
    """In the commits that `revisions` select. A secret that a later commit removes is published all the same."""
    repository, report, seen = change.repository, Report(), {finding.id for finding in known}
    newest = ("log", "--no-merges", "--no-show-signature", f"-{_MOST_COMMITS + 1}")
    log = repository.run(*newest, "-p", "--text", "-U0", *PLAIN_DIFF, "--format==%H %P", *revisions, "--")
    commits = f"\n{log.decode(errors='replace')}".split("\n=")[1:]
    for heading, _, patch in (commit.partition("\n") for commit in commits[:_MOST_COMMITS]):
        added = "\n".join(line[1:] for line in patch.split("\n") if line.startswith("+") and "\0" not in line)
        if next(finder.find(added), None):
            commit, *parents = heading.split()
            before = Tree.of_commit(repository, parents[0]) if parents else Tree.empty(repository)
            notes = from_text(repository.run(*newest, "--format=%B", *revisions, "--").decode(errors="replace"))
            found = secrets_added(Change(before, Tree.of_commit(repository, commit)), finder, notes).findings
            for finding in (finding for finding in found if finding.id not in seen):
                seen.add(finding.id)
                report.findings.append(
                    finding._replace(line=None, message=f"{finding.message}, in commit {commit[:10]}")
                )
    if len(commits) > _MOST_COMMITS:
        report.not_checked.append(NotChecked("older commits", f"only {_MOST_COMMITS} were searched for secrets"))
    return report


def _was_moved(value: str, change: Change) -> bool:
    """Out of a file that the change deletes, as a rename does."""
    return any(value in change.base.text(path) for path, file in change.files.items() if not file.after)


def redacted(finding: Finding, redact: Callable[[str], str]) -> Finding:
    """With the same id. Tests print secrets, and the scan quotes the lines that hold them."""
    before, after, evidence = (text and redact(text) for text in (finding.before, finding.after, finding.evidence))
    return finding._replace(
        key=finding.id, message=redact(finding.message), before=before, after=after, evidence=evidence
    )


def redacted_throughout(value: object, redact: Callable[[str], str]) -> object:
    """Every text in a JSON value."""
    if isinstance(value, dict):
        return {key: redacted_throughout(item, redact) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redacted_throughout(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
