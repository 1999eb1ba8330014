"""Java. Annotations are decorators."""

import textwrap

from tree_sitter import Node

from pipeline.integrity.readers.base import Reader, children, unescape
from pipeline.integrity.readers.grammars import grammar
from pipeline.integrity.syntax import Block, Header, Parameter, Statement, text_of
from pipeline.integrity.terms import NONE, Term, attr, call, keyword, literal, name, op, sequence, term


class JavaReader(Reader):
    unwrapped = ("parenthesized_expression", "class_literal", "generic_type", "superclass")
    lists = ("array_initializer", "element_value_array_initializer")
    numbers = (
        "decimal_integer_literal",
        "hex_integer_literal",
        "binary_integer_literal",
        "octal_integer_literal",
        "decimal_floating_point_literal",
    )
    blocks = ("program", "block", "constructor_body", "static_initializer")
    ignored = ("package_declaration", "enum_declaration", "annotation_type_declaration", "module_declaration")

    def term_null_literal(self, node: Node) -> Term:
        return NONE

    def term_type_identifier(self, node: Node) -> Term:
        return self.term_identifier(node)

    term_this = term_type_identifier

    def term_scoped_type_identifier(self, node: Node) -> Term:
        return attr(self.first(node), text_of(children(node)[-1]))

    term_scoped_identifier = term_method_reference = term_scoped_type_identifier

    def term_string_literal(self, node: Node) -> Term:
        text = text_of(node)
        return (
            literal(unescape(textwrap.dedent(text[3:-3].partition("\n")[2])))
            if text[:3] == '"""'
            else self.quoted(node)
        )

    term_character_literal = term_string_literal

    def term_field_access(self, node: Node) -> Term:
        return self.member(node, "object", "field")

    def term_array_access(self, node: Node) -> Term:
        return op("index", *self.terms(node))

    def term_cast_expression(self, node: Node) -> Term:
        return self.field(node, "value")

    def term_array_creation_expression(self, node: Node) -> Term:
        return self.field(node, "value") if node.child_by_field_name("value") else op("array", *self.terms(node))

    def term_instanceof_expression(self, node: Node) -> Term:
        return op("instanceof", self.field(node, "left"), self.field(node, "right"))

    def term_method_invocation(self, node: Node) -> Term:
        callee = self.member(node, "object", "name") if node.child_by_field_name("object") else self.field(node, "name")
        return call(callee, *self.terms(node.child_by_field_name("arguments")))

    def term_object_creation_expression(self, node: Node) -> Term:
        made = call(self.field(node, "type"), *self.terms(node.child_by_field_name("arguments")))
        body = children(node)[-1]
        if body.type != "class_body" or not children(body):
            return made
        return op("extended", made, self.record(body, Header, lambda: self.block(body)))

    def term_assignment_expression(self, node: Node) -> Term:
        return op(":=", *self.assignment(node).terms)

    def term_update_expression(self, node: Node) -> Term:
        return op(":=", self.first(node), op("+" if "++" in text_of(node) else "-", self.first(node), literal(1)))

    def term_annotation(self, node: Node) -> Term:
        return call(name(text_of(node.child_by_field_name("name"))), *self.terms(node.child_by_field_name("arguments")))

    term_marker_annotation = term_annotation

    def term_element_value_pair(self, node: Node) -> Term:
        return keyword(text_of(node.child(0)), self.field(node, "value"))

    def term_lambda_expression(self, node: Node) -> Term:
        def body() -> Block:
            inner = node.child_by_field_name("body")
            if inner is None or inner.type in self._statements:
                return self.block(inner)
            return [Statement("return", inner, (self.term(inner),))]

        return self.function(node, lambda: Header(self._parameters(node), self._annotations(node)), body)

    def _parameters(self, node: Node) -> list[Parameter]:
        written = node.child_by_field_name("parameters")
        return [
            Parameter(self.first(children(child)[-1]), None, "*")
            if child.type == "spread_parameter"
            else Parameter(self.term(child.child_by_field_name("name") or child))
            for child in ([written] if written and written.type == "identifier" else children(written))
        ]

    def _annotations(self, node: Node) -> list[Term]:
        """With the keywords among the modifiers, since `private` and `abstract` decide what runs."""
        modifiers = [item for child in children(node)[:1] if child.type == "modifiers" for item in child.children]
        return [self.term(item) if item.is_named else name(item.type) for item in modifiers if not item.is_extra]

    def do_class_body(self, node: Node) -> Block:
        return self.statements(sorted(children(node), key=lambda child: child.type == "field_declaration"))

    do_interface_body = do_class_body

    def do_class_declaration(self, node: Node) -> Block:
        def header() -> Header:
            parent, fields = node.child_by_field_name("superclass"), [p.target.value for p in self._parameters(node)]
            return Header((), self._annotations(node), [self.term(parent)] if parent else [], fields)

        return self.define(self.record(node, header, lambda: self.part(node, "body")))

    do_record_declaration = do_interface_declaration = do_class_declaration

    def do_method_declaration(self, node: Node) -> Block:
        return self.define(self.term_lambda_expression(node))

    def do_constructor_declaration(self, node: Node) -> Block:
        return [Statement("let", node, (name("constructor"), self.term_lambda_expression(node)))]

    def do_local_variable_declaration(self, node: Node) -> Block:
        found = []
        injected = node.type == "field_declaration" and b"@" in (node.children[0].text or b"")
        for item in node.children_by_field_name("declarator"):
            unset = call(self.field(node, "type")) if injected else NONE
            value = self.field(item, "value") if item.child_by_field_name("value") else unset
            found.append(Statement("let", node, (self.field(item, "name"), value)))
        return found

    do_field_declaration = do_constant_declaration = do_local_variable_declaration

    def do_assignment_expression(self, node: Node) -> Block:
        return [self.assignment(node)]

    def do_import_declaration(self, node: Node) -> Block:
        dotted = text_of(children(node)[0])
        owner, _, last = dotted.rpartition(".")
        if children(node)[-1].type == "asterisk":
            return [Statement("let", node, (name("*"), term("import", (dotted, ""))))]
        nested = owner.rpartition(".")[2][:1].isupper()
        return [Statement("let", node, (name(last), term("import", (owner, last) if nested else (dotted, ""))))]

    def do_enhanced_for_statement(self, node: Node) -> Block:
        return [Statement("for", node, (self.field(node, "name"), self.field(node, "value")), self.part(node, "body"))]

    def do_for_statement(self, node: Node) -> Block:
        return self.counted_loop(node, self.part(node, "init"), self.field(node, "condition"), self.part(node, "body"))

    def do_do_statement(self, node: Node) -> Block:
        return self.part(node, "body")

    do_synchronized_statement = do_do_statement

    def do_switch_expression(self, node: Node) -> Block:
        value, arms = self.field(node, "condition"), []
        for arm in children(node.child_by_field_name("body")):
            labels = [option for child in children(arm) if child.type == "switch_label" for option in self.terms(child)]
            body = self.statements(child for child in children(arm) if child.type != "switch_label")
            arms.append((op("or", *(op("==", value, label) for label in labels)) if labels else None, body))
        return self.cases(node, arms)

    def do_try_statement(self, node: Node) -> Block:
        resources = children(node.child_by_field_name("resources"))
        opened = [Statement("let", item, (self.field(item, "name"), self.field(item, "value"))) for item in resources]
        clauses = []
        for clause in children(node):
            if clause.type == "catch_clause":
                *_, kinds, variable = children(children(clause)[0])
                caught = self.terms(kinds)
                terms = self.term(variable), sequence(caught) if caught[1:] else caught[0]
                clauses.append(Statement("catch", clause, terms, self.part(clause, "body")))
            elif clause.type == "finally_clause":
                clauses.append(Statement("finally", clause, (), self.each_statement(clause)))
        return [Statement("try", node, (), [*opened, *self.part(node, "body")], clauses)]

    do_try_with_resources_statement = do_try_statement


def reader(extension: str) -> Reader:
    return JavaReader(grammar("tree_sitter_java"))
