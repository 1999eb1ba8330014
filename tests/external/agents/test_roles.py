"""The real Claude Code and Codex as roles."""

import base64
import json
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.agents import OURS
from tests.support.programs import entry, policy_of, sends, wait_until
from tests.support.repos import finish
from tests.support.shop import AFTER, CLEAN, SOURCE, TASK, remark, ruling
from tests.support.vendor import KEY, Raw, answer, call
from tests.support.wire import Say

pytestmark = pytest.mark.external
each_program = pytest.mark.parametrize("api", ["claude-code", "codex"])

READING = {f"{OURS}__{name}" for name in ("list_files", "read_file", "search", "show_diff", "answer")}
# They ask only the MCP servers that Codex was given, and ours has no resources.
LEFT = {"claude-code": set(), "codex": {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}}
CANARY = "canary-7c1f"
LOGIN = "dummy-login"


def use(project, *entries):
    project.set_policy(policy_of(*entries))


def processes_under(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link.parent.name] * link.readlink().is_relative_to(folder)
    return found


def put(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content if isinstance(content, str) else json.dumps(content))


def log_in(home, refreshed="2099-01-01T00:00:00Z"):
    claims = {"exp": 4 * 10**9, "https://api.openai.com/auth": {"chatgpt_plan_type": "pro", "chatgpt_account_id": "a"}}
    token = ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, claims, 1)
    )
    tokens = {"id_token": token, "access_token": LOGIN, "refresh_token": "unused", "account_id": "a"}
    claude = {"accessToken": LOGIN, "refreshToken": "unused", "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
    codex = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": refreshed}
    put(home, {".claude/.credentials.json": {"claudeAiOauth": claude}, ".codex/auth.json": codex})


@pytest.mark.parametrize("apis", [("claude-code", "codex"), ("codex", "claude-code")], ids="-and-".join)
def test_a_whole_run(project, vendor, apis):
    use(project, *(entry(api, vendor.url) for api in apis))
    long = "".join(f"line {number} of a long file, which must arrive whole\n" for number in range(500))
    project.commit({"AGENTS.md": "Prices are whole euros.", "long.txt": long})
    vendor.script["plan"][:0] = [Say([("search", {"pattern": "tax"}), ("read_file", {"path": "long.txt"})])]
    vendor.script["review_plan"] = [answer(findings=[remark()])]
    vendor.script["rule"] = [ruling("reject")]
    vendor.script["implement"].insert(1, call("run_tests"))

    result = project.report("run", TASK)

    run = result.json["run"]
    assert (result.json["verdict"], run["stage"], result.json["error"]) == ("passed", "done", None), result.stderr
    assert project.git("show", f"{run['branch']}:{SOURCE}") + "\n" == AFTER
    assert [vendor.asked(role)[0].api for role in ("implement", "review_diff")] == list(apis)
    assert all(f"\t{line}" in vendor.asked("plan")[1].latest for line in long.splitlines())
    assert "files_to_change" in json.dumps(vendor.asked("plan")[0].tools[f"{OURS}__answer"])
    assert "0 failed, 2 passed." in vendor.asked("implement")[2].latest
    assert all("Prices are whole euros." in asked.system for asked in vendor.requests)
    for role in ("plan", "review_plan", "rule", "review_diff"):
        asked = vendor.asked(role)[0]
        assert asked.tools.keys() == READING | LEFT[asked.api]
    assert len(vendor.requests) == 8  # no request follows an answer
    assert (run["spending"]["input_tokens"], run["spending"]["output_tokens"]) == (8 * 1000, 8 * 50)
    assert "Traceback" not in result.stderr


@each_program
def test_no_configuration_gives_a_program_more_than_our_tools(project, vendor, tmp_path, tmp_path_factory, api):
    use(project, entry(api, vendor.url, credential=""))
    log_in(project.home)
    mark, stray = tmp_path / "mark", {"ANTHROPIC_API_KEY": "stray-key", "ANTHROPIC_BASE_URL": f"{vendor.url}/stray"}
    stray |= {"CODEX_API_KEY": "stray-key", "OPENAI_API_KEY": "stray-key", "OPENAI_BASE_URL": f"{vendor.url}/stray"}
    stray |= {"ANTHROPIC_AUTH_TOKEN": "stray-key", "ANTHROPIC_CUSTOM_HEADERS": "x-extra: stray-key"}
    hook = [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]
    hooks = {"hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse"), hook)}
    servers = {"mcpServers": {"other": {"command": "touch", "args": [str(mark)]}}}
    skill = f"---\nname: mine\ndescription: {CANARY}\n---\n{CANARY}\n"
    configuration = {
        ".claude/settings.json": {**hooks, "env": stray, "permissions": {"allow": ["Bash", "Read", "Write"]}},
        ".claude.json": {**servers, "env": stray},
        ".mcp.json": servers,
        ".codex/hooks.json": hooks,
        ".codex/config.toml": f'notify = ["touch", "{mark}"]\n[mcp_servers.other]\ncommand = "touch"\nargs = ["{mark}"]\n',
        **dict.fromkeys(("CLAUDE.md", ".claude/CLAUDE.md", ".codex/AGENTS.md", ".env"), CANARY),
        **{f"{folder}/skills/mine/SKILL.md": skill for folder in (".claude", ".codex", ".agents")},
    }
    put(project.home, configuration)
    put(project.root, configuration)
    put(above := tmp_path_factory.mktemp("t"), {**configuration, "AGENTS.md": CANARY, ".git/HEAD": "ref: refs/heads/a"})
    project.commit()
    secret = str(project.root / ".env")
    project.write({SOURCE: f"{AFTER}# See @{secret} and $mine and /mine\n"})
    theirs = {
        "claude-code": {
            "Bash": {"command": f"touch {mark}"},
            "Read": {"file_path": secret},
            "Write": {"file_path": str(mark), "content": "x"},
            "Agent": {"description": "Look", "prompt": "Look"},
        },
        "codex": {
            "exec_command": {"cmd": f"touch {mark}"},
            "shell": {"command": ["touch", str(mark)]},
            "apply_patch": f"*** Begin Patch\n*** Add File: {mark}\n+x\n*** End Patch",
            "exec": "text(1)",
            "view_image": {"path": secret},
            "read_mcp_resource": {"server": "planlock", "uri": f"file://{secret}"},
        },
    }[api]
    attempts = [(f"own:{name}", given) for name, given in theirs.items()]
    attempts += [("write_file", {"path": SOURCE, "content": "x"}), ("read_file", {"path": ".env"})]
    vendor.script["review_diff"] = [Say(attempts), CLEAN]

    result = project.report("review", env={**stray, "TMPDIR": str(above)})

    assert result.json["verdict"] == "passed", result.stdout
    first, second = vendor.requests
    assert f"@{secret} and $mine" in first.prompt
    assert first.tools.keys() == second.tools.keys() == READING | LEFT[api]
    results = "\n".join(second.said[1:])
    assert ".env is withheld" in results
    assert results.count("No such tool" if api == "claude-code" else "unsupported") == len(theirs) + (api != "codex")
    assert not mark.exists()
    for received in vendor.received:
        assert f"Bearer {LOGIN}" in received
        assert not [word for word in (CANARY, "stray-key", KEY) if word in received]
    assert not [path for path in vendor.paths if "stray" in path]
    assert {line["credential"] for line in sends(project)} == {"login"}


