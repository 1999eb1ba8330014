"""The grammar fails on some lines that go on after `<<END`, so those are respelled as plain redirections."""

import re
import shlex
from itertools import takewhile

BODY = "\ue009"  # begins a redirection's target that is the text itself
_OPENING = re.compile(r"""(?<!<)<<(-?) *(['"\\]?)(\w+)['"]?""")


def respelled(command: str) -> str:
    lines = iter(command.split("\n"))

    def as_redirection(opening: re.Match[str]) -> str:
        body = "\n".join(takewhile(lambda line: line.lstrip("\t" * len(opening[1])) != opening[3], lines))
        substitutions = [] if opening[2] else re.findall(r"\$\([^()]*\)|`[^`]*`", body)  # these still run
        return f"< {shlex.quote(BODY + body)}" + "".join(f'"{text}"' for text in substitutions)

    return "\n".join(_OPENING.sub(as_redirection, re.sub(r"(\d)<>", r"\1>", line)) for line in lines)
