"""Which files steer the tests. Apart from the rest, so that a change without any loads nothing more."""

from pipeline.integrity.patterns import lazy

_NAMES = {
    "makefile": "Makefile makefile GNUmakefile Justfile justfile",
    "nox": "noxfile.py",
    "manifest": "package.json pyproject.toml tox.ini tox.toml",
    "options": "pytest.ini .pytest.ini pytest.toml .pytest.toml setup.cfg .coveragerc pom.xml build.gradle "
    "build.gradle.kts Cargo.toml nextest.toml .nycrc",
}
_ROLE_OF_NAME = {name: role for role, names in _NAMES.items() for name in names.split()}
_OPTION_STEMS = ("jest.config", "vitest.config", "vite.config", ".mocharc", ".nycrc", ".c8rc")
_WORKFLOW_STEMS = (".gitlab-ci", ".travis", ".circleci/config", "azure-pipelines", "bitbucket-pipelines", "Taskfile")
_SHELL = lazy(r"(^|/)((scripts?|ci|bin)/[\w-]*(test|check|ci)[\w-]*(\.sh)?|(run[-_]?)?tests?\.sh)$")


def role_of(path: str) -> str:
    name = path.rpartition("/")[2]
    if path.endswith((".yml", ".yaml")) and (
        path.startswith((".github/workflows/", ".github/actions/")) or path.rpartition(".")[0] in _WORKFLOW_STEMS
    ):
        return "workflow"
    if name.rpartition(".")[0] in _OPTION_STEMS:
        return "options"
    may_be_shell = name.endswith(".sh") or "." not in name
    return _ROLE_OF_NAME.get(name) or ("shell" if may_be_shell and _SHELL.search(path) else "")
