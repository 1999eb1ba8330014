"""New dependencies and declared generators."""

import json

from tests.support import shop
from tests.support.shop import AFTER, DONE, SOURCE, TASK, write
from tests.support.vendor import answer, call

INSTALLER = """import os, sys
assert os.listdir() == []
open(f"{sys.argv[1]}/{sys.argv[2].split('>')[0]}.py", "w").write("FREE_FROM = 100")"""
GENERATOR = """import os
os.makedirs("shop/generated", exist_ok=True)
open("shop/generated/limits.py", "w").write(f"FREE_FROM = {open('limits.txt').read()}")
open("shop/fees.py", "w").write("undeclared")
os.symlink("/etc/passwd", "shop/generated/link")"""


def test_a_dependency_needs_a_person_and_stays_in_the_run(project, vendor):
    command = json.dumps(["{python}", "-c", INSTALLER, "{target}", "{packages}"])
    project.commit({"planlock.toml": f"[setup]\ncommand = {command}\n"})
    assert project.planlock("trust", "--yes").code == 0
    plans = [
        shop.plan(dependencies=[{"package": name, "reason": "It has the limit."}]) for name in ("-e.", "limits>=1")
    ]
    vendor.script["plan"] = [answer(plan=plan) for plan in plans]
    vendor.script["implement"] = [write("import limits\n" + AFTER.replace("100", "limits.FREE_FROM")), DONE]

    stopped = project.report("run", TASK, "--yes")
    assert (stopped.code, stopped.json["run"]["branch"]) == (2, None)
    assert "--approve limits" in stopped.json["error"]
    assert "must be a package's name" in vendor.asked("plan")[1].latest

    assert project.report("resume", "last", "--approve", "limits").json["verdict"] == "passed"
    assert [path.parent.name for path in project.root.rglob("limits.py")] == ["environment"]


def test_only_a_generators_declared_outputs_flow_back(project, vendor):
    action = f"[actions.limits]\ncommand = {json.dumps(['{python}', '-c', GENERATOR])}\noutputs = ['shop/generated/']\n"
    project.commit({"planlock.toml": action})
    source = "from shop.generated.limits import FREE_FROM\n" + AFTER.replace("100", "FREE_FROM")
    vendor.script["implement"] = [write("100", "limits.txt"), write(source), call("run_action", name="limits"), DONE]
    branch = project.report("run", TASK).json["run"]["branch"]
    assert project.git("diff", "--name-only", f"{branch}~", branch).split() == [
        "limits.txt",
        SOURCE,
        "shop/generated/limits.py",
    ]
    assert project.git("show", f"{branch}:{SOURCE}") + "\n" == source


def test_edits_keep_a_files_line_ends_and_encoding(project, vendor):
    original = b"# coding: latin-1\r\n# caf\xe9\r\n" + shop.BEFORE.replace("\n", "\r\n").encode()
    project.commit({SOURCE: original})
    edit = call(
        "edit_file",
        path=SOURCE,
        old="shipping(total):\n",
        new="shipping(total):\n    if total >= 100:\n        return 0\n",
    )
    vendor.script["implement"] = [edit, DONE]
    project.git("switch", "-q", project.report("run", TASK).json["run"]["branch"])
    assert (project.root / SOURCE).read_bytes() == b"# coding: latin-1\r\n# caf\xe9\r\n" + AFTER.replace(
        "\n", "\r\n"
    ).encode()
