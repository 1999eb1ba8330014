"""Comments beside the code: each is made once, and edited when its finding is settled or comes back."""

import re
from itertools import islice

from pipeline.bot import wording
from pipeline.bot.conversation import Conversation
from pipeline.bot.memory import MARKER
from pipeline.bot.outcome import Outcome
from pipeline.bot.placing import Placer
from pipeline.core.findings import Finding
from pipeline.core.text import count, one_line
from pipeline.report.safe_markdown import folded, prose
from pipeline.workspace.change import Change

_OURS = re.compile(rf"{MARKER}finding (\w+) (\w+) (open|explained|gone) -->\s*(.*)", re.DOTALL)
_FOLD = "What was found"
_MOST_OPEN = 30  # the summary has them all


def update_inline(page: Conversation, outcome: Outcome, change: Change) -> None:
    forge, report = page.forge, outcome.report
    findings = {finding.id: finding for finding in report.findings}
    check_of = {finding.id: check.name for check in outcome.checks for finding in check.report.findings}
    whole = {check.name for check in outcome.checks if check.is_whole}
    ours = [(c, found) for c in page.inline_comments if (found := _OURS.match(c.body)) and forge.is_us(c.author)]
    for comment, (name, check, was, text) in ((comment, found.groups()) for comment, found in ours):
        finding = findings.get(name)
        state = _state(finding) if finding or check in whole else was
        if state != was:
            body = _open(finding, outcome) if finding and state == "open" else _settled(finding, text, outcome.head)
            forge.edit_inline(page.pull.number, comment, _marked(name, check, state, body), is_settled=state != "open")
    memory, placer = outcome.memory, Placer(change)
    placed = ((f, line) for f in findings.values() if _state(f) == "open" and (line := placer.place(f)))
    known = {*memory.refused, *(found[1] for _, found in ours)}
    if new := [(finding, line) for finding, line in islice(placed, _MOST_OPEN) if finding.id not in known]:
        bodies = [(line, _marked(f.id, check_of[f.id], "open", _open(f, outcome))) for f, line in new]
        heading = f"{MARKER}review -->\nplanlock has {count(len(new), 'new finding')} on {outcome.head[:10]}."
        refused = forge.add_inline(page.pull, heading, bodies)
        memory.refused = [*memory.refused, *(finding.id for finding, line in new if line in refused)]


def _state(finding: Finding | None) -> str:
    return "gone" if finding is None else "explained" if finding.explanation and not finding.blocking else "open"


def _marked(name: str, check: str, state: str, body: str) -> str:
    return f"{MARKER}finding {name} {check} {state} -->\n{body}"


def _open(finding: Finding, outcome: Outcome) -> str:
    return "\n\n".join([wording.title(finding, outcome), *wording.details(finding, outcome)])


def _settled(finding: Finding | None, earlier: str, head: str) -> str:
    ending = f"\u2705 **Fixed** as of {head[:10]}"
    if finding:
        ending = f"{wording.ICONS['explained']} **Settled:** {prose(one_line(finding.explanation or '', 600))}"
    was_settled = re.fullmatch(
        rf"[^\n]*\s*<details><summary>{_FOLD}</summary>\s*(.*?)\s*</details>\s*", earlier, re.DOTALL
    )
    return f"{ending}\n\n{folded(_FOLD, [was_settled[1] if was_settled else earlier])}"
