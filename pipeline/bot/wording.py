"""A finding as the summary and the inline comments show it."""

from pipeline.bot.outcome import Outcome
from pipeline.bot.remarks import ordered
from pipeline.checks.prove import HIDES
from pipeline.core.findings import Finding
from pipeline.core.text import clip, one_line
from pipeline.report import phrases
from pipeline.report.safe_markdown import fenced, folded, prose

ICONS = {"error": "\u274c", "warning": "\u26a0\ufe0f", "explained": "\U0001f4ac"}
_MOST_LINES = 16
_LONGEST_BLOCK = 1500
_LONGEST_TEST = 6000


def title(finding: Finding, outcome: Outcome, place: str = "") -> str:
    proof = outcome.proofs.get(finding.id)
    message = prose(one_line(finding.message.replace(f" [{proof}]", ""), 300))
    mark = proof and (f"\u2014 **{proof}**" if proof == HIDES else f"\u2014 the old test {proof}")
    return " ".join(filter(None, (ICONS[phrases.level(finding)], f"**{finding.rule}**", place, message, mark)))


def details(finding: Finding, outcome: Outcome) -> list[str]:
    if remark := next((remark for remark in outcome.memory.reviews.remarks if remark.id == finding.id), None):
        concerns = ordered(remark)
        blocks = [_block(concerns[0].quote)]
        blocks += [f"{prose(c.raised_by)}: {prose(one_line(c.problem, _LONGEST_BLOCK))}" for c in concerns]
        if test := concerns[0].test:
            shown = [prose(test.path), fenced(clip(test.content, _LONGEST_TEST), "python" * test.path.endswith(".py"))]
            blocks.append(
                folded("The reviewer's test", shown + [_block(concerns[0].evidence)] * bool(concerns[0].evidence))
            )
    else:
        blocks = [_block("\n".join(edit), "diff")] if (edit := phrases.edit_lines(finding)) else []
        blocks += [_block(finding.evidence)] if finding.evidence else []
    if finding.explanation:
        blocks.append(f"**Reason:** {prose(one_line(finding.explanation, 600))}")
    elif finding.fix:
        blocks.append(f"**Fix:** {prose(one_line(finding.fix, 600))}")
    return blocks


def _block(text: str, language: str = "") -> str:
    lines = text.strip("\n").splitlines()
    kept = lines if len(lines) <= _MOST_LINES else [*lines[:4], "...", *lines[5 - _MOST_LINES :]]
    return fenced(clip("\n".join(kept), _LONGEST_BLOCK), language)
