"""A command's options and arguments, declared on its function. On getopt: importing click is an eighth of a scan."""

from collections.abc import Callable, Mapping, Sequence
from getopt import GetoptError, gnu_getopt
from typing import Any, NamedTuple, TypeVar

from pipeline.core.errors import PlanlockError

Function = TypeVar("Function", bound=Callable[..., object])
_WIDTH = 110


class Parameter:
    def __init__(
        self,
        name: str,  # with dashes, an option; without, an argument
        value: str = "",  # what help calls an option's value. A flag has none
        help: str = "",
        kind: Callable[[str], object] = str,  # it raises ValueError with what it wanted
        *,
        choices: Sequence[str] = (),
        default: object = None,
        required: bool = False,
        many: bool = False,
        short: str = "",
        into: str | None = "",  # the function's keyword, if not the name. None: the function does not get it
    ) -> None:
        self.name, self.value, self.help, self.kind, self.choices = name, value, help, kind, choices
        self.default, self.required, self.many, self.short, self.into = default, required, many, short, into

    def __call__(self, command: Function) -> Function:
        vars(command)["parameters"] = (self, *vars(command).get("parameters", ()))
        return command

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("-") and not (self.value or self.choices)

    @property
    def label(self) -> str:
        if self.name.startswith("-"):
            return " ".join(
                filter(None, (self.short and f"{self.short},", self.name, "|".join(self.choices) or self.value))
            )
        label = ("|".join(self.choices) or self.name.upper()) + "..." * self.many
        return label if self.required else f"[{label}]"

    def parsed(self, words: list[str]) -> object:
        if self.is_flag:
            return bool(words)
        if self.required and not words:
            raise ValueError(f"{self.label} is missing")
        values = tuple(map(self._converted, words))
        return values if self.many else values[-1] if values else self.default

    def _converted(self, word: str) -> object:
        name = self.name if self.name.startswith("-") else self.name.upper()
        if self.choices and word not in self.choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, self.choices))}, and not {word!r}")
        try:
            return self.kind(word)
        except ValueError as error:
            raise ValueError(f"{name} must be {error}, and not {word!r}") from None


class Group(NamedTuple):
    help: str
    commands: Mapping[str, str]  # each with its summary
    load: Callable[[str], Any]


def group(help: str, *commands: Callable[..., object]) -> Group:
    by_name = {command.__name__.replace("_", "-"): command for command in commands}
    return Group(help, {name: _paragraphs(command)[0] for name, command in by_name.items()}, by_name.__getitem__)


def dispatch(target: Any, name: str, words: list[str]) -> Any:
    """What the command returns, or 0 after printing help."""
    while isinstance(target, Group):
        if words[:1] in (["-h"], ["--help"]):
            return _print_help(f"{name} COMMAND ...", [target.help], "Commands", target.commands)
        if not words or words[0] not in target.commands:
            raise _misuse(name, f"No such command {words[0]!r}" if words else "The command is missing")
        target, name, words = target.load(words[0]), f"{name} {words[0]}", words[1:]
    try:
        values = _values(parameters := vars(target).get("parameters", ()), words)
    except (GetoptError, ValueError) as error:
        raise _misuse(name, str(error)) from None
    if values is not None:
        return target(**values)
    usage = " ".join([name, "[OPTIONS]", *(p.label for p in parameters if not p.name.startswith("-"))])
    options = {p.label: p.help + " Repeatable." * p.many for p in parameters if p.name.startswith("-")}
    return _print_help(usage, _paragraphs(target), "Options", options)


def _misuse(name: str, fault: str) -> PlanlockError:
    return PlanlockError(f"{fault}. See `{name} --help`.")


def _values(parameters: Sequence[Parameter], words: Sequence[str]) -> dict[str, object] | None:
    """None if help was asked for."""
    options = [parameter for parameter in parameters if parameter.name.startswith("-")]
    long = [option.name[2:] + "=" * (not option.is_flag) for option in options]
    given, operands = gnu_getopt(list(words), "h" + "".join(option.short[1:] for option in options), ["help", *long])
    if any(name in ("-h", "--help") for name, _ in given):
        return None
    values = {}
    for parameter in parameters:
        if parameter in options:
            own = [value for name, value in given if name in (parameter.name, parameter.short)]
        else:
            own, operands = (operands, []) if parameter.many else (operands[:1], operands[1:])
        value = parameter.parsed(own)
        if parameter.into is not None:
            values[parameter.into or parameter.name.lstrip("-").replace("-", "_")] = value
    if operands:
        raise ValueError(f"{operands[0]!r} is one argument too many; put text with spaces in quotes")
    return values


def _paragraphs(command: object) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in (command.__doc__ or "").split("\n\n")]


def _print_help(usage: str, paragraphs: list[str], title: str, rows: Mapping[str, str]) -> int:
    from textwrap import fill

    width = max(map(len, rows), default=0) + 4
    lines = [
        fill(f"{f'  {name}':<{width}}{text}", _WIDTH, subsequent_indent=" " * width) for name, text in rows.items()
    ]
    table = ["\n".join([f"{title}:", *lines])] if rows else []
    print(f"Usage: {usage}", *(fill(paragraph, _WIDTH) for paragraph in paragraphs), *table, sep="\n\n")
    return 0
