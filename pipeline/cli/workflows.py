"""The CI files that `planlock init --ci` writes."""

import json
import re
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import POLICY_FILE
from pipeline.core.text import one_line
from pipeline.policy.identity import names_of, normalise
from pipeline.policy.reading import examine
from pipeline.workspace.git import Repository

PLACEHOLDER = "YOUR_ORG/planlock@main"
GITLAB_INCLUDE = "include:\n  - local: .gitlab/planlock.yml\n"
_FILES = {
    "github": {
        ".github/workflows/planlock.yml": "github.yml",
        ".github/workflows/planlock-forks.yml": "github-forks.yml",
    },
    "gitea": {".gitea/workflows/planlock.yml": "gitea.yml"},
    "gitlab": {".gitlab/planlock.yml": "gitlab.yml"},
}
_VENV = "python3 -m venv .venv && .venv/bin/pip install pytest"
_INSTALLERS = {
    "uv.lock": "python3 -m venv /tmp/uv && /tmp/uv/bin/pip install uv && /tmp/uv/bin/uv sync",
    "requirements-dev.txt": f"{_VENV} -r requirements-dev.txt",
    "requirements.txt": f"{_VENV} -r requirements.txt",
    "pyproject.toml": f"{_VENV} -e .",
    "setup.py": f"{_VENV} -e .",
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "npx --yes yarn install",
}


def forge_of(repository: Repository) -> str:
    hosts = " ".join(name.partition("/")[0] for name in names_of(repository))
    if "gitlab" in hosts or ("github" not in hosts and (repository.root / ".gitlab-ci.yml").exists()):
        return "gitlab"
    return "gitea" if re.search("gitea|forgejo|codeberg", hosts) or (repository.root / ".gitea").exists() else "github"


def workflows(repository: Repository, forge: str, source: str | None) -> dict[str, str]:
    """By path."""
    if not (parts := re.fullmatch(r"([\w.:@/+-]+)@([\w./-]+)", source or _own_source() or PLACEHOLDER)):
        raise PlanlockError("--source is the repository that holds planlock and a ref, such as acme/planlock@v1")
    place = parts[1] if re.fullmatch(r"[\w-]+/[\w.-]+", parts[1]) else normalise(parts[1]).removeprefix("github.com/")
    url = f"https://{place}" if place.count("/") > 1 else f"https://github.com/{place}"
    action = place if place.count("/") == 1 else url if forge == "gitea" else place.partition("/")[2]
    policy = examine(repository.read_working_file(POLICY_FILE) or b"").file
    keys = [vendor.key_env for vendor in policy.vendors.values() if vendor.key_env] if policy else []
    secrets = [
        f"{key}: ${{{{ secrets.{key} }}}}" for key in dict.fromkeys(keys or ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"])
    ]
    values = {
        "ACTION": f"{action}@{parts[2]}",
        "PACKAGE": f"git+{url}@{parts[2]}",
        "KEYS": f"\n{' ' * 10}".join(secrets),
        "INSTALL": next((command for name, command in _INSTALLERS.items() if (repository.root / name).exists()), _VENV),
    }
    if forge == "gitlab":
        values["STAGE"] = json.dumps(_gitlab_stage(repository))
        values["INSTALL"] = (
            "apt-get update && apt-get install -y npm && " * values["INSTALL"].startswith("np") + values["INSTALL"]
        )
    templates = {
        path: (files("pipeline.cli") / "starters" / name).read_text("utf-8") for path, name in _FILES[forge].items()
    }
    return {path: re.sub("%([A-Z]+)%", lambda name: values[name[1]], text) for path, text in templates.items()}


def _gitlab_stage(repository: Repository) -> str:
    """A stage that the pipeline lacks would make all of it invalid."""
    try:
        documents = list(yaml.load_all(repository.read_working_file(".gitlab-ci.yml") or b"", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise PlanlockError(f".gitlab-ci.yml is not valid YAML: {one_line(str(error))}") from None
    stages = [stage for document in documents if isinstance(document, dict) for stage in document.get("stages", ())]
    return "test" if "test" in stages else next((stage for stage in stages if stage != ".pre"), "test")


def _own_source() -> str | None:
    """Where this planlock was installed from, if a CI job could fetch that."""
    origin = json.loads(metadata.distribution("planlock").read_text("direct_url.json") or "{}")
    if not (url := origin.get("url", "")).startswith("file:"):
        return f"{url}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else None
    if not ((clone := Path(unquote(urlsplit(url).path))) / ".git").exists():
        return None
    name = names_of(repository := Repository(clone))[0]
    pushed = repository.default_branch and repository.find_commit(repository.default_branch)
    return None if name.startswith("local/") or not pushed else f"{name}@{pushed}"
