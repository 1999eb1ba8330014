"""What the readers share. A node of type `x` goes to the method `term_x` or `do_x`; the rest lower generically."""

import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from tree_sitter import Language, Node, Parser, Tree

from pipeline.integrity.patterns import lazy
from pipeline.integrity.syntax import Block, Definition, Header, Statement, text_of
from pipeline.integrity.terms import FALSE, NONE, TRUE, Term, attr, call, literal, name, op, ref, sequence, term

_OPERATORS = {"&&": "and", "||": "or", "!": "not", "===": "==", "!==": "!=", "<>": "!="}
_ESCAPE = lazy(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5}|u\{[0-9a-fA-F]{1,5}\}|\n|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": "", "\\": "\\", "'": "'", '"': '"', "`": "`", "$": "$"}
_NUMBER = lazy(r"0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(\d*\.?\d*(?:[eE][-+]?\d+)?)")


def unescape(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:].strip("{}"), 16)) if len(code) > 1 else _ESCAPED.get(code, found[0])

    return _ESCAPE.sub(plain, text) if "\\" in text else text


def children(node: Node | None) -> list[Node]:
    """Without comments and punctuation."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def joined(pieces: Iterable[Term]) -> Term:
    """An interpolated string."""
    return op("text", *pieces)


class Reader:
    unwrapped: ClassVar[tuple[str, ...]] = ()  # nodes that mean the same as their first child
    lists: ClassVar[tuple[str, ...]] = ()
    numbers: ClassVar[tuple[str, ...]] = ()
    leading_zero_is_octal: ClassVar[bool] = True
    blocks: ClassVar[tuple[str, ...]] = ()
    ignored: ClassVar[tuple[str, ...]] = ()  # statements with no effect on what a test demands

    def __init__(self, grammar: Language) -> None:
        self._language = grammar
        self._terms: dict[str, Callable[[Node], Term]] = self._methods("term_")
        self._terms |= dict.fromkeys(self.unwrapped, self.first)
        self._terms |= dict.fromkeys(self.lists, lambda node: sequence(self.terms(node)))
        self._terms |= dict.fromkeys(self.numbers, self.number)
        self._statements: dict[str, Callable[[Node], Block]] = self._methods("do_")
        self._statements |= dict.fromkeys(self.blocks, self.each_statement)
        self._statements |= dict.fromkeys(self.ignored, lambda node: ())

    def _methods(self, prefix: str) -> dict[str, Any]:
        return {key.removeprefix(prefix): getattr(self, key) for key in dir(self) if key.startswith(prefix)}

    def tree(self, source: bytes, earlier: Tree | None = None) -> Tree:
        parser = Parser(self._language)
        return parser.parse(source, earlier) if earlier else parser.parse(source)

    def parse(self, source: bytes) -> Node:
        return self.tree(source).root_node

    def term(self, node: Node | None) -> Term:
        if node is None:
            return NONE
        if lower := self._terms.get(node.type):
            return lower(node)
        parts = self.terms(node)
        return op(node.type, *parts) if parts else ref(text_of(node))

    def terms(self, node: Node | None) -> list[Term]:
        return [self.term(child) for child in children(node)]

    def field(self, node: Node, key: str) -> Term:
        return self.term(node.child_by_field_name(key))

    def first(self, node: Node) -> Term:
        return self.term(next(iter(children(node)), None))

    def one_or_many(self, node: Node) -> Term:
        parts = self.terms(node)
        return parts[0] if len(parts) == 1 else sequence(parts)

    def block(self, node: Node | None) -> Block:
        if node is None:
            return ()
        lower = self._statements.get(node.type)
        return lower(node) if lower else [Statement("do", node, (self.term(node),))]

    def part(self, node: Node, key: str) -> Block:
        return self.block(node.child_by_field_name(key))

    def each_statement(self, node: Node) -> Block:
        return self.statements(children(node))

    def statements(self, nodes: Iterable[Node]) -> list[Statement]:
        return [statement for child in nodes for statement in self.block(child)]

    def function(self, node: Node, header: Callable[[], Header], body: Callable[[], Block]) -> Term:
        return term("function", Definition(text_of(node.child_by_field_name("name")), node, header, body))

    def record(self, node: Node, header: Callable[[], Header], body: Callable[[], Block]) -> Term:
        return term("classdef", Definition(text_of(node.child_by_field_name("name")), node, header, body))

    def define(self, definition: Term) -> Block:
        return [Statement("let", definition.value.node, (name(definition.value.name), definition))]

    def assignment(self, node: Node, kind: str = "assign", value: Term | None = None) -> Statement:
        """`left = right` or `left += right`."""
        target, value = self.field(node, "left"), value or self.field(node, "right")
        if operator := text_of(node.child_by_field_name("operator")).removesuffix("=").strip(":"):
            value = op(operator, target, value)
        return Statement(kind, node, (target, value))

    def repeat(self, node: Node, condition: Term, body: Block) -> Statement:
        """A loop whose items are unknown."""
        return Statement("for", node, (NONE, op("while", condition)), body)

    def counted_loop(self, node: Node, start: Block, condition: Term, body: Block) -> Block:
        """`for (i = a; i < b; ...)` is a loop over range(a, b)."""
        if len(start) == 1 and condition.is_op("<", "<=") and condition.parts[:1] == start[0].terms[:1]:
            end = condition.parts[1] if condition.value == "<" else op("+", condition.parts[1], literal(1))
            counter, first = start[0].terms
            return [Statement("for", node, (counter, call(ref("range"), first, end)), body)]
        return [*start, self.repeat(node, condition, body)]

    def cases(self, node: Node, arms: Iterable[tuple[Term | None, Block]]) -> Block:
        """A switch as a chain of ifs. An arm without a condition is the default."""
        bodies = [(condition, [s for s in body if s.kind != "break"]) for condition, body in arms]
        chain: Block = next((body for condition, body in bodies if condition is None), ())
        for condition, body in reversed(bodies):
            if condition is not None:
                chain = [Statement("if", node, (condition,), body, chain)]
        return chain

    def member(self, node: Node, owner: str, key: str) -> Term:
        return attr(self.field(node, owner), text_of(node.child_by_field_name(key)))

    def number(self, node: Node) -> Term:
        found = _NUMBER.match(text_of(node).replace("_", ""))
        assert found
        digits = found[0]
        if len(digits) > 400 or digits in ("", "."):
            return ref(text_of(node))
        if self.leading_zero_is_octal and re.fullmatch("0[0-7]+", digits):
            return literal(int(digits, 8))
        return literal(int(digits, 0) if found[1] is None else int(digits) if digits.isdigit() else float(digits))

    def quoted(self, node: Node) -> Term:
        return literal(unescape(text_of(node)[1:-1]))

    def operator(self, node: Node) -> str:
        written = text_of(node.child_by_field_name("operator"))
        return _OPERATORS.get(written, written)

    def term_identifier(self, node: Node) -> Term:
        return name(text_of(node))

    def term_true(self, node: Node) -> Term:
        return TRUE

    def term_false(self, node: Node) -> Term:
        return FALSE

    def term_binary_expression(self, node: Node) -> Term:
        return op(self.operator(node), self.field(node, "left"), self.field(node, "right"))

    def term_unary_expression(self, node: Node) -> Term:
        written, operand = text_of(node.child(0)), self.term(children(node)[-1])
        return operand if written in ("&", "*") else op(_OPERATORS.get(written, written), operand)

    def term_ternary_expression(self, node: Node) -> Term:
        return op("if", *(self.field(node, key) for key in ("condition", "consequence", "alternative")))

    def term_call_expression(self, node: Node) -> Term:
        return call(self.field(node, "function"), *self.terms(node.child_by_field_name("arguments")))

    def term_await_expression(self, node: Node) -> Term:
        return op("await", self.first(node))

    def do_expression_statement(self, node: Node) -> Block:
        return self.each_statement(node)

    def do_if_statement(self, node: Node) -> Block:
        branches = self.part(node, "consequence"), self.part(node, "alternative")
        return [*self.part(node, "initializer"), Statement("if", node, (self.field(node, "condition"),), *branches)]

    def do_while_statement(self, node: Node) -> Block:
        return [self.repeat(node, self.field(node, "condition"), self.part(node, "body"))]

    def do_return_statement(self, node: Node) -> Block:
        return [Statement("return", node, (self.first(node),))]

    def do_throw_statement(self, node: Node) -> Block:
        return [Statement("raise", node, (self.first(node),))]

    def do_assert_statement(self, node: Node) -> Block:
        return [Statement("assert", node, (self.first(node),))]

    def do_break_statement(self, node: Node) -> Block:
        return [Statement("break", node)]

    def do_continue_statement(self, node: Node) -> Block:
        return [Statement("continue", node)]
