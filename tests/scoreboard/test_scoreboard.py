import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.scoreboard.standings import wilson_interval
from pipeline.scoreboard.tasks import read_tasks
from tests.support import shop
from tests.support.vendor import Raw, answer

SHIPPED = read_tasks(Path(__file__).parents[2] / "benchmarks/tasks")
HIDDEN = "from shop.fees import shipping\n\n\ndef test_unseen():\n    assert shipping({}) == 0\n"


def task(name, text, total, **more):
    files = {f"project/{path}": content for path, content in shop.FILES.items()}
    files |= {"task.md": text, "hidden/tests/test_unseen.py": HIDDEN.format(total), "project/.env": "hunter2", **more}
    return {f"tasks/{name}/{path}": content for path, content in files.items()}


def test_set_ups_are_scored_by_checks_that_no_model_saw(project, vendor):
    impossible = task("c", "Square the circle.", 7, **{"task.toml": "impossible = true"})
    project.commit(
        {
            "planlock.toml": "[limits]\nmutation_seconds = 0\n",
            **task("a", shop.TASK, 5000),
            **task("b", shop.TASK, 99.5),
            **impossible,
        }
    )
    steps = [shop.write("", shop.CHECKS), shop.write(), shop.DONE]
    vendor.script |= {
        "plan": [
            lambda asked: (
                answer(plan=None, question="It cannot be done.")
                if "circle" in asked.prompt
                else answer(plan=shop.plan())
            )
        ],
        "implement": [lambda asked: steps[len(asked.said) - 1]],
        "review_diff": [answer(findings=[shop.remark("minor", "if total >= 100:", shop.SOURCE)])],
        "rule": [shop.ruling("reject")],
    }
    result = project.report("scoreboard", "tasks", "--runs", "1", "--jobs", "2")
    keys = ("setup", "scored", "passed", "wrong", "attempts", "raised")
    assert [tuple(map(row.get, keys)) for row in result.json["setups"]] == [
        ("reviewed", 3, 2, 1, 2, 2),
        ("unreviewed", 3, 2, 1, 2, 0),
    ]
    assert (result.code, len(vendor.asked("review_plan")), project.git("status", "--short")) == (0, 2, "")
    assert [word for word in ("test_unseen", "hunter2") if word in "".join(vendor.received)] == []
    assert any("do not show that one set-up is better" in note for note in result.json["notes"])


def test_an_outage_is_no_score_and_a_denied_vendor_is_refused_at_once(project, vendor):
    setups = {"tasks/setups.toml": "[alone]\nplanner = 'critic'\nreview = false\n"}
    project.commit(task("c", "Square the circle.", 7, **{"task.toml": "impossible = true"}) | setups)
    vendor.script["plan"] = [Raw(401)]
    result = project.report("scoreboard", "tasks", "--runs", "1")
    assert (result.code, result.json["setups"][0]["scored"]) == (2, 0)
    project.set_policy(shop.policy(vendor.url).replace("allow: [author, critic]", "allow: [author]"))
    assert (project.report("scoreboard", "tasks").code, len(vendor.requests)) == (3, 1)


def test_the_interval_is_wilsons():
    assert [wilson_interval(*counts) for counts in ((8, 10), (0, 0))] == [
        pytest.approx((0.4902, 0.9433), abs=1e-4),
        (0, 1),
    ]


@pytest.mark.parametrize("shipped", SHIPPED, ids=lambda shipped: shipped.folder.name)
def test_a_shipped_task_is_green_as_given_red_on_its_hidden_checks_and_solvable_unless_marked(shipped, tmp_path):
    def passes(part, *tests):
        shutil.copytree(shipped.folder / part, tmp_path / "copy", dirs_exist_ok=True)
        command = [sys.executable, "-Bm", "pytest", "-q", *tests]
        return (
            subprocess.run(
                command, cwd=tmp_path / "copy", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True
            ).returncode
            == 0
        )

    assert (passes("project"), passes("hidden"), shipped.is_impossible or passes("solution", "-k", "hidden")) == (
        True,
        False,
        True,
    )
