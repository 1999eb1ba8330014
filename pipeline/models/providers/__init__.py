"""One module per API. Each is imported late: the SDKs take seconds to load."""

import os
import threading
from importlib import import_module

from pipeline.core.errors import PlanlockError
from pipeline.models.conversation import Provider
from pipeline.policy.schema import Vendor

_MODULES = {"anthropic": "anthropic_messages", "openai": "openai_responses", "openai-chat": "openai_chat"}
# Read before the environment is scrubbed of the SDKs' own variables.
_STARTING_ENVIRONMENT = dict(os.environ)
_loading = threading.Lock()


def has_key(vendor: Vendor) -> bool:
    return not vendor.key_env or bool(_STARTING_ENVIRONMENT.get(vendor.key_env, "").strip())


def key_for(name: str, vendor: Vendor) -> str:
    if vendor.api not in _MODULES:
        raise PlanlockError(f"{name} uses api: {vendor.api}, which cannot fill a role; use {', '.join(_MODULES)}")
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
