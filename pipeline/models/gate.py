"""The one gate before every model. Each attempt checks the policy and the budget, and is written down first."""

import gc
import getpass
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential_jitter

from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.models import providers
from pipeline.models.budget import Allowance, Budget
from pipeline.models.conversation import CHARACTERS_PER_TOKEN, Provider, Reply, Request, Usage, UserTurn
from pipeline.models.prices import ModelFacts
from pipeline.models.prompts import Prompts
from pipeline.models.providers.failures import REPLY_DEADLINE, CallError, ContextOverflowError, TransientError
from pipeline.models.roles import Role
from pipeline.policy.consent import require_consent
from pipeline.policy.schema import Vendor
from pipeline.policy.secrets import Redactor
from pipeline.policy.stack import Policy
from pipeline.record.journal import Journal
from pipeline.workspace.project import Project

Connect = Callable[[str, Vendor, float], Provider]
Send = Callable[[Request, str, Iterable[str]], Reply]
_backoff = wait_exponential_jitter(max=60)


def admit_roles(project: Project, policy: Policy, roles: list[Role]) -> dict[Role, ModelFacts]:
    """Find every reason that these models cannot be used, before anything is sent."""
    require_consent(project.repository, [ask for role in roles for ask in policy.consent_requests(role.vendor)])
    for role in roles:
        if (vendor := policy.vendors[role.vendor]).is_program:
            providers.program_for(role.vendor, vendor, project.repository)
        else:
            providers.key_for(role.vendor, vendor)
    return {role: ModelFacts(role, policy.vendors[role.vendor], project.settings) for role in roles}


class Gate:
    def __init__(
        self,
        project: Project,
        policy: Policy,
        models: dict[Role, ModelFacts],
        journal: Journal,
        commit: str | None,
        usd: float | Allowance | None = None,
        connect: Connect = providers.connect,
    ) -> None:
        self.settings, self.limits = project.settings, project.settings.limits
        self.models = models
        self.journal = journal
        allowance = usd if isinstance(usd, Allowance) else Allowance(self.limits.usd if usd is None else usd)
        self.budget = Budget(journal, allowance, self.limits.minutes)
        keys = filter(None, (vendor.key_env for vendor in policy.vendors.values()))
        self.redact = Redactor(project.settings, keys, policy.secret_patterns)
        self._policy = policy
        self._repository = project.repository
        self._commit = commit
        self._cleaned = cache(self._clean)
        self._provider = cache(lambda name: connect(name, policy.vendors[name], self.limits.silence_seconds))

    def warm_up(self) -> None:
        """Load the SDKs while other work goes on. This opens no connection."""

        def load() -> None:
            for role in self.models:
                if self._policy.vendors[role.vendor].is_program:
                    import_module("pipeline.models.programs.session")
                    continue
                with suppress(PlanlockError):  # it is raised again at first use
                    self._provider(role.vendor)

        gc.set_threshold(100_000)  # they make many objects that stay, which each collection would walk
        threading.Thread(target=load, daemon=True).start()

    @contextmanager
    def conversation(self, role: Role, prompts: Prompts) -> Iterator[Send]:
        """A program that the conversation needs starts with the first send, and ends with the block."""
        if not (vendor := self._policy.vendors[role.vendor]).is_program:
            yield partial(self._send, role, lambda: self._provider(role.vendor), {})
            return
        from pipeline.models.programs.session import Session  # late: the MCP SDK takes a second to load

        program = providers.program_for(role.vendor, vendor, self._repository)
        route = {"program": program.path, "version": program.version, "credential": vendor.key_env or "login"}
        with closing(Session(program, prompts, self.budget, self.limits.silence_seconds)) as session:
            yield partial(self._send, role, lambda: session, route)

    def _send(
        self,
        role: Role,
        provider: Callable[[], Provider],
        route: dict[str, str],
        request: Request,
        call: str,
        files: Iterable[str],
    ) -> Reply:
        """`call` names this turn in the journal; `files` are those whose content the conversation holds."""
        turns = [self._redacted(turn) if isinstance(turn, UserTurn) else turn for turn in request.turns]
        request = replace(request, system=self._cleaned(request.system), turns=turns)
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(self.limits.attempts),
            wait=_wait,
            reraise=True,
        )
        try:
            return retrying(self._attempt, role, provider(), route, request, call, sorted(files))
        except CallError as error:
            kind = ContextOverflowError if isinstance(error, ContextOverflowError) else PlanlockError
            raise kind(f"{role}: {self.redact(str(error))}") from None

    def _attempt(
        self, role: Role, provider: Provider, route: dict[str, str], request: Request, call: str, files: list[str]
    ) -> Reply:
        decision = self._policy.require(role.vendor, role.model)
        model = self.models[role]
        with self.budget.reserve(model, request.estimated_tokens) as output_tokens:
            payload = provider.payload(replace(request, output_tokens=output_tokens, effort=model.settings.effort))
            self.journal.append(
                "send",
                call=call,
                actor=_actor(),
                repository=self._policy.names,
                commit=self._commit,
                policy=self._policy.digest,
                vendor=role.vendor,
                endpoint=self._policy.vendors[role.vendor].endpoint,
                **route,
                model=role.model,
                rule=decision.why,
                files=files,
                payload=digest(payload),
            )
            REPLY_DEADLINE.set(self.budget.deadline + self.limits.silence_seconds)  # one under way may still end
            try:
                reply = provider.send(payload)
            except CallError as error:
                billed = isinstance(error, TransientError) and error.billed
                usage = Usage(input=request.estimated_tokens) if billed else error.usage
                usd = model.cost(usage) if usage else 0
                self.journal.append("failure", call=call, vendor=role.vendor, error=self.redact(str(error)), usd=usd)
                raise
            if not (reply.usage.is_credible or reply.usage_is_booked):  # the budget must hold all the same
                written = len(reply.text) + sum(len(tool.arguments) for tool in reply.calls)
                reply.usage = Usage(input=request.estimated_tokens, output=written // CHARACTERS_PER_TOKEN)
            facts = reply.model_dump(mode="json")
            self.journal.append("reply", call=call, vendor=role.vendor, usd=model.cost(reply.usage), **facts)
        return reply

    def _clean(self, text: str) -> str:
        return self.redact(text).encode(errors="replace").decode()

    def _redacted(self, turn: UserTurn) -> UserTurn:
        results = tuple(replace(result, text=self._cleaned(result.text)) for result in turn.results)
        return UserTurn(results, self._cleaned(turn.text))


def _wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return _backoff(state) if asked is None else float(asked)


def _actor() -> str:
    try:
        return os.environ.get("GITHUB_ACTOR") or os.environ.get("GITLAB_USER_LOGIN") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
