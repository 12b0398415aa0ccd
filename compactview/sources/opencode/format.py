"""How OpenCode's exports and databases are recognised, and what the archive keeps at hand of their lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from compactview.history.records import Record
from compactview.history.values import BadRecord, Json, as_dict, as_dicts, as_text, canonical
from compactview.sources import unsupported
from compactview.sources.files import databases
from compactview.sources.files.bundles import Bundle
from compactview.sources.files.json_values import Value
from compactview.sources.files.limits import BadFile
from compactview.sources.interface import Guide, OpenFile, Parser
from compactview.sources.opencode import database, lines
from compactview.sources.opencode.lines import KIND
from compactview.sources.opencode.replay import OpenCodeBuilder
from compactview.sources.reading import Reading
from compactview.sources.sessions.converted import ConvertedFormat
from compactview.sources.sessions.format import SessionParser

_LINE_FIELDS = (
    *(KIND, "sessionID", "parentID", "version", "updated", "cwd", "id", "previous", "revision", "index", "created"),
    *("tokens", "finish", "has_begun", "retries", "compaction", "callID", "compacted", "subagent"),
)
_INFO_FIELDS = ("time", "providerID", "modelID", "parentID", "mode", "summary", "error")
# Releases other than the stable one have their name in the file's.
_DATABASE_FILE = re.compile(r"opencode[\w.-]*\.db(-wal|-shm)?")
# What lies beside the database: credentials, copies of the user's files, and the sessions of releases before 1.2.
_NEIGHBOURS = ("auth.json", "mcp-auth.json", "bin", "log", "repos", "snapshot", "storage", "tool-output", "worktree")


class OpenCode(ConvertedFormat):
    name = "opencode"
    description = "an OpenCode export or database"
    guides = (
        Guide(
            name="OpenCode 1.x",
            where="`opencode.db` from 1.2 on, which is only read and may be in use, or a file from `opencode export`",
            command="compactview import ~/.local/share/opencode/opencode.db --watch",
            tells="Every message, subagent and pruned result, each summary with its exact cut, and each call's usage",
            lacks="The system prompt, the calls that write titles, and turns that were undone before the import. An "
            "export lacks the session's subagents",
        ),
    )
    fields = dict.fromkeys(_LINE_FIELDS) | {"info": dict.fromkeys(_INFO_FIELDS)}

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading, self)

    def skips(self, path: Path) -> bool:
        return (
            path.name in _NEIGHBOURS
            and path.absolute().parent.name == "opencode"
            and any(path.parent.glob("opencode*.db"))
        )

    def bundle(self, names: Sequence[str]) -> Bundle | None:
        found = sorted(filter(_DATABASE_FILE.fullmatch, names), reverse=True)
        lead = next((name for name in found if name.endswith(".db")), None)
        logs = [name for name in found if not name.endswith(".db")]
        return Bundle(lead, [lead, *logs], has_index=False) if lead else None

    def companions(self, path: Path) -> Iterable[Path]:
        return [databases.write_ahead_log(path)] if path.suffix in (".db", ".sqlite") else ()

    def is_line(self, line: Json, session: str) -> bool:
        return isinstance(line.get(KIND), str) and bool(self.named_session(line))

    def label(self, line: Json) -> str:
        return "OpenCode export"

    def named_session(self, line: Json) -> str:
        return as_text(line.get("sessionID"))

    def is_side_copy(self, fields: Json) -> bool:
        """Any message may have been superseded by a later revision."""
        return True

    def line_id(self, session: str, number: int | None, fields: Json) -> str:
        """A fork gives its copies new ids, but keeps their times."""
        if fields[KIND] == "session":
            return f"{session} {fields.get('updated')}"
        return canonical([KIND, fields.get("created") or fields.get("id"), fields.get("index"), fields[KIND]])

    def line_link_keys(self, fields: Json) -> Iterable[tuple[str, str]]:
        if fields[KIND] == "session":
            return [("session", as_text(fields.get("parentID")))]
        if fields[KIND] == "reply" and (time := as_dict(as_dict(fields.get("info")).get("time"))).get("completed"):
            return [("call", canonical([time, fields.get("tokens")]))]
        return ()

    def session_builder(self, first_chunks: Sequence[Record]) -> OpenCodeBuilder:
        return OpenCodeBuilder(first_chunks)


class _Parser(SessionParser):
    """Reads a database, an export, or the lines that either has become in one of compactview's own exports."""

    def accepts_file(self, head: str) -> bool:
        found = _DATABASE_FILE.fullmatch(Path(self.reading.name).name)
        if found and found[1] == "-wal" and head:
            raise BadFile("this holds the latest changes to OpenCode's database; give the database along with it")
        return head.startswith(databases.HEAD)

    def read_file(self, file: OpenFile) -> Iterator[Record]:
        reading = self.reading
        with databases.read_only(reading, file) as connection:
            tables = databases.tables_of(connection)
            if not tables >= database.TABLES:
                unsupported.refuse_database(tables)
                return
            reading.recognise("OpenCode database")
            since = database.read_until(connection, reading.cursor)
            for unit in database.changed_lines(connection, reading, since):
                with reading.reporting(None):
                    yield from self._add(unit)
                if since != database.NEVER:
                    # A message that is read again unchanged is then the same record again.
                    yield from self.flush()
            database.report_unread_sessions(connection, tables, reading)

    def accepts(self, value: Value) -> bool:
        is_export = as_text(as_dict(value.data.get("info")).get("id")).startswith("ses") and "messages" in value.data
        return is_export or super().accepts(value)

    def read(self, value: Value) -> Iterator[Record]:
        if KIND not in value.data:
            return self._read_export(value.data["info"], as_dicts(value.data["messages"]))
        revision = value.data.get("revision")
        is_counted = isinstance(revision, list) and all(
            isinstance(n, int) for n in [*revision, value.data.get("index")]
        )
        if "id" in value.data and not is_counted:
            raise BadRecord("this line of an OpenCode message is damaged")
        return super().read(value)

    def _read_export(self, info: Json, messages: list[Json]) -> Iterator[Record]:
        if any("type" in message and "parts" not in message for message in messages):
            raise BadFile("this is an export of OpenCode 2, which cannot be read yet; only those of OpenCode 1.x can")
        infos = [as_dict(message.get("info")) for message in messages]
        yield from self._add([lines.session_line(info, infos[:2])])
        previous = ""
        for number, (own, message) in enumerate(zip(infos, messages, strict=True), 1):
            with self.reading.reporting(None, f"message {number}: "):
                yield from self._add(lines.message_lines(info["id"], own, as_dicts(message.get("parts")), previous))
            previous = as_text(own.get("id")) or f"message {number}"

    def _add(self, converted: list[Json]) -> Iterator[Record]:
        for line in converted:
            yield from self.add_line(line, None)
