"""One module per API. Each is imported late: the SDKs take seconds to load."""

import os
import threading
from importlib import import_module
from pathlib import Path

from pipeline.core.errors import PlanlockError
from pipeline.models.conversation import Provider
from pipeline.models.programs.claude_code import ClaudeCode
from pipeline.models.programs.codex import Codex
from pipeline.models.programs.program import AbsentError, Program
from pipeline.policy.schema import Vendor
from pipeline.workspace.git import Repository

_MODULES = {"anthropic": "anthropic_messages", "openai": "openai_responses", "openai-chat": "openai_chat"}
_PROGRAMS: dict[str, type[Program]] = {"claude-code": ClaudeCode, "codex": Codex}
# Read before the environment is scrubbed of the SDKs' own variables.
_STARTING_ENVIRONMENT = dict(os.environ)
_loading = threading.Lock()
_examined: dict[str, Program] = {}


def absence(vendor: Vendor) -> str | None:
    """Why a vendor is not set up here, if it is not: it lacks its key, its program or its login."""
    if vendor.key_env and not _STARTING_ENVIRONMENT.get(vendor.key_env, "").strip():
        return f"{vendor.key_env} is not set"
    if vendor.is_program:
        try:
            program_for(vendor.api, vendor, Repository(Path.cwd()))
        except AbsentError as error:
            return str(error)
    return None


def program_for(name: str, vendor: Vendor, repository: Repository) -> Program:
    """Examined once, however often it is asked for."""
    if (route := vendor.model_dump_json()) not in _examined:
        key = key_for(name, vendor) if vendor.key_env else None
        _examined[route] = _PROGRAMS[vendor.api](vendor, key, repository, _STARTING_ENVIRONMENT)
    return _examined[route]


def key_for(name: str, vendor: Vendor) -> str:
    if not vendor.key_env:
        return "none"  # never empty: the SDKs would go looking for a key of their own
    if not (key := _STARTING_ENVIRONMENT.get(vendor.key_env, "").strip()):
        raise PlanlockError(f"there is no key for {name}; run `export {vendor.key_env}=...`")
    if not (key.isascii() and key.isprintable()):
        raise PlanlockError(f"{vendor.key_env} holds a character that no key has; set it again")
    return key


def connect(name: str, vendor: Vendor, silence_seconds: float) -> Provider:
    key = key_for(name, vendor)
    with _loading:
        # These add headers, replace the key, log prompts or load profiles, all behind the policy's back.
        for variable in list(os.environ):
            if variable.startswith(("ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_")) and not variable.endswith("_API_KEY"):
                del os.environ[variable]
        provider: Provider = import_module(f"{__name__}.{_MODULES[vendor.api]}").Client(vendor, key, silence_seconds)
    return provider
