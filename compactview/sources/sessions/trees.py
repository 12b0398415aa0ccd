"""Makes the calls of a session in which each entry names the entry before it.

A format's builder calls `enter` for each entry, and then says what the entry did to the context.
"""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from compactview.history.calls import Boundary, Call, Origin
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import VOICE_KEY, Message
from compactview.history.usage import UNLISTED, Usage
from compactview.sources import folders
from compactview.sources.sessions.replaying import Line, Run
from compactview.sources.sessions.system_prompts import preamble_in

_OTHER_SUMMARY = {"type": "text", "text": "Another summary:"}


class Identity(NamedTuple):
    # The call's name, unless it is a copy of an earlier call.
    name: str
    # What every copy of the call has, whichever ids a fork or a migration gave it.
    shared: Hashable


@dataclass(slots=True, eq=False)
class _Held:
    """A context, along with the entry that each of its messages came from."""

    before: "_Held | None"
    entry: str
    context: Context

    def items(self) -> list[tuple[str, Message]]:
        found, held = [], self
        while held.before is not None:
            found.append((held.entry, held.context.message))
            held = held.before
        return found[::-1]


_NOTHING = _Held(None, "", EMPTY)


class _State(NamedTuple):
    held: _Held = _NOTHING
    # The call that the next one continues, and the latest call even if it failed.
    follows: str = ""
    latest: str = ""
    # The messages since the latest call.
    unread: tuple[Message, ...] = ()
    complete: bool = True
    model: str = ""
    system_prompt: tuple[Message, ...] = ()
    # The entries whose tool results are still in the context, but cleared.
    cleared: frozenset[str] = frozenset()


