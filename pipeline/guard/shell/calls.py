"""One program that a command would start, and its arguments sorted into options and operands."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pipeline.guard.shell.words import program_of


class Call(NamedTuple):
    words: tuple[str, ...]  # none, for a bare redirection
    folders: frozenset[str]  # each that it might start in
    variables: tuple[str, ...] = ()  # NAME=value
    stdin: str | None = None
    outputs: tuple[str, ...] = ()  # redirections
    inputs: tuple[str, ...] = ()
    is_piped: bool = False

    @property
    def program(self) -> str:
        return program_of(self.words[0]) if self.words else ""


class Arguments(NamedTuple):
    options: list[tuple[str, str | None]]
    operands: list[str]

    def has(self, *names: str) -> bool:
        """GNU programs and git take any unambiguous start of a long option."""
        return any(_is_spelling(option, name) for option, _ in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for option, value in self.options if option in names and value is not None]


def parse(words: Sequence[str], valued: Collection[str] = (), *, options_first: bool = False) -> Arguments:
    """`valued` are the options that take a value. With `options_first`, the first operand ends the options."""
    found, rest = Arguments([], []), iter(words)
    for word in rest:
        if word == "--":
            found.operands.extend(rest)
        elif word.startswith("--"):
            name, has_value, value = word.partition("=")
            found.options.append((name, value if has_value else next(rest, None) if name in valued else None))
        elif word.startswith("-") and word != "-":
            for after, letter in enumerate(word[1:], 2):
                takes_value = f"-{letter}" in valued
                found.options.append((f"-{letter}", (word[after:] or next(rest, None)) if takes_value else None))
                if takes_value:
                    break
        else:
            found.operands.extend([word, *rest] if options_first else [word])
    return found


def subcommand_of_git(words: Sequence[str]) -> Arguments:
    """git's own options, and as operands the subcommand with its arguments."""
    return parse(words, names("-C -c --git-dir --work-tree --namespace --config-env"), options_first=True)


def names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _is_spelling(option: str, name: str) -> bool:
    return option == name or (option.startswith("--") and len(option) > 2 and name.startswith(option))
