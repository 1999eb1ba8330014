"""Stage 9: other makers' models read a diff side by side, and code runs the tests that they bring."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pipeline.checks.concerns import Concern, DiffReview, SourceFile, anchored
from pipeline.core.findings import NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.parallel import side_by_side
from pipeline.models.ask import Asker, Question
from pipeline.models.roles import Role
from pipeline.models.snapshot import Snapshot
from pipeline.models.tools import Reader, ToolError, clean_path
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding

_PAGES_INLINE = 3


@dataclass(frozen=True)
class Reviewed:
    concerns: list[Concern]
    not_checked: list[NotChecked]


def review_diff(
    asker: Asker,
    reviewers: list[Role],
    change: Change,
    withholding: Withholding,
    bench: Bench | None,
    context: Mapping[str, object],
    occasion: str,
) -> Reviewed:
    """`context` gives the prompt its task, plan and earlier findings. Without a bench, no test is run."""

    def review(reviewer: Role) -> Reviewed:
        reader = asker.reader(reviewer, snapshot := Snapshot(change.base, change.head, withholding))
        changed = snapshot.change.files
        hidden = [NotChecked(p, "withheld or a link, so not reviewed") for p in change.files if p not in changed]
        if not changed:
            return Reviewed([], hidden)
        diff = _what_fits(reader)
        variables = {**context, "diff": diff, "left_out": [path for path in changed if path not in reader.diffs_shown]}
        question = Question("review-diff", variables, DiffReview, lambda answer: _test_faults(answer, change))
        answer = asker.ask(reviewer, question, reader, occasion)

        def texts_for(claimed: str) -> Iterator[tuple[str, str]]:
            yield from (
                (path, tree.text(path)) for tree in (snapshot.head, snapshot.base) for path in (claimed, *changed)
            )
            yield "plan", f"{context['task']}\n{context['plan']}"

        concerns, dropped = anchored(answer.findings, reviewer, "diff", texts_for)
        unread = [
            NotChecked(p, f"{reviewer} did not read all of its diff") for p in changed if p not in reader.diffs_shown
        ]
        return Reviewed(concerns, hidden + dropped + unread)

    reviews = side_by_side(review, reviewers)
    concerns = [concern for review in reviews for concern in review.concerns]
    for concern in concerns:
        if bench and concern.test:
            _reproduce(concern, concern.test, bench, change)
            concern.evidence = asker.gate.redact(concern.evidence)
    return Reviewed(concerns, list(dict.fromkeys(item for review in reviews for item in review.not_checked)))


def run_brought_test(bench: Bench, tree: Tree, test: SourceFile) -> SuiteRun:
    return bench.run_tests(tree, {test.path: test.content.encode()}, [test.path])


def new_test_path_fault(path: str, tree: Tree) -> str | None:
    """Why a model may not put a test file here, if it may not."""
    try:
        if clean_path(path) != path:
            return f"{path} must be written as {clean_path(path)}"
    except ToolError as error:
        return str(error)
    parts = path.split("/")
    in_the_way = {"/".join(parts[: end + 1]) for end in range(len(parts))}
    if any(other in in_the_way or other.startswith(f"{path}/") for other in tree.entries):
        return f"{path} exists already; choose a new file name"
    if not is_test_side(path) or parts[-1] == "conftest.py":
        return f"{path} must be named and placed like the project's tests, and not be a conftest.py"
    return None


def _test_faults(review: DiffReview, change: Change) -> list[str]:
    paths = [remark.test.path for remark in review.findings if remark.test]
    return list(filter(None, (new_test_path_fault(path, change.head) for path in paths)))


def _what_fits(reader: Reader) -> str:
    """Whole files only, source before tests. The rest is named, and the reviewer reads it with show_diff."""
    room, parts = _PAGES_INLINE * reader.page, []
    for path in sorted(reader.snapshot.change.files, key=is_test_side):
        if room > 200 and len(diff := reader.diff_of(path)) <= room:
            room -= len(diff)
            parts.append(diff)
            reader.diffs_shown.add(path)
    return "".join(parts)


def _reproduce(concern: Concern, test: SourceFile, bench: Bench, change: Change) -> None:
    run = run_brought_test(bench, change.head, test)
    if not (failed := run.having("failed")):
        concern.proof = "not reproduced"
        concern.evidence = "Its test passes." if run.all_green else "Its test did not run properly."
        return
    regressed = set(failed).intersection(run_brought_test(bench, change.base, test).having("passed"))
    concern.proof = "confirmed" if regressed else "reproduced"
    concern.evidence = run.outcomes[min(regressed or failed)].detail
