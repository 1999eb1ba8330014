from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.errors import RefusedError
from pipeline.core.patterns import matcher
from pipeline.policy import stack
from pipeline.policy.decision import decide
from pipeline.policy.identity import names_of, normalise
from pipeline.policy.reading import read_policy
from pipeline.policy.schema import PolicyFile
from pipeline.workspace.git import Repository
from pipeline.workspace.project import Project

POLICY = """version: 1
vendors:
  anthropic: {api: anthropic, endpoint: https://api.anthropic.com, models: [one, two], approved_until: 2027-06-30}
  openai: {api: openai, endpoint: "https://api.openai.com/v1", models: [three]}
never_send: ["*.pem"]
repositories:
  - {repo: "github.com/acme/*", allow: [anthropic, openai], reason: Approved}
  - {repo: github.com/acme/ledger, deny: [openai], never_send: [fixtures/customers/], reason: Contract}
examples:
  - {repo: github.com/acme/ledger, vendor: openai, expect: deny}
"""
TODAY = date(2027, 6, 30)


def allowed(names, vendor, text=POLICY, today=TODAY):
    return decide(read_policy(text.encode(), "policy"), names, vendor, today).allowed


def test_nothing_is_allowed_by_default_and_a_deny_wins():
    assert allowed(["github.com/acme/shop"], "openai")
    assert not allowed(["github.com/acme-labs/shop"], "openai")
    assert not allowed(["github.com/acme/shop", "github.com/acme/ledger"], "openai")
    assert allowed(["github.com/someone/fork", "github.com/acme/ledger"], "anthropic")


def test_an_approval_lasts_through_its_last_day():
    assert allowed(["github.com/acme/shop"], "anthropic")
    assert not allowed(["github.com/acme/shop"], "anthropic", today=date(2027, 7, 1))


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/ledger",
        "https://user:p%40ss@GitHub.com:443/Acme/Ledger.git/",
        "ssh://git@github.com:22/acme/ledger.git",
        "ssh://git@ssh.github.com:443/acme/ledger",
        "git@github.com:acme/ledger.git",
        "github.com:/acme//ledger",
        "github.com:8443/acme/ledger",
    ],
)
def test_every_spelling_of_a_remote_is_one_name(url):
    assert normalise(url) == "github.com/acme/ledger"


def test_a_repository_is_all_of_its_remotes_or_else_its_folder(repo):
    assert names_of(Repository(repo.root)) == ["local/project"]
    repo.git("remote", "add", "origin", "work:ledger")
    repo.git("config", "url.git@github.com:acme/.insteadOf", "work:")
    repo.git("config", "remote.origin.pushurl", "https://example.org/mirror/ledger")
    assert {"github.com/acme/ledger", "example.org/mirror/ledger"} <= set(names_of(Repository(repo.root)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("deny: [openai]", "deny: [opneai]", "opneai is not defined under vendors (did you mean openai?)"),
        ("deny: [openai]", "denny: [openai]", "repositories[2]: unknown key denny (did you mean deny?)"),
        ("deny: [openai]", "deny: [openai], deny: []", 'line 8: found duplicate key "deny"'),
        ("expect: deny", "expect: allow", "an example expects allow"),
        ('"*.pem"', '"!public.pem"', "no exceptions"),
        ('"*.pem"', "*.pem", "put quotes around"),
        ("  openai: {", "\topenai: {", "not tabs"),
        ("version: 1", "version: 2", "version"),
        ("2027-06-30", "2027-06-31", "day"),
        ("https://api.anthropic.com", "api.anthropic.com", "http"),
        (POLICY, "", "version: is missing"),
    ],
)
def test_a_defect_is_a_refusal_that_names_it(old, new, cause):
    with pytest.raises(RefusedError) as refusal:
        read_policy(POLICY.replace(old, new).encode(), "policy")
    assert cause in str(refusal.value)


def test_a_file_as_people_save_it_gives_the_same_policy():
    typed = POLICY.replace("2027-06-30", '"2027-06-30"').replace("deny: [openai]", "deny: openai")
    typed = typed.replace("repo: github.com/acme/ledger, deny", 'repo: "git@github.com:Acme/ledger.git", deny')
    assert read_policy(typed.replace("\n", "\r\n").encode("utf-8-sig"), "a") == read_policy(POLICY.encode(), "b")


def test_each_policy_in_the_stack_must_allow(repo, tmp_path, monkeypatch):
    timeless = POLICY.replace(", approved_until: 2027-06-30", "")
    (managed := tmp_path / "managed.yaml").write_text(timeless.replace("[one, two]", "[one]"))
    monkeypatch.setattr(stack, "MANAGED_POLICY", managed)
    repo.set_policy(timeless.replace("api.openai.com", "proxy.example.org").replace("*.pem", "*.key"))
    repo.git("remote", "add", "origin", "git@github.com:acme/shop")
    policy = stack.load_policy(Project(repo.root))
    answers = [
        policy.decide(*choice).allowed for choice in [("anthropic", "one"), ("anthropic", "two"), ("openai", "three")]
    ]
    assert (answers, policy.never_send) == ([True, False, False], ("*.key", "*.pem"))


def test_patterns_match_at_any_depth_in_any_case():
    withheld = matcher([".env*", "fixtures/customers/", "/top.txt"])
    paths = ["a/.ENV.local", "a/Fixtures/customers/b/c.csv", "top.txt", "a/top.txt", "fixtures/customers.py"]
    assert list(map(withheld, paths)) == [True, True, True, False, False]


VENDORS = st.lists(st.sampled_from("ab"), max_size=2)
REPOS = st.sampled_from(["h/x/1", "h/x/*", "h/*", "h/y/1"])
RULES = st.lists(st.fixed_dictionaries({"repo": REPOS, "allow": VENDORS, "deny": VENDORS}), max_size=5)


def answer_of(rules):
    vendor = {"api": "openai", "endpoint": "https://example.org", "models": ["m"]}
    policy = PolicyFile.model_validate({"version": 1, "vendors": dict.fromkeys("ab", vendor), "repositories": rules})
    return decide(policy, ["h/x/1"], "a", TODAY)


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(RULES, REPOS, st.randoms())
def test_order_never_matters_and_a_deny_never_widens(rules, denied, random):
    assert answer_of(random.sample(rules, len(rules))) == answer_of(rules)
    assert answer_of([*rules, {"repo": denied, "deny": ["a"]}]).allowed <= answer_of(rules).allowed
