"""Reads files into memory, for an analysis without a store."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.records import DEFAULT_PROJECT, Problem, Record
from compactview.sources import formats
from compactview.sources.calls import read_calls
from compactview.sources.exports.format import LABEL as EXPORT
from compactview.sources.files.paths import inputs
from compactview.sources.pool import Pool
from compactview.sources.reader import Reader
from compactview.sources.sessions.copies import SessionProjects


class Gathered(NamedTuple):
    # Each project's calls.
    projects: list[list[Call]]
    problems: list[Problem]


def gather(paths: Iterable[Path], progress: Callable[[str, int, int | None], None] | None = None) -> Gathered:
    projects: dict[str, dict[bytes, Record]] = defaultdict(dict)
    problems: list[Problem] = []
    session_projects: dict[str, str] = {}
    pool, placed, sequence = Pool(capacity=None), SessionProjects(), 0
    for source in inputs(paths):
        try:
            with source.open() as stream:
                reader = Reader(
                    stream,
                    source.name,
                    path=source.file,
                    bundle=source.bundled_files(),
                    pool=pool,
                    session_projects=session_projects,
                )
                size = source.size
                for record in reader:
                    record.sequence = sequence = sequence + 1
                    record.remainder = record.encoded_envelope = b""
                    placed.place(record, may_move=reader.format != EXPORT)
                    projects[record.project].setdefault(record.key, record)
                    if progress:
                        progress(source.name, reader.bytes_read, size)
        except OSError as error:
            problems.append(Problem(source.name, None, f"cannot be read: {error.strerror}"))
            continue
        if reader.is_log or source.named:
            problems += reader.problems
    _move_traffic_to_transcripts(projects)
    calls = [read_calls(list(records.values())) for records in projects.values()]
    return Gathered(calls, list(dict.fromkeys(problems)))


def _move_traffic_to_transcripts(projects: dict[str, dict[bytes, Record]]) -> None:
    """Calls are merged only within a project, and API traffic seldom names one."""
    sessions = {formats.of(each).session(each): name for name, records in projects.items() for each in records.values()}
    for record in list(projects.get(DEFAULT_PROJECT, {}).values()):
        if (session := formats.of(record).client_session(record)) and session in sessions:
            record.project = sessions[session]
            projects[record.project][record.key] = projects[DEFAULT_PROJECT].pop(record.key)
