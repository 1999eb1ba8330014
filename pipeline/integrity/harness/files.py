"""Which files steer the tests. Apart from the rest, so that a change without any loads nothing more."""

from pipeline.integrity.patterns import lazy

_ROLES = lazy(
    r"(?P<workflow>^\.github/(workflows|actions)/.*\.ya?ml|^\.(gitlab-ci|travis|circleci/config)\.ya?ml"
    r"|^(azure-pipelines|bitbucket-pipelines|Taskfile)\.ya?ml)$"
    r"|(^|/)(?:(?P<makefile>(GNU)?[Mm]akefile|[Jj]ustfile)"
    r"|(?P<nox>noxfile\.py)"
    r"|(?P<manifest>package\.json|pyproject\.toml|tox\.(ini|toml))"
    r"|(?P<options>\.?pytest\.(ini|toml)|setup\.cfg|\.coveragerc|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml|nextest\.toml"
    r"|(jest|vitest|vite)\.config\.\w+|\.(mocharc|nycrc|c8rc)\.\w+|\.nycrc)"
    r"|(?P<shell>(scripts?|ci|bin)/[\w-]*(test|check|ci)[\w-]*(\.sh)?|(run[-_]?)?tests?\.sh))$"
)


def role_of(path: str) -> str:
    found = _ROLES.search(path)
    return next((role for role, text in found.groupdict().items() if text), "") if found else ""
