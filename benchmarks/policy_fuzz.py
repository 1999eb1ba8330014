"""The fault drills' policy files: each must be read or refused, soon, and one that is read must be usable."""

import os
import random
import signal
from collections.abc import Iterator

from pipeline.core.errors import PlanlockError
from pipeline.core.patterns import matcher
from pipeline.policy.reading import examine
from pipeline.policy.secrets import SecretFinder

_CPU_SECONDS = 5
_BATCH = 500
GOOD = b"""version: 1
vendors:
  one: &one {api: anthropic, endpoint: "https://one.example", key_env: KEY, models: [a], approved_until: 2030-01-31}
  two:
    <<: *one
    made_by: two
    proxy: http://[::1]:8080
never_send: [".env*", "*.pem", "secrets/", "a/**/[bc]?"]
secret_patterns: ['acme_[0-9a-f]{32}']
groups: {money: [git@host.example:acme/ledger.git]}
repositories:
  - {repo: "host.example/acme/*", allow: [one, two], reason: Approved}
  - group: money
    deny: two
examples:
  - {repo: "https://host.example:443/acme/ledger", vendor: two, expect: deny}
require: {protected: [ci/], second_approval: true}
"""
_PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r\x1b\x7f\xff[]{}()*&!|>'\"%@`#?:,-\\/ "),
    *(word.encode() for word in ("\u2028", "\x85", "\ufeff", "\u0130", "\u2100", '"\\ud800"', '"\\0"', "9" * 5000)),
    *b"*one|&one |<<: |!!binary |!!set |? |---\n|null|[]|{}|(?i)|(?a)(?u)|{99999999999}|[z-a]|**".split(b"|"),
]


def hard_cases() -> dict[str, bytes]:
    def levels(row: str, first: str = "[x, x]") -> bytes:
        return f"a0: &a0 {first}\n".encode() + "".join(row.format(n=n + 1, m=n) for n in range(60)).encode()

    def secret(pattern: str) -> bytes:
        return GOOD.replace(b"acme_[0-9a-f]{32}", pattern.encode())

    return {
        "deep lists": b"a: " + b"[" * 200_000 + b"]" * 200_000,
        "deep tables": b"{a: " * 200_000,
        "deep blocks": b"- " * 200_000,
        "a list that holds itself": b"a: &a [*a]",
        "a merge of itself": b"a: &a {<<: *a}",
        "an alias bomb": levels("a{n}: &a{n} [*a{m}, *a{m}]\n"),
        "an alias bomb of merges": levels("a{n}: &a{n} {{<<: *a{m}, <<: *a{m}}}\n", "{x: y}"),
        "an alias bomb of repeated keys": levels("a{n}: &a{n} {{k: *a{m}, k: *a{m}}}\n"),
        "an alias bomb of long text": levels("a{n}: &a{n} [*a{m}, *a{m}]\n", "x" * 1_000_000),
        "a long line with an error": b"a: [" + b"reason: x" * 100_000,
        "many unknown keys": GOOD + b"".join(b"key%d: 1\n" % n for n in range(20_000)),
        "UTF-16": GOOD.decode().encode("utf-16"),
        "a deep expression": secret("(" * 5000 + "a" + ")" * 5000),
        "nested repeats": secret("(a+)+b"),
        "overlapping choices": secret("(a|aa)+b"),
        "many repeats": secret("a*" * 20 + "b"),
        "a slow match of nothing": secret("(|)" * 60 + "(?!)"),
        "many stars in a path": GOOD.replace(b"*.pem", b"*a" * 20 + b"b"),
        "many stars in a repository": GOOD.replace(b"acme/*", b"*a" * 20 + b"b").replace(b"acme/ledger", b"a" * 60),
    }


def _mutated(chance: random.Random) -> bytes:
    content = GOOD
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, other = chance.randrange(len(content)), chance.randrange(len(content))
        piece = chance.choice([chance.choice(_PIECES), chance.choice(_PIECES), b"", content[other : other + 30]])
        content = content[:at] + piece + content[at + chance.choice([0, 0, 1, 8]) :]
    return content


def _use(content: bytes) -> None:
    if file := examine(content).file:
        matcher(file.never_send)("a" * 60)
        list(SecretFinder(file.secret_patterns).find("a" * 60))


def _faults(cases: dict[str, bytes]) -> Iterator[str]:
    """In a child, since a crash may be the C parser's."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        for name, content in cases.items():
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
            try:
                _use(content)
            except PlanlockError:
                pass
            except Exception as error:
                os.write(writing, f"{name}: {error!r:.150}\n".encode())
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as said:
        yield from said.read().splitlines()
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        yield f"{next(iter(cases))}: {'hung' if code == -signal.SIGPROF else f'died with {code}'}"


def fuzz(chance: random.Random, mutants: int = 10_000) -> list[str]:
    assert examine(GOOD).file
    batches = [{name: content} for name, content in hard_cases().items()]
    batches += [{f"mutant {n + m}": _mutated(chance) for m in range(_BATCH)} for n in range(0, mutants, _BATCH)]
    return [fault for batch in batches for fault in _faults(batch)]
