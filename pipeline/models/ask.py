"""The only way that a model is used: a question, a tool loop, and a validated answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.core.text import clip, did_you_mean, one_line
from pipeline.models.conversation import Reply, Request, ToolCall, ToolResult, ToolSpec, UserTurn
from pipeline.models.gate import Gate, Send
from pipeline.models.prompts import Prompts
from pipeline.models.providers.failures import ContextOverflowError
from pipeline.models.roles import Role
from pipeline.models.snapshot import Snapshot
from pipeline.models.tools import Reader, Tool, ToolError

Answer = TypeVar("Answer", bound=BaseModel)

GUIDELINES = "AGENTS.md"
_ANSWER = "answer"
_DROPPED = "[Dropped to make room. Call the tool again if you still need this.]"
_LONGEST_PAGE = 30_000
_TURNS_OF_WARNING = 5
_UNUSABLE = {  # by ending: what went wrong, and what the model should do
    "cut": ("ran out of room", "It was dropped. Say less, and write large files in several smaller calls."),
    "malformed": ("did not fit the tools' schemas", "It was dropped. Try again."),
    "done": ("called no tool", f"Nobody reads plain text. Go on with the tools, and end by calling `{_ANSWER}`."),
}


@dataclass(frozen=True)
class Question(Generic[Answer]):
    prompt: str  # a file in prompts/
    variables: Mapping[str, object]
    schema: type[Answer]
    faults: Callable[[Answer], list[str]] = lambda answer: []  # sent back for repair
    tools: Sequence[Tool] = ()  # beyond the read-only ones


@dataclass(frozen=True)
class Asker:
    gate: Gate
    prompts: Prompts
    guidelines: str | None = None  # None: the base's AGENTS.md

    def reader(self, role: Role, snapshot: Snapshot) -> Reader:
        return Reader(snapshot, self.gate.redact, min(_LONGEST_PAGE, self.gate.models[role].context_tokens // 3))

    def ask(self, role: Role, question: Question[Answer], reader: Reader, occasion: str) -> Answer:
        """Replies that the journal already holds for this occasion are replayed, and not paid for again."""
        snapshot = reader.snapshot
        guidelines = clip(snapshot.base.text(GUIDELINES) if self.guidelines is None else self.guidelines, reader.page)
        snapshot.shown.update([GUIDELINES] if guidelines else [])
        tools = [*reader.tools(), *question.tools]
        request = Request(
            role.model,
            self.prompts.render("system", guidelines=guidelines),
            [*tools, ToolSpec(_ANSWER, "Give your final answer. Call it alone, when you are done.", question.schema)],
            [UserTurn(text=self.prompts.render(question.prompt, **question.variables))],
            cache_key=digest([str(self.gate.journal.file), question.prompt])[:32],
        )
        name = f"{occasion} {question.prompt} {role}"
        by_name = {tool.name: tool for tool in tools}
        with self.gate.conversation(role, self.prompts) as send:
            return _Loop(self.gate, send, role, question, request, by_name, snapshot, name).run()


@dataclass
class _Loop(Generic[Answer]):
    gate: Gate
    send: Send
    role: Role
    question: Question[Answer]
    request: Request
    tools: dict[str, Tool]
    snapshot: Snapshot
    name: str

    def run(self) -> Answer:
        """The limits count only new replies, so a resumed run gets them afresh."""
        limits, turns = self.gate.limits, self.request.turns
        saved = {
            data["call"]: Reply.model_validate(data)
            for data in self.gate.journal.all("reply")
            if data["call"].startswith(f"{self.name} #") and data["ending"] not in ("refused", "overflow")
        }
        repairs = 0
        for number in range(1, len(saved) + limits.turns + 1):
            call = f"{self.name} #{number}"
            reply = saved.get(call) or self._send(call)
            answer, fault = self._take(reply)
            if answer is not None:
                return answer
            if fault and call not in saved and (repairs := repairs + 1) > limits.repairs:
                raise PlanlockError(f"{self.role} gave no usable answer (limits.repairs): {one_line(fault, 300)}")
            if len(saved) + limits.turns - number == _TURNS_OF_WARNING and isinstance(turns[-1], UserTurn):
                self._say(f"You have {_TURNS_OF_WARNING} turns left. Finish, and call `{_ANSWER}`.")
        raise PlanlockError(f"{self.role} did not finish in {limits.turns} turns (limits.turns)")

    def _send(self, call: str) -> Reply:
        model = self.gate.models[self.role]
        if self.request.estimated_tokens > (room := model.context_tokens - model.output_tokens):
            self._shrink(room * 2 // 3)  # well below the limit, since each trim forfeits the prompt cache
        while True:
            try:
                reply = self.send(self.request, call, self.snapshot.shown.copy())
            except ContextOverflowError:
                pass
            else:
                if reply.ending == "refused":
                    raise PlanlockError(f"{self.role} declined to answer: {one_line(reply.text) or 'no reason given'}")
                if reply.ending != "overflow":
                    return reply
            if not self._shrink(self.request.estimated_tokens // 2):
                raise PlanlockError(
                    f"the question does not fit the context of {self.role}; use a larger model, or set "
                    f'context_tokens under [models."{self.role.model}"] to its real size'
                )

    def _shrink(self, target: int) -> bool:
        """Blank the oldest tool results. False if there was none left to blank."""
        turns, before = self.request.turns, self.request.estimated_tokens
        for index, turn in enumerate(turns):
            if isinstance(turn, UserTurn) and self.request.estimated_tokens > target:
                kept = (replace(r, text=min(r.text, _DROPPED, key=len)) for r in turn.results)
                turns[index] = replace(turn, results=tuple(kept))
        return self.request.estimated_tokens < before

    def _take(self, reply: Reply) -> tuple[Answer | None, str | None]:
        """Act on a reply. Returns the answer if it holds one, and otherwise what was wrong with it, if anything."""
        usable = reply.ending in ("done", "paused") and (reply.calls or reply.text.strip() or reply.ending == "paused")
        if usable:
            self.request.turns.append(reply)
        if reply.ending == "paused" and not reply.calls:
            return None, None
        if not (usable and reply.calls):
            problem, advice = _UNUSABLE[reply.ending]
            self._say(f"Your reply {problem}. {advice}")
            return None, f"its reply {problem}"
        answer, fault, results = None, None, []
        for call in reply.calls:
            try:
                if call.name == _ANSWER:
                    answer = self._answer(call, alone=len(reply.calls) == 1)
                results.append(ToolResult(call.id, "Received." if call.name == _ANSWER else self._use(call)))
            except ToolError as error:
                fault = str(error) if call.name == _ANSWER else fault
                results.append(ToolResult(call.id, f"Error: {error}", failed=True))
        self.request.turns.append(UserTurn(tuple(results)))
        return answer, fault

    def _answer(self, call: ToolCall, *, alone: bool) -> Answer:
        if not alone:
            raise ToolError(f"read the results of your other calls first, then call `{_ANSWER}` alone")
        answer: Answer = _parsed(self.question.schema, call)
        if faults := self.question.faults(answer):
            raise ToolError("mend these and answer again, in full:\n" + "\n".join(f"- {fault}" for fault in faults))
        return answer

    def _use(self, call: ToolCall) -> str:
        if (tool := self.tools.get(call.name)) is None:
            raise ToolError(f"there is no tool {call.name}{did_you_mean(call.name, self.tools)}")
        return tool.run(_parsed(tool.arguments, call)) or "(empty)"

    def _say(self, text: str) -> None:
        turns = self.request.turns
        if isinstance(last := turns[-1], UserTurn):
            turns[-1] = replace(last, text=f"{last.text}\n\n{text}".strip())
        else:
            turns.append(UserTurn(text=text))


def _parsed(shape: type[BaseModel], call: ToolCall) -> Any:
    try:
        return shape.model_validate_json(call.arguments or "{}")
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors()[:10])
        raise ToolError(f"the arguments do not fit the schema: {'; '.join(faults)}") from None
