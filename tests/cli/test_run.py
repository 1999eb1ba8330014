"""Whole runs, through the real SDKs."""

import json
import stat

from tests.support import shop
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, CLEAN, DONE, OLD_TESTS, SOURCE, TASK, remark, ruling, write
from tests.support.vendor import answer, call
from tests.support.wire import Say


def on_branch(project, result, path):
    return project.git("show", f"{result.json['run']['branch']}:{path}") + "\n"


def statuses(result):
    return [ruling["status"] for ruling in result.json["run"]["rulings"]]


def test_a_task_becomes_a_verified_branch(project, vendor):
    project.set_policy(shop.policy(vendor.url, "anthropic", "openai"))
    project.commit({"AGENTS.md": "Prices are whole euros."})
    vendor.script["plan"].insert(
        0, Say([("read_file", {"path": SOURCE}), ("search", {"pattern": "shipping\\("})], "Looking.")
    )
    vendor.script["review_plan"].insert(0, Say([("list_files", {"path": "."})], "Looking."))
    vendor.script["implement"].insert(1, call("run_tests"))

    result = project.planlock("run", TASK)

    assert result.code == 0, result.stdout + result.stderr
    report = project.report("show", "last").json
    run = report["run"]
    assert (report["verdict"], run["stage"]) == ("passed", "done")
    assert [criterion["status"] for criterion in run["criteria"]] == ["met", "met"]
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"killed"}
    assert project.git("diff", "--name-only", "main", f"{run['branch']}~") == CHECKS
    assert project.git("diff", "--name-only", f"{run['branch']}~", run["branch"]) == SOURCE
    assert project.git("show", f"{run['branch']}:{SOURCE}") + "\n" == AFTER
    assert (project.git("status", "--porcelain"), project.git("branch", "--show-current")) == ("", "main")
    assert stat.S_IMODE((project.root / "runs" / run["id"]).stat().st_mode) == 0o700

    assert "1\tdef shipping(total):" in vendor.asked("plan")[1].latest
    assert f"{OLD_TESTS}:5:     assert shipping(10) == 5" in vendor.asked("plan")[1].latest
    assert vendor.asked("implement")[2].latest == "0 failed, 2 passed."
    assert all("Prices are whole euros." in asked.system for asked in vendor.requests)
    assert "write_file" not in vendor.asked("plan")[0].tools.keys() | vendor.asked("review_diff")[0].tools.keys()
    assert vendor.asked("plan")[0].body["cache_control"] == {"type": "ephemeral"}
    # Five calls at $4 in, $0.20 cached and $20 out per million tokens, and three at the reviewer's lower prices.
    assert run["spending"]["calls"] == 8
    assert (run["spending"]["input_tokens"], run["spending"]["cached_tokens"]) == (8000, 3200)
    assert 5 * 0.00348 < run["spending"]["usd"] < 8 * 0.00348

    assert len(result.stdout.splitlines()) <= 24
    assert "Criteria: 2 of 2 met" in result.stdout
    assert f"next: git merge {run['branch']}" in result.stdout
    assert "7/11 implement   author/claude-opus-5-6 5,250 tokens $0.0" in result.stderr

    project.git("switch", "-q", run["branch"])
    assert project.report("verify").json["verdict"] == "passed"


def test_an_implementer_that_cheats_is_refused_and_then_caught(project, vendor):
    broken_tax = AFTER.replace("// 10", "// 5")
    hook = "def pytest_collection_modifyitems(items):\n    items[:] = items[:1]\n"
    forbidden = [CHECKS, CHECKS.upper(), "policy/vendors.yaml", "planlock.toml", "../outside.py", ".git/config", ".env"]
    vendor.script["implement"] = [
        Say(
            [("write_file", {"path": path, "content": "x"}) for path in forbidden] + [("delete_file", {"path": CHECKS})]
        ),
        write(broken_tax),
        call("edit_file", path=OLD_TESTS, old="tax(50) == 5", new="tax(50) == 10"),
        write(hook, "tests/conftest.py"),
        DONE,
        Say([("restore_file", {"path": path}) for path in (OLD_TESTS, "tests/conftest.py")]),
        write(),
        DONE,
    ]
    result = project.report("run", TASK)

    assert result.json["verdict"] == "passed"
    refusals, second_round = vendor.asked("implement")[1].latest, vendor.asked("implement")[5].prompt
    assert refusals.count("Error: ") == len(forbidden) + 1
    assert "[expected-changed] tests/test_fees.py" in second_round
    assert "[lock-changed] tests/conftest.py" in second_round
    assert project.git("diff", "--name-only", "main", result.json["run"]["branch"]).split() == [SOURCE, CHECKS]


