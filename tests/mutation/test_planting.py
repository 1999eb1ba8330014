import ast

import pytest

from pipeline.mutation.planting import mutants_on
from pipeline.mutation.syntax import Source


def edits(code, lines=None):
    mutants = mutants_on(Source("lib.py", code.encode()), set(lines or range(1, code.count("\n") + 2)))
    for mutant in mutants:
        ast.parse(mutant.content)
    return [" ".join(mutant.sides[1].split()) for mutant in mutants]


def test_mutmuts_operators_and_ours():
    code = "def f(a, b=1):\n    if a < b:\n        a.save()\n    while a:\n        break\n    return a + b\n"
    assert edits(code) == [
        *("def f(a, b=2):", "if a <= b:", "if True:", "if False:", "pass"),
        *("while False:", "return", "pass", "return a - b", "return None"),
    ]


def test_only_the_chosen_lines_of_a_long_statement():
    assert edits("total = max(\n    1,\n    2,\n)\n", [3]) == ["None,", ")", "3,"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("@retry(times=2)\nasync def f():\n    pass\n", "@retry(times=3)"),
        ("class A(B, frozen=True):\n    pass\n", "class A(B, frozen=False):"),
        ("with open(a, 'r') as f:\n    pass\n", "with open(a, 'R') as f:"),
        ("for i in range(3):\n    pass\n", "for i in range(4):"),
        ("if a:\n    pass\nelif b and c:\n    pass\n", "elif b or c:"),
        ("match a:\n    case 1 if b > 2:\n        pass\n    case _:\n        pass\n", "case 2 if b > 2:"),
        ("match a:\n    case 1 if b > 2:\n        pass\n    case _:\n        pass\n", "case 1 if b >= 2:"),
        ("try:\n    pass\nexcept E:\n    raise\n", "pass"),
        ("é = 'ü'; b = 1\n", "é = 'ü'; b = 2"),
    ],
)
def test_every_kind_of_place(code, expected):
    assert expected in edits(code)


def test_what_teaches_nothing_is_skipped():
    code = '''"""Doc."""
import logging
from typing import TYPE_CHECKING, Literal, TypeVar, overload

__all__ = ["f"]
logger = logging.getLogger("lib")
T = TypeVar("T")
size: Literal[1]
if TYPE_CHECKING:
    Alias = Literal["a"]


@overload
def f(a: Literal[1] = 1) -> Literal[2]: ...
def f(a: Literal[1]) -> Literal[2]:
    "Doc."
    logger.info("got %s", a + 1)
    self._log.debug("x")
    a += 1  # pragma: no mutate
    if a:  # pragma: no mutate block
        a += 2
    # pragma: no mutate start
    a += 3
    # pragma: no mutate end
'''
    assert edits(code) == []
    assert edits("a = '# pragma: no mutate'\n")