class Tree:
    def __init__(self, run: Run, agent: str = "", *, keeps_summaries: bool = False) -> None:
        """With `keeps_summaries`, an earlier summary that lies within the kept tail stays in the context."""
        self._keeps_summaries = keeps_summaries
        self._run = run
        self._agent = agent
        self._user = folders.user_of(run.folder)
        self._repository = folders.repository_of(run.folder)
        self._folders = folders.parts_of(run.folder)
        self._state = _State()
        self._states: dict[str, _State] = {}
        self._parents: dict[str, str] = {}
        # The entries before which a part of the history is unknown.
        self._gaps: set[str] = set()
        self._seen = Counter[Hashable]()
        # The id of the current entry.
        self.entry = ""

    @property
    def model(self) -> str:
        return self._state.model

    def enter(self, entry: str, parent: str) -> None:
        """An empty parent starts a history. If it is unknown, the entry before stands in, with a gap."""
        if self.entry:
            self._states[self.entry] = self._state
        if not parent:
            self._state = _State()
        elif parent in self._states:
            self._state = self._states[parent]
        else:
            self._state, parent = self._state._replace(complete=False), self.entry
            self._gaps.add(entry)
        self.entry, self._parents[entry] = entry, parent

    def holds_call(self, tool: str) -> bool:
        """Whether the latest reply in the context has this tool call."""
        messages = (node.message for node in self._state.held.context.backwards())
        return tool in next((message.tool_calls for message in messages if message.role == "assistant"), ())

    def set_model(self, model: str) -> None:
        self._state = self._state._replace(model=model)

    def add_to_system_prompt(self, message: Message) -> None:
        self._state = self._state._replace(system_prompt=(*self._state.system_prompt, message))

    def add(self, message: Message) -> None:
        state = self._state
        held = self._extended(state.held, [(self.entry, message)])
        self._state = state._replace(held=held, unread=(*state.unread, message))

    def call(self, line: Line, identity: Identity, *, joins_history: bool, **fields: Any) -> Call:
        """Records a call on the current context. `fields` are those of `Call`."""
        call, state = self._record(line, identity, **fields), self._state
        self._state = _State(
            self._extended(state.held, [(self.entry, call.reply)]) if joins_history and call.reply else state.held,
            state.follows if call.error and not joins_history else call.name,
            call.name,
            (),
            state.complete,
            state.model if call.boundary or call.writes_summary else call.model or state.model,
            state.system_prompt,
            state.cleared,
        )
        return call

    def side_call(self, line: Line, identity: Identity, purpose: str, **fields: Any) -> None:
        """Records a call of which only the bill is known. It is listed like a subagent's, under its purpose."""
        usage: Usage = fields["usage"]
        if not fields.get("writes_summary"):
            fields["usage"] = replace(usage, iterations=(usage.iterations[0]._replace(type=UNLISTED),))
        self._record(line, identity, agent=purpose, context=None, preamble=None, follows="", **fields)

    def summarise(self, line: Line, identity: Identity, first_kept: str, boundary: Boundary, **fields: Any) -> None:
        """Replaces the history before the entry `first_kept` with the line's message."""
        path = self._path_from(first_kept)
        tail = [item for item in self._state.held.items() if item[0] in path]
        kept = [item for item in tail if item[1].voice != "summary"]
        opening = [(self.entry, line.message)] if line.message else []
        held = self._extended(_NOTHING, [*opening, *kept])
        # If the cut names an entry that was not read, any of the messages may have been kept.
        unresolved = 0 if path else max(1, self._state.held.context.length)
        boundary = replace(boundary, kept=tuple(item[1] for item in kept), after=held.context, unresolved=unresolved)
        self.call(line, identity, joins_history=False, boundary=boundary, reply=line.message, **fields)
        if self._keeps_summaries and len(kept) < len(tail):
            tail = [(entry, self.as_notice(message)) for entry, message in tail]
            held = self._extended(_NOTHING, [*opening, *sorted(tail, key=lambda item: -path[item[0]])])
        if not path:
            self._gaps.add(self.entry)
        # A gap before the tail no longer matters, since the summary has replaced that part.
        has_whole_tail = self._state.complete or not kept or self._gaps.isdisjoint(path.keys() - {first_kept})
        self._state = self._state._replace(held=held, complete=bool(path) and has_whole_tail)

    def as_notice(self, summary: Message) -> Message:
        """Returns a summary that is in the context without standing for its history, as a message of its own."""
        if summary.voice != "summary":
            return summary
        other = Message(
            {"role": "user", "content": [_OTHER_SUMMARY, *summary.blocks], VOICE_KEY: "notice"}, summary.key
        )
        return self._run.kept_summaries.setdefault(summary.key, other)

    def start_afresh(self, first_kept: str) -> None:
        """Drops the history before the entry `first_kept`, because the user asked for a new conversation."""
        path = self._path_from(first_kept)
        kept = [item for item in self._state.held.items() if item[0] in path]
        self._state = self._state._replace(held=self._extended(_NOTHING, kept), follows="", latest="", unread=())

    def edit(self, line: Line, identity: Identity, edits: Mapping[str, Message | None], at: datetime | None) -> None:
        """Replaces or removes the messages of these entries. A replaced tool result stays, and counts as cleared."""
        items, cleared = self._state.held.items(), self._state.cleared
        changed = {entry for entry, new in edits.items() if new is None or entry not in cleared}
        if not (edited := [index for index, (entry, _) in enumerate(items) if entry in changed]):
            return
        left = []
        for entry, message in items:
            if (new := edits.get(entry, message)) is not None:
                left.append((entry, message if message.tool_results else new))
        results = {entry for entry, message in left if entry in edits and message.tool_results}
        boundary = Boundary(kind="clearing", edited=tuple(edited))
        self.call(line, identity, joins_history=False, boundary=boundary, started_at=at)
        self._state = self._state._replace(held=self._extended(_NOTHING, left), cleared=cleared | results)

    def indexes_before(self, first: str) -> tuple[int, ...]:
        """Returns the places in the context of the messages that are older than the entry `first`."""
        path = self._path_from(first)
        return tuple(index for index, (entry, _) in enumerate(self._state.held.items()) if path and entry not in path)

    def remove(self, indexes: Container[int]) -> None:
        left = [item for index, item in enumerate(self._state.held.items()) if index not in indexes]
        self._state = self._state._replace(held=self._extended(_NOTHING, left))

    def finish(self, line: Line) -> None:
        """Files the messages that no call has read, given the session's last line."""
        state = self._state
        if call := self._run.calls.get(state.latest):
            call.trailing = max(call.trailing, state.unread, key=len)
        elif any(message.voice == "human" for message in state.unread):
            name = f"unanswered {line.record.envelope['session']}"
            self._record(line, Identity(name, name))

    def _path_from(self, first: str) -> dict[str, int]:
        """Returns each entry back to `first`, with its distance. It is empty if `first` is no ancestor."""
        path: dict[str, int] = {}
        entry = self.entry
        while entry and entry not in path:
            path[entry] = len(path)
            if entry == first:
                return path
            entry = self._parents[entry]
        return {}

    def _extended(self, held: _Held, items: Iterable[tuple[str, Message]]) -> _Held:
        contexts = self._run.contexts
        for entry, message in items:
            if (context := contexts.get((held.context, message))) is None:
                context = contexts[held.context, message] = Context(held.context, message)
            held = _Held(held, entry, context)
        return held

    def _preamble(self) -> Message | None:
        pieces = self._state.system_prompt
        key = b"".join(piece.key for piece in pieces)
        if pieces and key not in self._run.preambles:
            self._run.preambles[key] = preamble_in(Message.joined(pieces))
        return self._run.preambles.get(key)

    def _record(self, line: Line, identity: Identity, **fields: Any) -> Call:
        """Returns the new call, or the original if it is a copy. Two entries of one session are never copies."""
        run, state, record = self._run, self._state, line.record
        self._seen[identity.shared] += 1
        shared = identity.shared, self._seen[identity.shared]
        if shared in run.names:
            return run.calls[run.names[shared]]
        # A relay may give one id to every reply.
        name = f"{identity.name} {len(run.calls)}" if identity.name in run.calls else identity.name
        previous = run.calls.get(state.latest)
        defaults: dict[str, Any] = {
            "context": state.held.context,
            "preamble": self._preamble(),
            "agent": self._agent,
            "follows": state.follows,
            "model": state.model,
        }
        run.names[shared] = name
        call = run.calls[name] = Call(
            project=record.project,
            origin=Origin(record.origin.file, line.number),
            records=(run.first_record,),
            name=name,
            user=record.user or self._user,
            title=run.title,
            client=run.client,
            repository=self._repository if record.project in self._folders else "",
            reconstructed=True,
            sessions=run.sessions,
            names_parent=True,
            complete=state.complete,
            **defaults | fields,
        )
        call.started_at = call.started_at or (previous.started_at if previous else None)
        return call
