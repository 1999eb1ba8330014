"""The review job: it holds the model keys, and runs nothing from the change."""

import secrets
from functools import cache
from pathlib import Path

from pipeline.bot.conversation import Conversation
from pipeline.bot.remarks import carried_over
from pipeline.bot.results import Reviews, name_of
from pipeline.checks.concerns import Concern
from pipeline.checks.locks.lock import edit_digest
from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.findings import NotChecked
from pipeline.core.layout import POLICY_FILE
from pipeline.models import providers
from pipeline.models.roles import Role, reviewers
from pipeline.policy.requirements import apply_requirements
from pipeline.policy.stack import Policy, find_layers, load_policy
from pipeline.record.journal import Journal
from pipeline.record.ledger import keep_ledger, spending
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.scratch import new_folder
from pipeline.workspace.withholding import Withholding

REVIEW = "model review"
NO_POLICY = NotChecked(REVIEW, f"the default branch has no {POLICY_FILE}, so nothing was sent to a model")


class ReviewJob:
    def __init__(self, project: Project, change: Change, page: Conversation, policy_file: Path | None) -> None:
        self._project, self._change, self._page, self._policy_file = project, change, page, policy_file
        self._earlier = earlier = page.memory.reviews
        self._result = Reviews(change=name_of(change), read=earlier.read, spent=earlier.spent)
        self._name_of_diff = cache(lambda path: digest([path, edit_digest(change.base, change.head, path)])[:8])
        self._raised: list[Concern] = []
        self._read_now: dict[str, set[str]] = {}

    def run(self, ledger_folder: Path) -> Reviews:
        result = self._result
        try:
            if not find_layers(self._project, self._policy_file)[0]:
                result.not_checked.append(NO_POLICY)
            else:
                self._review(load_policy(self._project, self._policy_file, self._change.head), ledger_folder)
        except RefusedError as error:
            result.not_checked.append(NotChecked(REVIEW, str(error)))
            result.error = None if POLICY_FILE in self._change.files else str(error)  # or nothing could mend it
        except PlanlockError as error:
            result.error = str(error)
        result.remarks = carried_over(self._earlier.remarks, self._raised, self._read_now, self._change)
        return result

    def _review(self, policy: Policy, ledger_folder: Path) -> None:
        apply_requirements(self._project, self._policy_file)
        if not (roles := self._usable_roles(policy)):
            return
        if reason := self._awaited_label():
            self._result.not_checked.append(NotChecked(REVIEW, reason))
        else:
            self._ask(policy, roles, ledger_folder)

    def _usable_roles(self, policy: Policy) -> list[Role]:
        """A deny or a missing key is a choice, and no failure."""
        usable, skipped = [], self._result.not_checked
        try:
            roles = reviewers(policy, self._project.settings.roles)
        except RefusedError as error:
            skipped.append(NotChecked(REVIEW, str(error)))
            return []
        for role in roles:
            if lack := providers.absence(policy.vendors[role.vendor]):
                skipped.append(NotChecked(REVIEW, f"{role} did not review, since {lack}"))
            else:
                usable.append(role)
        return usable

    def _awaited_label(self) -> str | None:
        pull, forge, label = self._page.pull, self._page.forge, self._project.settings.ci.label
        kinds = {"from a fork": pull.is_fork, "a draft": pull.is_draft, "by a bot": pull.author.is_bot}
        if not (kind := next((kind for kind, holds in kinds.items() if holds), None)):
            return None
        written = next((name for name in pull.labels if name.casefold() == label.casefold()), None)
        person = forge.labeller(pull.number, written) if written and self._page.is_open_to_us else None
        if person and self._page.is_writer(person):
            return None
        return f"this is {kind}, so it waits until a person with write access adds the label `{label}`"

    def _ask(self, policy: Policy, roles: list[Role], ledger_folder: Path) -> None:
        from pipeline.checks.review import NO_TASK, DiffReviewer  # late: with no key, none of these is needed
        from pipeline.models.ask import GUIDELINES, Asker
        from pipeline.models.budget import Allowance
        from pipeline.models.gate import Gate, admit_roles
        from pipeline.models.prompts import Prompts
        from pipeline.models.snapshot import Snapshot

        project, change, result = self._project, self._change, self._result
        known = {str(role): set(self._earlier.read.get(str(role), ())) for role in roles}
        withholding = Withholding.of_change(policy.never_send, change)
        keep_ledger(journal := Journal(new_folder() / "journal.jsonl"), ledger_folder)
        allowance = Allowance(project.settings.ci.usd, sum(result.spent.values()), "ci.usd, on the default branch")
        gate = Gate(project, policy, admit_roles(project, policy, roles), journal, change.head_commit, allowance)
        trusted = project.default_tree or change.base
        asker = Asker(gate, Prompts(project), Snapshot(trusted, trusted, withholding).base.text(GUIDELINES))

        def is_known(role: Role, path: str) -> bool:
            return bool(known[str(role)]) and self._name_of_diff(path) in known[str(role)]

        try:
            reviewed = DiffReviewer(asker, change, withholding, NO_TASK, "review", is_known).review(roles)
        finally:
            if journal.events:
                result.spent = {**result.spent, secrets.token_hex(4): spending(journal).usd}
        self._raised, self._read_now = reviewed.concerns, {str(role): paths for role, paths in reviewed.read.items()}
        for role in roles:
            done = (path for path in change.files if path in reviewed.read[role] or is_known(role, path))
            result.read = {**result.read, str(role): sorted(map(self._name_of_diff, done))}
        result.makers = {str(role): role.maker for role in roles}
        result.dropped = reviewed.dropped if journal.events else self._earlier.dropped
        result.not_checked += sorted(set(reviewed.left_out), key=str)
        result.error = str(reviewed.failure) if reviewed.failure else None
