"""Rust. A module is a class, attributes are decorators, and a macro's arguments are parsed again as a call's."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from pipeline.integrity.patterns import lazy
from pipeline.integrity.readers.base import Reader, children, unescape
from pipeline.integrity.readers.grammars import grammar
from pipeline.integrity.readers.rust_patterns import matched
from pipeline.integrity.syntax import Block, Header, Parameter, Statement, text_of
from pipeline.integrity.terms import NONE, Term, attr, call, keyword, literal, name, op, sequence, term

_ITEMS = ("use_declaration", "function_item", "struct_item")
Lower = Callable[[Node | None], Block]
_PLACEHOLDER = lazy(r"(?<!\{)\{([a-zA-Z_]\w*)?(:[^{}]*)?\}")
_ROOTS = ("crate", "super", "self")


class RustReader(Reader):
    unwrapped = (
        "parenthesized_expression",
        "generic_function",
        "generic_type",
        "type_cast_expression",
        "generic_type_with_turbofish",
        "parameter",
        "reference_pattern",
        "ref_pattern",
        "match_pattern",
    )
    lists = ("tuple_expression", "tuple_pattern", "slice_pattern", "unit_expression")
    leading_zero_is_octal = False
    numbers = ("integer_literal", "float_literal")
    blocks = ("else_clause", "unsafe_block")
    ignored = (
        "empty_statement",
        "enum_item",
        "impl_item",
        "trait_item",
        "type_item",
        "macro_definition",
        "extern_crate_declaration",
        "attribute_item",
        "foreign_mod_item",
        "label",
    )

    def term_self_parameter(self, node: Node) -> Term:
        return name("self")

    def term_identifier(self, node: Node) -> Term:
        return NONE if node.text == b"None" else name(text_of(node))

    term_type_identifier = term_self = term_shorthand_field_identifier = term_identifier

    def term_boolean_literal(self, node: Node) -> Term:
        return literal(node.text == b"true")

    def term_string_literal(self, node: Node) -> Term:
        text = text_of(node).lstrip("bc")
        return literal(unescape(re.sub(r"(?<!\\)\\\n\s*", "", text[1:-1])))

    term_char_literal = term_string_literal

    def term_raw_string_literal(self, node: Node) -> Term:
        return literal(text_of(node).lstrip("bcr").strip("#")[1:-1])

    def term_array_expression(self, node: Node) -> Term:
        return op("repeated", *self.terms(node)) if node.child_by_field_name("length") else sequence(self.terms(node))

    def term_reference_expression(self, node: Node) -> Term:
        value = self.field(node, "value")
        return op("address", value) if value.kind == "name" and children(node)[0].type == "mutable_specifier" else value

    def term_mut_pattern(self, node: Node) -> Term:
        return self.term(children(node)[-1])

    def term_scoped_identifier(self, node: Node) -> Term:
        path = text_of(node.child_by_field_name("path"))
        if path.partition("::")[0] in _ROOTS:
            return term("import", (path, text_of(node.child_by_field_name("name"))))
        return self.member(node, "path", "name") if path else self.field(node, "name")

    term_scoped_type_identifier = term_scoped_identifier

    def term_field_expression(self, node: Node) -> Term:
        key = text_of(node.child_by_field_name("field"))
        return (
            op("index", self.field(node, "value"), literal(int(key)))
            if key.isdigit()
            else attr(self.field(node, "value"), key)
        )

    def term_index_expression(self, node: Node) -> Term:
        return op("index", *self.terms(node))

    def term_try_expression(self, node: Node) -> Term:
        return call(attr(self.first(node), "unwrap"))

    def term_range_expression(self, node: Node) -> Term:
        return call(name("range=" if b"..=" in (node.text or b"") else "range"), *self.terms(node))

    def term_struct_expression(self, node: Node) -> Term:
        fields = children(node.child_by_field_name("body"))
        return call(
            self.field(node, "name"), *(keyword(text_of(f.child(0)), self.term(children(f)[-1])) for f in fields)
        )

    def term_macro_invocation(self, node: Node) -> Term:
        called, tokens = text_of(node.child(0)).rpartition("::")[2] + "!", children(node)[-1]
        if called in ("matches!", "assert_matches!") and (condition := self._match_condition(tokens)):
            return condition if called == "matches!" else call(name("assert!"), condition)
        arguments = self._arguments(tokens)
        if called == "format!" and arguments and arguments[0].kind == "str":
            arguments = _spelt_out(arguments[0].value, arguments[1:])
        return call(name(called), *arguments)

    def _match_condition(self, tokens: Node) -> Term | None:
        """`matches!(value, pattern)`, read as the `match` that it stands for."""
        text, start = tokens.text or b"", tokens.start_byte
        commas = [token.start_byte - start for token in tokens.children if token.type == ","]
        cut, end, *_ = [*commas, len(text) - 1, len(text) - 1]
        root = self.parse(b"const _: _ = match (%b\n) { %b\n => () };" % (text[1:cut], text[cut + 1 : end]))
        if root.has_error or (match := root.children[0].child_by_field_name("value")) is None:
            return None
        arm = children(match.child_by_field_name("body"))[0]
        return matched(self, arm.child_by_field_name("pattern"), self.field(match, "value"))[0]

    def _arguments(self, tokens: Node) -> list[Term]:
        inner = (tokens.text or b"")[1:-1]
        root = self.parse(b"const _: _ = f(" + inner + b"\n);")
        value = root.children[0].child_by_field_name("value")
        if root.has_error or value is None or value.type != "call_expression":
            return [op("tokens", *self._tokens(tokens))]
        return self.terms(value.child_by_field_name("arguments"))

    def _tokens(self, tree: Node) -> Iterator[Term]:
        for token in tree.children:
            if token.type == "token_tree":
                yield from self._tokens(token)
            elif token.type.endswith("literal") or token.type == "identifier":
                yield self.term(token)

    def term_closure_expression(self, node: Node) -> Term:
        def header() -> Header:
            written = children(node.child_by_field_name("parameters"))
            parameters = [Parameter(self.term(child.child_by_field_name("pattern") or child)) for child in written]
            return Header(parameters, self._decorators(node))

        return self._with_attributes(self.function(node, header, lambda: self._tail(node.child_by_field_name("body"))))

    def term_block(self, node: Node) -> Term:
        return call(self.function(node, Header, lambda: self._tail(node)))

    term_if_expression = term_match_expression = term_unsafe_block = term_block

    def _attributes(self, node: Node) -> list[Node]:
        found, before = [], node.prev_named_sibling if node.type.endswith("_item") else None
        while before is not None and (before.is_extra or before.type == "attribute_item"):
            found += [] if before.is_extra else [before]
            before = before.prev_named_sibling
        return found[::-1]

    def _with_attributes(self, made: Term) -> Term:
        made.value.prefix = b"".join(item.text or b"" for item in self._attributes(made.value.node))
        return made

    def _decorators(self, node: Node) -> list[Term]:
        return [self._attribute(item) for item in self._attributes(node)]

    def _attribute(self, item: Node) -> Term:
        attribute = children(item)[0]
        called, tokens = text_of(attribute.child(0)).replace("::", "."), attribute.child_by_field_name("arguments")
        if tokens is None:
            return call(name(called), *([self.field(attribute, "value")] if attribute.child_count > 1 else []))
        if called.startswith("cfg"):
            return call(name(called), literal("".join(text_of(tokens).split())[1:-1]))
        return call(name(called), *self._arguments(tokens))

    def term_assignment_expression(self, node: Node) -> Term:
        return op(":=", *self.assignment(node).terms)

    def _tail(self, node: Node | None) -> Block:
        """A body whose last expression is its result."""
        if node is None:
            return ()
        if node.type == "expression_statement" and node.child_count == 1:
            node = node.children[0]
        if node.type == "if_expression":
            return self.do_if_expression(node, self._tail)
        if node.type == "match_expression":
            return self.do_match_expression(node, self._tail)
        if node.type in ("block", "else_clause", "unsafe_block"):
            inner = self._hoisted(node)
            return [*self.statements(inner[:-1]), *self._tail(inner[-1] if inner else None)]
        return self.block(node) if node.type in self._statements else [Statement("return", node, (self.term(node),))]

    def _hoisted(self, node: Node) -> list[Node]:
        return sorted(children(node), key=lambda child: child.type not in _ITEMS)

    def do_block(self, node: Node) -> Block:
        return self.statements(self._hoisted(node))

    def do_expression_statement(self, node: Node) -> Block:
        before, body = node.prev_named_sibling, self.each_statement(node)
        if before is None or before.type != "attribute_item" or not text_of(before).startswith("#[cfg("):
            return body
        return [Statement("if", before, (self._attribute(before),), body)]

    do_source_file = do_declaration_list = do_block

    def do_inner_attribute_item(self, node: Node) -> Block:
        found = self._attribute(node)
        return [Statement("let", node, (name("#!cfg"), found.parts[-1]))] if found.parts[0] is name("cfg") else ()

    def do_function_item(self, node: Node) -> Block:
        return self.define(self.term_closure_expression(node))

    def do_mod_item(self, node: Node) -> Block:
        called = text_of(node.child_by_field_name("name"))
        if node.child_by_field_name("body") is None:
            return [Statement("let", node, (name(called), term("import", ("self", called))))]
        made = self.record(node, lambda: Header(decorators=self._decorators(node)), lambda: self.part(node, "body"))
        return self.define(self._with_attributes(made))

    def do_struct_item(self, node: Node) -> Block:
        fields = [text_of(field.child_by_field_name("name")) for field in children(node.child_by_field_name("body"))]
        return self.define(
            self.record(node, lambda: Header(fields=list(filter(None, fields))), lambda: self._methods_of(node))
        )

    def _methods_of(self, struct: Node) -> Block:
        called = text_of(struct.child_by_field_name("name"))
        blocks = (
            item
            for item in children(struct.parent)
            if item.type == "impl_item" and not item.child_by_field_name("trait")
        )
        own = (item for item in blocks if text_of(item.child_by_field_name("type")).partition("<")[0] == called)
        return [statement for item in own for statement in self.part(item, "body")]

    def do_use_declaration(self, node: Node) -> Block:
        bound = self._uses(node.child_by_field_name("argument"), "")
        return [Statement("let", node, (name(local), term("import", source))) for local, source in bound]

    def _uses(self, node: Node | None, prefix: str) -> Iterator[tuple[str, tuple[str, str]]]:
        if node is not None and node.type in ("scoped_use_list", "use_list"):
            path = text_of(node.child_by_field_name("path"))
            for item in children(node.child_by_field_name("list") or node):
                yield from self._uses(item, f"{prefix}{path}::" if path else prefix)
        elif node is not None:
            written, _, alias = text_of(node).partition(" as ")
            path, _, last = (prefix + written).removesuffix("::self").rpartition("::")
            yield alias or last, (path, "" if last == "*" else last)

    def do_let_declaration(self, node: Node) -> Block:
        pattern, value = node.child_by_field_name("pattern"), self.field(node, "value")
        if text_of(pattern) == "_":
            return [Statement("let", node, (NONE, value))]
        condition, bindings = matched(self, pattern, value)
        otherwise = self.part(node, "alternative")
        return [*([Statement("if", node, (condition,), (), otherwise)] if otherwise else []), *bindings]

    def do_const_item(self, node: Node) -> Block:
        return [Statement("let", node, (self.field(node, "name"), self.field(node, "value")))]

    do_static_item = do_const_item

    def do_assignment_expression(self, node: Node) -> Block:
        return [self.assignment(node)]

    do_compound_assignment_expr = do_assignment_expression

    def do_if_expression(self, node: Node, lower: Lower | None = None) -> Block:
        lower, written = lower or self.block, node.child_by_field_name("condition")
        condition, bindings = self.term(written), list[Statement]()
        if written is not None and written.type == "let_condition":
            condition, bound = matched(self, written.child_by_field_name("pattern"), self.field(written, "value"))
            bindings += bound
        body, rest = (lower(node.child_by_field_name(key)) for key in ("consequence", "alternative"))
        return [Statement("if", node, (condition,), [*bindings, *body], rest)]

    def do_match_expression(self, node: Node, lower: Lower | None = None) -> Block:
        value, arms = self.field(node, "value"), list[tuple[Term | None, Block]]()
        written = [arm for arm in children(node.child_by_field_name("body")) if arm.type == "match_arm"]
        for arm in written:
            condition, bindings = matched(self, arm.child_by_field_name("pattern"), value)
            body = [*bindings, *(lower or self.block)(arm.child_by_field_name("value"))]
            arms.append((None if arm == written[-1] else condition, body))
        return self.cases(node, arms)

    def do_for_expression(self, node: Node) -> Block:
        return [
            Statement("for", node, (self.field(node, "pattern"), self.field(node, "value")), self.part(node, "body"))
        ]

    def do_while_expression(self, node: Node) -> Block:
        return self.do_while_statement(node)

    do_loop_expression = do_while_expression

    def do_return_expression(self, node: Node) -> Block:
        return self.do_return_statement(node)

    def do_break_expression(self, node: Node) -> Block:
        return [Statement(node.type.removesuffix("_expression"), node)]

    do_continue_expression = do_break_expression


def _spelt_out(template: str, given: list[Term]) -> list[Term]:
    """`"{total}"` as `"{}", total`."""
    rest = iter(given)
    values = [name(found[1]) if found[1] else next(rest, NONE) for found in _PLACEHOLDER.finditer(template)]
    return [literal(_PLACEHOLDER.sub(r"{\2}", template)), *values, *rest]


def reader(extension: str) -> Reader:
    return RustReader(grammar("tree_sitter_rust"))
