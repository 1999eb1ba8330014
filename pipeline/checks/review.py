"""Stage 9: other makers' models read a diff side by side, and code runs the tests that they bring."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from pipeline.checks.concerns import Concern, DiffReview, anchored, place_of
from pipeline.checks.diff_parts import GENERATED, Part, split
from pipeline.checks.reproduction import new_test_path_fault, reproduce
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.parallel import side_by_side
from pipeline.core.patterns import matcher
from pipeline.models.ask import Asker, Question
from pipeline.models.roles import Role
from pipeline.models.snapshot import Snapshot
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.withholding import Withholding

NO_TASK = {"task": "", "plan": "", "comments": [], "earlier": []}  # commit messages are history, which no model sees
_PAGES_IN_A_PART = 3
_MOST_CHARACTERS = 5_000_000
_PARTS_AT_ONCE = 4


@dataclass
class Reviewed:
    concerns: list[Concern] = field(default_factory=list)
    dropped: list[NotChecked] = field(default_factory=list)
    left_out: list[NotChecked] = field(default_factory=list)
    read: dict[Role, set[str]] = field(default_factory=dict)  # the files that each has reviewed in full
    failure: PlanlockError | None = None


@dataclass
class DiffReviewer:
    asker: Asker
    change: Change
    withholding: Withholding
    context: Mapping[str, object]  # the prompt's task, plan and earlier findings
    occasion: str
    is_known: Callable[[Role, str], bool] = lambda reviewer, path: False  # it has reviewed this file's diff before
    result: Reviewed = field(default_factory=Reviewed, init=False)

    def review(self, reviewers: list[Role]) -> Reviewed:
        """After a failure that reviewer begins no further part, and those that were paid for are kept."""
        snapshot = Snapshot(self.change.base, self.change.head, self.withholding)
        visible, is_generated = snapshot.change.files, matcher([*GENERATED, *self.asker.gate.settings.generated])
        for path in self.change.files:
            if path not in visible or is_generated(path):
                why = "generated" if path in visible else "withheld or a link"
                self.result.left_out.append(NotChecked(path, f"{why}, so not reviewed"))
        paths = sorted((path for path in visible if not is_generated(path)), key=is_test_side)
        for found in side_by_side(lambda reviewer: self._review_all(reviewer, snapshot, paths), reviewers):
            self.result.concerns += [concern for concerns, _ in found for concern in concerns]
            self.result.dropped += [item for _, dropped in found for item in dropped]
        return self.result

    def _review_all(
        self, reviewer: Role, snapshot: Snapshot, paths: list[str]
    ) -> list[tuple[list[Concern], list[NotChecked]]]:
        reader = self.asker.reader(reviewer, snapshot.afresh())
        diffs = {path: reader.diff_of(path) for path in paths if not self.is_known(reviewer, path)}
        too_large = f"the diff is over {_MOST_CHARACTERS:,} characters; split the change, or list files as `generated`"
        failures = [PlanlockError(too_large)] if sum(map(len, diffs.values())) > _MOST_CHARACTERS else []
        parts = split(diffs, _PAGES_IN_A_PART * reader.page)
        unread: set[str] = set()

        def attempt(number: int) -> tuple[list[Concern], list[NotChecked]]:
            try:
                if not failures:
                    occasion = self.occasion + f" part {number + 1}" * (len(parts) > 1)
                    return self._review_part(reviewer, snapshot.afresh(), parts[number], paths, occasion)
            except PlanlockError as error:
                failures.append(error)
            unread.update(parts[number].paths)
            return [], []

        found = side_by_side(attempt, range(len(parts)), _PARTS_AT_ONCE)
        self.result.failure = next(iter(failures), self.result.failure)
        self.result.read[reviewer] = diffs.keys() - unread
        self.result.left_out += [NotChecked(path, f"{reviewer} did not review it") for path in sorted(unread)]
        return found

    def _review_part(
        self, reviewer: Role, snapshot: Snapshot, part: Part, paths: list[str], occasion: str
    ) -> tuple[list[Concern], list[NotChecked]]:
        snapshot.shown.update(part.paths)
        variables = {**self.context, "diff": part.text, "left_out": [path for path in paths if path not in part.paths]}
        question = Question("review-diff", variables, DiffReview, self._test_faults)
        answer = self.asker.ask(reviewer, question, self.asker.reader(reviewer, snapshot), occasion)

        def texts_for(claimed: str) -> Iterator[tuple[str, str]]:
            yield from (
                (path, tree.text(path)) for path in (claimed, *paths) for tree in (snapshot.head, snapshot.base)
            )
            yield "plan", f"{self.context['task']}\n{self.context['plan']}"

        concerns, dropped = anchored(answer.findings, reviewer, "diff", texts_for)
        for concern in concerns:
            concern.line = place.lines[0] if (place := place_of(concern, self.change)) else concern.line
        return concerns, dropped

    def _test_faults(self, review: DiffReview) -> list[str]:
        paths = [remark.test.path for remark in review.findings if remark.test]
        return list(filter(None, (new_test_path_fault(path, self.change.head) for path in paths)))


def review_and_reproduce(
    reviewer: DiffReviewer, roles: list[Role], bench: Bench | None
) -> tuple[list[Concern], list[NotChecked]]:
    """Without a bench, no test is run."""
    if (reviewed := reviewer.review(roles)).failure:
        raise reviewed.failure
    for concern in reviewed.concerns:
        if bench and concern.test:
            concern.proof, evidence = reproduce(concern.test, bench, reviewer.change)
            concern.evidence = reviewer.asker.gate.redact(evidence)
    return reviewed.concerns, list(dict.fromkeys(reviewed.left_out + reviewed.dropped))
