"""The three APIs on the wire: what a request must look like, and how a reply is streamed."""

import json
import re
import uuid
from dataclasses import dataclass, field

SIGNATURE = "signed-reasoning"


class Malformed(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Malformed(message)


@dataclass
class Asked:
    api: str
    body: dict
    system: str
    said: list  # what the user side said, tool results included, a text per turn
    tools: dict  # name -> (description, schema)

    @property
    def prompt(self):
        return self.said[0]

    @property
    def latest(self):
        return self.said[-1]


@dataclass
class Say:
    calls: list = field(default_factory=list)  # (name, arguments)
    text: str = ""
    ending: str | None = None  # in the API's own words
    usage: tuple = (1000, 400, 50)  # input in all, of which cached, output


def check_schema(schema, all_required):
    if isinstance(schema, list):
        for item in schema:
            check_schema(item, all_required)
    elif isinstance(schema, dict):
        if schema.get("type") == "object":
            require(schema.get("additionalProperties") is False, "a strict schema must close every object")
            require(schema.get("properties"), "an object with no properties can only be empty")
            require(not all_required or set(schema["required"]) == set(schema["properties"]), "a field is optional")
        require("$ref" not in schema or len(schema) == 1 or not all_required, "$ref cannot have siblings")
        for value in schema.values():
            check_schema(value, all_required)


def read_tools(tools, schema_key, all_required):
    for tool in tools:
        require(re.fullmatch(r"[\w-]{1,64}", tool["name"]) and tool["strict"] is True, "bad tool")
        check_schema(tool[schema_key], all_required)
    return {tool["name"]: (tool["description"], tool[schema_key]) for tool in tools}


def only(mapping, allowed):
    require(set(mapping) <= set(allowed.split()), f"unknown fields {set(mapping) - set(allowed.split())}")


def read_messages(body):
    only(body, "model max_tokens system tools messages cache_control output_config stream")
    require(body["max_tokens"] > 0 and json.dumps(body).count('"cache_control"') <= 4, "bad limits")
    said, waiting, previous = [], [], None
    for message in body["messages"]:
        blocks = message["content"]
        require(blocks and all(b["text"].strip() for b in blocks if b["type"] == "text"), "empty content")
        require(
            message["role"] == "user" if previous is None else (previous, message["role"]) != ("user", "user"), "roles"
        )
        previous = message["role"]
        if previous == "assistant":
            require(not waiting, "a tool call has no result")
            require(
                blocks[0] == {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}, "thinking was changed"
            )
            for block in blocks[1:]:
                only(block, "type text" if block["type"] == "text" else "type id name input")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            continue
        require([block.get("tool_use_id") for block in blocks[: len(waiting)]] == waiting, "results must come first")
        require(sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "a result has no call")
        said.append("\n\n".join(block.get("text") or block["content"] for block in blocks))
        waiting = []
    require(not waiting, "a tool call has no result")
    return Asked("anthropic", body, body["system"][0]["text"], said, read_tools(body["tools"], "input_schema", False))


def read_responses(body):
    only(body, "model instructions input tools max_output_tokens prompt_cache_key store reasoning stream")
    require(body["store"] is False and len(body["prompt_cache_key"]) <= 64, "store must be false")
    said, waiting, previous = [], set(), "model"
    for item in body["input"]:
        kind = item.get("type", "user")
        side = "user" if kind in ("user", "function_call_output") else "model"
        if side == "user":
            require(kind == "user" or item["call_id"] in waiting, "a result has no call")
            waiting.discard(item.get("call_id"))
            text = item.get("output") or item["content"]
            said.append(text if previous == "model" else f"{said.pop()}\n\n{text}")
        elif previous == "user":
            require(not waiting and item.get("encrypted_content") == SIGNATURE, "reasoning was dropped")
        require(kind != "message" or item.get("phase"), "phase was dropped")
        waiting |= {item["call_id"]} if kind == "function_call" else set()
        previous = side
    require(not waiting, "a tool call has no result")
    return Asked("openai", body, body["instructions"], said, read_tools(body["tools"], "parameters", True))


def read_chat(body):
    only(body, "model messages tools max_completion_tokens stream stream_options store reasoning_effort")
    require(body["store"] is False and body["messages"][0]["role"] == "system", "store must be false")
    said, waiting, previous = [], [], "assistant"
    for message in body["messages"][1:]:
        if message["role"] == "assistant":
            require(not waiting, "a tool call has no result")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
        else:
            require(waiting.pop(0) == message["tool_call_id"] if message["role"] == "tool" else not waiting, "order")
            said.append(message["content"] if previous == "assistant" else f"{said.pop()}\n\n{message['content']}")
        previous = message["role"]
    require(not waiting, "a tool call has no result")
    tools = read_tools([tool["function"] for tool in body["tools"]], "parameters", True)
    return Asked("openai-chat", body, body["messages"][0]["content"], said, tools)


def calls_of(say):
    return [(f"call_{uuid.uuid4().hex[:12]}", n, a if isinstance(a, str) else json.dumps(a)) for n, a in say.calls]


def messages_events(say, model):
    total, cached, output = say.usage
    usage = {"input_tokens": total - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    thinking = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": SIGNATURE}]
    blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thinking)]
    blocks += [({"type": "text", "text": ""}, [{"type": "text_delta", "text": say.text}])] if say.text else []
    for call, name, arguments in calls_of(say):
        pieces = [{"type": "input_json_delta", "partial_json": part} for part in (arguments[:7], arguments[7:])]
        blocks.append(({"type": "tool_use", "id": call, "name": name, "input": {}}, pieces))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": say.ending or ("tool_use" if say.calls else "end_turn")}
    delta |= {"stop_details": {"type": "refusal", "category": "cyber"}} if say.ending == "refusal" else {}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": output}}
    yield {"type": "message_stop"}


