from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core import layout
from pipeline.core.errors import RefusedError
from pipeline.core.patterns import matcher
from pipeline.models.roles import assign_roles
from pipeline.policy import stack
from pipeline.policy.decision import decide
from pipeline.policy.differences import differences
from pipeline.policy.identity import names_of, normalise
from pipeline.policy.reading import read_policy
from pipeline.policy.requirements import apply_requirements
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
        ("deny: [openai]", "denny: [openai]", "policy:8:36: unknown key denny (did you mean deny?)"),
        ("deny: [openai]", "deny: [openai], deny: []", "policy:8:52: deny is given twice"),
        ("expect: deny", "expect: allow", "an example expects allow"),
        ('"*.pem"', '"!public.pem"', "no exceptions"),
        ('"*.pem"', "*.pem", "put quotes around"),
        ("  openai: {", "\topenai: {", "not tabs"),
        ("version: 1", "version: 2", "version"),
        ("2027-06-30", "2027-06-31", "day"),
        ("https://api.anthropic.com", "api.anthropic.com", "http"),
        ("2027-06-30", "06/07/2027", "year-month-day"),
        ("api: anthropic", "api: antropic", "did you mean anthropic?"),
        ('"*.pem"', "!public.pem", "no exceptions"),
        ('"*.pem"', r"secrets\keys", "between folders"),
        ("repo: github.com/acme/ledger, deny", "group: leger, deny", "the group leger is not defined"),
        ("repo: github.com/acme/ledger, deny", "deny", "either repo or group"),
        ("api: openai,", "api: openai, platform: azure,", "key_env and api_version and made_by must be given"),
        ('never_send: ["*.pem"]', "secret_patterns: ['(']", "not a regular expression"),
        (
            "version: 1",
            "version: 1\n"
            + "\n".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]" for n in range(9)),
            "too large",
        ),
        (POLICY, "", "is missing"),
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
    monkeypatch.setattr(layout, "MANAGED_POLICY", managed)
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


def policy_of(rules):
    vendor = {"api": "openai", "endpoint": "https://example.org", "models": ["m"]}
    return PolicyFile.model_validate({"version": 1, "vendors": dict.fromkeys("ab", vendor), "repositories": rules})


def answer_of(rules):
    return decide(policy_of(rules), ["h/x/1"], "a", TODAY)


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(RULES, REPOS, st.randoms())
def test_order_never_matters_and_a_deny_never_widens(rules, denied, random):
    assert answer_of(random.sample(rules, len(rules))).why == answer_of(rules).why
    assert answer_of([*rules, {"repo": denied, "deny": ["a"]}]).allowed <= answer_of(rules).allowed


@pytest.mark.parametrize(
    "typed",
    [
        "https://github.com/Acme/Ledger/tree/main/src?tab=readme#top",
        "https://www.github.com/acme/ledger/pull/12",
        " git@github.com:acme/ledger.git ",
    ],
)
def test_a_repository_pasted_from_a_browser_is_still_denied(typed):
    text = POLICY.replace("repo: github.com/acme/ledger, deny: [openai]", f'repo: "{typed}", deny: [OpenAI]')
    assert not allowed(["github.com/acme/ledger"], "openai", text)


def test_an_approval_that_ends_between_two_attempts_stops_the_second(repo, monkeypatch):
    repo.set_policy(POLICY)
    repo.git("remote", "add", "origin", "git@github.com:acme/shop")
    days = iter([TODAY, date(2027, 7, 1)])
    monkeypatch.setattr(stack, "date", type("Calendar", (), {"today": lambda: next(days)}))
    policy = stack.load_policy(Project(repo.root))
    assert policy.require("anthropic", "one").allowed
    with pytest.raises(RefusedError, match="ended on 2027-06-30"):
        policy.require("anthropic", "one")


def test_a_managed_policy_requires_what_no_repository_can_loosen(repo, tmp_path, monkeypatch):
    required = (
        "require: {protected: [deploy/], second_approval: true, no_sandbox_exceptions: true, no_single_maker: true}\n"
    )
    (managed := tmp_path / "managed.yaml").write_text(POLICY + required)
    monkeypatch.setattr(layout, "MANAGED_POLICY", managed)
    repo.git("remote", "add", "origin", "git@github.com:acme/ledger")
    loose = POLICY + "require: {second_approval: false}\n"
    repo.commit({"policy/vendors.yaml": loose, "planlock.toml": "second_approval = false\nprotected = []\n"})
    apply_requirements(project := Project(repo.root))
    assert (project.settings.protected, project.settings.second_approval) == (("deploy/",), True)
    monkeypatch.setattr(stack, "date", type("Calendar", (), {"today": lambda: TODAY}))
    with pytest.raises(RefusedError, match="forbids single-maker runs"):
        assign_roles(stack.load_policy(project), project.settings.roles, single_maker=True)
    repo.commit({"planlock.toml": "[sandbox]\nports = [5432]\n"})
    with pytest.raises(RefusedError, match="no sandbox exceptions"):
        apply_requirements(Project(repo.root))


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(RULES, RULES)
def test_a_diff_never_misses_a_widening(old, new):
    before, after = policy_of(old), policy_of(new)
    names = ["h/x/1", "h/x/2", "h/y/1", "h/z/1"]
    remotes = [[one, other] for one in names for other in names]
    widened = any(
        decide(after, r, v, TODAY).allowed > decide(before, r, v, TODAY).allowed for r in remotes for v in "ab"
    )
    assert any(difference.widens for difference in differences(before, after)) >= widened
    assert differences(before, policy_of(old[::-1])) == []


@pytest.mark.parametrize(
    ("typed", "remote"),
    [
        ("\u201cgithub.com/acme/pay\u201d", "git@github.com:acme/pay"),
        ("github.com/acme/pay\u200b", "git@github.com:acme/pay"),
        ("https://dev.azure.com/acme/proj/_git/pay", "git@ssh.dev.azure.com:v3/acme/proj/pay"),
        ("https://git.acme.com/projects/PAY/repos/ledger/browse", "https://git.acme.com/scm/pay/ledger.git"),
        ("https://ghe.acme.com/acme/pay/actions", "git@ghe.acme.com:acme/pay.git"),
        ("https://github.com/orgs/acme/repositories", "git@github.com:acme/pay"),
        ("https://gitlab.com/acme/payments", "git@gitlab.com:acme/payments/ledger"),
    ],
)
def test_a_deny_as_people_paste_it_holds(typed, remote):
    rules = f"repositories:\n  - repo: '*'\n    allow: openai\n  - repo: {typed}\n    deny: openai\n"
    text = POLICY.split("repositories:")[0] + rules
    assert (allowed([normalise(remote)], "openai", text), allowed(["github.com/other/pay"], "openai", text)) == (
        False,
        True,
    )


@pytest.mark.parametrize("pattern", ["*.{key,p12}", "a.pem,b.pem", "[z-a]"])
def test_a_pattern_that_would_withhold_nothing_is_an_error(pattern):
    with pytest.raises(RefusedError, match="pattern"):
        read_policy(POLICY.replace("*.pem", pattern).encode(), "policy")
