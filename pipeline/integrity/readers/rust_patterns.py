"""Rust's patterns, as a condition and the variables that it sets."""

import re

from tree_sitter import Node

from pipeline.integrity.readers.base import Reader, children
from pipeline.integrity.syntax import Block, Statement, text_of
from pipeline.integrity.terms import TRUE, Term, attr, call, literal, name, op, rewrite


def matched(reader: Reader, pattern: Node | None, value: Term) -> tuple[Term, Block]:
    """When a pattern fits a value, and the variables that it then sets."""
    assert pattern is not None
    inner, shape = children(pattern), text_of(pattern.child_by_field_name("type"))
    if pattern.type == "match_pattern" and inner:
        condition, bindings = matched(reader, inner[0], value)
        variables = {binding.terms[0]: binding.terms[1] for binding in bindings}
        guards = (rewrite(reader.term(guard), lambda part: variables.get(part, part)) for guard in inner[1:])
        return op("and", condition, *guards), bindings
    if pattern.type == "or_pattern":
        return op("or", *(matched(reader, option, value)[0] for option in inner)), ()
    if shape in ("Some", "Ok", "Err"):
        own = call(attr(value, f"is_{shape.lower()}"))
        parts = [matched(reader, part, op("error" if shape == "Err" else "unwrap", value)) for part in inner[1:2]]
    elif shape:
        own = call(name("matches!"), value, literal(shape.rpartition("::")[2]))
        parts = [_matched_part(reader, part, at, value) for at, part in enumerate(inner[1:])]
    else:
        target = reader.term(pattern)
        is_variable = re.fullmatch(r"((ref|mut) |&)*(?!true$|false$)[a-z_]\w*|\.\.", text_of(pattern))
        binding = Statement("let", pattern.parent or pattern, (target, value))
        return TRUE if is_variable else op("==", value, target), [binding]
    return op("and", own, *(part[0] for part in parts)), [binding for part in parts for binding in part[1]]


def _matched_part(reader: Reader, part: Node, at: int, value: Term) -> tuple[Term, Block]:
    if part.type != "field_pattern":
        return matched(reader, part, op("index", value, literal(at)))
    return matched(reader, children(part)[-1], attr(value, text_of(part.child_by_field_name("name"))))
