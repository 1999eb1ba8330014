"""Loads tree-sitter's grammars."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

from tree_sitter import Language


def grammar(package: str, function: str = "language") -> Language:
    """From the package's compiled part, if that can be found: the rest takes a twentieth of a scan to import."""
    home = None if package in sys.modules else find_spec(package)
    compiled = PathFinder.find_spec(f"{package}._binding", home.submodule_search_locations) if home else None
    return Language(getattr(module_from_spec(compiled) if compiled else import_module(package), function)())
