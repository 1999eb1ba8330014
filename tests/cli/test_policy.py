"""Nothing is sent unless every policy allows it, and nothing withheld is sent at all."""

import pytest

from tests.support import shop
from tests.support.shop import AFTER, CLEAN, DONE, SOURCE, TASK, write
from tests.support.vendor import KEY, call
from tests.support.wire import Say

MARKER = "marker-5d1c0a77"
DENY_CRITIC = "  - {repo: local/project, deny: [critic], reason: A contract}\n"


def without_user_policy(project):
    (project.home / ".config/planlock/vendors.yaml").unlink()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace("local/project", "local/other"), "no rule allows author for local/project"),
        (lambda text: text + DENY_CRITIC, "allow a second maker"),
        (lambda text: text.replace("critic: {", "critic: {made_by: Author, "), "every reviewer is made by author"),
        (lambda text: text.replace("models:", "approved_until: 2020-01-01, models:"), "ended on 2020-01-01"),
        (lambda text: text + "never_sent: []\n", "did you mean never_send"),
    ],
)
def test_a_refused_run_sends_nothing_and_leaves_nothing(project, vendor, edit, cause):
    project.set_policy(edit(shop.policy(vendor.url)))
    result = project.report("run", TASK)
    assert (result.code, result.json["verdict"], vendor.received) == (3, "refused", [])
    assert cause in result.json["error"]
    assert not (project.root / "runs").exists()


def test_no_policy_is_a_refusal(project):
    without_user_policy(project)
    result = project.planlock("run", TASK)
    assert (result.code, result.stderr.count("\n")) == (3, 1)
    assert "planlock init" in result.stderr


def test_a_repository_cannot_authorise_its_own_endpoint(project, vendor):
    without_user_policy(project)
    project.commit({"policy/vendors.yaml": shop.policy(vendor.url)})
    project.write({SOURCE: AFTER})
    refused = project.report("review")
    assert (refused.code, vendor.received) == (3, [])
    assert project.planlock("trust").code == 2
    assert project.planlock("trust", "--yes").code == 0
    assert project.report("review").code == 0


def test_a_change_cannot_allow_itself_but_can_deny(project, vendor):
    allowing = shop.policy(vendor.url)
    project.commit({"policy/vendors.yaml": allowing + DENY_CRITIC})
    project.git("switch", "-qc", "work")
    project.commit({"policy/vendors.yaml": allowing})
    assert project.report("review").code == 0
    assert {asked.body["model"] for asked in vendor.requests} == {"claude-opus-5-6"}
    project.write({"policy/vendors.yaml": allowing + DENY_CRITIC.replace("critic", "author")})
    assert project.report("review").code == 3


def test_a_resume_reads_the_policy_again(project, vendor):
    assert project.report("run", TASK, "--until", "plan").code == 0
    sent = len(vendor.received)
    project.commit({"policy/vendors.yaml": shop.policy(vendor.url) + DENY_CRITIC})
    assert (project.report("resume", "last").code, len(vendor.received)) == (3, sent)


def test_withheld_content_is_never_sent_and_reaches_the_branch_unchanged(project, vendor, tmp_path):
    (tmp_path / "outside").write_text(MARKER)
    (project.root / "link").symlink_to(tmp_path / "outside")
    token = "ghp_" + "a1B2" * 9
    project.commit(
        {"secrets/key.txt": MARKER, "app/.ENV.prod": f"x={MARKER}", "notes.txt": MARKER, "conf.py": f"T = '{token}'\n"},
        MARKER,
    )
    project.write({".venv/ignored": MARKER, "untracked.txt": MARKER})
    paths = ["secrets/key.txt", "Secrets/../secrets/key.txt", "app/.ENV.prod", "notes.txt", "link", ".git/HEAD"]
    paths += ["../outside", ".venv/ignored", "untracked.txt", "conf.py"]
    probes = [("read_file", {"path": path}) for path in paths] + [("search", {"pattern": "marker|ghp"})]
    printing = f"import os\n\n\ndef test_it():\n    print(os.environ)\n    print(*(open(p).read() for p in {paths[:5]} if os.path.isfile(p)))\n    assert False\n"
    vendor.script["plan"].insert(0, Say(probes))
    vendor.script["implement"] = [
        Say([("write_file", {"path": "tests/test_it.py", "content": printing}), ("run_tests", {"tests": ["tests"]})]),
        call("write_file", path="conf.py", content="T = '[REDACTED BY PLANLOCK]'\n"),
        call("delete_file", path="tests/test_it.py"),
        write(),
        DONE,
    ]
    result = project.report("run", TASK, "--until", "verify")

    assert result.code == 0
    assert "FAILED tests/test_it.py::test_it" in vendor.asked("implement")[1].latest
    bodies = "".join(received.partition("\n\n")[2] for received in vendor.received)
    assert [secret for secret in (MARKER, token, KEY) if secret in bodies] == []
    kept = project.git("diff", "--name-only", "main", f"refs/planlock/work/{result.json['run']['id']}")
    assert kept.split() == [SOURCE, shop.CHECKS]


def test_a_withheld_file_that_is_moved_and_edited_stays_withheld(project, vendor):
    lines = "".join(f"{MARKER} {n}\n" for n in range(20))
    project.commit({"secrets/list.txt": lines})
    project.write({"secrets/list.txt": None, "public.txt": lines + "more\n", SOURCE: AFTER})
    vendor.script["review_diff"] = [call("search", pattern="mark"), CLEAN]
    result = project.report("review")
    assert {item["path"] for item in result.json["not_checked"]} == {"public.txt", "secrets/list.txt"}
    assert MARKER not in "".join(vendor.received)
