"""Reads the messages in OpenCode's database that have changed since the last reading.

Only the tables `session`, `message` and `part` are read. Others hold the user's credentials.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress

from compactview.history.text import counted
from compactview.history.values import BadRecord, Json, decode
from compactview.sources.opencode import lines
from compactview.sources.reading import Reading

TABLES = frozenset({"session", "message", "part"})
VERSION_2 = "OpenCode 2's tables cannot be read yet; only those of OpenCode 1.x can"
# A row is stamped before it is committed, so the rows of the last moments are read once more.
_OVERLAP_MS = 10_000
_CHANGED = """
    SELECT id, session_id FROM message WHERE time_updated > :since
    UNION SELECT message_id, session_id FROM part WHERE time_updated > :since
"""
_LATEST = "SELECT max(time_updated) FROM ({})".format(
    " UNION ALL ".join(f"SELECT max(time_updated) AS time_updated FROM {table}" for table in sorted(TABLES))
)
NEVER = -1


def read_until(database: sqlite3.Connection, cursor: str) -> int:
    """Returns the time up to which the database was read. It is `NEVER` if the file has been restored or replaced."""
    with suppress(ValueError):
        moment, count, oldest = cursor.split(" ", 2)
        # Users delete messages, but no message appears in the past.
        if oldest == _oldest_session(database) and _created_by(database, int(moment)) <= int(count):
            return int(moment)
    return NEVER


def changed_lines(database: sqlite3.Connection, reading: Reading, since: int) -> Iterator[list[Json]]:
    """Yields the line of each changed session, and the lines of each changed message. It then moves the cursor."""
    until = min(int(time.time() * 1000) - _OVERLAP_MS, database.execute(_LATEST).fetchone()[0] or 0)
    changed: dict[str, set[str]] = {}
    for message, session in database.execute(_CHANGED, {"since": since}):
        changed.setdefault(session, set()).add(message)
    # Every column is asked for, because releases differ in which they have.
    for row in database.execute("SELECT * FROM session ORDER BY time_created, id"):
        if row["id"] in changed or row["time_updated"] > since:
            yield from _session_lines(database, reading, dict(row), changed.get(row["id"], set()))
    reading.cursor = f"{until} {_created_by(database, until)} {_oldest_session(database)}"


def report_unread_sessions(database: sqlite3.Connection, tables: set[str], reading: Reading) -> None:
    """Late 1.x releases have OpenCode 2's tables too, and the two may share one database."""
    if "session_message" in tables:
        (count,) = database.execute(
            "SELECT count(DISTINCT session_id) FROM session_message"
            " WHERE type = 'assistant' AND session_id NOT IN (SELECT session_id FROM message)"
        ).fetchone()
        if count:
            reading.report(None, f"{counted(count, 'session')} left out: {VERSION_2}")


def _oldest_session(database: sqlite3.Connection) -> str:
    return "".join(id for (id,) in database.execute("SELECT id FROM session ORDER BY time_created, id LIMIT 1"))


def _created_by(database: sqlite3.Connection, moment: int) -> int:
    return int(database.execute("SELECT count(*) FROM message WHERE time_created <= ?", [moment]).fetchone()[0])


def _session_lines(
    database: sqlite3.Connection, reading: Reading, row: Json, changed: set[str]
) -> Iterator[list[Json]]:
    session = row["id"]
    ids = [
        id
        for (id,) in database.execute(
            "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id", [session]
        )
    ]
    if not ids:
        return
    first = []
    with suppress(BadRecord):
        first = [_info(database, id) for id in ids[:2]]
    yield [lines.session_line(row | {"parentID": row["parent_id"], "time": {"updated": row["time_updated"]}}, first)]
    for previous, id in zip(["", *ids], ids, strict=False):
        if id not in changed:
            continue
        with reading.reporting(None, f"message {id}: "):
            info = _info(database, id)
            # A reply that is being written changes with every word.
            if not (reading.growing and id == ids[-1] and lines.is_unfinished(info)):
                parts = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [id]).fetchall()
                yield lines.message_lines(session, info, [_object(data) for (data,) in parts], previous)


def _info(database: sqlite3.Connection, id: str) -> Json:
    return _object(database.execute("SELECT data FROM message WHERE id = ?", [id]).fetchone()[0]) | {"id": id}


def _object(data: bytes) -> Json:
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(value := decode(data), dict):
            return value
    raise BadRecord("its data is not a JSON object")
