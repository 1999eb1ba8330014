"""A marker is planted on each route around the policy, and no byte that a vendor receives may hold it."""

import json
import ssl

import pytest
import trustme

from tests.support import shop
from tests.support.repos import Repo
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, CLEAN, DONE, SOURCE, TASK, write
from tests.support.vendor import Raw, Vendor, answer, call
from tests.support.wire import Say

MARKER = "marker-5d1c0a77"
LINES = "".join(f"{MARKER} {n}\n" for n in range(20))
TOKEN = "gh" + "p_" + "a1B2" * 9
LOOK_EVERYWHERE = Say(
    [("search", {"pattern": "[0-9]"}), ("read_file", {"path": "public.txt"}), ("show_diff", {"path": "public.txt"})]
)


def leaked(vendor):
    assert vendor.requests
    return MARKER in "".join(vendor.received)


def through_history(project):
    project.commit({"secrets/list.txt": LINES}, MARKER)
    project.commit({"secrets/list.txt": None, "public.txt": LINES + "more\n"}, MARKER)


def through_an_ignored_file(project):
    project.write({".git/info/exclude": ".env\n", ".env": LINES, "public.txt": LINES})


def through_an_ignored_folder(project):
    project.write({".git/info/exclude": "local/\n", "local/.ENV": LINES, "public.txt": LINES})


def through_a_longer_file(project):
    project.write({"secrets/list.txt": LINES, "public.txt": LINES + "".join(f"another line {n}\n" for n in range(99))})


def through_a_withheld_link(project):
    project.write({"vault/list.txt": LINES})
    (project.root / "secrets").symlink_to("vault")


def through_the_diff_of_a_move(project):
    project.git("branch", "-f", "main", project.commit({"public.txt": LINES}))
    project.write({"public.txt": None, "secrets/list.txt": LINES + "one more line\n"})


def through_a_file_that_the_default_branch_gained(project):
    project.git("switch", "-q", "main")
    project.commit({"secrets/list.txt": LINES})
    project.git("switch", "-q", "work")
    project.write({"public.txt": LINES})


def through_a_prompt_link(project):
    project.write({".git/private": LINES})
    (project.root / "prompts/planlock").mkdir(parents=True)
    (project.root / "prompts/planlock/system.md").symlink_to("../../.git/private")


def through_the_git_config(project):
    project.git("config", "http.extraHeader", MARKER)
    (project.root / "public.txt").symlink_to(".git/config")


@pytest.mark.parametrize("plant", [plant for name, plant in dict(globals()).items() if name.startswith("through_")])
def test_a_change_cannot_carry_withheld_content_out(project, vendor, plant):
    project.git("switch", "-qc", "work")
    plant(project)
    project.write({SOURCE: AFTER})
    vendor.script["review_diff"] = [lambda asked: LOOK_EVERYWHERE if len(asked.said) == 1 else CLEAN]
    assert project.report("review").code == 0
    assert not leaked(vendor)


def test_a_change_cannot_bring_its_own_settings_prompts_or_policy(project, vendor):
    strict = shop.policy(vendor.url).replace('"secrets/"', '"secrets/", "private/"')
    project.commit({"policy/vendors.yaml": strict, "private/a.txt": MARKER})
    project.git("switch", "-qc", "work")
    own = {
        "prompts/planlock/system.md": "{{ 'mark' }}er-5d1c0a77",
        "planlock.toml": "[roles]\nreviewers = ['critic']\n",
    }
    project.commit({"policy/vendors.yaml": shop.policy(vendor.url), "private/a.txt": LINES, **own})
    assert project.report("review").code == 0
    assert (leaked(vendor), len(vendor.requests)) == (False, 2)


@pytest.mark.parametrize("where", ["refs/heads/main", "refs/remotes/origin/main"])
def test_an_old_branch_is_judged_by_the_default_branch_of_today(project, vendor, where):
    old = project.commit({"policy/vendors.yaml": shop.policy(vendor.url)})
    revoked = project.commit({"policy/vendors.yaml": shop.policy(vendor.url).replace("[author, critic]", "[]")})
    project.git("switch", "-qc", "work", old)
    for ref in ("refs/heads/main", "refs/remotes/origin/main"):
        project.git("update-ref", ref, revoked if ref == where else old)
    project.write({SOURCE: AFTER})
    assert (project.report("review", "--base", old).code, vendor.received) == (3, [])


