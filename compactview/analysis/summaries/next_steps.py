"""What a summary tells the agent to do next."""

import re

from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.summary_wrappers import without_wrapper

_NEXT = r"(?:(?:optional|immediate|suggested|recommended) )?next(?: (?:steps?|actions?|up))?|nächster? schritte?"
_PENDING = (
    r"(?:pending|remaining|open|outstanding)(?: (?:tasks?|work|items?|steps?))?|(?:still |left )?to[ -]?do(?: list|s)?"
    r"|offene? (?:aufgaben|punkte)|offen|noch zu tun"
)
# A label opens its line or a sentence. It is followed by a colon, or stands alone as a heading.
_LABEL = re.compile(
    rf"(?:^(?P<marker>[ \t]*(?:[-*#]+ +)?[*_<]*(?:\d{{1,2}}\. +)?[*_]*)|(?<=[.!] ))(?:(?P<next>{_NEXT})|{_PENDING})"
    r"[*_>]*(?: ?\([^()\n]{0,60}\))?[*_]*(?::[*_]*|[ \t]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(
    r"^(?:#+ |</?\w|[*_]*(?:\d{1,2}\. +)?[*_]*[A-ZÄÖÜ][\w /&-]{2,40}[*_]*:[*_]*[ \t]*$)", re.MULTILINE
)
_ANNOUNCEMENT = re.compile(
    r"\bnext (?:step|action)s? (?:is|are|would be|will be)\b|^next,|\bwhat remains is\b|\bals nächstes\b", re.IGNORECASE
)


def next_step(summary: str) -> str:
    """Returns the passage in which the summary names the next step, or else its open tasks. Empty if it has neither."""
    return next(iter(planned_work(summary)), "")


def planned_work(summary: str) -> list[str]:
    """Returns every passage about work that is still to be done, starting with the one about the very next step."""
    text = without_wrapper(summary)
    # A summariser may think aloud before it writes, so the last passage of a kind is the one that counts.
    labels = list(_LABEL.finditer(text))[::-1]
    immediate = [_passage(text, label) for label in labels if label["next"]]
    announced = [sentence for sentence in sentences(text) if _ANNOUNCEMENT.search(sentence)][::-1]
    pending = [_passage(text, label) for label in labels if not label["next"]]
    return list(filter(None, [*immediate, *announced, *pending]))


def _passage(text: str, label: re.Match[str]) -> str:
    rest = text[label.end() :]
    first_line, _, below = rest.partition("\n")
    if first_line.strip() and not re.search(r"[#\d]", label["marker"] or ""):
        return first_line.strip()
    heading = _HEADING.search(below)
    return f"{first_line}\n{below[: heading.start() if heading else None]}".strip()
