import pytest

from pipeline.checks.locks.lock import Lock
from tests.support import shop

SETTINGS = """
protected = ["deploy/"]

[tests]
verify = "./check.sh"

[[commands]]
match = "npm publish"
decision = "block"
reason = "Releases go through CI."
examples = ["npm --prefix web publish", "cd web && sudo npm publish"]
counterexamples = ["npm run publish"]

[[commands]]
match = "npm publish --dry-run"
decision = "allow"
reason = "It sends nothing."
examples = ["npm publish --dry-run"]

[[commands]]
match = "git push"
decision = "ask"
reason = "A person sees each push."
examples = ["git -C x push"]

[[commands]]
match = "rm -rf ~/.cache/shop"
decision = "allow"
reason = "It is only a cache."
examples = ["rm -fr ~/.cache/shop"]
"""


@pytest.fixture
def guarded(repo):
    """The shop, on a branch with a lock, with protected and withheld files."""
    extra = {
        "planlock.toml": SETTINGS,
        "check.sh": "#!/bin/sh\n",
        "deploy/prod.yml": "",
        "secrets/db.txt": "hunter2\n",
        ".claude/settings.json": "{}",
    }
    repo.commit(
        {
            **shop.FILES,
            **extra,
            "policy/vendors.yaml": shop.policy("http://127.0.0.1:1"),
            ".gitignore": ".env\nbuild/\n",
        }
    )
    repo.git("switch", "-qc", "work")
    repo.write({shop.CHECKS: shop.CHECKS_TEXT, ".env": "API_PASSWORD=hunter2\n", "build/out.o": ""})
    lock = Lock({f"{shop.CHECKS}::test_free": "new"}, {shop.CHECKS: repo.git("hash-object", shop.CHECKS)})
    repo.commit(message=lock.message("free shipping"))
    return repo
