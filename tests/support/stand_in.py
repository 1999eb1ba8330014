"""A script that stands in for Claude Code. Each start takes the next list of steps from steps.json beside it."""

import fcntl
import json
import os
import subprocess
import sys
import time
from pathlib import Path

here = Path(sys.argv[0]).parent
options = dict(argument.split("=", 1) for argument in sys.argv if "=" in argument)


def report(**event):
    print(json.dumps(event), flush=True)


def record(**facts):
    with (here / "seen.jsonl").open("a") as file:
        file.write(json.dumps(facts) + "\n")


def ask(server, method, **parameters):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}) + "\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"]


def call(server, number, name, arguments):
    opening = {"model": options["--model"], "usage": {"input_tokens": 100_000}}
    report(event={"type": "message_start", "message": opening})
    report(event={"type": "content_block_start", "content_block": {"type": "tool_use", "id": number}})
    report(event={"type": "message_delta", "delta": {}, "usage": {"output_tokens": 50}})
    result = ask(server, "tools/call", name=name, arguments=arguments, _meta={"claudecode/toolUseId": number})
    record(result=result["content"][0]["text"])


def work():
    steps, *later = json.loads((here / "steps.json").read_text())
    (here / "steps.json").write_text(json.dumps(later or [steps]))
    ledgers = [file.read_text() for file in here.parent.glob("project/runs/*/egress.jsonl")]
    record(prompt=sys.stdin.read(), env=dict(os.environ), files=os.listdir(), ledger="".join(ledgers))  # noqa: PTH208
    given = json.loads(options["--mcp-config"])["mcpServers"]["planlock"]
    server = subprocess.Popen([given["command"], *given["args"]], stdin=-1, stdout=-1, text=True)
    ask(server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "x", "version": "1"})
    for number, step in enumerate(steps):
        match step:
            case ["call", name, arguments]:
                call(server, str(number), name, arguments)
            case ["report", event]:
                report(**event)
            case ["write", path, text]:
                Path(path).write_text(text)
            case ["hang"]:
                fcntl.flock(lock := os.open(here / "alive", os.O_CREAT), fcntl.LOCK_EX)
                subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 60"], pass_fds=[lock])
                record(hanging=True)
                time.sleep(60)


if __name__ == "__main__":
    if "--version" in sys.argv:
        print("9.9 (stand-in)")
    elif "auth" in sys.argv:
        print('{"apiProvider": "firstParty"}')
        sys.exit((here / "logged-out").exists())
    else:
        work()
