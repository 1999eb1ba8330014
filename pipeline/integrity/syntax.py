"""Statements and definitions, in the one shape that every reader produces."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from pipeline.integrity.terms import Term


class Statement(NamedTuple):
    """By kind, `terms` holds:

    let, assign: target, value (`let` makes a variable; `assign` looks for one in enclosing scopes)
    do, assert, return, raise: a value
    if: the condition, with `body` and `rest`
    for: target, items
    with: target, manager
    try: nothing; `rest` holds `catch` (target, types), `else` and `finally` statements
    continue, break: nothing
    """

    kind: str
    node: Node
    terms: tuple[Term, ...] = ()
    body: Sequence["Statement"] = ()
    rest: Sequence["Statement"] = ()


Block = Sequence[Statement]


class Parameter(NamedTuple):
    target: Term
    default: Term | None = None
    gathers: str = ""  # "*" or "**"


class Header(NamedTuple):
    parameters: Sequence[Parameter] = ()
    decorators: Sequence[Term] = ()
    bases: Sequence[Term] = ()
    fields: Sequence[str] = ()  # of a record, in order


class Definition:
    """A function or class. It is lowered only on demand, since most tests in a changed file did not change."""

    def __init__(self, name: str, node: Node, header: Callable[[], Header], body: Callable[[], Block]) -> None:
        self.name, self.node = name, node
        self._header, self._body = header, body
        self.prefix = b""  # source outside the node that belongs to it, such as Rust's attributes
        self.is_async = False

    @cached_property
    def header(self) -> Header:
        return self._header()

    @cached_property
    def body(self) -> Block:
        return self._body()

    @cached_property
    def source(self) -> bytes:
        return self.prefix + (self.node.text or b"")


def statements_in(block: Block) -> Iterator[Statement]:
    """Every statement, however deeply nested, but not those inside functions."""
    for statement in block:
        yield statement
        yield from statements_in([*statement.body, *statement.rest])


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1
