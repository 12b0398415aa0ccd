"""The registry of formats."""

from compactview.history.records import Record
from compactview.sources.claude_code.format import ClaudeCode
from compactview.sources.exports.format import Exports
from compactview.sources.interface import Format, Guide, RecordFormat
from compactview.sources.litellm.format import LiteLLM
from compactview.sources.messages_api.format import MessagesApi
from compactview.sources.opencode.format import OpenCode
from compactview.sources.pi.format import Pi
from compactview.sources.purged.purges import Purges
from compactview.sources.raw_bodies.format import RawBodies
from compactview.sources.unsupported import Unsupported
from compactview.sources.zip_archives import ZipArchives

# Input goes to the first format that accepts it. Add a new one near the top: the lower ones accept the most.
FORMATS: list[Format] = [
    Purges(),
    Unsupported(),
    Pi(),
    OpenCode(),
    RawBodies(),
    LiteLLM(),
    ClaudeCode(),
    MessagesApi(),
    Exports(),
]
FORMATS.append(ZipArchives(FORMATS))


class UnknownFormat(LookupError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the store holds records in the format {name!r}; upgrade compactview to read them")


def guides() -> list[Guide]:
    return sorted((guide for format in FORMATS for guide in format.guides), key=lambda guide: guide.name.casefold())


def record_formats() -> list[RecordFormat]:
    return [format for format in FORMATS if isinstance(format, RecordFormat)]


def of(record: Record) -> RecordFormat:
    for format in FORMATS:
        if getattr(format, "name", None) == record.format and isinstance(format, RecordFormat):
            return format
    raise UnknownFormat(record.format)
