"""The project's Python: where it is, what it has installed, and where it expects the project's own code."""

import ast
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlparse

from pipeline.core.errors import PlanlockError
from pipeline.workspace.git import Repository
from pipeline.workspace.sandbox.paths import prefix_parts, program_paths

# -I -S: nothing of the project, not even a sitecustomize.py, runs outside the sandbox.
_DESCRIBE = "import json, site, sys; print(json.dumps([sys.executable, sys.base_prefix, sys.version_info[:3], site.getsitepackages()]))"  # noqa: E501
_FINDER_MAPPING = re.compile(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.MULTILINE)
_MAPPED_MODULE = re.compile(r"""map_module\((['"].*['"])\)""")
_OLDEST = (3, 10)


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    version: tuple[int, ...]
    base_prefix: Path
    site_folders: tuple[Path, ...]

    @cached_property
    def readable(self) -> list[Path]:
        return [*program_paths(self.executable), *prefix_parts(self.base_prefix), *self.site_folders]

    @cached_property
    def distributions(self) -> list[str]:
        return sorted(path.stem for folder in self.site_folders for path in folder.glob("*.*-info"))

    def has(self, package: str) -> bool:
        return any((folder / package).is_dir() for folder in self.site_folders)

    def own_code(self, root: Path) -> tuple[list[str], dict[str, str]]:
        """What this environment imports from the checkout: folders on its path, and modules mapped by name."""
        folders: list[str] = []
        modules: dict[str, str] = {}
        for site in self.site_folders:
            for file in sorted(site.glob("*.pth")):
                folders += filter(None, (_within(site / line, root, site) for line in _text(file).splitlines() if line))
            for file in site.glob("_*editable*.py"):
                mapped = [ast.literal_eval(arguments) for arguments in _MAPPED_MODULE.findall(_text(file))]
                mapped += [i for table in _FINDER_MAPPING.findall(_text(file)) for i in ast.literal_eval(table).items()]
                modules |= {name: path for name, place in mapped if (path := _within(Path(place), root, site))}
            for file in site.glob("*.dist-info/direct_url.json"):  # a plain install holds a stale copy
                source = urlparse(json.loads(_text(file))["url"])
                if source.scheme == "file" and (path := _within(Path(unquote(source.path)), root, site)):
                    folders.append(os.path.normpath(f"{path}/src") if (root / path / "src").is_dir() else path)
        return [folder for folder in dict.fromkeys(folders) if (root / folder).is_dir()], modules


def find_interpreter(repository: Repository, named: str | None, folder: str) -> Interpreter:
    executable = _locate(repository, named, folder)
    try:
        reply = subprocess.run([executable, "-I", "-S", "-c", _DESCRIBE], capture_output=True, cwd="/", timeout=30)
        real, base_prefix, version, system_sites = json.loads(reply.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise PlanlockError(f"{executable} is not a working Python; name the project's with --python") from None
    if tuple(version) < _OLDEST:
        raise PlanlockError(f"{executable} is older than Python 3.10; name a newer one with --python")
    prefix, sites = Path(real).parent.parent, [Path(folder) for folder in system_sites]
    if (config := prefix / "pyvenv.cfg").is_file():
        shared = re.search(r"include-system-site-packages\s*=\s*true", _text(config))
        sites = [*prefix.glob("lib/*/site-packages"), *(sites if shared else [])]
    return Interpreter(Path(real), tuple(version), Path(base_prefix), tuple(dict.fromkeys(filter(Path.is_dir, sites))))


def _locate(repository: Repository, named: str | None, folder: str) -> Path:
    if named:
        given = Path(named).expanduser()
        if not (found := shutil.which(given / "bin" / "python" if given.is_dir() else given)):
            raise PlanlockError(f"there is no Python at {named}; check --python or tests.python")
        return Path(os.path.abspath(found))  # noqa: PTH100 - resolving the link would leave the environment
    active = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    own = [repository.root / place / name for place in (folder, "") for name in (".venv", "venv")]
    for prefix in (*own, *map(Path, filter(None, active))):
        python = prefix / "bin" / "python"
        if python.exists() and not _is_committed(python, repository):
            return python
    if found := shutil.which("python3"):
        return Path(found)
    raise PlanlockError("found no Python for this project; name it with --python")


def _is_committed(python: Path, repository: Repository) -> bool:
    """An interpreter that came with a clone is repository code, and we would run it outside the sandbox."""
    prefix = python.parent.parent
    inside = prefix.is_relative_to(repository.root)
    return inside and bool(repository.lines("ls-files", "--", str(prefix.relative_to(repository.root))))


def _within(path: Path, root: Path, site: Path) -> str | None:
    real = Path(os.path.realpath(path))
    inside = real.is_relative_to(root) and not real.is_relative_to(site.resolve())
    return real.relative_to(root).as_posix() if inside else None


def _text(file: Path) -> str:
    return file.read_text(errors="replace")
