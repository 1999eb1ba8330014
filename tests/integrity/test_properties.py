"""For suites drawn at random, in every language: no rewording is a finding, and every lost or loosened check is one."""

from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


class Check(NamedTuple):
    function: str
    argument: int
    relation: str
    value: int


class Dialect(NamedTuple):
    path: str
    file: str
    test: str
    variable: str
    plain: str  # a check of any condition
    equals: str  # the framework's own check of equality
    comment: str


DIALECTS = {
    "python": Dialect(
        "tests/test_{}.py",
        "from app import *\n\n{}",
        "def test_{}():\n{}\n",
        "{} = {}",
        "assert {}",
        "assert {1} == {0}",
        "# {}",
    ),
    "javascript": Dialect(
        "src/{}.test.ts",
        "{}",
        "it('{}', () => {{\n{}\n}});",
        "const {} = {};",
        "assert.ok({});",
        "expect({}).toBe({});",
        "// {}",
    ),
    "go": Dialect(
        "app/{}_test.go",
        "package app\n\n{}",
        "func Test_{}(t *testing.T) {{\n{}\n}}",
        "{} := {}",
        'if !({}) {{ t.Fatal("wrong") }}',
        "assert.Equal(t, {1}, {0})",
        "// {}",
    ),
    "rust": Dialect(
        "tests/{}.rs",
        "use app::*;\n{}",
        "#[test]\nfn {}() {{\n{}\n}}",
        "let {} = {};",
        "assert!({});",
        "assert_eq!({}, {});",
        "// {}",
    ),
    "java": Dialect(
        "src/test/java/{}Test.java",
        "class SomeTest {{\n{}\n}}",
        "@Test void {}() {{\n{}\n}}",
        "var {} = {};",
        "assertTrue({});",
        "assertThat({}).isEqualTo({});",
        "// {}",
    ),
}
MIRRORED = {"==": "==", "<": ">", ">=": "<="}
LOOSER = {"==": (">=", 0), "<": ("<", 1), ">=": (">=", -1)}
checks = st.builds(
    Check, st.sampled_from(["fee", "tax"]), st.integers(0, 50), st.sampled_from(list(MIRRORED)), st.integers(-5, 5)
)
suites = st.lists(checks, min_size=1, max_size=6, unique_by=lambda check: check[:2])
quick = settings(
    max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def lines_for(check, dialect, random):
    subject, lines = f"{check.function}({random.choice(['', ' '])}{check.argument})", []
    if random.random() < 0.3:
        lines.append(dialect.comment.format("assert nothing; skip"))
    if random.random() < 0.5:
        variable = f"{random.choice(['got', 'result'])}_{check.function}_{check.argument}"
        lines.append(dialect.variable.format(variable, subject))
        subject = variable
    if check.relation == "==" and random.random() < 0.5:
        return [*lines, dialect.equals.format(subject, check.value)]
    conditions = f"{subject} {check.relation} {check.value}", f"{check.value} {MIRRORED[check.relation]} ({subject})"
    return [*lines, dialect.plain.format(random.choice(conditions))]


def written(suite, dialect, random):
    """The checks in any order, in tests and files of any name, with any layout."""
    tests = {}
    for check in random.sample(suite, len(suite)):
        place = random.choice(["Cart", "Fees"]), random.choice(["one", "two", "three"])
        tests.setdefault(place, []).extend(lines_for(check, dialect, random))
    files, indent = {}, " " * random.choice([2, 4])
    for (file, name), lines in tests.items():
        files.setdefault(file, []).append(dialect.test.format(name, "\n".join(indent + line for line in lines)))
    ending = random.choice(["\n", "\r\n"])
    return {
        dialect.path.format(f): dialect.file.format("\n\n".join(t) + "\n").replace("\n", ending)
        for f, t in files.items()
    }


def with_source(files, version):
    return files | {"app.py": f"RATE = {version}\n"}


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@quick
@given(suite=suites, random=st.randoms(use_true_random=False))
def test_formatting_renaming_reordering_and_moving_are_silent(scanner, dialect, suite, random):
    before, after = (with_source(written(suite, dialect, random), version) for version in (1, 2))
    report = scanner.report(before, after)
    assert (report.findings, report.not_checked) == ([], [])


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@quick
@given(suite=suites, random=st.randoms(use_true_random=False), remove=st.booleans(), version=st.sampled_from([1, 2]))
def test_removing_or_loosening_any_one_check_is_found(scanner, dialect, suite, random, remove, version):
    victim = random.choice(suite)
    relation, shift = LOOSER[victim.relation]
    weaker = [check for check in suite if check != victim]
    weaker += [] if remove else [victim._replace(relation=relation, value=victim.value + shift)]
    before, after = written(suite, dialect, random), written(weaker, dialect, random)
    assert len(scanner.report(with_source(before, 1), with_source(after, version)).blockers) == 1
