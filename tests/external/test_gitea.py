import shutil

import pytest

from tests.support.gitea import running_gitea
from tests.support.pulls import WEAKENED, Pull
from tests.support.shop import AFTER, FILES, OLD_TESTS, SOURCE, remark
from tests.support.vendor import answer

pytestmark = [pytest.mark.external, pytest.mark.skipif(not shutil.which("gitea"), reason="gitea is not on PATH")]


@pytest.fixture
def pull(repo, tmp_path, free_port):
    with running_gitea(free_port) as forge:
        yield Pull(repo, tmp_path, forge)


def check(pull):
    job = pull.job(action="synchronized", pull_request=pull.forge.pull_at(pull.author.git("rev-parse", "work")))
    job.git("remote", "set-url", "origin", f"{pull.forge.url}/acme/shop.git")  # private, and no credentials are left
    return job.report("ci")


def test_one_summary_and_no_duplicates_through_two_pushes_and_a_rebase(pull, vendor):
    on = pull.forge.on_repository

    def posted():
        reviews = [
            review for review in on("author", "GET", "pulls/1/reviews") if review["user"]["login"] == "planlock-bot"
        ]
        assert {review["state"] for review in reviews} == {"COMMENT"}
        inline = [
            comment for review in reviews for comment in on("author", "GET", f"pulls/1/reviews/{review['id']}/comments")
        ]
        (summary,) = (c for c in on("author", "GET", "issues/1/comments") if c["user"]["login"] == "planlock-bot")
        return summary, sorted(inline, key=lambda comment: comment["id"]), on("author", "GET", "commits/work/statuses")

    vendor.script["review_diff"] = [
        answer(findings=[remark(quote="if total >= 100:", path=SOURCE, title="Ask @reader")])
    ]
    pull.open_with_models(vendor, WEAKENED | {SOURCE: AFTER})
    on("author", "POST", "pulls", head="work", base="main", title="WIP: Ship large orders free")
    assert (check(pull).rules, vendor.requests) == ({"assertion-weakened"}, [])
    label = on("maintainer", "POST", "labels", name="planlock-review", color="#000000")
    on("maintainer", "POST", "issues/1/labels", labels=[label["id"]])
    pull.push({".gitmodules": ""})
    assert check(pull).rules == {"assertion-weakened", "protected-path"}
    first = posted()
    assert [(comment["path"], comment["position"]) for comment in first[1]] == [(OLD_TESTS, 9), (SOURCE, 2)]
    check(pull)
    assert posted() == first

    pull.advance_main({OLD_TESTS: "# Fees.\n" + FILES[OLD_TESTS]})
    pull.author.git("rebase", "-q", "main")
    pull.push()
    pull.forge.pull_at(head := pull.author.git("rev-parse", "work"))
    pull.forge.add_person("reader", "read")
    on("reader", "POST", "pulls/1/reviews", event="APPROVED", commit_id=head)
    on("reader", "POST", "issues/1/comments", body=f"Test-Change: {OLD_TESTS}: I may only read.")
    assert check(pull).rules == {"assertion-weakened", "protected-path"}
    on("maintainer", "POST", "pulls/1/reviews", event="APPROVED", commit_id=head)
    on("maintainer", "POST", "issues/1/comments", body=f"Test-Change: {OLD_TESTS}: Tax is regional.")
    assert check(pull).code == 0
    pull.push({OLD_TESTS: "# Fees.\n" + FILES[OLD_TESTS], ".gitmodules": None})
    assert check(pull).code == 0
    summary, inline, statuses = posted()
    assert (summary["id"], len(inline), "**Fixed**" in inline[0]["body"]) == (first[0]["id"], 2, True)
    assert ([status["status"] for status in statuses], len(vendor.requests)) == (["success"], 2)
