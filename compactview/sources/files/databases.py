"""Opens another program's SQLite database without changing it, even while that program runs."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from compactview.sources.files.limits import BadFile
from compactview.sources.interface import OpenFile
from compactview.sources.reading import Reading

HEAD = "SQLite format 3\x00"


def write_ahead_log(database: Path) -> Path:
    return Path(f"{database.resolve()}-wal")


@contextmanager
def read_only(reading: Reading, file: OpenFile) -> Iterator[sqlite3.Connection]:
    """Yields a connection that sees one state throughout. An upload or a gzipped file is read from a copy."""
    path = reading.path
    with ExitStack() as stack:
        if path is None or _is_packed(file):
            path = Path(stack.enter_context(TemporaryDirectory()), "copy")
            with path.open("wb") as copy:
                shutil.copyfileobj(file.text.buffer, copy)
            for log in reading.bundle:
                if log.name == f"{Path(reading.name).name}-wal":
                    with log.open() as content, write_ahead_log(path).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
        # Without a log, nobody has it open. SQLite would create one, unless it is told that the file cannot change.
        mode = "mode=ro" if write_ahead_log(path).exists() else "immutable=1"
        try:
            database = stack.enter_context(closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)))
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            yield database
        except sqlite3.Error as error:
            raise BadFile(f"the database cannot be read: {error}") from None


def _is_packed(file: OpenFile) -> bool:
    place = file.data.tell()
    file.data.seek(0)
    start = file.data.read(len(HEAD))
    file.data.seek(place)
    return start != HEAD.encode()


def tables_of(database: sqlite3.Connection) -> set[str]:
    """Views are left out, since a query on one can run for ever."""
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
