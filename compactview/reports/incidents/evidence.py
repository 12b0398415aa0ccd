"""Writes the Evidence section of an incident report, which quotes the original messages."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping

from compactview.history.content import items
from compactview.history.messages import Message
from compactview.history.phrases import normalised, occurrences, wording
from compactview.history.text import clean, counted, one_line
from compactview.reports.conversations.attachments import as_file, is_picture
from compactview.reports.incidents.document import Heading, Paragraph, Part, Picture, Verbatim
from compactview.reports.incidents.incident import Incident
from compactview.reports.periods import moment
from compactview.sources.files.limits import MIB

MAX_CHARACTERS = 20_000
MAX_PICTURE_BYTES = 8 * MIB
_SPEAKERS = {"human": "user", "assistant": "model", "tool": "tool output", "notice": "client"}


def evidence(incident: Incident, messages: Mapping[int, Message], hide: Callable[[str], str]) -> Iterator[Part]:
    """Yield each message's heading, text and pictures. `hide` masks the secrets in a text."""
    room = MAX_PICTURE_BYTES
    for position, entry in incident.evidence.items():
        call, message = incident.calls[entry.call_id], messages[position]
        yield Heading(3, f"Message {entry.origin}: {_SPEAKERS.get(entry.voice, entry.voice)}")
        source = f"{call.file}:{call.line}" if call.line else call.file
        facts = [
            ", ".join(incident.reasons[position]).capitalize(),
            f"call {call.number}",
            moment(call.started_at),
            source,
        ]
        yield Paragraph(" · ".join(facts), tone="muted")
        # Masked before it is cut, since half a secret is no longer recognised.
        if text := hide(clean(wording(message))):
            yield from _excerpt(text, incident.phrase)
        for item in items(message):
            label = f"{item.kind.capitalize()} ({one_line(hide(item.label))})"
            if is_picture(item) and len((file := as_file(item)).data) <= room and file.media_type.startswith("image/"):
                room -= len(file.data)
                yield Picture(label, file.media_type, b64encode(file.data))
            elif item.kind in ("image", "document", "upload"):
                yield Paragraph(f"{label}: the file is not in this report.", tone="muted")
    if left_out := len(incident.reasons) - len(incident.evidence):
        yield Paragraph(f"Left out for length: {counted(left_out, 'more message')}.", tone="muted")


def _excerpt(text: str, phrase: str) -> Iterator[Part]:
    """Yield the text or, if it is too long, the part around the phrase."""
    if len(text) <= MAX_CHARACTERS:
        yield Verbatim(text)
        return
    said, _ = next(occurrences(normalised(phrase), text), (0, 0))
    start = min(max(0, said - MAX_CHARACTERS // 2), len(text) - MAX_CHARACTERS)
    yield Verbatim(text[start : start + MAX_CHARACTERS])
    yield Paragraph(f"These are characters {start + 1:,} to {start + MAX_CHARACTERS:,} of {len(text):,}.", tone="muted")
