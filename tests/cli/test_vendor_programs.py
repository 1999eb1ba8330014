"""A vendor's program as a role, played by a stand-in. tests/external has the real ones."""

import fcntl
import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.programs import entry, lines_of, policy_of, sends, wait_until
from tests.support.pulls import HARMLESS, NO_MUTATION
from tests.support.shop import AFTER, SOURCE, TASK

LOGIN = entry("claude-code", credential="")
READ = ["call", "read_file", {"path": "notes.txt"}]
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        source = (Path(__file__).parents[1] / "support/stand_in.py").read_text()
        (folder / "claude").write_text(f"#!{sys.executable} -IS\n{source}")
        (folder / "claude").chmod(0o755)

    def will(self, *starts):
        (self.folder / "steps.json").write_text(json.dumps(starts))

    def seen(self, key):
        return [line[key] for line in lines_of(self.folder / "seen.jsonl") if key in line]

    def has_ended(self):
        """Its processes share a lock, which is free once the last has gone."""
        with (self.folder / "alive").open() as lock, suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False


def path_without_programs(folder):
    """So that no test can find a real one."""
    folder.mkdir(exist_ok=True)
    for name in ("git", "sh", "sleep"):
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)


@pytest.fixture
def claude(project, tmp_path):
    stand_in = StandIn(tmp_path / "bin")
    project.env["PATH"] = path_without_programs(stand_in.folder)
    project.set_policy(policy_of(LOGIN))
    project.commit({"notes.txt": f"token = {TOKEN}\n", ".env": "hidden"})
    project.write({SOURCE: AFTER})
    return stand_in


def test_a_program_gets_only_what_the_gate_has_written_down(project, claude):
    wrong, right = (["call", "answer", {"findings": findings}] for findings in ("none", []))
    claude.will([READ], [["call", "read_file", {"path": ".env"}], wrong, right])
    stray = {"ANTHROPIC_API_KEY": "stray", "ANTHROPIC_BASE_URL": "stray", "HTTPS_PROXY": "stray", "GH_TOKEN": "stray"}

    result = project.report("review", env=stray)

    assert result.json["verdict"] == "passed"
    assert "stray" not in claude.seen("env")[0].values()
    assert claude.seen("files") == [[], []]
    assert '"event": "send"' in claude.seen("ledger")[0]
    read, withheld, repair = claude.seen("result")
    assert ("token = " in read, TOKEN in read) == (True, False)
    assert ("withheld" in withheld, "do not fit the schema" in repair) == (True, True)
    assert read in claude.seen("prompt")[1]  # it left without an answer, and was started again with its work so far
    first, second, *_ = sends(project)
    assert (first["files"], second["files"]) == ([SOURCE], ["notes.txt", SOURCE])
    assert (first["version"], first["credential"]) == ("9.9 (stand-in)", "login")


@pytest.mark.parametrize(
    ("limits", "steps", "code", "error"),
    [
        ("repairs = 0", [], 2, "gave no usable answer"),
        ("usd = 0.5", [READ] * 5, 2, "the budget of $0.50"),
        ("", [["report", {"type": "system", "subtype": "init", "tools": ["Bash"]}]], 3, "tools of its own (Bash)"),
    ],
)
def test_a_program_that_does_not_answer_never_passes(project, claude, limits, steps, code, error):
    project.commit({"planlock.toml": f"[limits]\n{limits}\n"})
    project.write({SOURCE: f"{AFTER}\n"})
    claude.will(steps)
    result = project.report("review")
    assert (result.code, error in result.stdout) == (code, True), result.stdout
    assert len(claude.seen("result")) <= 1


def test_a_deny_stops_a_program_at_its_next_call(project, claude):
    denied = policy_of(LOGIN).replace("allow", "deny")
    claude.will([["write", str(project.home / ".config/planlock/vendors.yaml"), denied], READ])
    assert project.report("review").code == 3
    assert (len(claude.seen("prompt")), claude.seen("result")) == (1, [])


def test_the_deadline_ends_the_whole_tree(project, claude):
    project.commit({"planlock.toml": "[limits]\nsilence_seconds = 0.5\n"})
    project.write({SOURCE: f"{AFTER}\n"})
    claude.will([["hang"]])
    result = project.report("review")
    assert (result.code, "limits.silence_seconds" in result.stdout) == (2, True)
    wait_until(claude.has_ended, seconds=1)


def test_the_tree_ends_even_if_planlock_is_killed(project, claude):
    claude.will([["hang"]])
    with project.start("review") as running:
        wait_until(lambda: claude.seen("hanging"))
        assert not claude.has_ended()
        running.kill()
    wait_until(claude.has_ended, seconds=10)


def test_a_missing_login_is_named_and_a_program_in_the_repository_is_never_run(project, claude):
    (claude.folder / "logged-out").touch()
    assert "run `claude auth login`" in project.report("review").json["error"]

    project.write({"bin/claude": f"#!/bin/sh\n: > {claude.folder}/ran\n"})
    (project.root / "bin/claude").chmod(0o755)
    (claude.folder / "claude").unlink()
    (claude.folder / "claude").symlink_to(project.root / "bin/claude")
    project.set_policy(policy_of(LOGIN, entry("codex")))
    rows = project.report("doctor", env={"PATH": f"bin:{project.root}/bin:{claude.folder}"}).json["doctor"]
    assert (
        "Claude Code is not on PATH outside this repository" in next(r for r in rows if r["name"] == "models")["detail"]
    )
    assert not (claude.folder / "ran").exists()


def test_a_program_is_no_second_opinion_on_its_makers_api(project, claude):
    api = '{api: anthropic, made_by: anthropic, endpoint: "http://127.0.0.1:1", models: [claude-opus-5-6]}'
    project.set_policy(policy_of(LOGIN, api))
    project.commit()
    assert "every reviewer is made by anthropic" in project.report("run", TASK).json["error"]


@pytest.mark.parametrize(
    ("unusual", "request_"),
    [('endpoint: "http://127.0.0.1:1"', "with your login"), ("key_env: TEST_KEY", "with the key in 'TEST_KEY'")],
)
def test_a_repository_cannot_reroute_a_program_without_consent(project, claude, unusual, request_):
    (project.home / ".config/planlock/vendors.yaml").unlink()
    project.commit({"policy/vendors.yaml": policy_of(entry("claude-code", credential=f"{unusual}, "))})
    project.write({SOURCE: f"{AFTER}\n"})
    result = project.report("review")
    assert (result.code, request_ in result.json["error"], claude.seen("prompt")) == (3, True, [])


def test_ci_lists_a_review_as_not_checked_when_its_program_is_absent(pull, tmp_path):
    pull.open(HARMLESS, NO_MUTATION, {"policy/vendors.yaml": policy_of(LOGIN).replace("local/project", "127.0.0.1/*")})
    result = pull.check("review", env={"PATH": path_without_programs(tmp_path / "bin")})
    assert result.code == 0
    assert [item for item in result.json["not_checked"] if "v0/claude-opus-5-6 did not review" in item["reason"]]
