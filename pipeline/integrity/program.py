"""One side of a change, as far as its tests reach: files are read, parsed and loaded only when something needs them."""

from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.core.layout import is_test_side
from pipeline.integrity.evaluation import statements
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.scopes import Scope
from pipeline.integrity.languages import language_of, suite_for
from pipeline.integrity.lookup import Folders
from pipeline.integrity.obligations import Outcome, Site
from pipeline.integrity.parsing import ParsedFile, parsed
from pipeline.integrity.terms import Term, ref
from pipeline.workspace.trees import Tree

if TYPE_CHECKING:
    from pipeline.integrity.harness.selection import Selection

_STATEMENTS_PER_FILE = 500_000


class Program:
    def __init__(self, tree: Tree, selection: "Selection") -> None:
        self.tree = tree
        self.selection = selection
        self._folders = Folders(tree)
        self._modules: dict[str, Module | None] = {}
        self.folder_indexes: dict[str, dict[str, str]] = {}  # folder -> name -> the test file that defines it

    def module(self, path: str) -> "Module | None":
        """A file that others may import, loaded once."""
        if path not in self._modules:
            is_there = self._folders.has(path) and is_test_side(path) and language_of(path)
            source = self.tree.read(path) if is_there else None
            module = self._modules[path] = None if source is None else Module(self, path, source)
            if module:
                module.load()
        return self._modules[path]

    def open(self, path: str, source: bytes) -> "Module":
        """A file whose tests are wanted. It is not kept, so that memory does not grow with the change."""
        return self._modules.get(path) or Module(self, path, source)


class Module:
    def __init__(self, program: Program, path: str, source: bytes) -> None:
        language = language_of(path)
        assert language
        self.program, self.path, self.source, self.language = program, path, source, language
        self.folder = path.rpartition("/")[0]
        self.suite = suite_for(language)
        self.scope = Scope(self)
        self.wildcards: list[Term] = []
        self.parents: list[Module] = []  # files that apply to this one without an import, such as a conftest.py
        self.fixtures: dict[str, Term] | None = None  # those it offers, once they have been looked for
        self.state = Evaluator(self, Outcome(path, "", Site(path, 1, "")), _STATEMENTS_PER_FILE)
        self.exports: dict[str, Term] = {}
        self._imports: dict[tuple[str, str], Term] = {}
        self._loaded = False
        self._searching: set[str] = set()

    @cached_property
    def file(self) -> ParsedFile:
        return parsed(self.path, self.source)

    def load(self) -> None:
        if not self._loaded:
            self._loaded = True
            self.suite.prepare(self)
            statements.run(self.state, self.suite.test_part(self, self.file.block), self.scope)
            self.state.leaving = ""

    def publish(self, name: str, value: Term) -> None:
        """`exports.name = value`, or with no name `module.exports = value`."""
        self.exports[name or "default"] = value
        if not name and value.kind == "map":
            self.exports |= {str(item.parts[0].value): item.parts[1] for item in value.parts if item.kind == "pair"}

    def export(self, name: str) -> Term | None:
        if name in self._searching:  # imports may form a circle
            return None
        self._searching.add(name)
        try:
            return self.exports.get(name) or self.scope.find(name) or self.suite.submodule(self, name)
        finally:
            self._searching.discard(name)

    def resolve(self, imported: Term) -> Term:
        """An import's value: the thing itself if the tests define it, else its dotted name."""
        if imported.value not in self._imports:
            source, name = imported.value
            dotted = self.suite.locate(self, source)[1]
            outside = ref(f"{dotted}.{name}".strip(".") if name not in ("", "default") else dotted)
            self._imports[imported.value] = outside
            file = self.suite.first_module(self, source)
            found = self.suite.imported(file.value, name) if file else None
            inner = self.suite.locate_inner(self, source, name) if name and not found else None
            self._imports[imported.value] = found or inner or outside
        return self._imports[imported.value]

    def find_outside(self, name: str) -> Term | None:
        for source in map(self.resolve, self.wildcards):
            if source.kind in ("module", "class"):
                found: Term | None = source.value.export(name) if source.kind == "module" else source.value.find(name)
                if found:
                    return found
        return self.suite.neighbour(self, name)
