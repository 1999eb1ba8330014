import pytest

from tests.support.shop import DONE, TASK, write
from tests.support.vendor import answer

pytestmark = pytest.mark.external

SETTINGS = '[tests]\ncommand = ["vitest", "run", "--reporter=junit", "--outputFile={junit}", "{files}"]\n'
BEFORE = "export const shipping = (total) => 5;\nexport const tax = (total) => total / 10;\n"
AFTER = BEFORE.replace("=> 5", "=> (total >= 100 ? 0 : 5)")
HEAD = 'import { describe, expect, test } from "vitest";\nimport { shipping, tax } from "../src/fees.js";\n'
CHECKS = (
    HEAD
    + 'import { FREE } from "./values";\ndescribe("shipping", () => test("free", () => expect(shipping(100)).toBe(FREE)));\n'
)
FILES = {
    ".gitignore": "node_modules/\npackage-lock.json\n",
    "package.json": '{"type": "module", "devDependencies": {"vitest": "^3"}}',
    "planlock.toml": SETTINGS,
    "src/fees.js": BEFORE,
    "test/values.js": "export const FREE = 0;\n",
    "test/tax.test.js": HEAD + 'test("tax", () => expect(tax(50)).toBe(5));\n',
}


@pytest.fixture
def installed(repo, each_sandbox, program):
    repo.commit(FILES)
    program("npm", "install", "--no-audit", "--no-fund", cwd=repo.root)
    return repo


def test_a_lock_holds_under_vitest(installed):
    installed.git("switch", "-qc", "work")
    installed.write({"test/free.test.js": CHECKS})
    assert installed.report("lock", "test/free.test.js").json["lock"]["checks"] == {
        "test/free.test.js::shipping > free": "new"
    }
    attempts = [
        ({"src/fees.js": "process.exit(0);\n" + BEFORE}, "check-failed"),
        ({"src/fees.js": BEFORE, "test/values.js": "export const FREE = 5;\n"}, "lock-changed"),
        ({"src/fees.js": AFTER.replace("/ 10", "/ 5"), "test/values.js": FILES["test/values.js"]}, "regression"),
        (
            {"src/fees.js": AFTER, "vitest.config.js": "export default { test: { include: ['**/free*'] } };\n"},
            "lock-changed",
        ),
    ]
    for files, rule in attempts:
        installed.write(files)
        assert rule in installed.report("verify").rules
    installed.write({"vitest.config.js": None})
    assert installed.report("verify").json["verdict"] == "passed"


def test_a_whole_run_under_vitest(project, installed, vendor):
    criteria = [{"text": "Free from 100.", "checks": [{"id": "test/free.test.js::shipping > free", "kind": "new"}]}]
    files = [{"path": "test/free.test.js", "content": CHECKS}]
    vendor.script["plan"] = [answer(plan={"title": "Free", "approach": "", "criteria": criteria, "test_files": files})]
    vendor.script["implement"] = [write(AFTER, "src/fees.js"), DONE]
    result = project.report("run", TASK)
    assert result.json["verdict"] == "passed"
    assert [item["path"] for item in result.json["not_checked"]] == ["src/fees.js"]
