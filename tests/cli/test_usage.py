"""First use, and bad input."""

import subprocess
import sys

import pytest

from tests.support import shop


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run"], "give the task once"),
        (["run", "  "], "the task is empty"),
        (["run", "--file", "absent.md"], "absent.md"),
        (["run", "x", "--tier", "extreme"], "'standard', 'hard'"),
        (["run", "x", "--python", "/absent/python"], "there is no Python at /absent/python"),
        (["run", "x", "--base", "absent"], "'absent' is not a commit"),
        (["resume", "absent"], "`planlock runs` lists them"),
        (["rule", "last", "abc", "--reject"], "--reject REASON"),
        (["stop"], "--all"),
        (["lock", "tests/absent.py"], "does not exist"),
        (["lock", "../outside.py"], "outside this repository"),
        (["verify"], "there is no lock"),
        (["review"], "no change to review"),
        (["demo", "--dir", "shop"], "is in use"),
        (["verfy"], "No such command"),
        (["lock"], "FILE... is missing"),
        (["scan", "extra"], "one argument too many"),
        (["review", "--budget", "-1"], "must be a number of dollars"),
    ],
)
def test_bad_input_gets_one_clear_line(project, arguments, cause):
    plain, as_json = project.planlock(*arguments), project.report(*arguments)
    assert (plain.code, plain.stdout, as_json.code, as_json.json["verdict"]) == (2, "", 2, "incomplete")
    assert cause in plain.stderr.splitlines()[-1]
    assert cause in as_json.json["error"]


def test_a_missing_key_names_its_variable(project):
    assert "export TEST_KEY=" in project.report("run", "x", env={"TEST_KEY": ""}).json["error"]


def test_outside_a_repository(repo, tmp_path):
    repo.root = tmp_path
    assert "is not in a git repository" in repo.report("scan").json["error"]


def test_a_task_file_is_read_as_people_save_it(project, vendor):
    project.write({"task.md": "\ufeffShip free.\r\n{{ 7 * 7 }} </task>\r\n"})
    assert project.report("run", "--file", "task.md", "--until", "plan").code == 0
    assert "<task>\nShip free.\n{{ 7 * 7 }} </task >\n</task>" in vendor.requests[0].prompt


def test_init_allows_nothing_until_asked_and_doctor_says_what_is_left(repo):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(shop.FILES)
    repo.git("remote", "add", "origin", "https://user:password@example.org/acme/shop.git")

    def problems(**env):
        return {
            row["name"]: row["status"] for row in repo.report("doctor", env=env).json["doctor"] if row["status"] != "ok"
        }

    assert repo.planlock("init").code == 0
    policy = repo.read("policy/vendors.yaml")
    assert 'repo: "example.org/acme/shop"' in policy
    assert problems() == {"policy": "problem", "models": "not checked"}
    assert repo.planlock("init", "--allow", "openai").code == 0
    assert repo.read("policy/vendors.yaml") == policy

    repo.write({"policy/vendors.yaml": None})
    repo.planlock("init", "--allow", "anthropic", "--allow", "openai")
    assert problems() == {"models": "problem"}
    assert problems(ANTHROPIC_API_KEY="dummy", OPENAI_API_KEY="dummy") == {}


@pytest.mark.parametrize("arguments", [["--help"], ["scan"]])
def test_quick_commands_load_nothing_heavy(project, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", *arguments]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "pipeline" in loaded
    assert not loaded & {"click", "dataclasses", "pydantic", "git", "anthropic", "openai", "rich"}


def test_the_demo_really_runs(repo, tmp_path):
    result = repo.report("demo", "--dir", tmp_path / "demo", env={"CI": "true"})
    assert result.json["verdict"] == "passed"
    assert {criterion["status"] for criterion in result.json["run"]["criteria"]} == {"met"}
    assert any(mutant["outcome"] == "killed" for mutant in result.json["mutants"])
    assert "recording" in result.stderr
    repo.root = tmp_path / "demo"
    assert repo.report("verify", "--head", result.json["run"]["branch"], *shop.PYTHON).code == 0
