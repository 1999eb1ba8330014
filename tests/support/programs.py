"""For tests in which a vendor's program fills a role."""

import json
import time


def entry(api, url=None, credential="key_env: TEST_KEY, "):
    model, path = ("claude-opus-5-6", "") if api == "claude-code" else ("gpt-6.2-sol", "/v1")
    endpoint = f'endpoint: "{url}{path}", ' if url else ""
    return f"{{api: {api}, {endpoint}{credential}models: [{model}]}}"


def policy_of(*entries):
    vendors = "".join(f"  v{number}: {one}\n" for number, one in enumerate(entries))
    allowed = ", ".join(f"v{number}" for number in range(len(entries)))
    rules = f'never_send: [".env*"]\nrepositories: [{{repo: local/project, allow: [{allowed}]}}]\n'
    return f"version: 1\nvendors:\n{vendors}{rules}"


def lines_of(*files):
    return [json.loads(line) for file in files if file.exists() for line in file.read_text().splitlines()]


def sends(project):
    return [line for line in lines_of(*sorted(project.root.glob("runs/*/egress.jsonl"))) if line["event"] == "send"]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
