"""Renders recorded text as HTML. HTML in the text is escaped, and images are never fetched."""

import json
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token

from compactview.analysis.text.identifiers import identifiers
from compactview.history.text import clean, escaped
from compactview.history.values import as_dicts
from compactview.repair.resume import NextRequest
from compactview.web.navigation import link

_markdown = MarkdownIt("js-default", {"breaks": True}).disable(["image", "lheading"])


def _render_token(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> Any:
    """Render a link, table or heading in a way that is safe inside our own page."""
    token = tokens[index]
    # The content security policy forbids the style attribute that aligns table cells.
    token.attrs.pop("style", None)
    if token.type.startswith("link"):
        env["in_link"] = token.nesting == 1
    if token.type == "link_open":
        token.attrs["rel"] = "noreferrer nofollow"
    elif token.type == "table_open":
        # A wide table scrolls by itself, which a keyboard must be able to do too.
        token.attrs["tabindex"] = "0"
    elif token.type.startswith("heading"):
        # A message's headings are not part of the page's outline.
        token.tag = "p"
        token.attrs = {"class": "heading"} if token.nesting == 1 else {}
    return renderer.renderToken(tokens, index, options, env)


def _render_words(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """Render plain text or inline code, with each identifier as a link to Search if `sources_in` is set."""
    text, conversation = tokens[index].content, env.get("sources_in")
    html, done = "", 0
    for found in identifiers(text) if conversation and not env.get("in_link") else ():
        address = link("search", q=found.text, conversation=conversation)
        html += escapeHtml(text[done : found.start])
        html += f'<a class="source" href="{escapeHtml(address)}" title="Find its sources">{escapeHtml(found.text)}</a>'
        done = found.end
    html += escapeHtml(text[done:])
    return f"<code>{html}</code>" if tokens[index].type == "code_inline" else html


for _rule in ("text", "code_inline"):
    _markdown.add_render_rule(_rule, _render_words)
for _rule in ("link_open", "link_close", "table_open", "th_open", "td_open", "heading_open", "heading_close"):
    _markdown.add_render_rule(_rule, _render_token)


def markdown(text: str, sources_in: str = "") -> SafeString:
    """Render Markdown. If `sources_in` is a conversation's id, identifiers link to a search in that conversation."""
    return render(parse(text), sources_in)


def parse(text: str) -> list[Token]:
    return _markdown.parse(clean(text))


def render(tokens: list[Token], sources_in: str = "") -> SafeString:
    return SafeString(_markdown.renderer.render(tokens, _markdown.options, {"sources_in": sources_in}))


def markdown_to_text(text: str) -> str:
    """Return the text without its Markdown syntax, for a preview on one line."""
    words = []
    for token in _markdown.parse(text):
        words += [part.content or " " * part.type.endswith("break") for part in token.children or [token]] + [" "]
    return "".join(words)


def pretty_json(value: object) -> str:
    return escaped(json.dumps(value, indent=2, ensure_ascii=False))


def request_outline(request: NextRequest) -> str:
    """Return a short form of a request: tools and messages are only counted, and long strings are cut."""
    counts = {
        name: f"… {len(as_dicts(request.body[name])):,} in all …"
        for name in ("tools", "messages")
        if name in request.body
    }
    return clean(f"anthropic-beta: {','.join(request.betas)}\n\n{pretty_json(_shortened(request.body | counts))}")


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    return f"{value[:70]}…" if isinstance(value, str) and len(value) > 80 else value
