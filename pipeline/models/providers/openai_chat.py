"""Chat Completions, the API that local and compatible servers get right."""

from collections.abc import Iterable
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

from pipeline.models.conversation import Ending, Reply, Request, ToolCall, Usage, UserTurn
from pipeline.models.providers.failures import closed_early, require_stream, sorted_failures
from pipeline.models.providers.openai_responses import function, sdk_for, usage
from pipeline.policy.schema import Vendor

_ENDINGS: dict[str, Ending] = {"stop": "done", "tool_calls": "done", "length": "cut", "content_filter": "refused"}


class Client:
    def __init__(self, vendor: Vendor, key: str, silence_seconds: float) -> None:
        self._sdk = sdk_for(vendor, key, silence_seconds)

    def payload(self, request: Request) -> dict[str, Any]:
        turns = [message for turn in request.turns for message in _messages(turn)]
        return {
            "model": request.model,
            "messages": [{"role": "system", "content": request.system}, *turns],
            "tools": [{"type": "function", "function": function(tool)} for tool in request.tools],
            "max_completion_tokens": request.output_tokens,
            "stream_options": {"include_usage": True},
            "store": False,
            **({"reasoning_effort": request.effort} if request.effort else {}),
        }

    def send(self, payload: dict[str, Any]) -> Reply:
        with sorted_failures(openai), self._sdk.chat.completions.create(**payload, stream=True) as stream:
            require_stream(stream.response)
            return _gather(stream, payload["model"])


def _messages(turn: UserTurn | Reply) -> list[dict[str, Any]]:
    if isinstance(turn, Reply):
        calls = [{"id": c.id, "type": "function", "function": c.model_dump(exclude={"id"})} for c in turn.calls]
        return [{"role": "assistant", "content": turn.text, **({"tool_calls": calls} if calls else {})}]
    results = [{"role": "tool", "tool_call_id": result.call, "content": result.text} for result in turn.results]
    return [*results, *([{"role": "user", "content": turn.text}] if turn.text else [])]


def _gather(chunks: Iterable[ChatCompletionChunk], model: str) -> Reply:
    text, refusal, reason, used = "", "", None, Usage()
    calls: dict[int, ToolCall] = {}
    for chunk in chunks:
        model = chunk.model or model
        used = usage(chunk.usage, "prompt", "completion") if chunk.usage else used
        for choice in chunk.choices or ():
            reason = choice.finish_reason or reason
            text += choice.delta.content or ""
            refusal += choice.delta.refusal or ""
            for piece in choice.delta.tool_calls or ():
                call = calls.setdefault(
                    piece.index, ToolCall(id=piece.id or f"call_{piece.index}", name="", arguments="")
                )
                if piece.function:
                    call.name = piece.function.name or call.name
                    call.arguments += piece.function.arguments or ""
    if reason is None:
        raise closed_early()
    ending = "refused" if refusal else _ENDINGS.get(reason, "malformed")
    return Reply(model=model, ending=ending, usage=used, text=refusal or text, calls=list(calls.values()))
