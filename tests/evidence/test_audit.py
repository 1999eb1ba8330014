import json
import random
from pathlib import Path

import pytest

from pipeline.evidence.audit import audit
from pipeline.record.journal import Journal
from pipeline.record.runs import Record
from pipeline.workspace.git import Repository
from tests.support.shop import TASK


@pytest.fixture
def folder(project):
    return Path(project.report("run", TASK).json["run"]["path"])


def damages(content, chance):
    lines = content.splitlines(keepends=True)
    yield from (b"".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines)))
    yield from (b"".join(lines[:n]) for n in range(len(lines)))
    yield from (b"".join([*lines[: n - 1], lines[n], lines[n - 1], *lines[n + 1 :]]) for n in range(1, len(lines)))
    yield from (content + extra for extra in (b" ", b"\n", lines[-1]))
    yield content.replace(b'": ', b'":  ', 1)
    for at in chance.sample(range(len(content)), 40):
        yield content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_any_edit_loss_or_reordering_is_found(project, folder):
    repository = Repository(project.root)
    sound = project.report("audit", "last")
    assert (sound.code, sound.json["not_checked"]) == (0, [])
    for file in (folder / "journal.jsonl", folder / "egress.jsonl"):
        original = file.read_bytes()
        for damaged in damages(original, random.Random(1)):
            file.write_bytes(damaged)
            assert file.name in [finding.path for finding in audit(repository, Record(folder)).blockers]
        file.unlink()
        assert project.report("audit", folder.name).rules == {"record-altered"}
        file.write_bytes(original)
    (folder / "tests.patch").write_text("planted")
    assert project.report("audit", "last").rules == {"record-altered"}


def test_a_new_chain_is_exposed_by_the_commit_alone_and_is_not_attested(project, folder, tmp_path):
    assert project.planlock("show", "last", "--in-toto", tmp_path / "ours.json").code == 0
    branch = f"planlock/{folder.name}"
    statement = json.loads((tmp_path / "ours.json").read_text())
    assert statement["subject"][0]["digest"]["gitCommit"] == project.git("rev-parse", branch)
    assert (statement["predicate"]["result"], len(statement["predicate"]["passedTests"])) == ("PASSED", 2)
    project.planlock("verify", "--head", branch, "--in-toto", tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["subject"] == statement["subject"]

    events = Journal(folder / "journal.jsonl").events
    for file in (*folder.glob("*.jsonl"), project.root / ".git/planlock/seals" / folder.name):
        file.unlink()
    forged = Record(folder).journal
    for event in events:
        forged.append(event.kind, **json.loads(json.dumps(event.data).replace("ship free", "ship dear")))
    (finding,) = project.report("audit", "last").json["findings"]
    assert "lacks the digest" in finding["message"]
    assert "nothing is attested" in project.report("show", "last", "--in-toto", tmp_path / "no.json").json["error"]
    assert "This record was altered" in project.planlock("show", "last", "--html").stdout