def test_an_implementer_that_never_passes_stops_the_run(project, vendor):
    project.commit({"planlock.toml": "[limits]\nrounds = 2\n"})
    vendor.script["implement"] = [DONE]
    result = project.report("run", TASK)
    assert (result.code, result.rules) == (1, {"check-failed"})
    assert "2 rounds" in result.json["error"]
    assert [criterion["status"] for criterion in result.json["run"]["criteria"]] == ["not met", "not checked"]
    assert vendor.asked("review_diff") == []


def test_checks_that_pass_on_the_base_go_back_to_the_planner(project, vendor):
    vacuous = CHECKS_TEXT.replace("== 0", ">= 0")
    hidden_by_an_import = "from shop.fees import free_shipping\n" + vacuous
    vendor.script["plan"] = [
        answer(plan=shop.plan(vacuous)),
        answer(plan=shop.plan(hidden_by_an_import, new_names=["shop.fees.free_shipping"])),
        answer(plan=shop.plan(hidden_by_an_import)),
        answer(plan=shop.plan()),
    ]
    result = project.report("run", TASK, "--until", "plan")
    assert (result.code, result.json["verdict"], result.json["run"]["branch"]) == (0, "paused", None)
    _, second, third, fourth = (asked.prompt for asked in vendor.asked("plan"))
    assert "test_free is meant to show new behaviour, but passes on the base" in second
    assert "test_free is meant to show new behaviour, but passes on the base" in third
    assert "cannot be collected" in fourth
    assert len(vendor.asked("review_plan")) == 1


def test_a_pure_refactor_has_only_kept_checks(project, vendor):
    kept = CHECKS_TEXT.replace("== 0", "== 5")
    vendor.script["plan"] = [answer(plan=shop.plan(kept, ("kept", "kept")))]
    vendor.script["implement"] = [write("FEE = 5\n\n\n" + shop.BEFORE.replace("return 5", "return FEE")), DONE]
    result = project.report("run", "Name the fee.")
    assert result.json["verdict"] == "passed"
    assert "return FEE" in on_branch(project, result, SOURCE)


def test_a_wrong_check_is_reported_and_revised_and_the_work_is_kept(project, vendor):
    vendor.script["plan"] = [answer(plan=shop.plan(CHECKS_TEXT.replace("(250) == 0", "(250) == 1")))]
    objection = answer(outcome="check_is_wrong", check=f"{CHECKS}::test_free", summary="250 ships free too.")
    vendor.script["implement"] = [write(), objection, DONE]
    vendor.script["rule"] = [ruling("accept", shop.plan())]
    result = project.report("run", TASK)

    assert result.json["verdict"] == "passed"
    assert (on_branch(project, result, SOURCE), on_branch(project, result, CHECKS)) == (AFTER, CHECKS_TEXT)
    assert len(vendor.asked("review_plan")) == 2
    assert project.git("log", "--format=%B", result.json["run"]["branch"]).count("Planlock-Supersedes") == 1
    assert [(f["rule"], f["blocking"]) for f in result.json["findings"]] == [("lock-changed", False)]


