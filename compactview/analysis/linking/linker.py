"""Decides which earlier calls each call continues, and so which calls form a conversation."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from compactview.analysis.facts import Facts
from compactview.analysis.linking import client_summaries, link_keys
from compactview.analysis.linking.link_keys import LinkKey, LinkKind
from compactview.history.calls import Call
from compactview.history.unions import Unions

# When many calls provide one key, only this many of the nearest are considered.
_MAX_CANDIDATES = 50


class LinkedCall(NamedTuple):
    call: Call
    # The names of the calls that it continues.
    links: Mapping[LinkKind, str]


class Linker:
    """Keeps the calls sorted by `order`. Inside this class a call is known by its index in that list."""

    def __init__(self, order: Callable[[Call], Any]) -> None:
        self._order = order
        self.calls: list[Call] = []
        self._by_name = Facts[str, int]()
        self._by_label = Facts[str, int]()
        self._by_session = Facts[str, int]()
        self._providers = Facts[int, int]()
        self._referrers = Facts[int, int]()
        self._children = Facts[tuple[LinkKind, int], int]()
        # Conversations are sets of serial numbers. A call gets a new one each time that it is linked, because a set
        # cannot give a member back.
        self._serials: list[int] = []
        self._next_serial = 0
        self._conversations = Unions[int]()
        self._labels: dict[int, str] = {}
        # The last call that merged two conversations, or gave one its label. That cannot be undone either.
        self._last_merger = -1
        # The conversation of each call, as it was last reported.
        self._numbers: list[int] = []

    def update(self, added: Sequence[Call], removed: Sequence[Call]) -> tuple[list[int], list[LinkedCall]]:
        """Takes back the links from the first call that is affected, and links the calls from there on again.

        Returns the conversation that each call that was taken back had been in, and the calls that were linked, each
        after those that it continues.
        """
        start, gone = self._first_affected(added, removed), set(removed)
        calls = sorted([*(call for call in self.calls[start:] if call not in gone), *added], key=self._order)
        unlinked = self._numbers[start:]
        linked = self._link_from(start, calls)
        if self._last_merger >= start > 0 and self._numbers[:start] != list(map(self._conversation, range(start))):
            # Two earlier conversations have become one, in which their calls interleave.
            unlinked += self._numbers[:start]
            start, linked = 0, self._link_from(0, self.calls[:])
        self._numbers[start:] = map(self._conversation, range(start, len(self.calls)))
        return unlinked, linked

    def conversation_of(self, call: Call) -> int:
        """Returns a number that the calls of one conversation share."""
        return self._conversation(self._by_name.all(call.name)[-1])

    def _first_affected(self, added: Sequence[Call], removed: Sequence[Call]) -> int:
        """Returns the index of the first call that moves, or that references a key of one that does."""
        if not self.calls:
            return 0
        changed = [*added, *removed]
        places = (bisect_left(self.calls, self._order(call), key=self._order) for call in changed)
        start = min(places, default=len(self.calls))
        changed += self.calls[start:]
        while changed and start > self._last_merger:
            keys = {key for call in changed for key in (*_keys(call), link_keys.key("call", call.name))}
            first = min([start, *(index for key in keys for index in self._referrers.all(key)[:1])])
            changed, start = self.calls[first:start], first
        return start if start > self._last_merger else 0

    def _link_from(self, start: int, calls: Sequence[Call]) -> list[LinkedCall]:
        del self.calls[start:], self._serials[start:]
        by_text = (self._by_name, self._by_label, self._by_session)
        for facts in (*by_text, self._providers, self._referrers, self._children):
            facts.cut_back(start)
        if not start:
            self._last_merger = -1
        # All are registered before any is linked, because clocks differ and a parent may be sorted after its child.
        for call in calls:
            self._register(call)
        parents = {index: dict(self._find_parents(index)) for index in range(start, len(self.calls))}
        return [
            LinkedCall(self.calls[index], {kind: self.calls[parent].name for kind, parent in parents[index].items()})
            for index in _parents_first(parents)
        ]

    def _register(self, call: Call) -> None:
        """Adds the call, and puts it in the conversation of its label and of its session."""
        index = len(self.calls)
        self.calls.append(call)
        self._serials.append(self._next_serial)
        self._next_serial += 1
        self._by_name.add(index, call.name, index)
        for key in _keys(call):
            self._providers.add(index, key, index)
        if call.label:
            self._labels[self._serials[index]] = call.label
            self._by_label.add(index, call.label, index)
            self._join(self._by_label.all(call.label)[0], index)
        for session in call.sessions[:1]:
            self._by_session.add(index, session, index)
            first = self._by_session.all(session)[0]
            if "" in (labels := {self._label(first), self._label(index)}) or len(labels) == 1:
                self._join(first, index)

    def _find_parents(self, index: int) -> Iterator[tuple[LinkKind, int]]:
        call = self.calls[index]
        if call.kept_results and call.kept_results.parents:
            # The text that its links rested on is unavailable, so the links that were kept are used.
            for kind in get_args(LinkKind):
                name = call.kept_results.parents.get(kind, "")
                self._referrers.add(index, link_keys.key("call", name), index)
                if (parent := self._by_name.latest(name)) is not None:
                    yield self._link(index, kind, parent)
            return
        previous = None
        is_explained = call.context is None or call.names_parent or bool(call.thread_parent)
        for keys in link_keys.referenced(call):
            for link_key in keys:
                if link_key.kind in ("summary", "history"):
                    break  # These look only backwards, and are followed below.
                self._referrers.add(index, link_key.key, index)
                providers = self._providers.all(link_key.key)
                if providers and providers != [index]:
                    if (parent := self._choose(index, link_key, providers)) is not None:
                        yield self._link(index, link_key.kind, parent)
                        if link_key.kind == "reply":
                            previous = parent
                        is_explained |= link_key.kind != "reply" or _is_unchanged(self.calls[parent], link_key)
                    break
        if not is_explained:
            yield from self._find_summary(index, previous)
        elif call.boundary:
            yield from self._find_late_writer(index)

    def _find_late_writer(self, index: int) -> Iterator[tuple[LinkKind, int]]:
        """Links a transcript's summary to its call if that was dated late or not at all. `writers` finds the others."""
        call, found = self.calls[index], set[int]()
        for key in link_keys.written_keys(call):
            self._referrers.add(index, key, index)
            found.update(self._providers.all(key))
        writers = [each for each in found if client_summaries.wrote(self.calls[each], call)]
        if writers and min(writers) > index:
            yield self._link(index, "writer", min(writers))

    def _find_summary(self, index: int, previous: int | None) -> Iterator[tuple[LinkKind, int]]:
        """Links a call to the one whose reply it has swapped in as a summary. `previous` gave its latest reply."""
        call = self.calls[index]
        writers = {writer for key in link_keys.summary_keys(call) for writer in self._earlier_providers(key, index)}
        if writers and previous is None:
            # It may itself be a writer that is shown the summary before its own.
            previous = self._quoted_by(index)
        shares = {writer: client_summaries.share_held(call, self.calls[writer]) for writer in writers}
        for writer in sorted(writers, key=lambda writer: (shares[writer], writer), reverse=True):
            history = self._quoted_by(writer) if client_summaries.is_flattened(self.calls[writer]) else writer
            if history is None and self.calls[writer].writes_summary:
                history = writer  # It had no replies to quote, since it was shown only the summary before its own.
            if history is None or len({self._label(each) for each in (index, writer, history)} - {""}) > 1:
                continue
            if previous is not None and self._conversation(previous) not in map(self._conversation, (history, writer)):
                continue
            last = None if previous is None else self.calls[previous]
            if client_summaries.swaps_in(call, self.calls[writer], self.calls[history], last):
                yield self._link(index, "summary", writer)
                if history != writer:
                    yield self._link(index, "history", history)
                return

    def _quoted_by(self, index: int) -> int | None:
        """Returns the call that gave the latest reply in this call's flattened history, if it has one."""
        call = self.calls[index]
        for key in link_keys.quoted_keys(call) if client_summaries.is_flattened(call) else ():
            if providers := self._earlier_providers(key, index):
                return next((each for each in providers if client_summaries.quotes(call, self.calls[each].reply)), None)
        return None

    def _earlier_providers(self, key: int, index: int) -> Sequence[int]:
        """Returns the calls before this one that provide the key, nearest first."""
        providers = self._providers.all(key)
        split = bisect_left(providers, index)
        return providers[max(0, split - _MAX_CANDIDATES) : split][::-1]

    def _link(self, index: int, kind: LinkKind, parent: int) -> tuple[LinkKind, int]:
        self._children.add(index, (kind, parent), index)
        self._join(parent, index)
        return kind, parent

    def _choose(self, index: int, link_key: LinkKey, providers: Sequence[int]) -> int | None:
        """Returns the provider of the key that the call most probably continues, if any of them fits."""
        kind, nearest = link_key.kind, self._earlier_providers(link_key.key, index)
        if not nearest and kind != "retry" and not link_key.only_backwards:
            # Clocks differ between machines, and undated files come in any order.
            nearest = [other for other in providers[:_MAX_CANDIDATES] if other != index]
        label = self._label(index)
        candidates = [other for other in nearest if not label or self._label(other) in ("", label)]
        if kind == "retry":
            candidates = [other for other in candidates if (kind, other) not in self._children]
        elif kind == "reply" and len(nearest) > 1:
            candidates = self._after_same_messages(link_key, candidates)
        # A call that nothing continues yet is preferred, so two conversations that open alike stay apart.
        return min(candidates, key=lambda other: (kind, other) in self._children, default=None)

    def _after_same_messages(self, link_key: LinkKey, candidates: list[int]) -> list[int]:
        """A reply that several calls gave is a common one, and counts only with what came before it."""
        contexts = {other: context for other in candidates if (context := self.calls[other].context)}
        same_history = [other for other, context in contexts.items() if context.meaning == link_key.preceding.meaning]
        last = link_key.preceding.message.meaning
        same_turn = [other for other, context in contexts.items() if context.message.meaning == last]
        tool_calls = [other for other in candidates if (reply := self.calls[other].reply) and reply.tool_calls]
        return same_history or same_turn or tool_calls

    def _conversation(self, index: int) -> int:
        return self._conversations.find(self._serials[index])

    def _label(self, index: int) -> str:
        return self._labels.get(self._conversation(index), "")

    def _join(self, other: int, index: int) -> None:
        theirs, ours = self._conversation(other), self._conversation(index)
        if theirs != ours:
            their_label = self._labels.get(theirs, "")
            label = their_label or self._labels.get(ours, "")
            if ours != self._serials[index] or label != their_label:
                self._last_merger = max(self._last_merger, index)
            self._labels[self._conversations.join(theirs, ours)] = label


def _keys(call: Call) -> set[int]:
    return {link_keys.key("call", call.response_id or call.name), *link_keys.provided(call)}


def _parents_first(parents: Mapping[int, Mapping[LinkKind, int]]) -> list[int]:
    """Returns the calls in their order, except that a parent is moved up to stand before its child."""
    waiting = set(parents)
    result = []
    for index in parents:
        stack = [index] if index in waiting else []
        waiting.discard(index)
        while stack:
            parent = next((parent for parent in parents[stack[-1]].values() if parent in waiting), None)
            if parent is None:
                result.append(stack.pop())
            else:
                waiting.remove(parent)
                stack.append(parent)
    return result


def _is_unchanged(parent: Call, link_key: LinkKey) -> bool:
    """Whether a request repeats its parent's whole history, so that it cannot have swapped in a summary."""
    return parent.context is not None and parent.context.meaning == link_key.preceding.meaning
