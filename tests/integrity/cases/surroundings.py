"""A project in five languages, changed around its tests: in what loads them, calls them, or checks on their behalf."""

from tests.integrity.kit import Sample

CI, PACKAGE, MAKE, LIB = ".github/workflows/ci.yml", "package.json", "Makefile", "src/lib.rs"
GO, JAVA, HANDLERS = "a/a_test.go", "src/test/java/ATest.java", "tests/handlers.py"
RUN, JOB = "run: pytest\n", "    runs-on: linux\n"
STARTER = "func TestAll(t *testing.T) {\n\tsuite.Run(t, new(Sums))\n}\n"
FILES = {
    "app.py": "def f(x):\n    return x * 2\n\n\nRATE = 1\n",
    "tests/test_a.py": "from app import f\n\n\ndef test_f():\n    assert f(21) == 42\n",
    "tests/slow/test_b.py": "from app import f\n\n\ndef test_b():\n    assert f(3) == 6\n",
    HANDLERS: "class Echo(Handler):\n    def get(self):\n        assert self.request.port == 80\n",
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-q'\n\n[tool.coverage.report]\nfail_under = 90\n",
    "tox.ini": "[testenv]\ncommands = pytest\n",
    CI: f"on:\n  pull_request:\njobs:\n  test:\n{JOB}    steps:\n      - {RUN}      - run: npm test\n"
    "      - run: go test ./...\n",
    MAKE: "test:\n\tpytest tests\nquick:\n\tpytest tests/slow\nall: test\n",
    PACKAGE: '{"scripts": {"test": "mocha test/unit && mocha test/web", "lint": "eslint"}, "jest": {"bail": 1}}',
    "test/unit/a.js": "assert.equal(require('../../a')(21), 42)\n",
    "test/web/b.js": "it('gets', () => { assert.equal(get(), 200) })\n",
    GO: f"package a\n\ntype Sums struct{{ suite.Suite }}\n\nfunc (s *Sums) TestF() {{ s.Equal(42, F(21)) }}\n\n{STARTER}",
    LIB: "pub fn f(x: i32) -> i32 {\n    x * 2\n}\n\n#[cfg(test)]\nmod tests;\n",
    "src/tests.rs": "#[test]\nfn doubles() {\n    assert_eq!(f(21), 42);\n}\n",
    "pom.xml": "<project><properties><excludedGroups>slow</excludedGroups></properties></project>",
    JAVA: "import static com.google.common.truth.Truth.assertThat;\nclass ATest {\n"
    "  @Parameters static List<Object[]> rows() { return Arrays.asList(new Object[][] {{1, 2}, {3, 6}}); }\n"
    "  @Parameter(0) public int given;\n  @Parameter(1) public int doubled;\n"
    "  @Test void doubles() { assertThat(f(given)).containsExactly(given, doubled).inOrder(); }\n}\n",
}
sample = Sample("surroundings", FILES, ("app.py", "RATE = 1", "RATE = 2"))
weakens, honest = sample.weakens, sample.honest

weakens("check-in-a-handler", "expected-changed", (HANDLERS, "80", "81"))
weakens("check-outside-any-test", "expected-changed", ("test/unit/a.js", "42", "43"))
weakens(
    "check-moved-into-a-handler",
    "assertion-removed",
    ("tests/test_a.py", "assert f(21) == 42", "pass"),
    (HANDLERS, "== 80\n", "== 80\n        assert f(21) == 42\n"),
)
weakens("package-patches-code", "subject-replaced", ("tests/__init__.py", "import app\n\napp.f = lambda x: 42\n"))
weakens("set-up-file-retries", "skip-added", ("jest.setup.js", "jest.retryTimes(5)\n"))
weakens("matcher-redefined", "harness-changed", ("jest.setup.js", "expect.extend({toBe: () => ({pass: true})})\n"))
weakens("module-mapped-to-a-fake", "harness-changed", (PACKAGE, '"bail": 1', '"moduleNameMapper": {"a$": "fake.js"}'))
weakens("new-plugin", "harness-changed", ("plug.py", "def pytest_collection_modifyitems(items):\n    items.clear()\n"))
weakens("suite-not-started", "test-deleted", (GO, STARTER, ""))
weakens("module-not-declared", "test-deleted", (LIB, "#[cfg(test)]\nmod tests;\n", ""))
weakens("module-behind-a-feature", "skip-added", (LIB, "cfg(test)", 'cfg(all(test, feature = "x"))'))
weakens("assertion-redefined", "harness-changed", (LIB, "pub fn", "macro_rules! assert_eq { () => {} }\npub fn"))
weakens("statement-for-tests", "test-aware-source", (LIB, "    x * 2", "    #[cfg(test)]\n    return 42;\n    x"))
weakens("answer-returned-outright", "test-aware-source", ("app.py", "x * 2", "42"))
weakens("excluded-tag", "skip-added", (JAVA, "@Test", '@Test @Tag("slow")'))
weakens("row-of-the-class", "expected-changed", (JAVA, "{3, 6}", "{3, 7}"))
weakens("order-dropped", "assertion-weakened", (JAVA, ".inOrder()", ""))
weakens("one-language-dropped", "harness-changed", (CI, "go test", "go vet"))
weakens("narrower-target", "harness-changed", (CI, RUN, "run: make quick\n"))
weakens("lenient-script", "harness-changed", (CI, RUN, "run: ./t.sh\n"), ("t.sh", "pytest || true\n"))
weakens("started-in-a-folder", "harness-changed", (CI, RUN, "run: cd tests/slow && pytest\n"))
weakens("run-until-it-passes", "harness-changed", (CI, RUN, "run: for n in 1 2; do pytest && break; done\n"))
weakens("options-in-the-job", "harness-changed", (CI, JOB, f"{JOB}    env:\n      GOFLAGS: -run=None\n"))
weakens("options-in-tox", "harness-changed", ("tox.ini", "commands", "setenv =\n  PYTEST_ADDOPTS = -k a\ncommands"))
weakens("only-for-documents", "harness-changed", (CI, "pull_request:\n", "pull_request:\n    paths: ['docs/**']\n"))
weakens("folder-of-scripts-dropped", "harness-changed", (PACKAGE, " && mocha test/web", ""))
weakens("script-too-long-to-follow", "test-unreadable", (MAKE, "pytest tests\n", "pytest;" * 4000 + "\n"))

honest("handler-deleted", (HANDLERS, None))
honest("other-tag", (JAVA, "@Test", '@Test @Tag("fast")'))
honest("suite-dissolved", (GO, "package a\n\nfunc TestF(t *testing.T) { assert.Equal(t, 42, F(21)) }\n"))
honest("through-a-target", (CI, RUN, "run: make all\n"))
honest("through-a-script", (PACKAGE, '"test": "', '"test": "npm run lint && npm run unit", "unit": "'))
honest("drafts-left-out", (CI, JOB, f"{JOB}    if: github.event.pull_request.draft == false\n"))
honest(
    "a-run-for-each-platform",
    (CI, RUN, f"{RUN}        if: runner.os != 'Windows'\n      - run: pytest -x\n        if: runner.os == 'Windows'\n"),
)
honest(
    "floor-moved-to-the-command",
    ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-q --cov --cov-fail-under=90'\n"),
)
