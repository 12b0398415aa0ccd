"""Collects one file's lines into chunks."""

from collections.abc import Iterator

from compactview.history.calls import Origin
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.values import Json, as_text
from compactview.sources.claude_code.chunks import Chunk, session_of
from compactview.sources.claude_code.homes import project_name
from compactview.sources.pool import Pool


class Collector:
    """`homes` maps sessions to their projects. Files that share it keep a subagent with its parent."""

    def __init__(self, pool: Pool, homes: dict[str, str], session: str = "") -> None:
        self.session = session
        self._pool = pool
        self._homes = homes
        self._chunk = Chunk(pool, session)
        self._file = ""

    def before(self, line: Json, origin: Origin) -> Iterator[Record]:
        """The chunk that this line ends, if any."""
        session = session_of(line) or self.session
        if self._chunk.is_full or (self.session and (session, origin.file) != (self.session, self._file)):
            yield from self.flush()
        self.session = self._chunk.session = session
        self._file = origin.file

    def add(self, line: Json, origin: Origin) -> None:
        if self.session not in self._homes and (folder := as_text(line.get("cwd"))):
            self._homes[self.session] = project_name(folder, origin.file) or DEFAULT_PROJECT
        self._chunk.add(line, origin)

    def flush(self) -> Iterator[Record]:
        """Bookkeeping lines that belong to no session are no conversation, and are passed over."""
        chunk, self._chunk = self._chunk, Chunk(self._pool, self.session)
        if chunk and chunk.session:
            yield chunk.record(self._homes.get(chunk.session, DEFAULT_PROJECT))
