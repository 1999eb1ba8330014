"""Go. A struct with its methods is a class, and a composite literal is a list, a map or a call to its type."""

from collections import defaultdict

from tree_sitter import Node

from pipeline.integrity.readers.base import Reader, children
from pipeline.integrity.readers.grammars import grammar
from pipeline.integrity.syntax import Block, Header, Parameter, Statement, text_of
from pipeline.integrity.terms import FALSE, NONE, Term, attr, call, keyword, literal, name, op, pair, sequence, term

_SEQUENCES = ("slice_type", "array_type", "implicit_length_array_type")
_NUMBERS = ("int", "uint", "float", "byte", "rune")


class GoReader(Reader):
    unwrapped = (
        "parenthesized_expression",
        "literal_element",
        "type_assertion_expression",
        "pointer_type",
        "generic_type",
        "type_instantiation_expression",
    )
    numbers = ("int_literal", "float_literal")
    blocks = (
        "block",
        "import_declaration",
        "import_spec_list",
        "var_declaration",
        "var_spec_list",
        "const_declaration",
        "type_declaration",
        "go_statement",
        "defer_statement",
        "labeled_statement",
    )
    ignored = ("package_clause", "empty_statement", "type_alias", "label_name")

    def term_nil(self, node: Node) -> Term:
        return NONE

    def term_type_identifier(self, node: Node) -> Term:
        return self.term_identifier(node)

    def term_interpreted_string_literal(self, node: Node) -> Term:
        return self.quoted(node)

    term_rune_literal = term_interpreted_string_literal

    def term_raw_string_literal(self, node: Node) -> Term:
        return literal(text_of(node)[1:-1])

    def term_expression_list(self, node: Node) -> Term:
        return self.one_or_many(node)

    def term_selector_expression(self, node: Node) -> Term:
        return self.member(node, "operand", "field")

    def term_qualified_type(self, node: Node) -> Term:
        return attr(name(text_of(node.child(0))), text_of(node.child_by_field_name("name")))

    def term_index_expression(self, node: Node) -> Term:
        return op("index", self.field(node, "operand"), self.field(node, "index"))

    def term_type_conversion_expression(self, node: Node) -> Term:
        return self.field(node, "operand")

    def term_variadic_argument(self, node: Node) -> Term:
        return op("spread", self.first(node))

    def term_unary_expression(self, node: Node) -> Term:
        value = super().term_unary_expression(node)
        return op("address", value) if self.operator(node) == "&" and value.kind == "name" else value

    def term_composite_literal(self, node: Node) -> Term:
        return self._composite(node.child_by_field_name("body"), node.child_by_field_name("type"))

    def _composite(self, node: Node | None, kind: Node | None) -> Term:
        if node is not None and node.type == "literal_element":
            node = children(node)[0]
        if node is None or node.type != "literal_value":
            return self.term(node)
        kind = children(kind)[0] if kind is not None and kind.type == "pointer_type" else kind
        shape = kind.type if kind else ""
        inner = kind and (kind.child_by_field_name("element") or kind.child_by_field_name("value"))
        keys = [children(item)[0] if item.type == "keyed_element" else None for item in children(node)]
        values = [self._composite(children(i)[-1] if i.type == "keyed_element" else i, inner) for i in children(node)]
        if shape in _SEQUENCES or (not shape and not any(keys)):
            return sequence(values)
        if shape == "struct_type":
            zeros = self._fields(kind)
            given = {text_of(key) or field: value for key, field, value in zip(keys, zeros, values, strict=False)}
            return term("map", None, tuple(pair(literal(key), value) for key, value in (zeros | given).items()))
        if shape in ("map_type", "") or any(key and not text_of(key).isidentifier() for key in keys):
            return term("map", None, tuple(map(pair, map(self.term, keys), values)))
        return call(self.term(kind), *(keyword(text_of(k), v) if k else v for k, v in zip(keys, values, strict=True)))

    def _fields(self, struct: Node | None) -> dict[str, Term]:
        return {
            text_of(field): self._zero(declared.child_by_field_name("type"), inside=True)
            for declared in children(children(struct)[0])
            for field in declared.children_by_field_name("name")
        }

    def _zero(self, kind: Node | None, *, inside: bool = False) -> Term:
        text = text_of(kind)
        if text in ("bool", "string") or text.rstrip("0123456789") in _NUMBERS:
            return FALSE if text == "bool" else literal("" if text == "string" else 0)
        named = kind is not None and kind.type in ("type_identifier", "qualified_type") and text not in ("error", "any")
        return call(self.term(kind)) if named and not inside else NONE

    def term_func_literal(self, node: Node) -> Term:
        def header() -> Header:
            found = []
            for declared in children(node.child_by_field_name("receiver")) + children(
                node.child_by_field_name("parameters")
            ):
                gathers = "*" * declared.type.startswith("variadic")
                names = [self.term(child) for child in declared.children_by_field_name("name")] or [NONE]
                found += [Parameter(target, None, gathers) for target in names]
            return Header(found)

        return self.function(node, header, lambda: self._body(node))

    def _body(self, function: Node) -> Block:
        """Named results are variables, and a bare `return` gives them."""
        declared = children(function.child_by_field_name("result"))
        results = {
            self.term(variable): self._zero(item.child_by_field_name("type"))
            for item in declared
            for variable in item.children_by_field_name("name")
            if item.type == "parameter_declaration"
        }
        body = self.part(function, "body")
        if not results:
            return body
        value = sequence(results) if len(results) > 1 else next(iter(results))
        return [*(Statement("let", function, result) for result in results.items()), *_returning(value, body)]

    def do_source_file(self, node: Node) -> Block:
        methods: dict[str, list[Node]] = defaultdict(list)
        for child in children(node):
            if child.type == "method_declaration":
                owner = text_of(child.child_by_field_name("receiver")).strip("() ").rpartition(" ")[2]
                methods[owner.lstrip("*")].append(child)
        others = [child for child in children(node) if child.type != "method_declaration"]
        others.sort(key=lambda child: child.type == "var_declaration")
        found: list[Statement] = []
        for child in others:
            if child.type == "type_declaration":
                found += [
                    s for spec in children(child) for s in self._struct(spec, methods.pop(text_of(spec.child(0)), []))
                ]
            else:
                found += self.block(child)
        for owner, elsewhere in methods.items():  # their struct is in another file
            found += [Statement("let", elsewhere[0], (name(f"{owner} "), self._class(elsewhere[0], {}, elsewhere)))]
        return found

    def do_statement_list(self, node: Node) -> Block:
        """What is deferred runs after the rest."""
        written = children(node)
        last = [written.pop()] if written and written[-1].type == "return_statement" else []
        return self.statements([*sorted(written, key=lambda child: child.type == "defer_statement"), *last])

    def do_type_spec(self, node: Node) -> Block:
        return self._struct(node, [])

    def _struct(self, node: Node, methods: list[Node]) -> Block:
        kind = node.child_by_field_name("type")
        if kind is None or kind.type != "struct_type":
            return ()
        return self.define(self._class(node, self._fields(kind), methods))

    def _class(self, node: Node, zeros: dict[str, Term], methods: list[Node]) -> Term:
        defaults = [Statement("let", node, (name(key), zero)) for key, zero in zeros.items()]
        return self.record(node, lambda: Header(fields=list(zeros)), lambda: [*defaults, *self.statements(methods)])

    def do_function_declaration(self, node: Node) -> Block:
        return self.define(self.term_func_literal(node))

    do_method_declaration = do_function_declaration

    def do_import_spec(self, node: Node) -> Block:
        path = self.field(node, "path").value
        last = next((part for part in reversed(path.split("/")) if not part.lstrip("v").isdigit()), path)
        local = text_of(node.child_by_field_name("name")) or last
        return [Statement("let", node, (name("*" if local == "." else local), term("import", (path, ""))))]

    def do_var_spec(self, node: Node) -> Block:
        targets = [self.term(child) for child in node.children_by_field_name("name") if child.is_named]
        if value := node.child_by_field_name("value"):
            return [Statement("let", node, (sequence(targets) if targets[1:] else targets[0], self.term(value)))]
        zero = self._zero(node.child_by_field_name("type")) if node.type == "var_spec" else None
        return [Statement("let", node, (target, zero)) for target in targets if zero]

    do_const_spec = do_var_spec

    def do_short_var_declaration(self, node: Node) -> Block:
        return [self.assignment(node, "let")]

    def do_assignment_statement(self, node: Node) -> Block:
        return [self.assignment(node)]

    def do_inc_statement(self, node: Node) -> Block:
        return [Statement("assign", node, (self.first(node), op(text_of(node)[-1], self.first(node), literal(1))))]

    do_dec_statement = do_inc_statement

    def do_for_statement(self, node: Node) -> Block:
        clause, body = children(node)[0], self.part(node, "body")
        if clause.type == "range_clause":
            targets = sequence(self.terms(clause.child_by_field_name("left")))
            return [Statement("for", node, (targets, op("keyed", self.field(clause, "right"))), body)]
        if clause.type == "for_clause":
            return self.counted_loop(node, self.part(clause, "initializer"), self.field(clause, "condition"), body)
        return [self.repeat(node, NONE if clause.type == "block" else self.term(clause), body)]

    def do_expression_switch_statement(self, node: Node) -> Block:
        value, arms = node.child_by_field_name("value"), []
        for arm in (child for child in children(node) if child.type.endswith("_case")):
            head = [child for child in children(arm) if child.type != "statement_list"]
            options = self.terms(head[0]) if arm.type == "expression_case" else [self.term(child) for child in head]
            tests = [op("==", self.term(value), option) if value else option for option in options]
            body = self.statements(child for child in children(arm) if child.type == "statement_list")
            arms.append((op("or", *tests) if tests else None, body))
        return [*self.part(node, "initializer"), *self.cases(node, arms)]

    do_type_switch_statement = do_select_statement = do_expression_switch_statement


def _returning(value: Term, block: Block) -> Block:
    return [
        statement._replace(terms=(value,))
        if statement.kind == "return" and statement.node.named_child_count == 0
        else statement._replace(body=_returning(value, statement.body), rest=_returning(value, statement.rest))
        for statement in block
    ]


def reader(extension: str) -> Reader:
    return GoReader(grammar("tree_sitter_go"))
