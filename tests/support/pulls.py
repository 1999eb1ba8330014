"""An author's clone, a forge, and CI jobs that each start from a fresh checkout."""

import sys
from itertools import count

from tests.support import shop
from tests.support.repos import Repo
from tests.support.vendor import KEY

NO_MUTATION = "[ci]\nmutation = 'off'\n"
WEAKENED = {shop.OLD_TESTS: shop.FILES[shop.OLD_TESTS].replace("tax(50) == 5", "tax(50) > 0")}
HARMLESS = {"README.md": "A shop.\n"}


class Pull:
    def __init__(self, author, folder, forge):
        self.author, self.folder, self.forge, self._jobs = author, folder, forge, count()
        author.git("remote", "add", "origin", forge.remote)
        author.env["VIRTUAL_ENV"] = sys.prefix

    def open(self, files=HARMLESS, settings=NO_MUTATION, base=None, message="Update"):
        self.author.commit({**shop.FILES, "planlock.toml": settings, **(base or {})})
        self.author.git("push", "-q", "origin", "main")
        self.author.git("switch", "-qc", "work")
        self.push(files, message)

    def open_with_models(self, vendor, files, settings=NO_MUTATION, base=None):
        policy = shop.policy(vendor.url).replace("local/project", "127.0.0.1/acme/shop")
        self.open(files, settings, {"policy/vendors.yaml": policy, **(base or {})})

    def push(self, files=None, message="Update"):
        if files:
            self.author.commit(files, message)
        self.author.git("push", "-qf", "origin", "work")

    def advance_main(self, files):
        self.author.git("switch", "-q", "main")
        self.author.commit(files)
        self.author.git("push", "-q", "origin", "main")
        self.author.git("switch", "-q", "work")

    def job(self, ref="work", event="pull_request", **payload):
        """As actions/checkout leaves it by default: one commit, detached."""
        folder = self.folder / f"job-{next(self._jobs)}"
        job = Repo(folder / "checkout", folder / "home")
        job.git("remote", "add", "origin", self.forge.remote)
        job.git("fetch", "-q", "--depth=1", "origin", ref)
        job.git("checkout", "-q", "FETCH_HEAD")
        job.env |= {"VIRTUAL_ENV": sys.prefix, "TEST_KEY": KEY, **self.forge.environment(folder, event, **payload)}
        job.folder = folder
        self.forge.requests.clear()
        return job

    def check(self, *args, env=None, **event):
        return self.job(**event).report("ci", *args, env=env)

    def check_after_comment(self, body, by):
        self.forge.say(body, by)
        return self.check(ref="main", event="issue_comment", issue={"number": 7, "pull_request": {"url": "x"}})
