"""Every way that a call can end, on each API, and what the environment must not be able to change."""

import json
import time

import pytest

from tests.support import shop
from tests.support.shop import AFTER, CLEAN, SOURCE, remark
from tests.support.vendor import KEY, Broken, Raw, Vendor, answer, call
from tests.support.wire import Say

APIS = ["anthropic", "openai", "openai-chat"]
CUT = {"anthropic": "max_tokens", "openai": "max_output_tokens", "openai-chat": "length"}
REFUSED = {"anthropic": "refusal", "openai": "refusal", "openai-chat": "content_filter"}
OVERLOADED = {
    "anthropic": {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    "openai": {"type": "error", "code": "server_error", "message": "Overloaded"},
    "openai-chat": {"error": {"message": "Overloaded"}},
}
TOO_LONG = Raw(400, '{"error": {"message": "The request exceeds the available context size."}}')


@pytest.fixture
def review(project, vendor):
    """Runs `planlock review` with one reviewer, on the given API and script."""

    def review(api, *replies, settings="", args=(), env=None):
        project.set_policy(shop.policy(vendor.url, second=api))
        project.commit({"planlock.toml": f"[roles]\nreviewers = ['critic']\n{settings}"})
        project.write({SOURCE: AFTER})
        vendor.script["review_diff"] = list(replies)
        return project.report("review", *args, env=env)

    return review


@pytest.mark.parametrize("api", APIS)
def test_passing_faults_are_retried_once_each(review, vendor, api):
    faults = [Raw(429), Raw(529), Broken(OVERLOADED[api]), Raw(500), call("read_file", path=SOURCE)]
    result = review(api, *faults, Broken(), call("list_files", path="."), Broken(mid_chunk=True), CLEAN)
    assert (result.json["verdict"], len(vendor.requests), result.json["run"]["spending"]["calls"]) == ("passed", 9, 3)
    assert "HTTP 529" in result.stderr


@pytest.mark.parametrize("api", APIS)
def test_an_outage_is_incomplete_after_exactly_the_allowed_attempts(review, vendor, api):
    result = review(api, Raw(503), settings="[limits]\nattempts = 3")
    assert (result.code, len(vendor.requests)) == (2, 3)
    assert "critic/gpt-6.2-sol: HTTP 503" in result.json["error"]


@pytest.mark.parametrize("api", APIS[:2])
@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Raw(401, f'{{"error": {{"message": "Bad key {KEY}"}}}}'), "check the key"),
        (Raw(429, '{"error": {"code": "insufficient_quota"}}'), "add credit"),
        (Raw(429, headers={"retry-after": "3600"}), "a wait of 60 minutes"),
        (Raw(200, "<html>Sign in</html>", kind="text/html"), "text/html"),
    ],
)
def test_final_faults_are_not_retried(review, vendor, api, reply, advice):
    result = review(api, reply)
    assert (result.code, len(vendor.requests)) == (2, 1)
    assert advice in result.json["error"]
    assert KEY not in result.stdout + result.stderr


def test_a_vendor_that_stalls_is_given_up_on(review):
    result = review(
        "openai", lambda asked: time.sleep(3) or CLEAN, settings="[limits]\nsilence_seconds = 0.5\nattempts = 1"
    )
    assert result.code == 2
    assert "timed out" in result.json["error"]


@pytest.mark.parametrize("api", APIS)
def test_unusable_replies_are_repaired(review, vendor, api):
    cut_answer = Say([("answer", {"findings": [remark(quote="if total >= 100:")]})], ending=CUT[api])
    misuse = Say(
        [("read_file", {"path": "nowhere/fees.py"}), ("shell", {"command": "ls"}), ("search", {"pattern": "("})]
    )
    replies = [cut_answer, Say(text="Looks fine."), answer(findings=[{"severity": "huge"}]), misuse, CLEAN]
    result = review(api, *replies, settings="[limits]\nrepairs = 3")
    assert (result.json["verdict"], result.json["findings"]) == ("passed", [])
    told = [asked.latest for asked in vendor.requests[1:]]
    assert "ran out of room" in told[0]
    assert "called no tool" in told[1]
    assert "findings.0.severity: Input should be" in told[2]
    assert all(
        hint in told[3] for hint in ("did you mean shop/fees.py", "there is no tool shell", "pattern is not valid")
    )


def test_repairs_are_bounded(review, vendor):
    result = review("openai-chat", Say([("answer", '{"findings": [')]))
    assert (result.code, len(vendor.requests)) == (2, 3)
    assert "no usable answer" in result.json["error"]


