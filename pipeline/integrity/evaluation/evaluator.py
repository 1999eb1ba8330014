"""Evaluates expressions: variables, constants and helpers are inlined; calls out of the tests stay as terms."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import actions, calls, folding, statements
from pipeline.integrity.evaluation.scopes import Class, Closure, Scope
from pipeline.integrity.evaluation.trace import Trace
from pipeline.integrity.obligations import Outcome
from pipeline.integrity.syntax import Definition
from pipeline.integrity.terms import NONE, Term, attr, call, called_name, literal, op, ref, sequence, term

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

Special = Callable[[Term, Sequence[Term]], Term | None]
# Decorators that leave a function as it is, as far as checks go.
_TRANSPARENT = {"wraps", "contextmanager", "asynccontextmanager", "staticmethod", "classmethod", "coroutine", "fixture"}


class TooLargeError(Exception):
    """A test unrolls to more statements than the scanner follows."""


class Evaluator(Trace):
    def __init__(self, module: "Module", outcome: Outcome, budget: int) -> None:
        super().__init__(outcome, typed=module.language.typed)
        self.module, self.language = module, module.language
        self.budget = budget
        self.frames = [calls.Frame(None)]
        self.leaving = ""  # "return", "break" or "continue", while one is under way
        self.in_callback = False
        self.counts_checks = False  # `expect.assertions` fails a test whose checks are not reached
        self.summarising: list[Definition | Term] = []
        self.awaited: Term | None = None  # the expression whose promise something waits for
        self.unawaited = False  # true while the call being made is left floating
        self.expected_error: list[Term] = []  # what a JUnit rule says that the test must throw
        self.special: Special | None = None  # the suite's own calls, such as `describe`

    def spend(self) -> None:
        self.budget -= 1
        if self.budget < 0:
            raise TooLargeError

    def value(self, expression: Term, scope: Scope) -> Term:
        kind = expression.kind
        if kind == "name":
            return self._variable(expression.value, scope)
        if kind == "call":
            return self._call(expression, scope)
        if kind == "attr":
            return self.member(self.value(expression.parts[0], scope), expression.value)
        if kind == "op":
            return self._operation(expression, scope)
        if kind == "function":
            return term("closure", Closure(expression.value, scope))
        if kind == "classdef":
            return self._class(expression.value, scope)
        if kind == "import":
            return scope.module.resolve(expression)
        if not expression.parts:
            return expression
        parts = [self.value(part, scope) for part in expression.parts]
        if kind in ("list", "map", "set"):
            return folding.container(kind, parts)
        return term(kind, expression.value, tuple(parts))

    def _variable(self, name: str, scope: Scope) -> Term:
        if self.language.implicit_this and (this := self._this_for(name, scope)):
            return self.member(this, name)
        if name == "Self" and (owner := scope.enclosing_class()):
            return term("class", owner)
        return scope.find(name) or ref(name)

    def _this_for(self, name: str, scope: Scope) -> Term | None:
        """In Java a bare name may be a member of the object whose method is running."""
        holder, this = scope.holder(name), scope.holder("this")
        if this is None or (holder is not None and holder.owner is None):
            return None
        owner = self.instances.get(this.names["this"])
        return this.names["this"] if owner and owner.find(name) else None

    def member(self, owner: Term, key: str) -> Term:
        if stored := self.fields.get((owner, key)):
            return attr(owner, key) if self._may_have_changed(owner, stored) else stored
        if owner.kind == "expect":
            return term("expect", (*owner.value, key), owner.parts)
        if key == "should" and self.language.name == "javascript":
            return term("expect", (), (owner,))
        found = None
        if owner.kind == "module":
            found = owner.value.export(key)
        elif owner.kind == "class":
            found = owner.value.find(key)
        elif owner.is_op("super") and (this := self.instances.get(owner.parts[0])):
            later = list(this.lineage())
            start = later.index(owner.parts[1].value) + 1 if owner.parts[1].value in later else len(later)
            found = next((c.members.names[key] for c in later[start:] if key in c.members.names), None)
            return self._bound(found, owner.parts[0]) if found else folding.member(owner.parts[0], key)
        elif (this := self.instances.get(owner)) and (found := this.find(key)):
            if owner.kind == "map" and not found.live:
                found = folding.member(owner, key)
            return attr(owner, key) if self._may_have_changed(owner, found) else self._bound(found, owner)
        return found or folding.member(owner if owner.kind in ("map", "list") else self.plain(owner), key)

    def _may_have_changed(self, owner: Term, value: Term) -> bool:
        """The code under test may have written to an object that the test made, such as a spy."""
        if not value.constant or self.is_inside(owner):
            return False
        if owner.kind == "map" and owner in self.instances:  # a record can change itself only if it has methods
            return not value.value and any(member.live for member in self.instances[owner].members.names.values())
        return owner.kind == "call"

    def is_inside(self, instance: Term) -> bool:
        return (method := self.frames[-1].closure) is not None and method.instance is instance

    def _bound(self, member: Term, instance: Term) -> Term:
        if member.is_op("overloads"):
            return op("overloads", *(self._bound(option, instance) for option in member.parts))
        if member.kind != "closure":
            return member
        marks = {called_name(decorator) for decorator in member.value.definition.header.decorators}
        definition = member.value.definition
        if b"NotImplemented" in definition.source and all(s.kind == "raise" for s in definition.body):
            return attr(instance, member.value.definition.name)  # another base class supplies it
        if "staticmethod" in marks:
            return member
        if instance.kind == "call" and self.language.name == "python" and not marks <= _TRANSPARENT | {"property"}:
            return attr(instance, member.value.definition.name)  # the decorator may be the code under test
        method = term("closure", member.value._replace(instance=instance))
        return self.call(method, ()) if marks & {"property", "cached_property"} else method

    def _class(self, definition: Definition, scope: Scope) -> Term:
        bases = [self.value(base, scope) for base in definition.header.bases if base.kind != "kw"]
        made = Class(definition, scope, bases)
        setup, place = self.setup, self.place
        statements.run(self, definition.body, made.members)
        self.setup, self.place = setup, place
        return term("class", made)

    def _operation(self, expression: Term, scope: Scope) -> Term:
        symbol, parts = expression.value, expression.parts
        if symbol == "each":
            return self._comprehension(expression, scope)
        if symbol == ":=":
            self.bind(parts[0], value := self.value(parts[1], scope), scope, declare=False)
            return value
        if symbol == "address":
            return self.expose(parts[0], scope)
        if symbol in ("await", "yield"):
            self.awaited = parts[0]
        operands = [self.value(part, scope) for part in parts]
        if symbol == "yield":
            calls.give(self, operands[0])
            symbol = "await"
        if symbol == "await" and operands[0].kind == "expect":
            return operands[0]
        if symbol == "index" and operands[1].kind == "str":
            if operands[0].kind == "module":
                return self.member(operands[0], operands[1].value)
            if stored := self.fields.get((operands[0], operands[1].value)):
                return stored
        return folding.operate(symbol, operands)

    def expose(self, variable: Term, scope: Scope) -> Term:
        """The code under test may now write to this variable, so its value is no longer known."""
        value = self.value(variable, scope)
        if value.constant or value.kind in ("list", "map"):
            self.bind(variable, value := op("cell", self.plain(value)), scope, declare=False)
        return value

    def _comprehension(self, expression: Term, scope: Scope) -> Term:
        target, source, element, *conditions = expression.parts
        inner, items = scope.child(), self.value(source, scope)
        known = folding.items_of(items)
        results: list[Term] = []
        for item in known or [op("item", items)]:
            self.spend()
            self.bind(target, item, inner)
            tests = [self.value(condition, inner) for condition in conditions]
            undecided = [test for test in tests if folding.truth(test) is None]
            if not known:
                value = self.value(element, inner)
                return call(ref("list"), items) if value is item and not tests else op("mapped", items, value, *tests)
            if all(folding.truth(test) is not False for test in tests):
                value = self.value(element, inner)
                nested = element.is_op("each") and value.kind == "list"
                results += [op("when", value, *undecided)] if undecided else value.parts if nested else [value]
        return sequence(results)

    def _call(self, expression: Term, scope: Scope) -> Term:
        floating = self.awaited is not expression
        written, *rest = expression.parts
        if written.kind == "attr" and written.value == "call" and rest and self.language.name == "javascript":
            written, rest = written.parts[0], rest[1:]
        if written.kind == "attr" and not floating:
            self.awaited = written.parts[0]
        if actions.alters_list(written) and (grown := self._alter_list(expression, scope)):
            return grown
        if written.kind == "attr" and written.value == "length":  # a method here, not JavaScript's property
            owner = self.value(written.parts[0], scope)
            callee = self.member(owner, "length") if owner.kind == "expect" else attr(self.plain(owner), "length")
        elif actions.swallows_rejection(written, rest):
            with self.under("caught"):
                callee = self.value(written, scope)
        else:
            callee = self.value(written, scope)
        arguments: list[Term] = []
        for argument in rest:
            value = self.value(argument, scope)
            inner = value.parts[0] if value.is_op("spread") else NONE
            if inner.kind == "map" and all(item.kind == "pair" and item.parts[0].kind == "str" for item in inner.parts):
                arguments += [term("kw", item.parts[0].value, item.parts[1:]) for item in inner.parts]
            else:
                arguments += inner.parts if inner.kind == "list" else (value,)
        if callee is ref("super") and (method := self.frames[-1].closure) and method.instance:
            return op("super", method.instance, term("class", method.scope.owner))
        self.unawaited = floating and self.frames[-1].discarding is expression
        result = self.call(callee, arguments)
        self.unawaited = False
        return result

    def _alter_list(self, expression: Term, scope: Scope) -> Term | None:
        """`rows.append(row)` on a list that the test wrote out. After any other edit, its items are unknown."""
        target = expression.parts[0].parts[0]
        current = self.value(target, scope)
        if current.kind != "list" and not current.is_op("grown"):
            return None
        added = [self.value(part, scope) for part in expression.parts[1:]]
        method = expression.parts[0].value
        if method == "extend" and added and added[0].kind == "list":
            added = list(added[0].parts)
        elif method not in ("append", "push") and (method, len(added)) != ("add", 1):
            self.bind(
                target, op("cell", self.plain(current), ref(method), *map(self.plain, added)), scope, declare=False
            )
            return op("taken", self.plain(current))
        certain = current.kind == "list" and not self.in_callback and all(g.kind != "loop" for g in self.guards)
        grown = sequence((*current.parts, *added)) if certain else op("grown", current, *map(self.plain, added))
        self.bind(target, grown, scope, declare=False)
        return NONE

    def call(self, callee: Term, arguments: Sequence[Term]) -> Term:
        return calls.call_value(self, callee, arguments)

    def plain(self, value: Term, context: Term = NONE) -> Term:
        """The value as the code under test sees it. Its functions are run as callbacks of `context`."""
        return calls.summarise(self, value, context) if value.live else value

    def decorated(self, function: Term, scope: Scope) -> Term:
        for written in reversed(function.value.definition.header.decorators):
            if called_name(written) not in _TRANSPARENT:
                function = self.call(self.value(written, scope), [function])
                if function.kind == "call":
                    self.step("act", function)
        return function

    def bind(self, target: Term, value: Term, scope: Scope, *, declare: bool = True) -> None:
        if target.kind == "name":
            self._bind_name(target.value, value, scope, declare)
        elif target.kind == "list":
            if self.language.name == "python" and value.kind != "list" and not any(p.parts for p in target.parts):
                self.demand(op("==", op("len", self.plain(value)), literal(len(target.parts))), incidental=True)
            for at, part in enumerate(target.parts):
                self.bind(part, folding.operate("index", [value, literal(at)]), scope, declare=declare)
        elif target.kind == "map":
            for item in target.parts:
                key, inner = item.parts if item.kind == "pair" else (NONE, item)
                self.bind(inner, self.member(value, str(key.value)), scope, declare=declare)
        elif target.is_op("spread"):
            self.bind(target.parts[0], op("rest", value), scope, declare=declare)
        elif target.is_op("default"):
            missing = value.kind == "none" or (value.kind == "attr" and value.parts[0].kind == "map")
            self.bind(target.parts[0], self.value(target.parts[1], scope) if missing else value, scope, declare=declare)
        elif target.kind == "attr" or target.is_op("index"):
            statements.store(self, target, value, scope)

    def _bind_name(self, name: str, value: Term, scope: Scope, declare: bool) -> None:
        if name == "*":
            scope.module.wildcards.append(value)
        elif not declare and self.language.implicit_this and (this := self._this_for(name, scope)):
            self.fields[this, name] = value
        else:
            self.write(scope if declare else scope.holder(name) or scope, name, value)
