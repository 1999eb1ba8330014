"""Python."""

from tree_sitter import Node

from pipeline.integrity.readers.base import Reader, children, joined, unescape
from pipeline.integrity.readers.grammars import grammar
from pipeline.integrity.syntax import Block, Header, Parameter, Statement, text_of
from pipeline.integrity.terms import NONE, Term, call, keyword, literal, name, op, pair, sequence, term

_GATHERS = {"list_splat_pattern": "*", "dictionary_splat_pattern": "**"}


class PythonReader(Reader):
    unwrapped = ("parenthesized_expression", "as_pattern_target", "type", "decorator")
    lists = ("list", "tuple", "expression_list", "pattern_list", "tuple_pattern", "list_pattern")
    numbers = ("integer", "float")
    blocks = ("module", "block", "else_clause")
    ignored = ("pass_statement", "global_statement", "nonlocal_statement", "future_import_statement")

    def term_none(self, node: Node) -> Term:
        return NONE

    def term_string(self, node: Node) -> Term:
        start, *middle, _ = node.children
        flags = text_of(start).lower()
        pieces = []
        for piece in middle:
            if piece.type == "interpolation":
                value, form = self.field(piece, "expression"), text_of(piece.child_by_field_name("format_specifier"))
                form += text_of(piece.child_by_field_name("type_conversion")).replace("!s", "")
                pieces.append(op("format", value, literal(form)) if form else value)
            else:
                text = text_of(piece) if "r" in flags else unescape(text_of(piece))
                pieces.append(literal(text.replace("{{", "{").replace("}}", "}") if "f" in flags else text))
        if "f" in flags:
            return joined(pieces)
        return term("bytes" if "b" in flags else "str", "".join(piece.value for piece in pieces))

    def term_concatenated_string(self, node: Node) -> Term:
        pieces = self.terms(node)
        if all(piece.constant for piece in pieces):
            return term(pieces[0].kind, "".join(piece.value for piece in pieces))
        return joined(pieces)

    def term_attribute(self, node: Node) -> Term:
        return self.member(node, "object", "attribute")

    def term_subscript(self, node: Node) -> Term:
        owner, *keys = self.terms(node)
        return op("index", owner, keys[0] if len(keys) == 1 else sequence(keys))

    def term_slice(self, node: Node) -> Term:
        bounds = [NONE]
        for child in node.children:
            if child.type == ":":
                bounds.append(NONE)
            elif not child.is_extra:
                bounds[-1] = self.term(child)
        return op("slice", *bounds)

    def term_call(self, node: Node) -> Term:
        arguments = node.child_by_field_name("arguments")
        alone = arguments is not None and arguments.type == "generator_expression"
        return call(self.field(node, "function"), *([self.term(arguments)] if alone else self.terms(arguments)))

    def term_keyword_argument(self, node: Node) -> Term:
        return keyword(text_of(node.child_by_field_name("name")), self.field(node, "value"))

    def term_list_splat(self, node: Node) -> Term:
        return op("spread", self.first(node))

    term_list_splat_pattern = term_dictionary_splat = term_list_splat

    def term_set(self, node: Node) -> Term:
        return term("set", None, tuple(self.terms(node)))

    def term_dictionary(self, node: Node) -> Term:
        return term("map", None, tuple(self.terms(node)))

    def term_pair(self, node: Node) -> Term:
        return pair(self.field(node, "key"), self.field(node, "value"))

    def term_binary_operator(self, node: Node) -> Term:
        return self.term_binary_expression(node)

    term_boolean_operator = term_binary_operator

    def term_unary_operator(self, node: Node) -> Term:
        return self.term_unary_expression(node)

    term_not_operator = term_unary_operator

    def term_comparison_operator(self, node: Node) -> Term:
        operands = self.terms(node)
        operators = [child.type for child in node.children_by_field_name("operators")]
        links = [op(operator, *operands[at : at + 2]) for at, operator in enumerate(operators)]
        return links[0] if len(links) == 1 else op("and", *links)

    def term_conditional_expression(self, node: Node) -> Term:
        value, condition, other = self.terms(node)
        return op("if", condition, value, other)

    def term_await(self, node: Node) -> Term:
        return self.term_await_expression(node)

    def term_yield(self, node: Node) -> Term:
        return op("yield", self.first(node))

    def term_named_expression(self, node: Node) -> Term:
        return op(":=", self.field(node, "name"), self.field(node, "value"))

    def term_list_comprehension(self, node: Node) -> Term:
        value = self.field(node, "body")
        conditions: list[Term] = []
        for clause in reversed(children(node)[1:]):
            if clause.type == "if_clause":
                conditions.append(self.first(clause))
            else:
                value = op("each", self.field(clause, "left"), self.field(clause, "right"), value, *conditions)
                conditions = []
        return value

    term_generator_expression = term_list_comprehension

    def term_set_comprehension(self, node: Node) -> Term:
        return call(name("set" if node.type == "set_comprehension" else "dict"), self.term_list_comprehension(node))

    term_dictionary_comprehension = term_set_comprehension

    def term_lambda(self, node: Node) -> Term:
        return self.function(
            node,
            lambda: Header(self._parameters(node)),
            lambda: [Statement("return", node, (self.field(node, "body"),))],
        )

    def _parameters(self, node: Node) -> list[Parameter]:
        found = []
        for child in children(node.child_by_field_name("parameters")):
            inner = children(child)[0] if child.type.startswith(("typed_", "default_")) else child
            default = child.child_by_field_name("value")
            if inner.type in _GATHERS:
                found.append(Parameter(self.first(inner), None, _GATHERS[inner.type]))
            elif inner.type == "identifier":
                found.append(Parameter(self.term(inner), self.term(default) if default else None))
        return found

    def do_function_definition(self, whole: Node) -> Block:
        node = whole.child_by_field_name("definition") or whole

        def header() -> Header:
            decorators = [self.term(child) for child in whole.children if child.type == "decorator"]
            bases = self.terms(node.child_by_field_name("superclasses"))
            return Header(self._parameters(node), decorators, bases, self._fields(node) if is_class else ())

        is_class = node.type == "class_definition"
        made = (self.record if is_class else self.function)(node, header, lambda: self.part(node, "body"))
        made.value.node = whole
        made.value.is_async = text_of(node.child(0)) == "async"
        return self.define(made)

    do_class_definition = do_decorated_definition = do_function_definition

    def _fields(self, node: Node) -> list[str]:
        lines = [children(line)[0] for line in children(node.child_by_field_name("body")) if line.named_child_count]
        return [text_of(line.child(0)) for line in lines if line.child_by_field_name("type")]

    def do_assignment(self, node: Node) -> Block:
        right = node.child_by_field_name("right")
        if right is None:
            return ()
        if right.type == "assignment":
            return [*self.block(right), self.assignment(node, "let", self.field(right, "left"))]
        return [self.assignment(node, "let")]

    def do_augmented_assignment(self, node: Node) -> Block:
        return [self.assignment(node)]

    def do_string(self, node: Node) -> Block:
        return ()

    def do_delete_statement(self, node: Node) -> Block:
        target = self.first(node)
        return [
            Statement("assign", node, (target, NONE))
            if target.kind == "name"
            else Statement("do", node, (op("delete", target),))
        ]

    def do_raise_statement(self, node: Node) -> Block:
        return self.do_throw_statement(node)

    def do_if_statement(self, node: Node) -> Block:
        rest: Block = ()
        for clause in reversed([node, *node.children_by_field_name("alternative")]):
            if clause.type == "else_clause":
                rest = self.block(clause)
            else:
                rest = [
                    Statement("if", clause, (self.field(clause, "condition"),), self.part(clause, "consequence"), rest)
                ]
        return rest

    def do_match_statement(self, node: Node) -> Block:
        subject, arms = self.field(node, "subject"), []
        for arm in children(node.child_by_field_name("body")):
            pattern = children(arm)[0]
            condition = None if text_of(pattern) == "_" else op("==", subject, self.first(pattern))
            arms.append((condition, self.part(arm, "consequence")))
        return self.cases(node, arms)

    def do_for_statement(self, node: Node) -> Block:
        loop = Statement("for", node, (self.field(node, "left"), self.field(node, "right")), self.part(node, "body"))
        otherwise = self.part(node, "alternative")
        return [loop, Statement("if", node, (op("exhausted", loop.terms[1]),), otherwise)] if otherwise else [loop]

    def _aliased(self, node: Node | None) -> tuple[Term, Term]:
        """The target and value of `value as target`."""
        if node is not None and node.type == "parenthesized_expression":
            return self._aliased(children(node)[0])
        if node is not None and node.type == "as_pattern":
            return self.field(node, "alias"), self.first(node)
        return NONE, self.term(node)

    def do_with_statement(self, node: Node) -> Block:
        body = self.part(node, "body")
        for item in reversed(children(children(node)[0])):
            body = [Statement("with", node, self._aliased(item.child_by_field_name("value")), body)]
        return body

    def do_try_statement(self, node: Node) -> Block:
        clauses = []
        for clause in children(node)[1:]:
            *head, body = children(clause)
            kind = "catch" if clause.type.startswith("except") else clause.type.removesuffix("_clause")
            clauses.append(Statement(kind, clause, self._aliased(head[0] if head else None), self.block(body)))
        return [Statement("try", node, (), self.part(node, "body"), clauses)]

    def do_import_statement(self, node: Node) -> Block:
        module = text_of(node.child_by_field_name("module_name"))
        found = []
        for item in node.children_by_field_name("name"):
            dotted, alias = (
                text_of(item.child_by_field_name("name") or item),
                text_of(item.child_by_field_name("alias")),
            )
            source = (module, dotted) if module else (dotted if alias else dotted.partition(".")[0], "")
            found.append(Statement("let", node, (name(alias or dotted.partition(".")[0]), term("import", source))))
        return found or [Statement("let", node, (name("*"), term("import", (module, ""))))]

    do_import_from_statement = do_import_statement


def reader(extension: str) -> Reader:
    return PythonReader(grammar("tree_sitter_python"))