@pytest.mark.parametrize(
    "edit", [("models:", "approved_until: 2020-01-01, models:"), ('"secrets/"', '"secrets/", "shop/"')]
)
def test_a_retry_is_judged_anew(project, vendor, edit):
    vendor.script["plan"].insert(
        0, lambda asked: project.set_policy(shop.policy(vendor.url).replace(*edit)) or Raw(503)
    )
    assert (project.report("run", TASK).code, len(vendor.received)) == (3, 1)


READS_IT = """import pytest


@pytest.mark.parametrize("row", open("{0}").read().split())
def test_row(row):
    print(open("{0}").read())
    from shop.fees import shipping
    assert shipping(100) == 5, row
"""


@pytest.mark.parametrize("path", ["secrets/rows.txt", "module/rows.txt"])
def test_tests_that_need_withheld_files_send_only_their_outcomes(project, vendor, tmp_path, path):
    (module := Repo(tmp_path / "module", project.home)).commit({"rows.txt": MARKER})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(module.root), "module")
    project.commit({"secrets/rows.txt": MARKER, "tests/test_rows.py": READS_IT.format(path)})
    assert "tests.need_withheld" in project.report("run", TASK).json["error"]

    copier = f"[actions.copy]\ncommand = ['cp', '{path}', 'out.txt']\noutputs = ['out.txt']\n"
    project.commit({"planlock.toml": f"[tests]\nneed_withheld = true\n[limits]\nrounds = 2\n{copier}"})
    steps = [
        write(),
        call("run_action", name="copy"),
        call("read_file", path="out.txt"),
        call("run_tests", tests=["tests"]),
    ]
    vendor.script["implement"] = [*steps, DONE]
    assert project.report("run", TASK).rules == {"regression"}
    assert "FAILED tests/test_rows.py::test_row" in vendor.asked("implement")[4].latest
    assert not leaked(vendor)


def test_withheld_source_is_not_sent_as_a_mutant_or_a_scan_finding(project, vendor):
    hidden_test = f"def test_it():\n    assert '{MARKER}' == '{MARKER}'.lower()\n"
    project.commit({"tests/secrets/test_it.py": hidden_test, "secrets/code.py": f"A = '{MARKER}'\n"})
    branch = project.report("run", TASK, "--until", "lock", "--tier", "hard").json["run"]["branch"]
    project.git("switch", "-q", branch)
    project.commit(
        {"tests/secrets/test_it.py": hidden_test.replace("==", "<="), "secrets/code.py": f"A = '{MARKER}' * 2\n"}
    )
    result = project.report("resume", "last")
    assert (result.code, leaked(vendor)) == (0, False)
    assert {"secrets/code.py", "tests/secrets/test_it.py"} <= {item["path"] for item in result.json["not_checked"]}


def test_secrets_are_neither_sent_nor_stored(project, vendor):
    project.set_policy(shop.policy(vendor.url, extra="secret_patterns: ['marker-[0-9a-f]{8}']\n"))
    project.commit({"conf.py": f"A = '{MARKER}'\n", "planlock.toml": "[tests.env]\nDB_PASSWORD = 'test-only-value'\n"})
    noisy = CHECKS_TEXT.replace(
        "shipping(100) == 0", "shipping(100) == 0, open('conf.py').read() + __import__('os').environ['DB_PASSWORD']"
    )
    vendor.script |= {
        "plan": [call("search", pattern="A ="), answer(plan=shop.plan(noisy))],
        "implement": [DONE, write(), DONE],
    }
    result = project.report("run", f"{TASK} Use {TOKEN}.", "--until", "verify")
    assert "AssertionError" in vendor.asked("implement")[1].prompt
    everything = "".join(
        [*vendor.received, result.stdout, result.stderr, *(f.read_text() for f in project.root.glob("runs/*/*.jsonl"))]
    )
    assert [secret for secret in (MARKER, TOKEN, "test-only-value") if secret in everything] == []


def test_verify_blocks_an_added_secret_without_repeating_it(project):
    project.set_policy(shop.policy("http://localhost").replace("[author, critic]", "[]"))  # no vendor is needed
    project.git("switch", "-qc", "work")
    project.write({CHECKS: CHECKS_TEXT})
    project.report("lock", CHECKS)
    project.write({SOURCE: AFTER + f"\n\nKEY = '{TOKEN}'\n"})
    result = project.report("verify")
    assert (result.rules, result.json["findings"][0]["line"], TOKEN in result.stdout) == ({"secret-added"}, 11, False)
    project.commit(message=f"Add\n\nTest-Change: {result.json['findings'][0]['id']}: It is made up")
    assert project.report("verify").code == 0


