"""JavaScript and TypeScript."""

from tree_sitter import Node

from pipeline.integrity.patterns import lazy
from pipeline.integrity.readers.base import Reader, children, joined, unescape
from pipeline.integrity.readers.grammars import grammar
from pipeline.integrity.syntax import Block, Header, Parameter, Statement, text_of
from pipeline.integrity.terms import NONE, UNDEFINED, Term, attr, call, last_name, literal, name, op, pair, term

_HOISTED = ("import_statement", "function_declaration", "generator_function_declaration")
_TYPE_CHECK = lazy(r"TypeOf$|^to(Extend|MatchObjectType)$|^(assert|expect)(Not)?(Type|Assignable)$")


def _type(node: Node) -> Term:
    """A type as a value, for checks that are about types. Its names stay names, so that they can be renamed."""
    if node.type in ("type_identifier", "identifier"):
        return name(text_of(node))
    parts = [child for child in node.children if child.type not in ("comment", ",", ";", '"', "'")]
    if len(parts) > 1:
        return term("list", None, tuple(map(_type, parts)))
    return _type(parts[0]) if parts else literal(text_of(node))


class JavaScriptReader(Reader):
    unwrapped = (
        "parenthesized_expression",
        "as_expression",
        "satisfies_expression",
        "non_null_expression",
        "computed_property_name",
        "template_substitution",
        "instantiation_expression",
    )
    lists = ("array", "array_pattern")
    numbers = ("number",)
    blocks = ("else_clause", "lexical_declaration", "variable_declaration", "class_body", "sequence_expression")
    ignored = (
        "empty_statement",
        "type_alias_declaration",
        "interface_declaration",
        "string",
        "hash_bang_line",
        "ambient_declaration",
        "function_signature",
        "decorator",
    )

    def term_null(self, node: Node) -> Term:
        return NONE

    def term_undefined(self, node: Node) -> Term:
        return UNDEFINED

    def term_this(self, node: Node) -> Term:
        return self.term_identifier(node)

    def term_string(self, node: Node) -> Term:
        return self.quoted(node)

    def term_property_identifier(self, node: Node) -> Term:
        return literal(text_of(node))

    def term_template_string(self, node: Node) -> Term:
        pieces = children(node)
        return joined(
            self.term(p) if p.type == "template_substitution" else literal(unescape(text_of(p))) for p in pieces
        )

    def term_regex(self, node: Node) -> Term:
        flags = "(?i)" * ("i" in text_of(node.child_by_field_name("flags")))
        return term("regex", flags + text_of(node.child_by_field_name("pattern")))

    def term_type_assertion(self, node: Node) -> Term:
        return self.term(children(node)[-1])

    def term_member_expression(self, node: Node) -> Term:
        return self.member(node, "object", "property")

    def term_subscript_expression(self, node: Node) -> Term:
        return op("index", self.field(node, "object"), self.field(node, "index"))

    def term_call_expression(self, node: Node) -> Term:
        callee, written = self.field(node, "function"), node.child_by_field_name("arguments")
        tagged = written is not None and written.type == "template_string"
        arguments = [op("template", *self.term(written).parts)] if tagged else self.terms(written)
        if callee.value in ("require", "import") and len(arguments) == 1 and arguments[0].kind == "str":
            return term("import", (arguments[0].value, ""))
        if (types := node.child_by_field_name("type_arguments")) and _TYPE_CHECK.search(last_name(callee)):
            arguments = [*map(_type, children(types)), *arguments]
        return call(callee, *arguments)

    def term_new_expression(self, node: Node) -> Term:
        return call(self.field(node, "constructor"), *self.terms(node.child_by_field_name("arguments")))

    def term_object(self, node: Node) -> Term:
        return term("map", None, tuple(self.terms(node)))

    term_object_pattern = term_object

    def term_pair(self, node: Node) -> Term:
        return pair(self.field(node, "key"), self.field(node, "value"))

    term_pair_pattern = term_pair

    def term_shorthand_property_identifier(self, node: Node) -> Term:
        return pair(literal(text_of(node)), name(text_of(node)))

    term_shorthand_property_identifier_pattern = term_shorthand_property_identifier

    def term_assignment_pattern(self, node: Node) -> Term:
        return op("default", self.field(node, "left"), self.field(node, "right"))

    def term_object_assignment_pattern(self, node: Node) -> Term:
        key, target = self.field(node, "left").parts or (NONE, NONE)
        return pair(key, op("default", target, self.field(node, "right")))

    def term_method_definition(self, node: Node) -> Term:
        return pair(self.field(node, "name"), self.term_arrow_function(node))

    def term_spread_element(self, node: Node) -> Term:
        return op("spread", self.first(node))

    term_rest_pattern = term_spread_element

    def term_yield_expression(self, node: Node) -> Term:
        return op("yield", self.first(node))

    def term_assignment_expression(self, node: Node) -> Term:
        return op(":=", *self.assignment(node).terms)

    term_augmented_assignment_expression = term_assignment_expression

    def term_update_expression(self, node: Node) -> Term:
        target = self.field(node, "argument")
        return op(":=", target, op(self.operator(node)[0], target, literal(1)))

    def term_arrow_function(self, node: Node) -> Term:
        def body() -> Block:
            inner = node.child_by_field_name("body")
            if inner is None or inner.type == "statement_block":
                return self.block(inner)
            return [Statement("return", inner, (self.term(inner),))]

        made = self.function(node, lambda: Header(self._parameters(node)), body)
        made.value.is_async = text_of(node.child(0)) == "async"
        return made

    term_function_expression = term_generator_function = term_arrow_function

    def _parameters(self, node: Node) -> list[Parameter]:
        single = node.child_by_field_name("parameter")
        found = []
        for child in [single] if single else children(node.child_by_field_name("parameters")):
            target = self.term(child.child_by_field_name("pattern") or child)
            if default := child.child_by_field_name("value"):
                target = op("default", target, self.term(default))
            if target is not name("this"):
                found.append(Parameter(target.parts[0], None, "*") if target.is_op("spread") else Parameter(target))
        return found

    def term_class(self, node: Node) -> Term:
        def header() -> Header:
            clauses = [child for child in children(node) if child.type == "class_heritage"]
            parents = [child.child_by_field_name("value") or child for clause in clauses for child in children(clause)]
            return Header(bases=[self.term(parent) for parent in parents if parent.type != "implements_clause"])

        return self.record(node, header, lambda: self.part(node, "body"))

    def do_program(self, node: Node) -> Block:
        return self.statements(sorted(children(node), key=lambda child: child.type not in _HOISTED))

    do_statement_block = do_program

    def do_function_declaration(self, node: Node) -> Block:
        return self.define(self.term_arrow_function(node))

    do_generator_function_declaration = do_method_definition = do_function_declaration

    def do_class_declaration(self, node: Node) -> Block:
        return self.define(self.term_class(node))

    do_abstract_class_declaration = do_class_declaration

    def do_variable_declarator(self, node: Node) -> Block:
        value = node.child_by_field_name("value")
        return [Statement("let", node, (self.field(node, "name"), self.term(value) if value else UNDEFINED))]

    def do_field_definition(self, node: Node) -> Block:
        key = text_of(node.child_by_field_name("name") or node.child_by_field_name("property"))
        return [Statement("let", node, (name(key), self.field(node, "value")))]

    do_public_field_definition = do_field_definition

    def do_assignment_expression(self, node: Node) -> Block:
        return [self.assignment(node)]

    do_augmented_assignment_expression = do_assignment_expression

    def do_import_statement(self, node: Node) -> Block:
        source = self.field(node, "source").value
        bound: list[tuple[str, str]] = []
        for item in (item for clause in children(node) if clause.type == "import_clause" for item in children(clause)):
            if item.type == "named_imports":
                bound += self._specifiers(item)
            else:
                bound.append(
                    (text_of(item), "default") if item.type == "identifier" else (text_of(children(item)[0]), "")
                )
        return [Statement("let", node, (name(local), term("import", (source, original)))) for local, original in bound]

    def _specifiers(self, node: Node) -> list[tuple[str, str]]:
        written = ((item.child_by_field_name("alias"), item.child_by_field_name("name")) for item in children(node))
        return [(text_of(alias or original), text_of(original)) for alias, original in written]

    def do_export_statement(self, node: Node) -> Block:
        declared, exports = self.part(node, "declaration"), name("exports")
        if any(child.type == "default" for child in node.children):
            value = declared[0].terms[0] if declared else self.field(node, "value")
            return [*declared, Statement("assign", node, (attr(exports, "default"), value))]
        source = self.field(node, "source").value
        bound = [item for c in children(node) if c.type == "export_clause" for item in self._specifiers(c)]
        if source and not bound:
            return [Statement("let", node, (name("*"), term("import", (source, ""))))]
        values = ((key, term("import", (source, original)) if source else name(original)) for key, original in bound)
        return [*declared, *(Statement("assign", node, (attr(exports, key), value)) for key, value in values)]

    def do_for_in_statement(self, node: Node) -> Block:
        items = self.field(node, "right")
        if self.operator(node) == "in":
            items = call(attr(name("Object"), "keys"), items)
        return [Statement("for", node, (self.field(node, "left"), items), self.part(node, "body"))]

    def do_for_statement(self, node: Node) -> Block:
        start, body = self.part(node, "initializer"), self.part(node, "body")
        return self.counted_loop(node, start, self.field(node, "condition"), body)

    def do_do_statement(self, node: Node) -> Block:
        return self.part(node, "body")

    do_labeled_statement = do_do_statement

    def do_switch_statement(self, node: Node) -> Block:
        value = self.field(node, "value")
        return self.cases(
            node,
            (
                (
                    op("==", value, self.field(arm, "value")) if arm.type == "switch_case" else None,
                    self.statements(arm.children_by_field_name("body")),
                )
                for arm in children(node.child_by_field_name("body"))
            ),
        )

    def do_try_statement(self, node: Node) -> Block:
        clauses = [
            Statement(kind, clause, (self.field(clause, "parameter"), NONE), self.part(clause, "body"))
            for kind, key in (("catch", "handler"), ("finally", "finalizer"))
            if (clause := node.child_by_field_name(key))
        ]
        return [Statement("try", node, (), self.part(node, "body"), clauses)]


def reader(extension: str) -> Reader:
    if "ts" not in extension:
        return JavaScriptReader(grammar("tree_sitter_javascript"))
    return JavaScriptReader(
        grammar("tree_sitter_typescript", "language_tsx" if extension == "tsx" else "language_typescript")
    )
