"""The parts of this machine that a program needs in order to start."""

import os
import shutil
import subprocess
from pathlib import Path

# Never a whole prefix: checkouts live in /usr/src, and credentials beside ~/.cargo/bin.
_PROGRAM_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg")
_SYSTEM_FILES = (
    *("alternatives", "fonts", "group", "host.conf", "hosts", "java*", "ld.so.*", "ld-musl-*", "localtime"),
    *("mime.types", "nsswitch.conf", "os-release", "passwd", "protocols", "python3*", "services", "timezone"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "ca-certificates"),
)


def system_paths() -> list[Path]:
    programs = [part for prefix in ("/", "/usr", "/usr/local") for part in prefix_parts(Path(prefix))]
    return [*programs, Path("/nix/store"), *(path for name in _SYSTEM_FILES for path in Path("/etc").glob(name))]


def prefix_parts(prefix: Path) -> list[Path]:
    holds_user_data = prefix in (Path.home(), Path.home() / ".local")
    return [prefix / part for part in (("bin", "lib") if holds_user_data else _PROGRAM_PARTS)]


def find_program(name: str, folder: Path) -> Path | None:
    """A program on the user's PATH. A version manager's shim cannot work in the sandbox, so find the real one."""
    if not (found := shutil.which(name)) or not (program := Path(found)).is_absolute():
        return None
    home = program.parent.parent
    places = os.pathsep.join([str(home / "bin"), *os.get_exec_path()])
    if program.parent.name == "shims" and (manager := shutil.which(home.name.lstrip("."), path=places)):
        asked = subprocess.run([manager, "which", name], cwd=folder, capture_output=True, text=True)
        return Path(asked.stdout.strip()) if asked.returncode == 0 else None
    return program


def program_paths(program: Path) -> list[Path]:
    """The installation that a program belongs to, at every link on the way to it."""
    in_prefix = program.parent.name in ("bin", "sbin")
    paths = prefix_parts(program.parent.parent) if in_prefix else [program]
    if program.is_symlink() and program.exists():
        return paths + program_paths(Path(os.path.normpath(program.parent / program.readlink())))
    return paths if program == program.resolve() else paths + program_paths(program.resolve())