def test_turns_are_bounded(review, vendor):
    result = review("openai", call("list_files", path="."), settings="[limits]\nturns = 7")
    assert (result.code, len(vendor.requests)) == (2, 7)
    assert "5 turns left" in vendor.requests[2].latest


@pytest.mark.parametrize("api", APIS)
def test_a_refusal_is_incomplete(review, vendor, api):
    result = review(api, Say(text="I will not.", ending=REFUSED[api]))
    assert (result.code, len(vendor.requests), result.json["run"]["spending"]["calls"]) == (2, 1, 1)
    assert "declined" in result.json["error"]
    assert ("category cyber" in result.json["error"]) == (api == "anthropic")


def test_anthropic_pauses_go_on_and_failed_schemas_run_no_tool(review, vendor):
    failed = Say([("read_file", {"path": SOURCE})], ending="schema_enforcement_failed")
    assert review("anthropic", failed, Say(text="One moment.", ending="pause_turn"), CLEAN).code == 0
    assert [message["role"] for message in vendor.requests[2].body["messages"]] == ["user", "assistant"]
    assert "tool_use" not in json.dumps(vendor.requests[2].body["messages"])


def test_openai_failed_and_overdue_responses(review, vendor):
    assert review("openai", Say(ending="server_error"), Say(ending="reasoning_deadline_exceeded"), CLEAN).code == 0
    assert len(vendor.requests) == 3


@pytest.mark.parametrize(
    ("api", "overflow"), [("openai", TOO_LONG), ("anthropic", Say(text="x", ending="model_context_window_exceeded"))]
)
def test_an_overflow_drops_old_results(project, review, vendor, api, overflow):
    project.write({"big.txt": "a line of text\n" * 5000})
    assert review(api, call("read_file", path="big.txt"), overflow, CLEAN).code == 0
    assert "5,000 lines in all" in vendor.requests[1].latest
    assert "Dropped to make room" in vendor.requests[2].latest


def test_a_question_that_can_never_fit_is_incomplete(review):
    assert "does not fit the context" in review("openai-chat", TOO_LONG).json["error"]


def test_a_repository_far_larger_than_the_context_is_read_a_page_at_a_time(project, review, vendor):
    project.write({f"vendor/part{n // 100}/file{n}.txt": f"needle {n}\n" + "hay\n" * 2000 for n in range(1200)})
    reads = [call("read_file", path=f"vendor/part0/file{n}.txt") for n in range(12)]
    looks = [call("list_files", path="vendor"), call("search", pattern="needle"), call("search", pattern="needle 777$")]
    result = review("openai", *looks, *reads, CLEAN, settings="[models.'gpt-6.2-sol']\ncontext_tokens = 16000")
    assert result.code == 0
    assert "vendor/part7/ (100 files)" in vendor.requests[1].latest
    assert "narrow the search" in vendor.requests[2].latest
    assert vendor.requests[3].latest == "vendor/part7/file777.txt:1: needle 777"
    assert max(len("".join(asked.said)) for asked in vendor.requests) < 3 * 12000


def test_the_budget_is_checked_before_each_call(review, vendor):
    result = review("openai", Say([("list_files", {"path": "."})], usage=(100_000, 0, 0)), args=("--budget", "0.44"))
    assert (result.code, len(vendor.requests), result.json["run"]["spending"]["usd"]) == (2, 2, 0.4)
    assert "--budget" in result.json["error"]
    assert [asked.body["max_output_tokens"] for asked in vendor.requests] == [32000, 16000]


def test_a_server_that_reports_no_usage_is_still_counted(review):
    assert review("openai-chat", Say(CLEAN.calls, usage=(0, 0, 0))).json["run"]["spending"]["usd"] > 0


@pytest.mark.parametrize("api", APIS[:2])
def test_the_environment_and_redirects_cannot_send_it_elsewhere(review, vendor, api):
    with Vendor() as elsewhere:
        variables = dict.fromkeys(("HTTP_PROXY", "ALL_PROXY", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"), elsewhere.url)
        variables |= dict.fromkeys(
            ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"), "Authorization: x\nX-Y: marker"
        )
        variables |= dict.fromkeys(
            ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "marker"
        )
        result = review(api, Raw(307, headers={"location": f"{elsewhere.url}/v1/messages"}), env=variables)
        elsewhere.shutdown()
    assert "redirect" in result.json["error"]
    assert (len(vendor.requests), elsewhere.received) == (1, [])
    assert "marker" not in vendor.received[0]
