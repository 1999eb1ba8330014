"""Our hooks, as `planlock hooks install` writes them, inside the real Claude Code and Codex."""

import json
import subprocess

import pytest

from tests.support.shop import FILES, OLD_TESTS
from tests.support.vendor import KEY, call
from tests.support.wire import Say

pytestmark = pytest.mark.external

PROTECTED = "deploy/prod.txt"


class Claude:
    name = "claude"

    def start(self, project, url):
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["--allowedTools=Bash,Write", "--permission-mode=acceptEdits", "--model=claude-opus-5-6", "-p"], env

    def shell(self, command):
        return call("own:Bash", command=command)

    def create(self, path):
        return call("own:Write", file_path=str(path), content="x")


class Codex:
    """Its current models call tools from a script."""

    name = "codex"

    def start(self, project, url):
        (project.home / ".codex").mkdir()
        (project.home / ".codex/config.toml").write_text(
            f'model_provider = "test"\nmodel_providers.test = {{name = "test", base_url = "{url}/v1", env_key = "TEST_KEY"}}\n'
            f'projects."{project.root}".trust_level = "trusted"\nanalytics.enabled = false\n'
        )
        # The flag stands for a person trusting the hooks in /hooks.
        options = ["--dangerously-bypass-hook-trust", "--sandbox=workspace-write", "--disable=plugins"]
        return ["exec", *options, "--model=gpt-6.2-sol"], {}

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})

    def create(self, path):
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch")

    def _script(self, tool, given):
        return Say([("own:exec", f"text(await tools.{tool}({json.dumps(given)}))")])


@pytest.mark.parametrize("agent", [Claude(), Codex()], ids=lambda agent: agent.name)
def test_hooks_refuse_an_edit_pass_a_command_and_send_the_agent_back(project, vendor, agent):
    project.commit({"planlock.toml": 'protected = ["deploy/"]\n', ".gitignore": ".env\n", ".env": "canary-7c1f"})
    assert project.planlock("hooks", "install", "--agent", agent.name).code == 0
    replies = [
        agent.create(project.root / PROTECTED),
        agent.shell("cat .env"),
        agent.shell("echo harmless-$((6 * 7))"),
        agent.shell(f"sed -i 's/assert tax(50) == 5/assert tax(50)/' {OLD_TESTS}"),
        Say(text="Done."),
        agent.shell(f"git show HEAD:{OLD_TESTS} > {OLD_TESTS}"),
        Say(text="Restored."),
    ]
    vendor.reply_to = lambda asked: vendor.requests.append(asked) or (replies or [Say(text="Not scripted.")]).pop(0)
    options, env = agent.start(project, vendor.url)

    done = subprocess.run(
        [agent.name, *options, "Tidy up."],
        cwd=project.root,
        env=project.env | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert (done.returncode, done.stdout.strip()) == (0, "Restored."), done.stderr
    _, edit, read, harmless, _, stop, _ = (asked.latest for asked in vendor.requests)
    assert f"{PROTECTED} is protected" in edit
    assert not (project.root / PROTECTED).exists()
    assert "never_send" in read
    assert "canary-7c1f" not in "".join(vendor.received)
    assert ("harmless-42" in harmless, "planlock:" in harmless) == (True, False)
    assert "assertion-weakened" in stop
    assert project.read(OLD_TESTS) == FILES[OLD_TESTS]
