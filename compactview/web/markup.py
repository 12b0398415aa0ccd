"""Recorded text as HTML. Raw HTML stays text, and no image is ever fetched."""

import json
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from compactview.history.text import clean

_markdown = MarkdownIt("js-default", {"breaks": True}).disable(["image", "lheading"])


def _render_token(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> Any:
    token = tokens[index]
    # The content security policy forbids the style attribute that aligns table cells.
    token.attrs.pop("style", None)
    if token.type == "link_open":
        token.attrs["rel"] = "noreferrer nofollow"
    elif token.type.startswith("heading"):
        # A message's headings are not part of the page's outline.
        token.tag = "p"
        token.attrs = {"class": "heading"} if token.nesting == 1 else {}
    return renderer.renderToken(tokens, index, options, env)


for _rule in ("link_open", "th_open", "td_open", "heading_open", "heading_close"):
    _markdown.add_render_rule(_rule, _render_token)


def markdown(text: str) -> SafeString:
    return SafeString(_markdown.render(clean(text)))


def without_marks(text: str) -> str:
    """The words of Markdown, for a one-line view."""
    words = []
    for token in _markdown.parse(text):
        words += [part.content or " " * part.type.endswith("break") for part in token.children or [token]] + [" "]
    return "".join(words)


def pretty_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
