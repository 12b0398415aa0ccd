from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from compactview.reports.incidents.document import Heading, Paragraph, Table, Verbatim, as_markdown

PIECES = [*"`*_[]()<>|~&#!\\-+=.:@ \n", "```", "1.", "a", "http://a.invalid/b", "www.a.invalid", "<img src=x>", "&lt;"]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip)
parse = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse


@given(hostile)
def test_any_text_stays_text_in_markdown(text):
    tokens = parse(as_markdown([Heading(1, text), Paragraph(text), Table([text], [[text]]), Verbatim(text)]))

    lines = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(child.content for child in line) for line in lines] == [" ".join(text.split())] * 4
    assert {child.type for line in lines for child in line} <= {"text", "code_inline"}
    assert (tokens[-1].type, tokens[-1].content) == ("fence", text + "\n")


def test_what_a_viewer_would_link_by_itself_is_code():
    text = "See https://a.invalid/x, www.a.invalid or @team (#12), at 14:02 in max_tokens."

    assert as_markdown([Paragraph(text)]) == (
        "See `https://a.invalid/x,` `www.a.invalid` or `@team` (`#12`), at 14:02 in max_tokens.\n"
    )


@given(hostile)
def test_a_paragraph_with_code_holds_no_other_markup(text):
    _, line, _ = parse(as_markdown([Paragraph(text, has_code=True)]))

    assert {child.type for child in line.children} <= {"text", "code_inline"}