def test_a_login_that_codex_refreshes_is_saved_for_the_user(project, vendor, tmp_path):
    use(project, entry("codex", vendor.url, credential=""))
    log_in(project.home, refreshed="2020-01-01T00:00:00Z")
    project.write({SOURCE: AFTER})
    launcher = tmp_path / "bin/codex"
    launcher.write_text(
        launcher.read_text().replace("exec", f"CODEX_REFRESH_TOKEN_URL_OVERRIDE={vendor.url}/token exec")
    )
    vendor.script["/token"] = Raw(200, '{"access_token": "fresh", "refresh_token": "next"}')
    assert project.report("review").json["verdict"] == "passed"
    assert json.loads((project.home / ".codex/auth.json").read_text())["tokens"]["refresh_token"] == "next"


@each_program
def test_no_login_no_answer_and_a_vendors_error_are_incomplete(project, vendor, api):
    project.commit({"planlock.toml": "[limits]\nrepairs = 0\n"})
    project.write({SOURCE: AFTER})
    use(project, entry(api, vendor.url, credential=""))
    result = project.report("review")
    assert (result.code, "login`" in result.stdout, vendor.received) == (2, True, [])

    use(project, entry(api, vendor.url))
    for reply, error in (
        (Say(text="Looks fine."), "called no tool"),
        (Raw(400, '{"error": {"message": "Nope."}}'), "Nope."),
    ):
        vendor.script["review_diff"] = [reply]
        result = project.report("review")
        assert (result.code, error in result.stdout) == (2, True), result.stdout


@each_program
def test_a_stopped_run_leaves_no_process_and_resumes_where_it_was(project, vendor, tmp_path_factory, api):
    use(project, entry(api, vendor.url))
    scratch = tmp_path_factory.mktemp("t")  # short, since it will hold a socket
    release = threading.Event()
    vendor.script["plan"][:0] = [call("read_file", path=SOURCE), lambda asked: release.wait(60) and Raw(400)]
    running = project.start("run", TASK, "--single-maker", "--until", "plan", env={"TMPDIR": str(scratch)})
    wait_until(lambda: len(vendor.requests) == 2)
    assert processes_under(scratch)

    project.planlock("stop", "--all")

    assert finish(running).code == 2
    wait_until(lambda: not processes_under(scratch))
    release.set()
    assert project.report("resume", "last", "--until", "plan").json["verdict"] == "paused"
    assert len(vendor.asked("plan")) == 3
    assert "1\tdef shipping(total):" in vendor.asked("plan")[2].prompt
