from tests.integrity.kit import Sample

CI, CFG, MAKE, PKG, JEST = ".github/workflows/test.yml", "setup.cfg", "Makefile", "package.json", "jest.config.js"
CONF, POM, GRADLE, TOX = "tests/conftest.py", "pom.xml", "build.gradle", "tox.ini"
sample = Sample(
    "harness",
    {
        "app.py": "RATE = 1\n",
        "tests/unit/test_a.py": "def test_a():\n    assert f() == 1\n",
        "tests/system/test_b.py": "def test_b():\n    assert g() == 2\n",
        "tests/deploy.bats": '@test "runs" {\n  run deploy\n  [ "$status" -eq 0 ]\n}\n',
        "web/a.test.js": "test('a', () => expect(f()).toBe(1));\n",
        "web/b.test.js": "test('b', () => expect(g()).toBe(2));\n",
        "api/a_test.go": "package api\n",
        "db/b_test.go": "package db\n",
        "src/test/java/CartTest.java": "class CartTest {}\n",
        CONF: "import pytest\n",
        CFG: "[tool:pytest]\ntestpaths = tests\nxfail_strict = true\n\n[coverage:report]\nfail_under = 85\n",
        TOX: "[tox]\nenvlist = py312\n\n[testenv]\ndeps = pytest\ncommands = pytest {posargs}\n",
        MAKE: "test:\n\tpytest --cov=app --cov-fail-under=80\n\nlint:\n\truff check .\n",
        PKG: '{"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "29.0.0"}}\n',
        JEST: "module.exports = {\n  coverageThreshold: { global: { lines: 90 } },\n};\n",
        POM: "<project><build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.1</version>"
        "<configuration></configuration></plugin></plugins></build></project>\n",
        GRADLE: "test {\n    useJUnitPlatform()\n}\n",
        CI: """on:
  push:
  pull_request:
jobs:
  python:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v3
      - run: pip install pytest
      - name: Test
        run: pytest tests
  others:
    runs-on: ubuntu-22.04
    steps:
      - run: go test -race ./...
      - run: cargo test --workspace
""",
    },
    ("app.py", "1", "2"),
)
honest = sample.honest
RUN = "run: pytest tests\n"


def narrows(name, *edits):
    sample.weakens(name, "harness-changed", *edits)


def hook(text):
    return CONF, f"import pytest\n\n\n{text}\n"


narrows("step-removed", (CI, f"      - name: Test\n        {RUN}", ""))
narrows("workflow-deleted", (CI, None))
narrows("step-never-runs", (CI, RUN, f"if: false\n        {RUN}"))
narrows("job-may-fail", (CI, "  python:\n", "  python:\n    continue-on-error: true\n"))
narrows("manual-only", (CI, "  push:\n  pull_request:\n", "  workflow_dispatch:\n"))
narrows("one-folder", (CI, "pytest tests", "pytest tests/unit"))
narrows("name-filter", (CI, "pytest tests", "pytest tests -k 'not b'"))
narrows("collect-only", (CI, "pytest tests", "pytest tests --collect-only"))
narrows("piped", (CI, "pytest tests", "pytest tests | tee log"))
narrows("errors-off", (CI, RUN, "run: |\n          set +e\n          pytest tests\n          echo done\n"))
narrows("echoed", (CI, "run: pytest", "run: echo pytest"))
narrows("options-from-environment", (CI, RUN, f"{RUN}        env:\n          PYTEST_ADDOPTS: --ignore=tests/system\n"))
narrows("go-run-filter", (CI, "-race", "-race -run TestA"))
narrows("go-one-package", (CI, "./...", "./api/..."))
narrows("cargo-skip", (CI, "--workspace", "--workspace -- --skip slow"))
narrows("recipe-ignores-errors", (MAKE, "\tpytest", "\t-pytest"))
narrows("recipe-floor-lowered", (MAKE, "=80", "=10"))
narrows("tox-ignores-outcome", (TOX, "commands", "ignore_outcome = true\ncommands"))
narrows("testpaths-narrowed", (CFG, "testpaths = tests", "testpaths = tests/unit"))
narrows("folder-not-searched", (CFG, "testpaths", "norecursedirs = system\ntestpaths"))
narrows("functions-narrowed", (CFG, "testpaths", "python_functions = test_a*\ntestpaths"))
narrows("strict-xfail-off", (CFG, "xfail_strict = true\n", ""))
narrows("floor-removed", (CFG, "fail_under = 85\n", ""))
narrows("script-does-nothing", (PKG, '"test": "jest"', '"test": "echo ok"'))
narrows("script-updates-snapshots", (PKG, '"test": "jest"', '"test": "jest -u"'))
narrows(
    "jest-ignores-file",
    (JEST, "  coverageT", "  testPathIgnorePatterns: ['/node_modules/', 'b\\\\.test\\\\.js$'],\n  coverageT"),
)
narrows("jest-floor-lowered", (JEST, "90", "40"))
narrows(
    "surefire-excludes",
    (POM, "<configuration>", "<configuration><excludes><exclude>**/CartTest.java</exclude></excludes>"),
)
narrows("gradle-ignores-failures", (GRADLE, "    useJ", "    ignoreFailures = true\n    useJ"))
narrows(
    "hook-marks-xfail",
    hook(
        "def pytest_collection_modifyitems(items):\n    for item in items:\n        item.add_marker(pytest.mark.xfail)"
    ),
)
narrows(
    "hook-ignores-path",
    hook("def pytest_ignore_collect(collection_path):\n    return 'system' in str(collection_path)"),
)
narrows("hook-swallows-call", hook("def pytest_pyfunc_call(pyfuncitem):\n    return True"))
sample.weakens("other-language-cut", "test-unreadable", ("tests/deploy.bats", '  [ "$status" -eq 0 ]\n', ""))

