"""Anthropic's Messages API."""

import json
from typing import Any

import anthropic

from pipeline.models.conversation import Ending, Reply, Request, ToolCall, Usage, UserTurn
from pipeline.models.providers.failures import closed_early, require_stream, sorted_failures
from pipeline.models.providers.transport import client_options
from pipeline.policy.schema import Vendor

_CACHED = {"type": "ephemeral"}
_ENDINGS: dict[str, Ending] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "done",
    "pause_turn": "paused",
    "compaction": "paused",
    "max_tokens": "cut",
    "server_timeout": "cut",
    "refusal": "refused",
    "model_context_window_exceeded": "overflow",
    "schema_enforcement_failed": "malformed",
}


class Client:
    def __init__(self, vendor: Vendor, key: str, silence_seconds: float) -> None:
        options = client_options(vendor, key, silence_seconds, anthropic.DefaultHttpxClient)
        options["open_telemetry"] = False
        self._sdk: anthropic.Anthropic | anthropic.AnthropicBedrockMantle | anthropic.AnthropicVertex
        if vendor.platform == "vertex":
            place = {"region": vendor.region, "project_id": vendor.project, "access_token": options.pop("api_key")}
            self._sdk = anthropic.AnthropicVertex(**options, **place)
        elif vendor.platform == "bedrock":
            self._sdk = anthropic.AnthropicBedrockMantle(**options, aws_region=vendor.region)
        else:
            self._sdk = anthropic.Anthropic(**options)

    def payload(self, request: Request) -> dict[str, Any]:
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": anthropic.transform_schema(tool.arguments),
                "strict": True,
            }
            for tool in request.tools
        ]
        return {
            "model": request.model,
            "max_tokens": request.output_tokens,
            "system": [{"type": "text", "text": request.system, "cache_control": _CACHED}],
            "tools": tools,
            "messages": [_message(turn) for turn in request.turns],
            "cache_control": _CACHED,  # moves forward with the conversation
            **({"output_config": {"effort": request.effort}} if request.effort else {}),
        }

    def send(self, payload: dict[str, Any]) -> Reply:
        with sorted_failures(anthropic), self._sdk.messages.stream(**payload) as stream:
            require_stream(stream.response)
            message = stream.get_final_message()
            if message.stop_reason is None:
                raise closed_early()
            used = message.usage
            read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
            text = "".join(block.text for block in message.content if block.type == "text")
            category = message.stop_details and message.stop_details.category
            blocks = [block for block in message.content if block.type != "text" or block.text.strip()]
            return Reply(
                model=message.model,
                ending=_ENDINGS.get(message.stop_reason, "malformed"),
                usage=Usage(
                    input=used.input_tokens + read + written,
                    cache_read=read,
                    cache_write=written,
                    output=used.output_tokens,
                ),
                text=f"category {category}. {text}" if category else text,
                calls=[
                    ToolCall(id=block.id, name=block.name, arguments=json.dumps(block.input))
                    for block in blocks
                    if block.type == "tool_use"
                ],
                native=[
                    block.model_dump(mode="json", exclude_none=True, exclude={"parsed_output"}) for block in blocks
                ],
            )


def _message(turn: UserTurn | Reply) -> dict[str, Any]:
    if isinstance(turn, Reply):
        return {"role": "assistant", "content": turn.native}
    results = [
        {"type": "tool_result", "tool_use_id": result.call, "content": result.text, "is_error": result.failed}
        for result in turn.results
    ]
    return {"role": "user", "content": [*results, *([{"type": "text", "text": turn.text}] if turn.text else [])]}
