"""A record, a lock commit and a policy that release 0.1.0 wrote. Never make them again: every release must open them."""

import sys
import tarfile
from pathlib import Path

SAMPLE = Path(__file__).parent / "format-1"


def test_what_the_first_release_stored_opens_whole(repo):
    repo.git("fetch", "-qu", str(SAMPLE / "repository.bundle"), "refs/*:refs/*")
    repo.git("reset", "-q", "--hard")
    with tarfile.open(SAMPLE / "record.tar.xz") as archive:
        archive.extractall(repo.root, filter="data")
    shown = repo.report("show", "last").json
    assert (shown["verdict"], len(shown["checks"]), len(shown["mutants"]), shown["run"]["spending"]["calls"]) == (
        "passed",
        19,
        19,
        9,
    )
    assert "4 of 4 criteria met" in repo.planlock("show", "last", "--html").stdout
    audited = repo.report("audit", "last")
    assert (audited.code, len(audited.json["not_checked"])) == (0, 2)
    assert repo.report("policy", "check").code == 0
    assert (
        repo.report("verify", "--head", shown["run"]["branch"], "--python", sys.executable).json["checks"]
        == shown["checks"]
    )
