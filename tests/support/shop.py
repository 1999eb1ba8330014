"""A small project, a task for it, and what well-behaved models would answer."""

import re
import sys

from tests.support.vendor import answer, call

TASK = "Orders of 100 or more ship free."
SOURCE = "shop/fees.py"
BEFORE = "def shipping(total):\n    return 5\n\n\ndef tax(total):\n    return total // 10\n"
AFTER = BEFORE.replace("    return 5\n", "    if total >= 100:\n        return 0\n    return 5\n")
OLD_TESTS = "tests/test_fees.py"
CHECKS = "tests/test_free_shipping.py"
CHECKS_TEXT = """from shop.fees import shipping


def test_free():
    assert shipping(100) == 0
    assert shipping(250) == 0


def test_small():
    assert shipping(99) == 5
"""
FILES = {
    ".gitignore": "__pycache__/\n.venv/\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    "shop/__init__.py": "",
    SOURCE: BEFORE,
    OLD_TESTS: """from shop.fees import shipping, tax


def test_shipping():
    assert shipping(10) == 5


def test_tax():
    assert tax(50) == 5
""",
}
PYTHON = ("--python", sys.executable)


def policy(url, first="openai", second="openai-chat", extra=""):
    def vendor(api, model):
        endpoint = url if api == "anthropic" else f"{url}/v1"
        return f'{{api: {api}, endpoint: "{endpoint}", key_env: TEST_KEY, models: [{model}]}}'

    return f"""version: 1
vendors:
  author: {vendor(first, "claude-opus-5-6")}
  critic: {vendor(second, "gpt-6.2-sol")}
never_send: [".env*", "secrets/"]
repositories:
  - {{repo: local/project, allow: [author, critic], reason: Tests}}
{extra}"""


def plan(content=CHECKS_TEXT, kinds=("new", "kept"), **changes):
    checks = [
        {"id": f"{CHECKS}::{name}", "kind": kind} for name, kind in zip(("test_free", "test_small"), kinds, strict=True)
    ]
    return {
        "title": "Ship large orders free",
        "approach": "Add a threshold to shipping().",
        "criteria": [
            {"text": "Orders of 100 or more ship free.", "checks": checks[:1]},
            {"text": "Smaller orders cost 5.", "checks": checks[1:]},
        ],
        "test_files": [{"path": CHECKS, "content": content}],
        "files_to_change": [SOURCE],
        **changes,
    }


def write(content=AFTER, path=SOURCE):
    return call("write_file", path=path, content=content)


DONE = answer(outcome="done", summary="Waive the fee from 100 up.")
CLEAN = answer(findings=[])


def remark(severity="major", quote="assert shipping(100) == 0", path=CHECKS, title="The boundary is unchecked", **more):
    return {
        "severity": severity,
        "title": title,
        "path": path,
        "quote": quote,
        "problem": "It may be off by one.",
        **more,
    }


def ruling(decision, revised=None):
    """Rules the same way on every finding in the request."""

    def reply(asked):
        names = re.findall(r'<finding id="(\w+)"', asked.prompt)
        rulings = [{"finding": name, "decision": decision, "reason": "I checked."} for name in names]
        return answer(rulings=rulings, plan=revised)

    return reply
