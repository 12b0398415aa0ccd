"""The names that people know a session by: its project, its title and its user."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.messages import VOICE_KEY
from compactview.history.records import Record
from compactview.history.values import Json, as_dict, as_text, decode
from compactview.sources import folders
from compactview.sources.interface import CallBuilder, CallChanges
from compactview.sources.sessions.chunks import Extract, lines_of, session_of

# The kinds of line that give a title, each with the field that holds it. A later kind overrules an earlier one.
TITLE_FIELDS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_WORKTREE_FIELDS = ("originalCwd", "worktreePath")
# Where the client saves long output. That shows the home folder even if the repository is on another drive.
_OUTPUT_FIELDS = ("persistedOutputPath", "outputFile")


class Title(NamedTuple):
    rank: int
    line: int
    text: str
    # The line that a `summary` describes. The client also writes other sessions' summaries into a file.
    leaf: str


def added_to(extract: Extract, line: Json) -> Extract:
    """Returns the extract with what the line says about its session's names."""
    kind = as_text(line.get("type"))
    if kind in TITLE_FIELDS:
        title = as_text(line.get(TITLE_FIELDS[kind]))
        message = {"role": "user", "content": title, VOICE_KEY: "notice"} if title.strip() else None
        return Extract(_texts(line, ("leafUuid",)), message)
    fields = extract.fields | _texts(line, ("cwd",) if kind in ("user", "assistant", "system") else ())
    if worktree := _texts(as_dict(line.get("worktreeSession")), _WORKTREE_FIELDS):
        fields["worktreeSession"] = worktree
    if outputs := _texts(as_dict(line.get("toolUseResult")), _OUTPUT_FIELDS):
        fields["toolUseResult"] = as_dict(fields.get("toolUseResult")) | {
            name: folders.home_of(path) for name, path in outputs.items()
        }
    return Extract(fields, extract.message)


def _texts(value: Json, names: Iterable[str]) -> Json:
    return {name: value[name] for name in names if isinstance(value.get(name), str)}


def _lines(chunk: Record) -> list[Json]:
    return [fields for _, fields, _ in lines_of(chunk)]


def working_directory(chunk: Record) -> str:
    return _first(as_text(fields.get("cwd")) for _, fields, _ in lines_of(chunk))


def repository(chunk: Record) -> str:
    """Branches are not extracted, since their names would outlive a purge. They count while the file is being read."""
    return project_name(_root_folder(decode(chunk.remainder) if chunk.remainder else _lines(chunk)), chunk.origin.file)


def user(chunk: Record) -> str:
    working = (line.get("cwd") for _, line, _ in lines_of(chunk))
    results = (as_dict(line.get("toolUseResult")) for _, line, _ in lines_of(chunk))
    outputs = (result.get(name) for result in results for name in _OUTPUT_FIELDS)
    return _first(folders.user_of(as_text(path)) for path in chain(working, outputs))


def _titles(chunk: Record) -> Iterator[Title]:
    for number, fields, message in lines_of(chunk):
        if fields["type"] in TITLE_FIELDS and message and not message.is_missing:
            rank = list(TITLE_FIELDS).index(fields["type"])
            yield Title(rank, number or 0, message.text, as_text(fields.get("leafUuid")))


def project_name(working_directory: str, file: str) -> str:
    """Returns the name of the repository in which the session started.

    A subagent may start in a subfolder, but the client saves its file under a name made from the session's folder.
    """
    saved_under = set(folders.parts_of(file))
    parts = re.split(r"[/\\]", working_directory.rstrip("/\\"))
    for count in range(len(parts), 1, -1):
        if re.sub(r"[^A-Za-z0-9]", "-", "-".join(parts[:count])) in saved_under:
            return folders.repository_of("/".join(parts[:count]))
    return folders.repository_of(working_directory)


def _root_folder(lines: list[Json]) -> str:
    """Returns the first working directory, or the repository above or beside it if the lines show one."""
    first = next((line for line in lines if as_text(line.get("cwd"))), {})
    root, branch = as_text(first.get("cwd")), as_text(first.get("gitBranch"))
    for line in lines:
        worktree, folder = as_dict(line.get("worktreeSession")), as_text(line.get("cwd"))
        if worktree and _lies_in(root, as_text(worktree.get("worktreePath"))):
            root = as_text(worktree.get("originalCwd")) or root
        # A folder above on the same branch is the same repository. Outside any, the branch is empty or HEAD.
        is_same_branch = branch not in ("", "HEAD") and line.get("gitBranch") == branch
        if folder != root and is_same_branch and _lies_in(root, folder):
            root = folder
    return root


def _lies_in(folder: str, above: str) -> bool:
    if not above or not (depth := len(parts := folders.parts_of(above))):
        return False
    return folders.parts_of(folder)[:depth] == parts and depth > len(folders.parts_of(folders.home_of(above)))


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")


class _Names(NamedTuple):
    title: str = ""
    user: str = ""
    repository: str = ""


@dataclass
class _Session:
    user: str = ""
    repository: str = ""
    last_time: str = ""
    title: Title | None = None
    line_ids: set[str] = field(default_factory=set)
    # The summaries whose line has not been seen.
    waiting: list[Title] = field(default_factory=list)

    def add(self, chunk: Record) -> None:
        lines = _lines(chunk)
        self.user = self.user or user(chunk)
        # A project that is not named after any part of the path was chosen by somebody.
        if not self.line_ids and chunk.project in folders.parts_of(working_directory(chunk)):
            self.repository = repository(chunk)
        self.line_ids.update(filter(None, (as_text(fields.get("uuid")) for fields in lines)))
        self.last_time = max([self.last_time, *(as_text(fields.get("timestamp")) for fields in lines)])
        titles = [*self.waiting, *_titles(chunk)]
        self.waiting = [title for title in titles if title.leaf and title.leaf not in self.line_ids]
        own = [title for title in titles if not title.leaf or title.leaf in self.line_ids]
        self.title = max([*own, self.title] if self.title else own, default=None)


class NamedCalls(CallBuilder):
    """Adds the title, user and repository of their sessions to the calls of another builder."""

    def __init__(self, builder: CallBuilder) -> None:
        self._builder = builder
        self._sessions: dict[str, _Session] = {}
        # What the calls so far were given, by their sessions.
        self._given: dict[tuple[str, ...], _Names] = {}

    def add(self, records: Sequence[Record]) -> CallChanges:
        """Starts over if a name has changed, which happens only a few times in a session."""
        changes = self._builder.add(records)
        for chunk in records:
            self._sessions.setdefault(session_of(chunk), _Session()).add(chunk)
        if all(self._names(sessions) == names for sessions, names in self._given.items()):
            return changes
        self._given = {}
        return CallChanges(list(self.calls()), [], starts_over=True)

    def calls(self) -> Iterable[Call]:
        return self._builder.calls()

    def amend(self, call: Call) -> Call:
        call = self._builder.amend(call)
        if not call.sessions:
            return call
        if call.sessions not in self._given:
            self._given[call.sessions] = self._names(call.sessions)
        if (names := self._given[call.sessions]) == _Names():
            return call
        return replace(call, title=names.title, user=call.user or names.user, repository=names.repository)

    def _names(self, ids: tuple[str, ...]) -> _Names:
        """Of a session and its forks, the latest gives the title."""
        sessions = [self._sessions[id] for id in ids if id in self._sessions]
        titles = [(each.title.rank, each.last_time, each.title.text) for each in sessions if each.title]
        return _Names(
            title=max(titles)[-1] if titles else "",
            user=_first(each.user for each in sessions),
            repository=_first(each.repository for each in sessions),
        )
