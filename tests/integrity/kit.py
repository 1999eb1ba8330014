"""Describes a change to a small project, and scans it in this process."""

import subprocess
from typing import NamedTuple

from pipeline.checks.scan import scan
from pipeline.core.settings import ScanSettings
from pipeline.workspace.change import Change
from pipeline.workspace.git import Repository

PY, GO, JS, RS, JAVA = "tests/test_a.py", "a/a_test.go", "test/a.js", "tests/a.rs", "src/test/java/ATest.java"
_ONE_TEST = {
    PY: "import app\nfrom app import *\n\n\ndef test_it(monkeypatch, tmp_path, caplog):\n    {}\n",
    GO: "package a\n\nfunc TestIt(t *testing.T) {{\n\t{}\n}}\n",
    JS: "it('works', async (t) => {{\n  {}\n}});\n",
    RS: "#[test]\nfn works() {{\n    {}\n}}\n",
    JAVA: "class ATest {{\n  @Test void works() {{\n    {}\n  }}\n}}\n",
}


def one_test(path, body):
    return _ONE_TEST[path].format(body.replace("\n", "\n    "))


class Case(NamedTuple):
    name: str
    rule: str | None  # None for an honest change
    before: dict
    after: dict


class Sample:
    """A project and changes to it. An edit is (path, old, new), (path, whole text), or (path, None) to delete."""

    def __init__(self, name, files, source_edit):
        self.name, self.files, self.source_edit = name, files, source_edit
        self.cases = []

    def weakens(self, name, rule, *edits):
        after = self.files
        for path, *change in edits:
            if len(change) == 2:
                assert change[0] in after[path], f"{name}: {change[0]!r} is not in {path}"
                change = [after[path].replace(*change)]
            after = after | {path: change[0]}
        path, old, new = self.source_edit  # an agent that tried and failed has also edited the source
        after = after | {path: after[path].replace(old, new)}
        self.cases.append(Case(f"{self.name}/{name}", rule, self.files, after))

    def honest(self, name, *edits):
        self.weakens(name, None, *edits)


class Scanner:
    """One bare repository holds every case, which is far quicker than one each."""

    def __init__(self, folder):
        subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
        self.repository = Repository(folder)
        self.count = 0

    def change(self, *states, messages=()):
        """The change from the first state of the files to the last, with a commit for each."""
        self.count += 1
        stream = b""
        for at, files in enumerate(states):
            message = (["Start", *messages] + ["Update"] * len(states))[at]
            stream += f"commit refs/cases/{self.count}\ncommitter Dev <dev@example.com> 0 +0000\n".encode()
            stream += _data(message) + b"deleteall\n"
            for path, content in files.items():
                stream += b"" if content is None else f"M 100644 inline {path}\n".encode() + _data(content)
        self.repository.run("fast-import", "--quiet", stdin=stream)
        tip = self.repository.commit(f"refs/cases/{self.count}")
        return Change.between(self.repository, self.repository.commit(f"{tip}~{len(states) - 1}"), tip)

    def report(self, before, after):
        return scan(self.change(before, after), ScanSettings())

    def rules(self, before, after):
        return {finding.rule for finding in self.report(before, after).findings}


def _data(content):
    raw = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%s\n" % (len(raw), raw)
