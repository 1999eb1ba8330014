import json
import re
from pathlib import Path

from pipeline.checks import policy_review
from pipeline.cli import options
from pipeline.cli.parsing import Parameter, group
from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.layout import POLICY_FILE
from pipeline.core.report import Report
from pipeline.policy.identity import normalise_typed
from pipeline.policy.schema import PolicyFile
from pipeline.policy.stack import Layer, find_layers, load_policy
from pipeline.workspace.change import Change
from pipeline.workspace.git import NotARepositoryError, Repository
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree

_repos = Parameter("--repos", "FILE", "A list of repositories, one a line, to decide for.", options.existing_file)


@Parameter("file", kind=options.existing_file)
@_repos
@options.policy
@options.output_format
def check(file: Path | None, repos: Path | None, policy: Path | None) -> Report:
    """Find the mistakes in FILE, or in every policy that applies here, as you have edited it."""
    if named := file or policy:
        layers = [layer for layer in find_layers(None, named)[0] if layer.path == str(named)]
    else:
        in_force, edited = find_layers(_project(), None)
        layers = [layer for layer in in_force if not (edited and layer.from_repository)] + edited
    if not layers:
        raise RefusedError(f"there is no vendor policy here; name one, or write {POLICY_FILE} with `planlock init`")
    return policy_review.check(layers, _inventory(repos))


@Parameter("--repo", "NAME", "A name or URL. Default: this repository.")
@Parameter("--vendor", "NAME", "Default: a table of all.")
@Parameter("--path", "FILE", "A file in that repository, from its top.")
@options.policy
@options.output_format
def explain(repo: str | None, vendor: str | None, path: str | None, policy: Path | None) -> Report:
    """Say what is decided, and by which line. It exits 3 on a deny."""
    loaded = load_policy(_project(), policy)
    if not (repo or loaded.names):
        raise PlanlockError("this is not a repository; name one with --repo")
    return policy_review.explain(
        loaded.about(_name(repo, "--repo")) if repo else loaded, vendor and vendor.lower(), path
    )


@Parameter("old", required=True)
@Parameter("new")
@_repos
@options.output_format
def diff(old: str, new: str | None, repos: Path | None) -> Report:
    """Say what NEW allows that OLD did not. Each is a file or a revision; NEW defaults to the one you are editing.

    It exits 1 if anything widens.
    """
    sides = _version(old), _version(new or str(Repository(Path.cwd()).root / POLICY_FILE))
    if sides == (None, None):
        raise PlanlockError(f"neither revision has {POLICY_FILE}")
    return policy_review.compare(*sides, _inventory(repos))


@options.change
@options.policy
@options.output_format
def preview(base: str | None, head: str | None, staged: bool, policy: Path | None) -> Report:
    """Show which files each vendor could see for this change, and which are withheld and why."""
    project = Project(Path.cwd())
    project.repository.keep_new_objects_out()
    change = Change.select(project.repository, base, head, staged=staged)
    return policy_review.preview(load_policy(project, policy, change.head), change)


def schema() -> int:
    """Print the policy's JSON Schema, for an editor."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | PolicyFile.model_json_schema(), indent=2))
    return 0


def _project() -> Project | None:
    try:
        return Project(Path.cwd())
    except NotARepositoryError:
        return None


def _version(name: str) -> Layer | None:
    if Path(name).is_file():
        return Layer(name, Path(name).read_bytes())
    revision, _, path = name.partition(":")
    if (project := _project()) is None or not project.repository.find_commit(revision):
        raise PlanlockError(f"{name} is neither a file nor a revision here")
    content = Tree.of_commit(project.repository, revision).read(path or POLICY_FILE)
    return None if content is None else Layer(path or POLICY_FILE, content, revision)


def _inventory(file: Path | None) -> list[str]:
    """The first thing on each line that is written like a repository, so an exported table will do."""
    if file is None:
        return []
    try:
        lines = file.read_bytes().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise PlanlockError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    names: dict[str, None] = {}
    for number, line in enumerate(lines, 1):
        cells = [cell for cell in re.split(r"""[\s,;"']+""", re.sub(r"(^|\s)#.*", "", line)) if cell.strip("-")]
        addresses = [cell for cell in cells if re.match(r"(\w+://|local/|[^/]*\.[a-zA-Z]{2,}[:/])", cell)]
        # Another column may hold a home page.
        if written := min(addresses, key=lambda cell: _name(cell, f"{file}:{number}").count("/") < 2, default=None):
            names[_name(written, f"{file}:{number}")] = None
        elif cells and (names or "/" in line):  # before the first, a line may be a title or a header
            raise PlanlockError(f"{file}:{number}: {cells[0]} is not a repository; write it as host/owner/name")
    if not names:
        raise PlanlockError(f"{file} lists no repository; write one a line, as host/owner/name")
    return list(names)


def _name(written: str, where: str) -> str:
    try:
        return normalise_typed(written)
    except ValueError as error:
        raise PlanlockError(f"{where}: {error}") from None


policy = group(
    "For the owners of the vendor policy. None of these sends anything.", check, explain, diff, preview, schema
)