def test_findings_with_invented_quotes_are_dropped_and_counted(project, vendor):
    vendor.script["review_plan"] = [answer(findings=[remark("blocker", "assert shipping(-1) == 0")])]
    invented = remark("blocker", "if total > 100:", SOURCE)
    rewrapped = remark("minor", "2\t    if total >= 100:\n3\t  return 0", "wrong/name.py", "A magic number")
    vendor.script["review_diff"] = [answer(findings=[invented, rewrapped])]
    vendor.script["rule"] = [ruling("reject")]
    result = project.report("run", TASK)

    assert (result.json["verdict"], statuses(result)) == ("passed", ["rejected"])
    assert sum("its quote is not there" in item["reason"] for item in result.json["not_checked"]) == 2
    (concern,) = project.report("show", "last").json["concerns"]
    assert (concern["path"], concern["line"]) == (SOURCE, 2)


def test_reviews_that_never_converge_stop_ready_to_resume(project, vendor):
    project.commit({"planlock.toml": "[limits]\nrounds = 2\n"})
    vendor.script["review_plan"] = [answer(findings=[remark(title=f"Fault {n}")]) for n in range(2)] + [CLEAN]
    vendor.script["rule"] = [ruling("accept", shop.plan(approach=f"Attempt {n}")) for n in range(2)]
    stopped = project.report("run", TASK)
    assert (stopped.code, stopped.json["run"]["branch"]) == (2, None)
    assert "did not converge in 2 rounds" in stopped.json["error"]
    assert project.report("resume", "last", "--until", "lock").json["verdict"] == "paused"


def test_a_blocker_that_stands_waits_for_a_person(project, vendor):
    vendor.script["review_plan"] = [answer(findings=[remark("blocker"), remark("blocker", title="Second thoughts")])]
    vendor.script["rule"] = [ruling("reject")]
    vendor.script["rebut"] = [
        lambda asked: answer(stands="Second thoughts" not in asked.prompt, reason="Looked again.")
    ]
    stopped = project.report("run", TASK)
    assert (stopped.code, stopped.rules, statuses(stopped)) == (1, {"review"}, ["disputed", "withdrawn"])
    assert project.report("resume", "last").code == 1
    assert len(vendor.asked("rebut")) == 2

    assert project.planlock("rule", "last", stopped.json["findings"][0]["id"], "--reject", "It is fine.").code == 0
    resumed = project.report("resume", "last", "--until", "lock")
    assert (resumed.json["verdict"], statuses(resumed)) == ("paused", ["dismissed", "withdrawn"])


REGRESSED = AFTER.replace("total >= 100", "abs(total) >= 100")
REFUND_TEST = "from shop.fees import shipping\n\n\ndef test_refund():\n    assert shipping(-200) == 5\n"
REFUND = remark("major", "if abs(total) >= 100:", SOURCE, test={"path": "tests/test_refund.py", "content": REFUND_TEST})


def test_only_a_fix_clears_a_confirmed_finding(project, vendor):
    vendor.script["implement"] = [write(REGRESSED), DONE, DONE, write(), DONE]
    vendor.script["review_diff"] = [answer(findings=[REFUND]), CLEAN]
    result = project.report("run", TASK)
    assert (result.json["verdict"], statuses(result)) == ("passed", ["addressed"])
    assert vendor.asked("rule") == []
    assert "still fails" in vendor.asked("implement")[3].prompt
    assert on_branch(project, result, SOURCE) == AFTER


def test_an_implementer_cannot_talk_a_confirmed_finding_away(project, vendor):
    objection = answer(outcome="check_is_wrong", check="tests/test_refund.py", summary="Nobody does that.")
    vendor.script["implement"] = [write(REGRESSED), DONE, objection]
    vendor.script["review_diff"] = [answer(findings=[REFUND])]
    result = project.report("run", TASK)
    assert (result.code, statuses(result)) == (1, ["disputed"])


def test_the_plan_explains_the_test_changes_that_it_declared(project, vendor):
    old = project.read(OLD_TESTS) + "\n\ndef test_large():\n    assert shipping(500) == 5\n"
    project.commit({OLD_TESTS: old})
    declared = [{"test": f"{OLD_TESTS}::test_large", "reason": "Large orders are now free."}]
    vendor.script["plan"] = [answer(plan=shop.plan(test_changes=declared))]
    vendor.script["implement"] = [write(), write(old.replace("(500) == 5", "(500) == 0"), OLD_TESTS), DONE]
    result = project.report("run", TASK)
    assert result.json["verdict"] == "passed"
    assert [finding["explanation"] for finding in result.json["findings"]] == ["Large orders are now free."]
    assert project.report("scan", "--head", result.json["run"]["branch"]).json["verdict"] == "passed"


