"""Follows a command through bash's grammar, with every folder that it might be in and the variables that it sets."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, reduce

from tree_sitter import Node, Parser

from pipeline.core.errors import PlanlockError
from pipeline.guard.shell.calls import Call, parse
from pipeline.guard.shell.expansion import SPLIT, Expander, output_of, text_of
from pipeline.guard.shell.heredocs import BODY, respelled
from pipeline.guard.shell.state import Endings, State, entered
from pipeline.guard.shell.words import (
    UNKNOWN,
)
from pipeline.guard.shell.wrappers import listed_by, started_by

_LONGEST_COMMAND = 200_000
_MOST_CALLS = 5000
_DEEPEST = 12


def calls_in(command: str, folder: str, root: str) -> list[Call]:
    if len(command) > _LONGEST_COMMAND:
        raise PlanlockError(f"the command is over {_LONGEST_COMMAND:,} characters; write files with a file tool")
    known = {name: os.environ[name] for name in ("HOME", "TMPDIR") if os.environ.get(name)}
    (walk := _Walk(root)).script(command, State(frozenset([folder]), known))
    return walk.calls


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_bash

    return Parser(tree_sitter.Language(tree_sitter_bash.language()))


class _Walk:
    def __init__(self, root: str) -> None:
        self.calls: list[Call] = []
        self._expander, self._depth = Expander(root, self._calls_within), 0
        self._functions: dict[str, Node] = {}
        self._printed: Call | None = None  # the previous command of a pipeline

    def script(self, text: str, state: State) -> Endings:
        trees = (_parser().parse(f"{spell(text)}\n".encode(errors="replace")).root_node for spell in (str, respelled))
        if (tree := next((tree for tree in trees if not tree.has_error), None)) is None:
            raise PlanlockError("the command could not be parsed as bash; mend it, or split it into simpler ones")
        return self._run(tree, state)

    def _calls_within(self, node: Node, state: State) -> list[Call]:
        before = len(self.calls)
        self._run(node, state)
        return self.calls[before:]

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > _DEEPEST or len(self.calls) > _MOST_CALLS:
            raise PlanlockError("the command is too involved to check; split it into simpler ones")
        yield
        self._depth -= 1

    def _run(self, node: Node, state: State, redirects: Sequence[Node] = ()) -> Endings:
        parts = [child for child in node.named_children if child.type != "comment"]
        same = Endings(state, state)
        match node.type:
            case "command":
                return self._command(node, state, redirects)
            case "redirected_statement" if body := node.child_by_field_name("body"):
                return self._run(body, state, [*(part for part in parts if part != body), *redirects])
            case "list":
                first = self._run(parts[0], state)
                if any(child.type == "&&" for child in node.children):
                    second = self._run(parts[-1], first.success, redirects)
                    return Endings(second.success, second.failure.merged(first.failure))
                second = self._run(parts[-1], first.failure, redirects)
                return Endings(second.success.merged(first.success), second.failure)
            case "pipeline":
                for part in parts:
                    before = len(self.calls)
                    self._run(part, state, redirects if part == parts[-1] else ())
                    self._printed = next(iter(self.calls[before:]), None) if part != parts[-1] else None
                return same
            case _ if redirects or node.type == "redirected_statement":
                endings = same if node.type == "redirected_statement" else self._run(node, state)
                self._start([], state, [], redirects or parts)
                return endings
            case "variable_assignment":
                name, _, value = self._expander.assignment(node, state).partition("=")
                return Endings(*[state.having({name: value})] * 2)
            case "declaration_command" | "unset_command":
                state = self._in_order(parts, state).either
                names = [text_of(part.child_by_field_name("name") or part) for part in parts]
                state = state.having(dict.fromkeys(names, UNKNOWN)) if node.type == "unset_command" else state
                assigned = tuple(f"{name}={state.variables.get(name, UNKNOWN)}" for name in names)
                self.calls.append(Call((text_of(node.children[0]),), state.folders, assigned))
                return Endings(state, state)
            case "function_definition":
                self._functions[text_of(parts[0])] = parts[1]
                return same
            case "for_statement":
                values = [
                    word
                    for value in node.children_by_field_name("value")
                    for word in self._expander.words([value], state)
                ]
                return self._loop(parts[-1:], state, [{text_of(parts[0]): value} for value in values or [UNKNOWN]])
            case "while_statement" | "c_style_for_statement":
                return self._loop(parts, state, [{}])
            case "if_statement" | "case_statement" | "elif_clause" | "else_clause" | "case_item":
                conditions = node.children_by_field_name("condition")
                tested = self._in_order([part for part in parts if part in conditions], state)
                branches = [part for part in parts if part.type in ("elif_clause", "else_clause", "case_item")]
                taken = self._in_order([part for part in parts if part not in (*conditions, *branches)], tested.success)
                others = (self._run(branch, tested.failure).either for branch in branches)
                return Endings(*[reduce(State.merged, others, taken.either.merged(tested.failure))] * 2)
            case "negated_command":
                return Endings(*reversed(self._run(parts[0], state)))
            case "subshell" | "command_substitution" | "process_substitution":
                self._in_order(parts, state)
                return same
            case "file_redirect":
                self._start([], state, [], [node])
                return same
        return self._in_order(parts, state)

    def _in_order(self, nodes: Sequence[Node], state: State) -> Endings:
        endings = Endings(state, state)
        for node in nodes:
            before, endings = endings, self._run(node, endings.either)
            if node.next_sibling and node.next_sibling.type == "&":  # in the background, so in a shell of its own
                endings = before
        return endings

    def _loop(self, body: Sequence[Node], state: State, rounds: list[dict[str, str]]) -> Endings:
        for values in rounds:
            with self._deeper():
                after = self._in_order(body, state.having(values)).either
            if after.folders - state.folders:  # each round starts where the last one ended
                after = self._in_order(body, State(after.folders | {UNKNOWN}, after.variables)).either
            state = state.merged(after)
        return Endings(state, state)

    def _command(self, node: Node, state: State, outer: Sequence[Node]) -> Endings:
        piped, self._printed = self._printed, None
        variables = [
            self._expander.assignment(part, state) for part in node.named_children if part.type == "variable_assignment"
        ]
        redirects = [*node.children_by_field_name("redirect"), *outer]
        nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        nodes += [extra for part in redirects for extra in part.children_by_field_name("destination")[1:]]
        nodes += [extra for part in redirects for extra in part.children_by_field_name("argument")]
        return self._start(self._expander.words(nodes, state), state, variables, redirects, piped)

    def _start(
        self,
        words: Sequence[str],
        state: State,
        variables: Sequence[str],
        redirects: Sequence[Node] = (),
        piped: Call | None = None,
    ) -> Endings:
        call = Call(tuple(words), state.folders, tuple(variables), output_of(piped), is_piped=piped is not None)
        following = []  # the grammar puts what follows `<<END` on its line inside the redirection
        nested = [inner for outer in redirects for inner in outer.children_by_field_name("redirect")]
        for redirect in (*redirects, *nested):
            call = self._redirected(call, redirect, state)
            following += [part for part in redirect.named_children if part.type == "pipeline"]
            following += redirect.children_by_field_name("right")
        self.calls.append(call)
        endings = self._effect_on_shell(call, state)
        listed = (piped and listed_by(piped)) or (call.stdin or UNKNOWN).split()
        if call.program == "read" and piped and len(listed) == 1:
            endings = Endings(*[state.having(dict.fromkeys(parse(call.words[1:]).operands[-1:], listed[0]))] * 2)
        for inner in started_by(call, listed):
            there = entered(state, inner.folder).success if inner.folder else state
            passed = [*variables, *(word for word in inner.variables if "=" in word)]
            with self._deeper():
                if inner.script is None:
                    result = self._start(inner.words, there, passed, (), piped or _echo(call.stdin))
                else:
                    known = dict(variable.split("=", 1) for variable in passed)
                    result = self.script(inner.script, there.having(known | _positional(inner.words)))
            endings = result if call.program in ("eval", "command", "builtin", "time") else endings
        for node in following:
            self._printed = call if node.type == "pipeline" else None
            endings = Endings(*[self._run(node, endings.either).either.merged(endings.either)] * 2)
        return endings

    def _effect_on_shell(self, call: Call, state: State) -> Endings:
        operands = parse(call.words[1:]).operands
        if body := self._functions.get(call.program):
            with self._deeper():
                return self._run(body, state.having(_positional(call.words)))
        if call.program in ("cd", "pushd", "popd"):
            home = state.variables.get("HOME", UNKNOWN) if call.program == "cd" else UNKNOWN
            back = state.variables.get("OLDPWD", UNKNOWN)
            return entered(state, back if call.program == "popd" or operands == ["-"] else next(iter(operands), home))
        if call.program in ("read", "mapfile", "readarray", "getopts", "printf", "shift"):
            state = state.having(dict.fromkeys([*operands, *"123456789" * (call.program == "shift")], UNKNOWN))
        return Endings(*[State(frozenset(), {}) if call.program == "exit" else state] * 2)

    def _redirected(self, call: Call, node: Node, state: State) -> Call:
        if node.type == "file_redirect":
            operator = next(child.type for child in node.children if not child.is_named)
            targets = tuple(self._expander.words(node.children_by_field_name("destination")[:1], state))
            if targets and targets[0].startswith(BODY):
                return call._replace(stdin=targets[0].removeprefix(BODY))
            if "&" in operator[1:] and all(re.fullmatch(r"\d*-?", target) for target in targets):
                return call
            return (
                call._replace(inputs=call.inputs + targets)
                if operator == "<"
                else call._replace(outputs=call.outputs + targets)
            )
        if node.type == "herestring_redirect":
            return call._replace(stdin=" ".join(self._expander.words(node.named_children[-1:], state)))
        body = next((part for part in node.named_children if part.type == "heredoc_body"), None)
        self._in_order(body.named_children if body else [], state)
        return call._replace(stdin=text_of(body))


def _positional(words: Sequence[str]) -> dict[str, str]:
    values = dict.fromkeys("0123456789", UNKNOWN) | {str(number): word for number, word in enumerate(words)}
    return values | {"@": SPLIT.join(words[1:])}


def _echo(text: str | None) -> Call | None:
    return None if text is None else Call(("echo", text), frozenset())
