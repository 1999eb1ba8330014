"""Where names live while a file is evaluated."""

from collections.abc import Iterator, Set
from typing import TYPE_CHECKING, NamedTuple

from pipeline.integrity.syntax import Definition
from pipeline.integrity.terms import Term

if TYPE_CHECKING:
    from pipeline.integrity.program import Module


class Scope:
    __slots__ = ("module", "names", "owner", "parent")

    def __init__(self, module: "Module", parent: "Scope | None" = None) -> None:
        self.module, self.parent = module, parent
        self.names: dict[str, Term] = {}
        self.owner: Class | None = None  # the class whose body this is

    def child(self) -> "Scope":
        return Scope(self.module, self)

    def holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope

    def among(self, words: Set[str]) -> dict[str, Term]:
        """The variables that have any of these names."""
        outer = self.parent.among(words) if self.parent else {}
        return outer | {name: self.names[name] for name in words if name in self.names}

    def enclosing_class(self) -> "Class | None":
        return self.owner or (self.parent.enclosing_class() if self.parent else None)

    def find(self, name: str) -> Term | None:
        """A variable's value, or what the file's imports and neighbours give that name."""
        if (scope := self.holder(name)) is None:
            return self.module.find_outside(name)
        value = scope.names[name]
        return scope.module.resolve(value) if value.kind == "import" else value


class Closure(NamedTuple):
    definition: Definition
    scope: Scope
    instance: Term | None = None  # set on a bound method

    @property
    def start(self) -> tuple[str, int]:
        return self.scope.module.path, self.definition.node.start_byte


class Class:
    def __init__(self, definition: Definition, scope: Scope, bases: list[Term]) -> None:
        self.definition, self.scope, self.bases = definition, scope, bases
        self.members = scope.child()
        self.members.owner = self

    def lineage(self) -> Iterator["Class"]:
        """This class, then its ancestors that are part of the tests."""
        yield self
        for base in self.bases:
            if base.kind == "class":
                yield from base.value.lineage()

    def find(self, name: str) -> Term | None:
        return next((owner.members.names[name] for owner in self.lineage() if name in owner.members.names), None)

    def outside_bases(self) -> list[Term]:
        return [base for owner in self.lineage() for base in owner.bases if base.kind != "class"]
