"""Tells, while the real code runs, in which tests a mutant would have made any difference.

Two kinds of edit are shadowed. One changes a comparison: both are worked out on the same two operands, if those are
plain values. The other lies in a part of its statement that may be passed over, such as an assertion's message. In a
test where neither shows, the mutant would do exactly what the real code does.
"""

from __future__ import annotations

import ast
import builtins
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from planlock_probes import Probes
from planlock_swap import LiveCode

_SITES = "__planlock_sites__"
_PLAIN = {int, float, bool, str, bytes, type(None)}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SCOPING = (ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)  # they change a function without being reached
_Place = tuple[type, int, int, object, object]


class _Shadow(NamedTuple):
    probe: int
    comparison: ast.Compare | None  # the mutant's; None if reaching the place is all that is noted


def cast_shadows(mutants: list[dict[str, Any]], probes: Probes, live: LiveCode) -> list[int]:
    """Each mutant's probe is reached where it would make a difference. Returns those for which that now holds."""
    by_file: dict[str, dict[_Place, list[_Shadow]]] = defaultdict(lambda: defaultdict(list))
    for mutant in mutants:
        if found := _shadow_of(mutant["line"], *mutant["definitions"]):
            by_file[f"{probes.root}/{mutant['path']}"][_place(found[0])].append(_Shadow(mutant["probe"], found[1]))
    sites: list[Callable[..., Any]] = []
    setattr(builtins, _SITES, sites)
    cast = []
    for file, shadows in by_file.items():
        caster = _Caster(shadows, sites, probes)
        # The file's own tree is changed too, so a later import of it has the same shadows.
        if live.rewrite(file, probes.trees[file], {place[1] for place in shadows}, caster.visit):
            cast += caster.cast
    return cast


class _Caster(ast.NodeTransformer):
    def __init__(self, shadows: dict[_Place, list[_Shadow]], sites: list[Callable[..., Any]], probes: Probes) -> None:
        self.shadows, self.sites, self.probes = shadows, sites, probes
        self.cast: list[int] = []

    def visit(self, node: Any) -> Any:
        shadows = self.shadows.get(_place(node), []) if isinstance(node, ast.expr) else []
        self.cast += [shadow.probe for shadow in shadows]
        original, node = node, self.generic_visit(node)
        if compared := [(shadow.probe, shadow.comparison) for shadow in shadows if shadow.comparison]:
            node = self._call(_comparer(node, compared, self.probes.hits), node.left, *node.comparators)
        if reached := [shadow.probe for shadow in shadows if not shadow.comparison]:
            node = ast.BoolOp(ast.Or(), [self._call(lambda: self.probes.hit(reached)), node])
        return ast.fix_missing_locations(ast.copy_location(node, original)) if shadows else node

    def _call(self, site: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
        self.sites.append(site)
        found = ast.Subscript(ast.Name(_SITES, ast.Load()), ast.Constant(len(self.sites) - 1), ast.Load())
        return ast.Call(found, list(arguments), [])


def _comparer(real: ast.Compare, mutated: list[tuple[int, ast.Compare]], hits: Any) -> Callable[[Any, Any], Any]:
    compare = _COMPARISONS[type(real.ops[0])]
    # Each with its constant for an operand, or None where it has the real one's.
    variants: list[Any] = [
        (probe, _COMPARISONS[type(node.ops[0])], *(s if isinstance(s, ast.Constant) else None for s in _sides(node)))
        for probe, node in mutated
    ]

    def both_ways(left: Any, right: Any) -> Any:
        is_plain = type(left) in _PLAIN and type(right) in _PLAIN
        for probe, other, its_left, its_right in variants:
            try:
                operands = its_left.value if its_left else left, its_right.value if its_right else right
                if not is_plain or other(*operands) is not compare(left, right):
                    hits[probe] = 1
            except TypeError:
                hits[probe] = 1
        return compare(left, right)

    return both_ways


def _shadow_of(line: int, original: str, mutated: str) -> tuple[ast.expr, ast.Compare | None] | None:
    """The real expression to shadow, with the mutant's comparison if it is one."""
    if original.count("\n") != mutated.count("\n"):
        return None
    path = list(_path_to_edit(_parsed(original), ast.parse(mutated), line))
    if any(isinstance(node, _SCOPING) for node in ast.walk(path[-1][0])):
        return None
    if any(isinstance(node, ast.Lambda | ast.GeneratorExp) for node, _ in path):
        return None  # one test could make it, and another run it
    for (parent, its_parent), (node, its_node) in reversed(list(pairwise(path))):
        is_the_edit = node is path[-1][0] and (
            isinstance(node, ast.cmpop) or type(node) is type(its_node) is ast.Constant
        )
        if is_the_edit and _is_simple_comparison(parent) and _is_simple_comparison(its_parent):
            return parent, its_parent
        if _may_be_passed_over(node, parent):
            return node, None
    return None


def _path_to_edit(real: Any, mutated: Any, line: int) -> Iterator[tuple[Any, Any]]:
    """Pairs of nodes from the top, down to the smallest that holds every difference."""
    yield real, mutated
    if (pairs := _paired_children(real, mutated)) is not None:
        differing = [pair for pair in pairs if not _are_same(*pair, line)]
        if len(differing) == 1:
            yield from _path_to_edit(*differing[0], line)


def _are_same(real: Any, mutated: Any, line: int) -> bool:
    if isinstance(real, ast.stmt) and (real.end_lineno or line) < line:
        return True
    pairs = _paired_children(real, mutated)
    return pairs is not None and all(_are_same(*pair, line) for pair in pairs)


def _paired_children(real: Any, mutated: Any) -> list[tuple[Any, Any]] | None:
    """None if the nodes differ in anything but their children's content."""
    if type(real) is not type(mutated):
        return None
    pairs: list[tuple[Any, Any]] = []
    for name, ours in ast.iter_fields(real):
        theirs = getattr(mutated, name)
        if isinstance(ours, list) and len(ours) != len(theirs):
            return None
        pairs += zip(ours, theirs, strict=True) if isinstance(ours, list) else [(ours, theirs)]
    if any(repr(a) != repr(b) for a, b in pairs if not isinstance(a, ast.AST)):
        return None
    return [pair for pair in pairs if isinstance(pair[0], ast.AST)]


def _is_simple_comparison(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _COMPARISONS


def _may_be_passed_over(node: ast.AST, parent: ast.AST) -> bool:
    if isinstance(parent, ast.BoolOp):
        return node in parent.values[1:]
    if isinstance(parent, ast.IfExp):
        return node is not parent.test
    return isinstance(parent, ast.Assert) and node is parent.msg


def _sides(comparison: ast.Compare) -> tuple[ast.expr, ast.expr]:
    return comparison.left, comparison.comparators[0]


def _place(node: ast.expr) -> _Place:
    return type(node), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


_parsed = cache(ast.parse)
