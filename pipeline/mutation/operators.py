"""mutmut's operators: the one home of mutmut and libcst."""

from collections.abc import Iterator

import libcst as cst
from mutmut.mutation.mutators import mutation_operators


def variants(code: str) -> Iterator[str]:
    """The code with one fault planted, for each fault that an operator knows. A SyntaxError if it cannot be read."""
    try:
        module = cst.parse_module(code)
    except cst.ParserSyntaxError as error:
        raise SyntaxError(error.message) from None
    for node in _nodes(module):
        for kind, _, operator in mutation_operators:
            for replacement in operator(node) if isinstance(node, kind) else ():
                yield cst.ensure_type(module.deep_replace(node, replacement), cst.Module).code


def _nodes(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    is_docstring = isinstance(node, cst.Expr) and isinstance(node.value, cst.BaseString)
    if not is_docstring and not isinstance(node, cst.Annotation):
        yield node
        for child in node.children:
            yield from _nodes(child)
