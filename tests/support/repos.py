"""Real temporary repositories, and the real command run in them with a cleared environment."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def rules(self):
        """The rules of the blocking findings."""
        return {finding["rule"] for finding in self.json["findings"] if finding["blocking"]}


class Repo:
    def __init__(self, root: Path, home: Path, *options):
        self.root = root
        self.home = home
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        root.mkdir(parents=True, exist_ok=True)
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
        self.git("init", "-q", "-b", "main", *options)

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Write text or bytes by path; None deletes."""
        for path, content in files.items():
            file = self.root / path
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.root / path).read_text()

    def commit(self, files=None, message="Update"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def set_policy(self, text):
        """The user's own policy, which needs no consent."""
        (folder := self.home / ".config/planlock").mkdir(parents=True, exist_ok=True)
        (folder / "vendors.yaml").write_text(text)

    def start(self, *args, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [sys.executable, "-P", "-m", "pipeline", *map(str, args)]
        return subprocess.Popen(command, cwd=self.root, env={**self.env, **(env or {})}, text=True, **options)

    def planlock(self, *args, env=None):
        return finish(self.start(*args, env=env))

    def report(self, *args, env=None):
        return self.planlock(*args, "--format", "json", env=env)


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=300)
    finally:
        process.kill()
    assert "a fault in planlock" not in stdout + stderr, stderr
    return Result(process.returncode, stdout, stderr)
