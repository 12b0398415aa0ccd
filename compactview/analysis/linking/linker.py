"""Decides which earlier calls each call continues, and so which calls form a conversation."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from compactview.analysis.linking import link_keys
from compactview.analysis.linking.duplicates import NEVER
from compactview.analysis.linking.link_keys import LinkKey, Tie
from compactview.history.calls import Call
from compactview.history.unions import Unions

Parents = dict[Tie, Call]
# Of many calls that offer one link key, only the nearest are weighed.
_MAX_CANDIDATES = 50


def order(call: Call) -> tuple[object, ...]:
    """By time, with ties settled by content; without a time, as the records were read."""
    if call.started_at is None:
        return NEVER, call.records[0]
    return call.started_at, call.asks_for_summary, not call.error, call.context.length if call.context else 0, call.name


class Linker:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.parents: dict[Call, Parents] = {}
        self._index: dict[Call, int] = {}
        self._names: dict[str, int] = {}
        self._offers: dict[int, list[int]] = defaultdict(list)
        self._sought: set[int] = set()
        self._claimed: set[tuple[Tie, int]] = set()
        self._unions = Unions[int]()
        self._labels: dict[int, str] = {}
        self._first_under_label: dict[str, int] = {}
        self._first_in_session: dict[str, int] = {}

    def can_append(self, calls: Sequence[Call]) -> bool:
        """Whether these calls leave every link made so far as it is."""
        return all(
            (not self.calls or order(call) > order(self.calls[-1]))
            and call.name not in self._names
            and self._sought.isdisjoint(self._keys(call))
            for call in calls
        )

    def add(self, calls: Sequence[Call]) -> list[Call]:
        """Links the calls, and returns them in order, each after those that it continues."""
        ordered = sorted(calls, key=order)
        for call in ordered:
            self._index[call] = index = len(self.calls)
            self.calls.append(call)
            self._names[call.name] = index
            for key in self._keys(call):
                self._offers[key].append(index)
            if call.label:
                self._labels[index] = call.label
                self._join(self._first_under_label.setdefault(call.label, index), index)
            for session in call.sessions[:1]:
                first = self._first_in_session.setdefault(session, index)
                if "" in (labels := {self._label(first), self._label(index)}) or len(labels) == 1:
                    self._join(first, index)
        for call in ordered:
            self.parents[call] = dict(self._find_parents(call))
        return self._parents_first(ordered)

    def conversation_of(self, call: Call) -> int:
        """A number that the calls of one conversation share. It changes when conversations merge."""
        return self._unions.find(self._index[call])

    @staticmethod
    def _keys(call: Call) -> set[int]:
        return {link_keys.key("call", call.response_id or call.name), *link_keys.offered(call)}

    def _find_parents(self, call: Call) -> Iterator[tuple[Tie, Call]]:
        index = self._index[call]
        if call.kept_results and call.kept_results.parents:
            # The text that some ties rest on is gone.
            for tie in get_args(Tie):
                if (parent := self._names.get(call.kept_results.parents.get(tie, ""))) is not None:
                    yield self._link(index, tie, parent)
            return
        for chain in link_keys.sought(call):
            for link_key in chain:
                self._sought.add(link_key.key)
                offers = self._offers.get(link_key.key, [])
                if offers and offers != [index]:
                    if (parent := self._choose(index, link_key, offers)) is not None:
                        yield self._link(index, link_key.tie, parent)
                    break

    def _link(self, index: int, tie: Tie, parent: int) -> tuple[Tie, Call]:
        self._claimed.add((tie, parent))
        self._join(parent, index)
        return tie, self.calls[parent]

    def _choose(self, index: int, link_key: LinkKey, offers: list[int]) -> int | None:
        split = bisect_left(offers, index)
        nearest = offers[max(0, split - _MAX_CANDIDATES) : split][::-1]
        if not nearest and link_key.tie not in ("retry", "summary") and not link_key.only_backwards:
            # Clocks differ between machines, and undated files come in any order.
            nearest = [other for other in offers[:_MAX_CANDIDATES] if other != index]
        label = self._label(index)
        candidates = [other for other in nearest if not label or self._label(other) in ("", label)]
        if link_key.tie == "retry":
            candidates = [other for other in candidates if ("retry", other) not in self._claimed]
        elif link_key.tie == "summary":
            candidates = [other for other in candidates if _starts_from(self.calls[index], self.calls[other])]
        elif link_key.tie == "reply" and len(nearest) > 1:
            candidates = self._after_same_messages(link_key, candidates)
        # Two conversations that open alike each get their own opening.
        return min(candidates, key=lambda other: (link_key.tie, other) in self._claimed, default=None)

    def _after_same_messages(self, link_key: LinkKey, candidates: list[int]) -> list[int]:
        """A reply that several calls gave is a common one, and counts only with what came before it."""
        contexts = {other: context for other in candidates if (context := self.calls[other].context)}
        same_history = [other for other, context in contexts.items() if context.meaning == link_key.preceding.meaning]
        last = link_key.preceding.message.meaning
        same_turn = [other for other, context in contexts.items() if context.message.meaning == last]
        tool_calls = [other for other in candidates if (reply := self.calls[other].reply) and reply.tool_calls]
        return same_history or same_turn or tool_calls

    def _label(self, index: int) -> str:
        return self._labels.get(self._unions.find(index), "")

    def _join(self, one: int, other: int) -> None:
        label = self._label(one) or self._label(other)
        self._labels[self._unions.join(one, other)] = label

    def _parents_first(self, ordered: list[Call]) -> list[Call]:
        waiting = set(ordered)
        result = []
        for call in ordered:
            stack = [call] if call in waiting else []
            waiting.discard(call)
            while stack:
                parent = next((parent for parent in self.parents[stack[-1]].values() if parent in waiting), None)
                if parent is None:
                    result.append(stack.pop())
                else:
                    waiting.remove(parent)
                    stack.append(parent)
        return result


def _starts_from(call: Call, writer: Call) -> bool:
    """Whether `call` opens with the summary that `writer` gave, and has none of the messages summarised."""
    if call.context is None or writer.context is None or writer.reply is None:
        return False
    messages = call.context.messages()
    summarised = {node.message.meaning for node in writer.context.backwards()}
    return link_keys.summary_text(writer.reply) in messages[0].text and all(
        m.meaning not in summarised for m in messages
    )
