import json
import subprocess
import sys

import pytest

from tests.support.pulls import WEAKENED
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, FILES, OLD_TESTS, SOURCE

SECRET = "sk-ant-" + "a1B2c3D4e5" * 4


@pytest.fixture
def hooked(repo, tmp_path):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.git("init", "-q", "--bare", "-b", "main", str(tmp_path / "remote.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    return repo


def refusal(repo, *args):
    done = subprocess.run(["git", *args], cwd=repo.root, env=repo.env, capture_output=True, text=True)
    assert done.returncode != 0
    return done.stdout + done.stderr


def test_a_commit_is_judged_on_what_is_staged_with_its_own_message(hooked):
    hooked.planlock("hooks", "install")
    hooked.commit(FILES)
    hooked.git("switch", "-qc", "work")
    hooked.write(WEAKENED)
    hooked.git("commit", "--allow-empty", "-m", "Nothing is staged")
    assert "assertion-weakened" in refusal(hooked, "commit", "-am", "Loosen")
    hooked.git("commit", "-am", f"Loosen\n\nTest-Change: {OLD_TESTS}: Regional.")
    hooked.git("switch", "-qc", "other", "main")
    hooked.commit({"notes.txt": ""})
    hooked.git("merge", "--no-edit", "work")
    hooked.commit({OLD_TESTS: FILES[OLD_TESTS]}, "Restoring needs no reason")
    hooked.write({"notes.txt": SECRET})
    refused = refusal(hooked, "commit", "-am", "Add a key")
    assert ("secret-added" in refused, SECRET in refused) == (True, False)


def test_a_push_is_checked_in_every_commit_and_a_red_lock_may_go(hooked):
    hooked.commit({**FILES, "planlock.toml": "[tests]\nverify = '{python} -m pytest -q'\n"})
    hooked.git("push", "origin", "main")
    hooked.git("switch", "-qc", "work")
    hooked.planlock("hooks", "install")
    hooked.write({CHECKS: CHECKS_TEXT})
    assert hooked.report("lock", CHECKS).code == 0
    hooked.git("push", "origin", "work")
    hooked.write({CHECKS: CHECKS_TEXT + "# edited\n"})
    assert "lock-changed" in refusal(hooked, "commit", "-am", "Edit")
    hooked.write({CHECKS: CHECKS_TEXT, SOURCE: AFTER.replace("100", "101")})
    assert "-m pytest -q` fails" in refusal(hooked, "commit", "-am", "Nearly")
    for text in (f"{AFTER}KEY = '{SECRET}'\n", AFTER):
        hooked.write({SOURCE: text})
        hooked.git("commit", "--no-verify", "-am", "Work")
    assert "secret-added" in refusal(hooked, "push", "origin", "work")
    hooked.git("push", "origin", ":work")
    hooked.git("switch", "-q", "main")
    hooked.git("merge", "--squash", "work")
    hooked.git("commit", "--no-edit")
    hooked.git("push", "origin", "main")


def test_husky_and_droid_get_their_own_layouts(repo):
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.write({".husky/commit-msg": "npx commitlint\n"})
    repo.planlock("hooks", "install", "--agent", "droid")
    assert repo.read(".husky/commit-msg").endswith("# planlock: end\nnpx commitlint\n")
    assert list(json.loads(repo.read(".factory/hooks.json"))) == ["PreToolUse", "SessionStart", "Stop"]
    repo.planlock("hooks", "uninstall")
    assert (repo.read(".husky/commit-msg"), list(repo.root.glob(".factory/*"))) == ("npx commitlint\n", [])


def test_a_lock_on_the_default_branch_is_held_until_verify_passes(repo):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(FILES)
    repo.planlock("hooks", "install")
    repo.write({CHECKS: CHECKS_TEXT})
    (verify,) = repo.report("lock", CHECKS).json["next"]
    repo.commit({SOURCE: AFTER})
    repo.write({CHECKS: CHECKS_TEXT + "# edited\n"})
    assert "lock-changed" in refusal(repo, "commit", "-am", "Edit")
    assert repo.planlock(*verify.split()[1:], "--head", "HEAD").code == 0
    repo.git("commit", "-am", "Edit")


def test_installing_keeps_what_is_there_and_uninstalling_restores_it(hooked):
    mine = {
        ".git/hooks/pre-push": '#!/bin/sh\ncat > "$(basename "$0").saw"\n',
        ".git/hooks/commit-msg": f"#!{sys.executable}\nopen('commit-msg.saw', 'w')\n",
        ".claude/settings.json": json.dumps(
            {"model": "x", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}, indent=2
        )
        + "\n",
    }
    hooked.commit(FILES | mine)
    for name in mine:
        (hooked.root / name).chmod(0o755)

    def files():
        return {
            str(f.relative_to(hooked.root)): f.read_text()
            for top in (".git/hooks", ".claude", ".gemini")
            for f in (hooked.root / top).glob("*")
            if f.suffix != ".sample"
        }

    install = ("hooks", "install", "--agent", "claude", "--agent", "gemini")
    hooked.planlock(*install)
    once = files()
    hooked.planlock(*install)
    assert files() == once
    assert [len(groups) for groups in json.loads(once[".claude/settings.json"])["hooks"].values()] == [2, 1, 1]
    hooked.git("commit", "--allow-empty", "-m", "Empty")
    hooked.git("push", "origin", "main")
    assert (hooked.read("commit-msg.saw"), hooked.read("pre-push.saw").split()[0]) == ("", "refs/heads/main")
    hooked.planlock("hooks", "uninstall")
    assert files() == mine
    hooked.write({".claude/settings.json": "{oops"})
    assert (hooked.planlock(*install).code, files()) == (2, mine | {".claude/settings.json": "{oops"})