def responses_events(say, model):
    total, cached, output = say.usage
    items = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": SIGNATURE}]
    if say.text:
        spoken = {"type": "output_text", "text": say.text, "annotations": []}
        part = {"type": "refusal", "refusal": say.text} if say.ending == "refusal" else spoken
        facts = {"id": "msg", "role": "assistant", "status": "completed", "phase": "commentary"}
        items.append({"type": "message", "content": [part], **facts})
    items += [{"type": "function_call", "call_id": c, "name": n, "arguments": a} for c, n, a in calls_of(say)]
    usage = {"input_tokens": total, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": output}
    status = {None: "completed", "refusal": "completed", "server_error": "failed"}.get(say.ending, "incomplete")
    response = {"id": "resp", "object": "response", "model": model, "status": status, "output": items, "usage": usage}
    response |= {"incomplete_details": {"reason": say.ending}} if status == "incomplete" else {}
    response |= {"error": {"code": say.ending, "message": "It broke."}} if status == "failed" else {}
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}
    yield {"type": "response.in_progress", "response": {**response, "status": "in_progress", "output": []}}
    yield {"type": f"response.{status}", "response": response}


def chat_events(say, model):
    def chunk(delta, reason=None):
        return {"id": "c", "model": model, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk({"role": "assistant", "content": say.text})
    for index, (call, name, arguments) in enumerate(calls_of(say)):
        yield chunk(
            {"tool_calls": [{"index": index, "id": call, "function": {"name": name, "arguments": arguments[:7]}}]}
        )
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": arguments[7:]}}]})
    yield chunk({}, say.ending or ("tool_calls" if say.calls else "stop"))
    total, cached, output = say.usage
    usage = {"prompt_tokens": total, "prompt_tokens_details": {"cached_tokens": cached}, "completion_tokens": output}
    yield {"id": "c", "model": model, "choices": [], "usage": usage if total else None}


ROUTES = {
    "/v1/messages": (read_messages, messages_events),
    "/v1/responses": (read_responses, responses_events),
    "/v1/chat/completions": (read_chat, chat_events),
}


def as_direct(path, body, headers):
    """The route, body and key of a request, with a cloud platform's wrapping checked and taken off."""
    if vertex := re.fullmatch(
        r"/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(.+):streamRawPredict", path
    ):
        require(body.pop("anthropic_version") and "model" not in body, "not Vertex's format")
        return "/v1/messages", {**body, "model": vertex[1]}, headers["authorization"]
    if azure := re.fullmatch(r"/openai(/responses|/deployments/[^/]+(/chat/completions))", path):
        return f"/v1{azure[2] or azure[1]}", body, f"Bearer {headers['api-key']}"
    return path.removeprefix("/anthropic"), body, headers["authorization"]
