"""OpenAI's Responses API, with nothing stored on the vendor's side."""

from typing import Any

import openai
from openai.types.responses import Response

from pipeline.models.conversation import Ending, Reply, Request, ToolCall, ToolSpec, Usage, UserTurn
from pipeline.models.providers.failures import CallError, closed_early, from_stream, require_stream, sorted_failures
from pipeline.models.providers.transport import client_options
from pipeline.policy.schema import Vendor


class Client:
    def __init__(self, vendor: Vendor, key: str, silence_seconds: float) -> None:
        self._sdk = sdk_for(vendor, key, silence_seconds)

    def payload(self, request: Request) -> dict[str, Any]:
        return {
            "model": request.model,
            "instructions": request.system,
            "input": [item for turn in request.turns for item in _items(turn)],
            "tools": [{"type": "function", **function(tool)} for tool in request.tools],
            "max_output_tokens": request.output_tokens,
            "prompt_cache_key": request.cache_key,
            "store": False,
            **({"reasoning": {"effort": request.effort}} if request.effort else {}),
        }

    def send(self, payload: dict[str, Any]) -> Reply:
        with sorted_failures(openai), self._sdk.responses.create(**payload, stream=True) as stream:
            require_stream(stream.response)
            for event in stream:
                if event.type == "error":
                    raise from_stream(f"{event.code}: {event.message}")
                if event.type in ("response.completed", "response.incomplete", "response.failed"):
                    return _reply(event.response)
        raise closed_early()


def sdk_for(vendor: Vendor, key: str, silence_seconds: float) -> openai.OpenAI:
    options = client_options(vendor, key, silence_seconds, openai.DefaultHttpxClient)
    if vendor.platform == "azure":
        return openai.AzureOpenAI(azure_endpoint=options.pop("base_url"), api_version=vendor.api_version, **options)
    return openai.OpenAI(**options)


def function(tool: ToolSpec) -> dict[str, Any]:
    return dict(openai.pydantic_function_tool(tool.arguments, name=tool.name, description=tool.description)["function"])


def _items(turn: UserTurn | Reply) -> list[dict[str, Any]]:
    if isinstance(turn, Reply):
        return turn.native
    results = [{"type": "function_call_output", "call_id": r.call, "output": r.text} for r in turn.results]
    return [*results, *([{"role": "user", "content": turn.text}] if turn.text else [])]


def _reply(response: Response) -> Reply:
    if error := response.error:
        said = f"{error.code}: {error.message}"
        raise CallError(said) if "policy" in error.code or "invalid" in error.code else from_stream(said)
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    reason = response.incomplete_details and response.incomplete_details.reason
    ending: Ending = "done" if response.status == "completed" else "cut"
    if reason == "content_filter" or any(part.type == "refusal" for part in parts):
        ending = "refused"
    return Reply(
        model=response.model,
        ending=ending,
        usage=usage(response.usage, "input", "output"),
        text="".join(part.refusal if part.type == "refusal" else part.text for part in parts),
        calls=[
            ToolCall(id=item.call_id, name=item.name, arguments=item.arguments)
            for item in response.output
            if item.type == "function_call"
        ],
        native=[item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in response.output],
    )


def usage(used: object, inward: str, outward: str) -> Usage:
    """Both OpenAI APIs count alike under other names, and local servers leave parts out."""
    details = getattr(used, f"{inward}_tokens_details", None)
    return Usage(
        input=getattr(used, f"{inward}_tokens", 0) or 0,
        cache_read=getattr(details, "cached_tokens", 0) or 0,
        cache_write=getattr(details, "cache_write_tokens", 0) or 0,
        output=getattr(used, f"{outward}_tokens", 0) or 0,
    )
