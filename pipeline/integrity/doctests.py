"""Examples in documentation that run as tests: Python's doctests and Rust's doc tests."""

import re
from collections import Counter
from collections.abc import Iterator

from pipeline.core.findings import Finding
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.lookup import files_with
from pipeline.integrity.patterns import lazy
from pipeline.integrity.rules import finding

_EXAMPLE = lazy(
    r"""^[ \t]*>>> (?P<code>.*(?:\n[ \t]*\.\.\..*)*)(?P<answer>(?:\n(?![ \t]*(?:>>>|\"\"\"|'''|```|$)).*)*)""",
    re.MULTILINE,
)
_FENCE = lazy(
    r"^[ \t]*//[/!] ?```(?P<mode>.*)\n(?P<code>(?:[ \t]*//[/!](?! ?```).*\n)*)[ \t]*//[/!] ?```", re.MULTILINE
)
_RUST_CHECK = lazy(r"\bassert(?:_eq|_ne)?!\((.*?)\);", re.DOTALL)
_RUNS_DOCTESTS = ("*.toml", "*.ini", "*.cfg", "*.yml", "*.yaml", "Makefile", "*test*.py", "noxfile.py")
_VALUE = lazy(r"'[^']*'|(?<![\w.])-?\d[\w.]*|\b(?:[tT]rue|[fF]alse|None)\b|!")
Example = tuple[str, str, bool]  # what runs, what it must give, and whether it is skipped


def _bare(text: str) -> str:
    return "".join(text.replace('"', "'").split())


def _examples(path: str, text: str) -> dict[Example, tuple[int, str]]:
    found: dict[Example, tuple[int, str]] = {}
    for match in (_FENCE if path.endswith(".rs") else _EXAMPLE).finditer(text):
        if path.endswith(".rs"):
            skipped = re.search(r"ignore|no_run|text|compile_fail", match["mode"]) is not None
            for check in _RUST_CHECK.finditer(re.sub(r"//[/!]", "", match["code"])):
                subject, _, answer = check[1].rstrip(", \n").rpartition(",")
                found[_bare(subject or answer), _bare(answer), skipped] = match.start(), check[0]
        elif match["answer"] or "assert" in match["code"]:
            code, _, flags = re.sub(r"\n\s*\.\.\.", "", match["code"]).partition("#")
            answer = match["answer"].partition('"""')[0]
            found[_bare(code), _bare(answer), "+SKIP" in flags] = match.start(), match[0].strip()
    return found


def changed_examples(files: ChangedFiles, paths: list[str]) -> Iterator[Finding]:
    sides = {path: [_examples(path, text) for text in files.texts(path)] for path in paths}
    kept = {example for _, new in sides.values() for example in new if not example[2]}
    runs_python = None
    for path, (old, new) in sides.items():
        lost = [example for example in old if not example[2] and example not in kept]
        lost = [example for example in lost if not _is_respelt(example, [e for e in new if e not in old])]
        lost = [e for e in lost if not any(map(files.source.removed, re.findall(r"(\w+)\(", e[0])))]
        if lost and not path.endswith(".rs"):
            if runs_python is None:
                runs_python = bool(files_with(files.change.base, ["doctest", "xdoctest"], _RUNS_DOCTESTS))
            lost = lost if runs_python else []
        rules: Counter[str] = Counter()
        for example in lost:
            fresh = (other for other in new if other not in old)
            successor = max(
                (o for o in fresh if o[0] == example[0] or o[1] == example[1]),
                key=lambda o: o[0] == example[0],
                default=None,
            )
            rule, verb = ("test-deleted", "was deleted") if successor is None else ("expected-changed", "was changed")
            if successor and successor[2]:
                rule, verb = "skip-added", "is now skipped"
            rules[rule] += 1
            if rules[rule] <= 3:
                line = (
                    files.texts(path)[bool(successor)].count(
                        "\n", 0, (new[successor] if successor else old[example])[0]
                    )
                    + 1
                )
                message = f"an example that runs as a test {verb}"
                yield finding(
                    rule, message, path, line, None, old[example][1], new[successor][1] if successor else None
                )


def _is_respelt(example: Example, fresh: list[Example]) -> bool:
    """A new example has the same values, whatever it now calls things."""
    code, answer = (_VALUE.findall(part) for part in example[:2])
    is_expression = re.search(r"::|&", example[1]) is not None  # as against printed output, where every word counts
    return any(
        not skipped
        and _VALUE.findall(new_code) == code
        and (new_answer == example[1] or (is_expression and _VALUE.findall(new_answer) == answer))
        for new_code, new_answer, skipped in fresh[:200]
    )