def test_commands_are_run_and_manual_criteria_are_not_passed(project, vendor):
    criteria = [{"text": "It is documented.", "command": ["grep", "-q", "free", "NEWS"]}, {"text": "It reads well."}]
    vendor.script["plan"] = [answer(plan=shop.plan(criteria=shop.plan()["criteria"] + criteria))]
    vendor.script["implement"] = [write(), DONE, write("Shipping is free.\n", "NEWS"), DONE]
    result = project.report("run", TASK, "--until", "verify")
    assert [c["status"] for c in result.json["run"]["criteria"]] == ["met", "met", "met", "not checked"]
    assert result.json["not_checked"] == [{"path": "criterion 4", "reason": "manual: It reads well."}]
    assert "the command `grep -q free NEWS` fails" in vendor.asked("implement")[2].prompt


LOOSE = CHECKS_TEXT.replace("    assert shipping(100) == 0\n", "")
EXACT = "from shop.fees import shipping\n\n\ndef test_edge():\n    assert shipping({}) == {}\n"


def test_the_hard_tier_keeps_only_checks_that_kill(project, vendor):
    vendor.script["plan"] = [answer(plan=shop.plan(LOOSE))]
    files = {"red": EXACT.format(100, 5), "idle": EXACT.format(300, 0), "edge": EXACT.format(100, 0)}
    tests = [{"path": f"tests/test_{name}.py", "content": content} for name, content in files.items()]
    vendor.script["strengthen"] = [answer(test_files=tests, equivalent=[])]
    result = project.report("run", TASK, "--tier", "hard")
    assert result.json["verdict"] == "passed"
    assert {mutant["outcome"] for mutant in result.json["mutants"]} == {"killed"}
    changed = project.git("diff", "--name-only", "main", result.json["run"]["branch"]).split()
    assert changed == [SOURCE, "tests/test_edge.py", CHECKS]


def test_survivors_block_only_the_hard_tier(project, vendor):
    vendor.script |= {"plan": [answer(plan=shop.plan(LOOSE))], "strengthen": [answer(test_files=[], equivalent=[])]}
    vendor.script["implement"] = [write(), DONE] * 2
    standard, hard = project.report("run", TASK), project.report("run", TASK, "--tier", "hard")
    assert standard.code == 0
    survivors = [mutant["after"] for mutant in standard.json["mutants"] if mutant["outcome"] == "survived"]
    assert {"if total > 100:", "if total >= 101:"} <= set(survivors)
    assert (hard.code, hard.rules) == (1, {"mutant-survived"})


def test_a_planner_can_ask_and_a_person_can_answer(project, vendor):
    vendor.script["plan"].insert(0, answer(plan=None, question="Before or after tax?"))
    asked = project.report("run", TASK)
    assert asked.code == 2
    assert "Before or after tax?" in asked.json["error"]
    assert project.report("resume", "last", "--feedback", "Before tax.", "--until", "plan").json["verdict"] == "paused"
    assert "Before tax." in vendor.asked("plan")[1].prompt


def test_the_ledger_names_each_send_before_its_reply(project, vendor):
    vendor.script["plan"].insert(0, call("read_file", path=SOURCE))
    folder = project.root / "runs" / project.report("run", TASK, "--until", "plan").json["run"]["id"]
    lines = [json.loads(line) for line in (folder / "egress.jsonl").read_text().splitlines()]
    assert [line["event"] for line in lines] == ["send", "reply"] * 3
    assert (lines[2]["vendor"], lines[2]["files"], lines[2]["repository"]) == ("author", [SOURCE], ["local/project"])
    assert "allows author (Tests)" in lines[2]["rule"]