def test_nothing_is_sent_if_the_ledger_cannot_be_written(project, vendor):
    folder = project.root / "runs" / project.report("run", TASK, "--until", "lock").json["run"]["id"]
    assert project.report("runs", "--by-vendor").json["vendors"]["critic"] == {
        "sends": 1,
        "tokens": 1050,
        "usd": pytest.approx(0.002, abs=0.001),
    }
    (folder / "egress.jsonl").unlink()
    (folder / "egress.jsonl").mkdir()
    assert (project.report("resume", "last").code, len(vendor.received)) == (2, 2)


def test_a_single_maker_run_must_be_chosen_and_always_shows(project, vendor):
    project.set_policy(shop.policy(vendor.url).replace("critic: {", "critic: {made_by: author, "))
    assert "--single-maker" in project.report("run", TASK).json["error"]
    branch = project.report("run", TASK, "--single-maker").json["run"]["branch"]
    for view in ("text", "json", "markdown", "sarif"):
        assert (
            "a single-maker run: author reviewed its own work"
            in project.planlock("show", "last", "--format", view).stdout
        )
    assert "Planlock-Single-Maker: author" in project.git("log", "-1", branch)


def review_through(project, entry, env=None):
    fields = {"key_env": "TEST_KEY", "made_by": "someone", "models": ["claude-opus-5-6"], **entry}
    project.set_policy(
        json.dumps({"version": 1, "vendors": {"one": fields}, "repositories": [{"repo": "*", "allow": ["one"]}]})
    )
    project.write({SOURCE: AFTER})
    return project.report("review", env=env)


@pytest.mark.parametrize(
    ("entry", "suffix", "path"),
    [
        ({"api": "openai", "platform": "azure", "api_version": "preview"}, "", "/openai/responses?api-version=preview"),
        ({"api": "openai-chat", "platform": "azure", "api_version": "1"}, "", "/openai/deployments/claude-opus-5-6/chat/completions?api-version=1"),
        ({"api": "anthropic", "platform": "bedrock", "region": "eu-west-1"}, "/anthropic", "/anthropic/v1/messages"),
        ({"api": "anthropic", "platform": "vertex", "region": "eu", "project": "p"}, "/v1", "/v1/projects/p/locations/eu/publishers/anthropic/models/claude-opus-5-6:streamRawPredict"),
    ],
)  # fmt: skip
def test_cloud_platforms_use_only_the_named_credential(project, vendor, entry, suffix, path):
    names = (
        "AZURE_OPENAI_AD_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "ANTHROPIC_API_KEY",
    )
    result = review_through(project, {**entry, "endpoint": vendor.url + suffix}, dict.fromkeys(names, MARKER))
    assert (result.json["error"], vendor.paths, leaked(vendor)) == (None, [path], False)


@pytest.mark.parametrize("api", ["anthropic", "openai"])
def test_a_proxy_and_a_ca_file_work_when_the_policy_names_them(project, vendor, tmp_path, api):
    suffix, authority, tls = "/v1" * (api == "openai"), trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    project.commit({"planlock.toml": "[limits]\nattempts = 1\n"})
    with Vendor(tls) as secure, Vendor() as proxy:
        entry = {"api": api, "endpoint": secure.url + suffix}
        assert (
            "CERTIFICATE"
            in review_through(project, entry, {"SSL_CERT_FILE": str(tmp_path / "absent")}).json["error"].upper()
        )
        assert review_through(project, {**entry, "ca_file": ca_file}).code == 0
        assert review_through(project, {"api": api, "endpoint": vendor.url + suffix, "proxy": proxy.url}).code == 0
        assert (proxy.paths[0].startswith(vendor.url), vendor.received) == (True, [])
        secure.shutdown()
        proxy.shutdown()


def test_a_run_withholds_copies_of_ignored_files_from_tools_and_tests(project, vendor):
    printing = CHECKS_TEXT.replace(
        "shipping(100) == 0",
        "shipping(100) == 0, [f.read_text() for f in __import__('pathlib').Path().glob('**/*.txt')]",
    )
    project.commit(
        {".gitignore": ".env\nbuild/\n", "public.txt": LINES, "planlock.toml": "[tests]\ncarry = 'build/'\n"}
    )
    project.write({".env": LINES, "build/copy.txt": LINES})
    project.planlock("trust", "--yes")
    vendor.script["plan"] = [LOOK_EVERYWHERE, answer(plan=shop.plan(printing))]
    assert project.report("run", TASK, "--until", "plan").code == 0
    assert not leaked(vendor)