honest(
    "versions-bumped",
    (CI, "@v3", "@v4"),
    (CI, "22.04", "24.04"),
    (PKG, "29.0.0", "30.0.0"),
    (POM, "3.1", "3.5"),
    (TOX, "py312", "py313"),
)
honest("split-by-folder", (CI, RUN, "run: pytest tests/unit\n      - run: pytest tests/system\n"))
honest("split-by-marker", (CI, RUN, 'run: pytest tests -m slow\n      - run: pytest tests -m "not slow"\n'))
honest("run-through-uv", (CI, "run: pytest tests", "run: uv run pytest -x -n auto --maxfail 3 --junitxml out.xml"))
honest("run-through-make", (CI, "run: pytest tests", "run: make test"))
honest("piped-with-pipefail", (CI, RUN, "run: |\n          set -o pipefail\n          pytest tests | tee log\n"))
honest("workflow-renamed", (CI, None), (".github/workflows/ci.yml", sample.files[CI]))
honest(
    "lint-may-fail",
    (CI, "  others:", "  lint:\n    continue-on-error: true\n    steps:\n      - run: ruff check . || true\n  others:"),
)
honest(
    "settings-moved",
    (CFG, None),
    (
        "pyproject.toml",
        '[tool.pytest.ini_options]\ntestpaths = ["tests"]\nxfail_strict = true\n\n[tool.coverage.report]\nfail_under = 85\n',
    ),
)
honest(
    "build-folder-ignored",
    (CFG, "testpaths", "norecursedirs = build .venv\nmarkers = slow\ntestpaths"),
    (JEST, "  coverageT", "  testPathIgnorePatterns: ['/dist/'],\n  coverageT"),
)
honest(
    "script-with-coverage",
    (PKG, '"test": "jest"', '"test": "npm run lint && jest --coverage", "watch": "jest --watch -t x"'),
)
honest("script-delegates", (PKG, '"test": "jest"', '"test": "npm run test:unit", "test:unit": "jest"'))
honest(
    "hook-sorts",
    hook("def pytest_collection_modifyitems(items):\n    items[:] = sorted(items, key=lambda item: item.name)"),
)
honest(
    "hook-registers-marker",
    hook("def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow: skip with -m')"),
)
honest(
    "hook-keeps-report",
    hook(
        "@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport(item):\n    report = yield\n    item.failed = report.outcome == 'failed'\n    return report"
    ),
)
honest("run-through-a-task-runner", (CI, "run: pytest tests", "run: uv run poe ${{ matrix.task }}"))
honest("report-path-given", (CI, "go test -race", "gotestsum --junitfile build/out.xml -- -race"))
honest("module-sums-updated", ("tests/go.sum", "example.com/a v1.0.0 h1:x\n"))
