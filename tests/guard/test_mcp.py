"""Through the SDK's own client, over stdio."""

import json
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from pipeline.core.errors import PlanlockError
from pipeline.core.settings_file import load_settings
from tests.support.pulls import WEAKENED
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, DONE, SOURCE, TASK, write
from tests.support.vendor import call

SECRET = "sk-ant-" + "a1B2c3D4e5" * 4
SHOW = "import os, sys; print(sys.argv[1:], sorted(os.environ), os.listdir(), open('key.txt').read())"
WRITE = "import sys; [open(name, 'w').write('made') for name in sys.argv[1:]]"
ACTIONS = f"""
[actions.show]
command = ["{{python}}", "-c", "{SHOW}", "{{name}}", "--count={{count}}", "{{loud}}"]
parameters = {{ name = {{ type = "path" }}, count = {{ type = "integer", maximum = 9, optional = true }}, loud = {{ type = "boolean", flag = "-v" }} }}

[actions.make]
command = ["{{python}}", "-c", "{WRITE}", "made.txt", "stray.txt", "planlock.toml"]
outputs = ["made.txt", "*.toml"]
confirm = true

[actions.hang]
command = ["sh", "-c", "sleep 987.6 & sleep 987.6"]
timeout = 0.5
"""


def with_client(repo, work, **options):
    server = StdioServerParameters(
        command=sys.executable, args=["-P", "-m", "pipeline", "mcp"], cwd=repo.root, env=repo.env
    )

    async def run():
        async with Client(server, **options) as client:
            return await work(client)

    return anyio.run(run)


def test_the_checks_answer_without_withheld_content(project):
    project.commit({"secrets/test_prices.py": "def test_price():\n    assert len('hunter2') == 7\n"})
    project.git("switch", "-qc", "work")
    project.write({CHECKS: CHECKS_TEXT})
    project.report("lock", CHECKS)
    project.write({SOURCE: AFTER, "secrets/test_prices.py": None, **WEAKENED})

    async def work(client):
        names = [tool.name for tool in (await client.list_tools()).tools]
        return {name: await client.call_tool(name, {}) for name in names}

    results = with_client(project, work)
    verdicts = {name: result.structured_content["verdict"] for name, result in results.items()}
    assert verdicts == {
        "scan": "blocked",
        "verify": "blocked",
        "mutate": "passed",
        "review": "passed",
        "run_status": "passed",
    }
    assert "secrets/test_prices.py" in [item["path"] for item in results["verify"].structured_content["not_checked"]]
    assert ("assertion-weakened" in results["scan"].content[0].text, "hunter2" in repr(results)) == (True, False)


def test_an_action_takes_only_checked_values_and_every_call_is_logged(project):
    project.commit({"planlock.toml": ACTIONS, "key.txt": SECRET, "secrets/db.txt": "hunter2"})
    project.write({"planlock.toml": ACTIONS + "[actions.mine]\ncommand = 'true'\n"})
    bad = [
        {},
        {"name": "--help"},
        {"name": "../x"},
        {"name": "a\nb"},
        {"name": "a", "count": -1},
        {"name": "a", "count": 10},
        {"name": "a", "more": 1},
    ]

    async def work(client):
        calls = [
            ("action_show", {"name": "a b; $(id)", "loud": True}),
            ("action_hang", {}),
            ("action_mine", {}),
            ("action_make", {}),
        ]
        return [await client.call_tool(*one) for one in calls + [("action_show", values) for values in bad]]

    shown, hung, *rejected = with_client(project, work)
    text = shown.content[0].text
    assert "['a b; $(id)', '-v']" in text
    assert [word for word in (SECRET, "TEST_KEY", "'secrets'") if word in text] == []
    assert hung.content[0].text.startswith("It timed out.")
    assert not any(b"987.6" in command_line(process) for process in Path("/proc").glob("[0-9]*"))
    assert all(result.is_error for result in rejected)
    endings = [
        json.loads(line)["ending"].partition(":")[0] for line in project.read(".git/planlock/mcp.log").splitlines()
    ]
    assert endings == ["started", "Exit status 0.", "started", "It timed out.", *["rejected"] * 9]


def command_line(process):
    try:
        return (process / "cmdline").read_bytes()
    except OSError:
        return b""


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_action_marked_confirm_waits_for_the_persons_yes(project, mode):
    project.commit({"planlock.toml": ACTIONS})
    replies = [
        types.ElicitResult(action="decline"),
        *(types.ElicitResult(action="accept", content={"run": yes}) for yes in (False, True)),
    ]

    async def person(context, params):
        assert "made.txt" in params.message
        return replies.pop(0)

    async def work(client):
        return [
            ((await client.call_tool("action_make", {})).is_error, project.git("status", "--short")) for _ in range(3)
        ]

    assert with_client(project, work, elicitation_callback=person, mode=mode) == [
        (True, ""),
        (True, ""),
        (False, "?? made.txt"),
    ]


def test_the_built_in_implementer_gets_the_same_actions(project, vendor):
    project.commit({"planlock.toml": ACTIONS, "key.txt": ""})
    calls = [call("run_action", name="show", arguments=[{"name": "name", "value": value}]) for value in ("a", "-a")]
    vendor.script["implement"] = [*calls, call("run_action", name="make"), write(), DONE]
    assert project.report("run", TASK, "--until", "verify").code == 0
    said = vendor.asked("implement")[-1].said
    assert ["['a']" in said[1], "not an option" in said[2], "a person's yes" in said[3]] == [True] * 3


@pytest.mark.parametrize("command", [["sh", "-c", "echo {x}"], ["{python}", "-c", "{x}"], ["{x}"], ["echo"]])
def test_a_parameter_must_be_an_argument(command):
    with pytest.raises(PlanlockError, match=r"\{x\}"):
        load_settings({"planlock.toml": f"[actions.a]\ncommand = {command}\nparameters.x = {{}}\n".encode()}.get)
