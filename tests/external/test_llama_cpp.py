"""A real llama.cpp server. Set PLANLOCK_TEST_GGUF to a small model, and put llama-server on PATH."""

import json
import subprocess
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.external.conftest import MACHINE
from tests.support import shop

MODEL = MACHINE.get("PLANLOCK_TEST_GGUF")
pytestmark = [pytest.mark.external, pytest.mark.skipif(not MODEL, reason="PLANLOCK_TEST_GGUF names no model")]


@pytest.fixture
def llama(free_port, tmp_path):
    command = [
        "llama-server",
        "-m",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(free_port),
        "-c",
        "8192",
        "-np",
        "1",
        "--jinja",
    ]
    url = f"http://127.0.0.1:{free_port}"
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        for _ in range(300):
            with suppress(OSError), build_opener(ProxyHandler({})).open(f"{url}/health"):
                break
            time.sleep(0.1)
        yield url
        server.kill()


def test_a_model_too_weak_to_plan_ends_the_run_cleanly(project, llama):
    local = shop.policy(llama, "openai-chat", "openai-chat").replace("key_env: TEST_KEY, ", "")
    project.set_policy(local.replace("claude-opus-5-6", "tiny"))
    project.commit({"planlock.toml": "[limits]\nturns = 4\n[models.tiny]\ncontext_tokens = 8192\noutput_tokens = 60\n"})
    result = project.report("run", shop.TASK)
    run = result.json["run"]
    assert (result.code, result.json["verdict"], run["stage"], run["branch"]) == (2, "incomplete", "plan", None)
    assert "limits." in result.json["error"]
    ledger = [
        json.loads(line) for line in (project.root / "runs" / run["id"] / "egress.jsonl").read_text().splitlines()
    ]
    assert {line["event"] for line in ledger} == {"send", "reply"}
    assert run["spending"]["output_tokens"] > 0
