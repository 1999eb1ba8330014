"""One conversation through a program, made to look like an API.

Each call that the program makes to our tools comes back as a reply, and the program waits until the next request
brings the result. So the tool loop, the gate, the ledger and replay are the same as for any other vendor.
"""

import time
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any

from pipeline.core.errors import RefusedError
from pipeline.core.text import listing
from pipeline.models.budget import Budget
from pipeline.models.conversation import Ending, Reply, Request, ToolCall, Usage, UserTurn
from pipeline.models.programs.process import tethered
from pipeline.models.programs.program import Account, Job, Program, Tail, last_words
from pipeline.models.programs.tool_server import WaitingCall, serving
from pipeline.models.prompts import Prompts
from pipeline.models.providers.failures import CallError, from_program
from pipeline.workspace.scratch import scratch_folder

_POLL_SECONDS = 0.02
_MOST_REPLIES_A_TURN = 4  # more, and the model is spending on tools that do not exist
_SILENCES_A_TURN = 3  # we do not see the stream, so a turn has room for a long reply and the program's own retries
_USAGE_SECONDS = 5  # how long a call waits for its reply's usage
_STREAMING_SECONDS = 120  # and how long while that reply is known to be still arriving


class Session:
    def __init__(self, program: Program, prompts: Prompts, budget: Budget, silence_seconds: float) -> None:
        self.program = program
        self._prompts, self._budget = prompts, budget
        self._turn_seconds = _SILENCES_A_TURN * silence_seconds
        self._resources = ExitStack()
        self._waiting: WaitingCall | None = None

    def close(self) -> None:
        """An answer needs no result, so the program is ended before it pays for a last word."""
        self._waiting = None
        self._resources.close()

    def payload(self, request: Request) -> dict[str, Any]:
        first, *later = request.turns
        if self._waiting and isinstance(last := request.turns[-1], UserTurn):
            [result] = last.results
            return {"text": "\n\n".join(filter(None, (result.text, last.text))), "failed": result.failed}
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.arguments.model_json_schema()}
            for tool in request.tools
        ]
        prompt = f"{first.text}\n\n{self._prompts.render('so-far', turns=later)}" if later else first.text
        facts = {"model": request.model, "effort": request.effort, "system": request.system}
        return {**facts, "tools": tools, "prompt": prompt.encode(errors="replace").decode()}

    def send(self, payload: dict[str, Any]) -> Reply:
        if self._waiting:
            self._waiting.finish(payload["text"], failed=payload["failed"])
            self._waiting = None
        else:
            self._start(payload)
        try:
            return self._next_reply()
        except CallError as error:
            error.usage = self._unbooked()
            raise
        finally:
            if not self._waiting:
                self.close()

    def _start(self, payload: dict[str, Any]) -> None:
        enter = self._resources.enter_context
        self._calls: SimpleQueue[WaitingCall] = SimpleQueue()
        self._account, self._booked, self._tail = Account(payload["model"]), Usage(), Tail()
        folder = enter(scratch_folder())
        (system := folder / "system.md").write_text(payload["system"], "utf-8")
        server = enter(serving(payload["tools"], folder, self._calls))
        self._job = Job(payload["model"], payload["effort"], system, server, folder)
        self._running = enter(tethered(self.program.command(self._job), folder, payload["prompt"]))

    def _next_reply(self) -> Reply:
        account, title = self._account, self.program.title
        deadline, most = time.monotonic() + self._turn_seconds, len(account.usage) + _MOST_REPLIES_A_TURN
        while (code := self._catch_up()) is None:
            with suppress(Empty):
                return self._reply_with(self._calls.get(timeout=_POLL_SECONDS))
            if len(account.usage) > most:
                return self._reply("malformed")
            if overrun := self._budget.overrun():
                raise CallError(overrun)
            if time.monotonic() > deadline:
                raise CallError(f"{title} called no tool for {self._turn_seconds:g} seconds (limits.silence_seconds)")
        if account.refused:
            return self._reply("refused")
        if code or account.error:
            raise from_program(title, account.error or last_words(self._running.stderr) or f"exit {code}")
        return self._reply("done")

    def _reply_with(self, call: WaitingCall) -> Reply:
        """A program starts a tool as soon as the call is whole, which can be before the reply's usage is known."""
        account, name, since = self._account, str(call.meta.get(self.program.call_id_key)), time.monotonic()
        while self._catch_up() is None and name not in account.counted:
            if time.monotonic() - since > (_STREAMING_SECONDS if account.usage else _USAGE_SECONDS):
                break
            time.sleep(_POLL_SECONDS)
        self._waiting = call
        calls = [ToolCall(id=name, name=call.name, arguments=call.arguments)]
        paid = name in account.counted and self._booked.input > 0
        return Reply(model=account.model, ending="done", usage=self._unbooked(), calls=calls, usage_is_booked=paid)

    def _reply(self, ending: Ending) -> Reply:
        return Reply(model=self._account.model, ending=ending, usage=self._unbooked(), text=self._account.text)

    def _catch_up(self) -> int | None:
        """Read what the program has reported. Returns its exit status, if it had ended before that."""
        code = self._running.process.poll()
        for file in (self._running.stdout, *self.program.logs(self._job)):
            for event in self._tail.events(file):
                self.program.note(event, self._account)
        if tools := sorted(self._account.own_tools):
            raise RefusedError(f"{self.program.title} kept tools of its own ({listing(tools)}), so it was ended")
        return code

    def _unbooked(self) -> Usage:
        """What was used since this was last asked."""
        total = {kind: sum(getattr(one, kind) for one in self._account.usage) for kind in Usage.model_fields}
        before, self._booked = self._booked, Usage(**total)
        return Usage(**{kind: tokens - getattr(before, kind) for kind, tokens in total.items()})
