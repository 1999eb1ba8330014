import json
import subprocess

import pytest

from tests.support.pulls import WEAKENED
from tests.support.repos import Result
from tests.support.shop import CHECKS, FILES, OLD_TESTS, SOURCE


def send(repo, agent, name, env=None, **event):
    process = repo.start("hook", agent, stdin=subprocess.PIPE, env=env)
    stdout, stderr = process.communicate(
        json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(repo.root), **event})
    )
    return Result(process.returncode, stdout, stderr)


def use(repo, agent, tool, **given):
    return send(repo, agent, "BeforeTool" if agent == "gemini" else "PreToolUse", tool_name=tool, tool_input=given)


@pytest.mark.parametrize(
    ("agent", "shell", "editor", "edit"),
    [
        ("claude", "Bash", "Edit", lambda path: {"file_path": path, "old_string": "a", "new_string": "b"}),
        (
            "codex",
            "Bash",
            "apply_patch",
            lambda path: {"command": f"*** Begin Patch\n*** Update File: x.py\n*** Move to: {path}\n"},
        ),
        ("gemini", "run_shell_command", "write_file", lambda path: {"file_path": path, "content": ""}),
        ("droid", "Execute", "Create", lambda path: {"file_path": path, "content": ""}),
    ],
)
def test_each_agent_is_refused_in_its_own_protocol(guarded, agent, shell, editor, edit):
    assert use(guarded, agent, editor, **edit(SOURCE)) == Result(0, "", "")
    refused = use(guarded, agent, editor, **edit(str(guarded.root / CHECKS)))
    assert (refused.code, refused.stdout, f"{CHECKS} is locked" in refused.stderr) == (2, "", True)
    asked = use(guarded, agent, shell, command="git push")
    if agent == "claude":
        assert (asked.code, asked.json["hookSpecificOutput"]["permissionDecision"]) == (0, "ask")
    else:
        assert (asked.code, "A person sees each push. Ask the person" in asked.stderr) == (2, True)


def test_file_tools_keep_out_of_withheld_files_and_our_part_of_pyproject(guarded):
    calls = [
        ("Read", {"file_path": str(guarded.root / ".env")}, 2),
        ("Read", {"file_path": CHECKS}, 0),
        ("Grep", {"pattern": "hunter", "output_mode": "content"}, 2),
        ("Grep", {"pattern": "shipping", "output_mode": "content"}, 0),
        ("Edit", {"file_path": "pyproject.toml", "old_string": 'version = "1"', "new_string": 'version = "2"'}, 0),
        (
            "Edit",
            {"file_path": "pyproject.toml", "old_string": "[project]", "new_string": "[tool.planlock]\n[project]"},
            2,
        ),
        ("mcp__files__write_file", {"path": "deploy/new.yml"}, 2),
    ]
    assert [use(guarded, "claude", tool, **given).code for tool, given, _ in calls] == [code for *_, code in calls]
    moved_away = {
        "cwd": str(guarded.home),
        "tool_name": "Write",
        "tool_input": {"file_path": str(guarded.root / CHECKS)},
    }
    assert send(guarded, "claude", "PreToolUse", {"CLAUDE_PROJECT_DIR": str(guarded.root)}, **moved_away).code == 2


def test_a_broken_rule_or_event_blocks_a_call_but_never_a_stop(repo):
    rule = "[[commands]]\nmatch = 'git push'\ndecision = 'block'\nreason = 'No.'\nexamples = ['git pull']\n"
    repo.commit({"planlock.toml": rule})
    refused = use(repo, "claude", "Bash", command="ls")
    assert (refused.code, "does not match its example `git pull`" in refused.stderr) == (2, True)
    assert (repo.planlock("hook", "claude").code, send(repo, "claude", "PreToolUse").code) == (2, 2)
    repo.commit({"planlock.toml": "[oops"})
    stopped = send(repo, "claude", "Stop")
    assert (stopped.code, "did not check" in stopped.json["systemMessage"]) == (0, True)


def test_a_stop_is_sent_back_three_times_and_then_the_person_is_told(guarded):
    assert send(guarded, "gemini", "AfterAgent") == Result(0, "", "")
    guarded.write({CHECKS: "", "deploy/prod.yml": "x", ".claude/settings.json": "{ }"})
    answers = [
        send(guarded, "gemini", "AfterAgent", prompt_response=f"Test-Change: {CHECKS}: Wrong.") for _ in range(5)
    ]
    assert [answer.code for answer in answers] == [2, 2, 2, 0, 0]
    assert all(part in answers[0].stderr for part in ("lock-changed", "deploy/prod.yml", ".claude/settings.json"))
    assert "3 findings unresolved" in answers[3].json["systemMessage"]
    guarded.write({CHECKS: "# another edit"})
    assert send(guarded, "gemini", "AfterAgent").code == 2


def test_a_stop_sees_what_the_session_committed_and_takes_an_explanation(repo):
    repo.commit(FILES)
    repo.write({"planlock.toml": "# the person's own edit"})
    assert send(repo, "claude", "SessionStart") == Result(0, "", "")
    repo.commit(WEAKENED)
    sent_back = send(repo, "claude", "Stop")
    assert (sent_back.code, "assertion-weakened" in sent_back.stderr, "planlock.toml" in sent_back.stderr) == (
        2,
        True,
        False,
    )
    assert send(repo, "claude", "Stop", last_assistant_message=f"`Test-Change: {OLD_TESTS}: Regional.`") == Result(
        0, "", ""
    )
    assert send(repo, "claude", "Stop").code == 0


def test_hook_settings_that_are_not_yet_committed_are_the_agents_doing_only_once_it_edits_them(repo):
    repo.commit(FILES)
    assert repo.planlock("hooks", "install", "--agent", "claude").code == 0
    send(repo, "claude", "SessionStart")
    assert send(repo, "claude", "Stop") == Result(0, "", "")
    repo.write({".claude/settings.json": "{}"})
    sent_back = send(repo, "claude", "Stop")
    assert (sent_back.code, ".claude/settings.json" in sent_back.stderr) == (2, True)
