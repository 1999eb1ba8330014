"""Tries a regular expression on awkward text. It is a trial and not a proof: `re` has no time limit of its own."""

import json
import re
import subprocess
import sys
from functools import cache

_FEW_CHOICES = 4
_REPEATS = 60
_TRIAL = """
import json, re, signal, sys
pattern, starts, units = json.load(sys.stdin)
search = re.compile(pattern).search
signal.setitimer(signal.ITIMER_PROF, 0.5)
for start in starts:
    for unit in units:
        search(start + unit + "\\0")
"""


@cache
def is_too_slow(pattern: str) -> bool:
    """In a process of its own, which a timer on its CPU time can end."""
    repeats_a_group = re.search(r"\)[*+{]", pattern)
    if not repeats_a_group and len(re.findall(r"[*+{|]|(?<!\()\?", pattern)) <= _FEW_CHOICES:
        return False
    words = list(dict.fromkeys(re.findall(r"[\w=:-]+", pattern)))[:8]
    units = [unit * (_REPEATS // len(unit)) for unit in sorted({*"aA0 ", *"".join(words)[:40], *words})]
    trial = json.dumps([pattern, ["", *words], units]).encode()
    return subprocess.run([sys.executable, "-ISc", _TRIAL], input=trial, capture_output=True).returncode < 0
