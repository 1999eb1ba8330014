"""Whatever the text, a Markdown parser finds only text and code in it."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.report.safe_markdown import fenced, prose, span
from pipeline.report.text_view import printable

PIECES = ["`", "```", "~~~", " ", "\n", "\r", "\u2028", "\\", "*", "_", "|", ",", "a", "@all", "#1", "!2", "<img src=x>", "</details>", "<!--", "![a](b)", "[a]: b", "www.a.com", "http://a", "/merge", "::error::", "##[error]", ":tada:", "&amp;", "$x$"]  # fmt: skip
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(derandomize=True, max_examples=400, deadline=None)
@given(HOSTILE)
def test_text_stays_text(text):
    source = f"Said: {prose(text)} and {span(text)}\n\n{fenced(text)}\n\nEnd"
    blocks = PARSER.parse(source)
    paragraph = ["paragraph_open", "inline", "paragraph_close"]
    assert [block.type for block in blocks] == [*paragraph, "fence", *paragraph]
    assert {child.type for child in blocks[1].children} <= {"text", "code_inline"}
    assert not re.search(
        r"[@#<$&]|!\d|www\.\w|://|:\w+:", "".join(c.content for c in blocks[1].children if c.type == "text")
    )
    assert not re.search(r"^\s*/|(?<!\w)@all\b", source.replace("\r", ""), re.MULTILINE)
    assert not re.search(r"^\s*::|##\[", printable(text), re.MULTILINE)


def test_plain_words_stay_plain_and_code_is_set_as_code():
    assert (
        prose("test_tax doesn't check `a + b`, or well-known fee(1).")
        == "`test_tax` doesn't check `a + b`, or well-known `fee(1)`."
    )
    assert fenced("@pytest.mark.skip") == "```\n@pytest.mark.skip\n```"
