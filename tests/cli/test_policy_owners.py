"""`planlock policy`, as someone who will never read the code uses it."""

import json
from datetime import date, timedelta
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[2]
FILE = "policy/vendors.yaml"
POLICY = """version: 1
vendors:
  anthropic: {api: anthropic, endpoint: "https://api.anthropic.com", key_env: ANTHROPIC_API_KEY, models: [one]}
  openai: {api: openai, endpoint: "https://api.openai.com/v1", key_env: OPENAI_API_KEY, models: [two]}
never_send: ["*.pem"]
groups:
  payments: [github.com/acme/ledger, github.com/acme/billing]
repositories:
  - repo: "github.com/acme/*"
    allow: [anthropic, openai]
    reason: Approved in SEC-212
  - group: payments
    deny: [openai]
    never_send: [customers/]
    reason: Customer contract
"""


@pytest.fixture
def owned(repo):
    repo.git("remote", "add", "origin", "git@github.com:acme/ledger.git")
    repo.commit({FILE: POLICY, "app.py": "", "tls/key.pem": "a private key"})
    return repo


def test_check_lists_every_error_with_its_place(owned):
    assert owned.planlock("policy", "check").code == 0
    owned.write({FILE: POLICY.replace("    deny:", "    denny:").replace("OPENAI_API_KEY", "sk-the-real-key")})
    result = owned.planlock("policy", "check")
    assert result.code == 3
    assert f"""error[policy] {FILE}:13:5  unknown key denny (did you mean deny?)
  |     denny: [openai]
  |     ^
""" in result.stdout  # fmt: skip
    assert f"{FILE}:4:64  key_env must be the name of a variable" in result.stdout
    assert "sk-the-real-key" not in result.stdout


def test_check_warns_of_expiry_and_of_rules_that_cannot_apply(owned):
    soon = POLICY.replace("models: [one]", f"models: [one], approved_until: {date.today() + timedelta(10)}")
    useless = [
        "{repo: github.com/acme/ledger, allow: [openai]}",
        "{repo: acme/shop, deny: [openai]}",
        "{repo: github.com/acme/a}",
    ]
    owned.write({FILE: soon + "".join(f"  - {rule}\n" for rule in useless)})
    result = owned.report("policy", "check")
    assert result.code == 0
    assert [(finding["line"], finding["message"]) for finding in result.json["findings"]] == [
        (3, "the approval of anthropic ends in 10 days"),
        (16, "this can never allow openai: the rule for the group payments denies openai (Customer contract)"),
        (17, "acme/shop can never match a repository: start it with its host, such as github.com/"),
        (18, "the rule for github.com/acme/a does nothing"),
    ]


def test_an_inventory_shows_decisions_and_a_deny_that_lost_its_repository(owned):
    rows = "\ufeffname,url\r\nledger,https://github.com/acme/ledger\r\nbill,git@github.com:acme/billing2.git\r\n\r\nx,gitlab.com/x/y\r\n"
    owned.write({"repos.csv": rows})
    result = owned.report("policy", "check", "--repos", "repos.csv").json
    assert result["repositories"] == {
        "github.com/acme/ledger": ["anthropic"],
        "github.com/acme/billing2": ["anthropic", "openai"],
        "gitlab.com/x/y": [],
    }
    assert "github.com/acme/billing, which matches no listed repository" in result["findings"][0]["message"]


def test_explain_gives_the_deciding_line(owned, tmp_path):
    table = owned.planlock("policy", "explain")
    assert (table.code, table.stdout) == (0, f"""github.com/acme/ledger
anthropic  allow  {FILE}:10 on main: the rule for github.com/acme/* allows anthropic (Approved in SEC-212)
openai     deny   {FILE}:13 on main: the rule for the group payments denies openai (Customer contract)
""")  # fmt: skip
    questions = [
        ("--vendor", "openai"),
        ("--vendor", "anthropic", "--path", "a/Customers/x.csv"),
        ("--vendor", "nobody"),
    ]
    assert [owned.planlock("policy", "explain", *question).code for question in questions] == [3, 3, 3]
    policy, owned.root = owned.root / FILE, tmp_path  # outside any repository
    elsewhere = ("--policy", policy, "--repo", "https://github.com/acme/shop/pulls", "--vendor", "OpenAI")
    assert owned.planlock("policy", "explain", *elsewhere).code == 0


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        (", github.com/acme/billing]", "]", "openai may now see github.com/acme/billing."),
        ("github.com/acme/*", "github.com/*", "anthropic may now see github.com/*."),
        ("api.openai.com", "proxy.example.org", "The endpoint of openai changes from https://api.openai.com/v1 to https://proxy.example.org/v1."),
        ("OPENAI_API_KEY", "OTHER", "The key_env of openai changes from OPENAI_API_KEY to OTHER."),
        ("[two]", "[two, three]", "openai may now use three."),
        ('["*.pem"]', "[]", "Files that match *.pem are no longer withheld everywhere."),
        ("[customers/]", "[]", "Files that match customers/ are no longer withheld in github.com/acme/billing, github.com/acme/ledger."),
    ],
)  # fmt: skip
def test_diff_says_what_widens(owned, old, new, sentence):
    owned.write({FILE: POLICY.replace(old, new)})
    result = owned.report("policy", "diff", "main", FILE)
    assert (result.code, result.json["changes"][0]) == (1, {"widens": True, "sentence": sentence})


def test_diff_passes_what_narrows_or_only_rewords(owned):
    owned.commit(
        {FILE: POLICY.replace("deny: [openai]", "deny: [anthropic, OpenAI]  # both").replace("SEC-212", "SEC-9")}
    )
    result = owned.planlock("policy", "diff", "HEAD~", "HEAD")
    assert (result.code, result.stdout) == (
        0,
        "anthropic may no longer see github.com/acme/billing, github.com/acme/ledger.\npassed\n",
    )


def test_preview_says_who_sees_what_and_why_not(owned):
    owned.write({"app.py": "A = 1\n", "copy.txt": "a private key"})
    result = owned.report("policy", "preview").json
    assert {name: vendor["files"] for name, vendor in result["vendors"].items()} == {
        "anthropic": ["app.py", FILE],
        "openai": [],
    }
    rule = f"never_send *.pem ({FILE}:5 on main)"
    assert result["withheld"] == {"tls/key.pem": rule, "copy.txt": f"a copy of tls/key.pem, under {rule}"}


def test_the_published_schema_is_current_and_fits_real_policies(owned):
    schema = json.loads(owned.planlock("policy", "schema").stdout)
    assert schema == json.loads((ROOT / "policy/vendors.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(POLICY), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(POLICY.replace("deny", "denny")), schema)
