"""Makes one call of the records that describe the same call.

Where the copies agree about the reply, the result does not depend on their order. Where they contradict each other,
the reply that was archived first stands, since anybody who knows a response id can send a record that claims it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from compactview.history.calls import Call
from compactview.history.messages import NOT_LOGGED
from compactview.history.values import as_text, canonical, digest

NEVER = datetime.max.replace(tzinfo=UTC)
_REQUEST = ("exchange", "context", "preamble", "parameters")
_DETAILS = ("started_at", "duration_ms", "label", "user", "tags", "request_id", "url", "betas", "usage")
_OPENING_LENGTH = 100
# A transcript dates a call by its reply and a log by its request, so two copies may be this far apart.
_LONGEST_CALL = timedelta(minutes=30)


class DistinctCalls:
    """Keeps every copy of every call, so that the copies of one call can be merged again when another arrives."""

    def __init__(self) -> None:
        self._copies: dict[str, list[Call]] = defaultdict(list)
        self._merged: dict[str, list[Call]] = {}
        self._arrival: dict[str, int] = {}

    def update(self, calls: Iterable[Call], replaced: Iterable[Call] = ()) -> tuple[list[Call], list[Call]]:
        """Returns the merged calls that are new, and the earlier merged calls that no longer hold."""
        names: dict[str, None] = {}
        for call in replaced:
            self._copies[_shared_name(call)].remove(call)
            names[_shared_name(call)] = None
        for call in calls:
            self._copies[_shared_name(call)].append(call)
            names[_shared_name(call)] = None
        removed = [call for name in names for call in self._merged.get(name, ())]
        for name in names:
            copies = self._copies[name]
            self._merged[name] = _by_request(copies) if len(copies) > 1 else copies[:]
        added = [call for name in names for call in self._merged[name]]
        for call in added:
            self._arrival.setdefault(call.name, len(self._arrival))
        # Behind a relay, a whole session has one id, and a new call must not have all the others analysed again.
        unchanged = set(added).intersection(removed)
        return [call for call in added if call not in unchanged], [call for call in removed if call not in unchanged]

    def order(self, call: Call) -> tuple[object, ...]:
        """Returns a key that sorts calls by time and then by content. Undated calls come last, as they were read."""
        if call.started_at is None:
            return NEVER, call.records[0], self._arrival[call.name]
        length = call.context.length if call.context else 0
        return call.started_at, call.asks_for_summary, not call.error, length, call.name


def distinct(calls: Iterable[Call]) -> list[Call]:
    return DistinctCalls().update(calls)[0]


def _shared_name(call: Call) -> str:
    """A transcript adds to a response id that it has for several replies. API traffic has only the id."""
    is_told_apart = call.names_parent and call.response_id and call.name.startswith(f"{call.response_id} ")
    return call.response_id if is_told_apart else call.name


def _by_request(copies: list[Call]) -> list[Call]:
    """Returns one call for each distinct request and reply. Relays and mock servers give different calls one id."""
    if transcribed := [call for call in copies if call.names_parent]:
        return _with_own_traffic(_one_of_each(transcribed), [call for call in copies if not call.names_parent])
    copies = _without_abridged(copies)
    variants: dict[bytes, list[Call]] = defaultdict(list)
    for call in sorted(copies, key=lambda call: (call.started_at or NEVER, call.request_meaning)):
        variants[call.request_meaning].append(call)
    if len(variants) > 1 and (without_request := variants.pop(b"", None)):
        by_reply = {_reply_meaning(call): group for group in reversed(variants.values()) for call in group}
        for call in without_request:
            by_reply.get(_reply_meaning(call), next(iter(variants.values()))).append(call)
    calls = []
    for number, group in enumerate(variants.values()):
        first, *others = map(_merged, _by_reply(group))
        calls.append(replace(first, name=f"{first.name} {first.request_meaning.hex()}") if number else first)
        calls += map(_named_by_reply, others)
    return calls


def _one_of_each(transcribed: list[Call]) -> list[Call]:
    by_name: dict[str, list[Call]] = defaultdict(list)
    for call in transcribed:
        by_name[call.name].append(call)
    calls = []
    for copies in by_name.values():
        first, *others = (same[0] for same in _by_reply(copies))
        calls += [first, *map(_named_by_reply, others)]
    return calls


def _with_own_traffic(transcribed: list[Call], traffic: list[Call]) -> list[Call]:
    """Joins the traffic to a transcript's calls with the same id. If the id is repeated, the replies have to tell."""
    if not traffic:
        return transcribed
    first = transcribed[0]
    if len(transcribed) == 1 and first.name == _shared_name(first) and not _is_repeated(traffic):
        return [_with_traffic(first, traffic)]
    by_opening: dict[str, list[Call]] = defaultdict(list)
    for call in transcribed:
        by_opening[_opening(call)].append(call)
    own: dict[Call | None, list[Call]] = defaultdict(list)
    for wire in traffic:
        own[_transcribed_as(wire, by_opening[_opening(wire)])].append(wire)
    names = {call.name for call in transcribed}
    unlisted = [_named_by_reply(call) if call.name in names else call for call in _by_request(own[None])]
    return [*(_with_traffic(call, own[call]) for call in transcribed), *unlisted]


def _is_repeated(traffic: list[Call]) -> bool:
    """Whether the traffic itself shows that its id stands for several calls, by their requests and their replies."""
    whole = [call for call in traffic if call.context and call.stop_reason and not call.is_abridged]
    return len({call.request_meaning for call in whole}) > 1 and len(set(map(_opening, whole))) > 1


def _transcribed_as(wire: Call, alike: list[Call]) -> Call | None:
    """Returns which of the calls whose replies open alike is the recorded one, by its prompt's size and its time."""

    def distance(call: Call) -> timedelta:
        return abs(call.started_at - wire.started_at) if call.started_at and wire.started_at else timedelta()

    size = _prompt_size(wire)
    same = [call for call in alike if size and _prompt_size(call) == size]
    unsized = (call for call in alike if not (size and _prompt_size(call)) and distance(call) <= _LONGEST_CALL)
    # A reply that was written down before the request was sent answers an earlier one.
    sent = wire.started_at or NEVER
    return min(same or unsized, key=lambda call: ((call.started_at or NEVER) < sent, distance(call)), default=None)


def _prompt_size(call: Call) -> int:
    return call.usage.top_level.prompt if call.usage else 0


def _without_abridged(copies: list[Call]) -> list[Call]:
    """Folds a gateway's copy into a fuller one. Its request and reply are respelled, so the usage has to tell."""
    kept: list[Call] = []
    for call in sorted(copies, key=_omissions):
        same = (index for index, other in enumerate(kept) if call.is_abridged and _is_same_outcome(call, other))
        if (index := next(same, None)) is None:
            kept.append(call)
            continue
        fuller = kept[index]
        records = tuple(sorted({*fuller.records, *call.records}))
        kept[index] = replace(fuller, records=records, user=fuller.user or call.user, tags=call.tags | fuller.tags)
    return kept


def _omissions(call: Call) -> tuple[object, ...]:
    if not call.is_abridged:
        return call.context is None, False
    messages = [*(call.context.messages() if call.context else ()), *filter(None, [call.reply])]
    return call.context is None, True, -sum(message.size for message in messages), _rank(call)


def _is_same_outcome(abridged: Call, other: Call) -> bool:
    outputs = [each.usage and sum(entry.tokens.output for entry in each.usage.iterations) for each in (abridged, other)]
    return outputs[0] == outputs[1] and _continues(other, abridged)


def _by_reply(copies: list[Call]) -> list[list[Call]]:
    """Separates whole replies that differ. Those that are cut short or purged stay with the one archived first."""
    groups: dict[bytes, list[Call]] = {}
    rest = []
    for call in sorted(copies, key=lambda call: call.records[0]):
        is_whole = call.finished and call.stop_reason and _reply_meaning(call)
        if is_whole and call.reply and not call.reply.is_missing:
            groups.setdefault(_reply_meaning(call), []).append(call)
        else:
            rest.append(call)
    first, *others = groups.values() or [[]]
    return [[*first, *rest], *others]


def _named_by_reply(call: Call) -> Call:
    return replace(call, name=f"{call.name} {digest(call.request_meaning, _reply_meaning(call)).hex()}")


def _with_traffic(transcribed: Call, traffic: list[Call]) -> Call:
    """Returns the transcript's call, with the parameters and the final usage that recorded API traffic shows."""
    if not traffic:
        return transcribed
    wire = _merged(_without_abridged(traffic))
    merged = replace(
        transcribed, records=(*transcribed.records, *wire.records), preamble=wire.preamble, parameters=wire.parameters
    )
    if wire.is_abridged:
        # The gateway knows which provider and model it called, but may not have logged the system prompt.
        merged.model = wire.model or merged.model
        merged.preamble = wire.preamble if wire.system else transcribed.preamble or wire.preamble
    # The subagents' calls went the same way as this one, so the traffic has them.
    merged.unrecorded_subagents = 0
    for name in (*_DETAILS, "response", "exchange"):
        if getattr(wire, name) not in (None, "", {}) and (wire.finished or name != "usage"):
            setattr(merged, name, getattr(wire, name))
    # A client rewrites parts of a reply and records it block by block, so only the openings can be compared.
    if wire.records[0] < transcribed.records[0] and not _continues(transcribed, wire):
        merged.reply = wire.reply
    return merged


def _merged(copies: list[Call]) -> Call:
    standing = _with_standing_reply(copies)
    best, *others = sorted(copies, key=lambda call: (_reply_meaning(call) != _reply_meaning(standing), _rank(call)))
    merged = replace(best, records=tuple(sorted({record for call in copies for record in call.records})))
    for other in others:
        for name in (*_DETAILS, *(_REQUEST if merged.context is None else ())):
            if getattr(merged, name) in (None, "", {}) or (name == "exchange" and other.context):
                setattr(merged, name, getattr(other, name))
    return merged


def _with_standing_reply(copies: list[Call]) -> Call:
    """Returns the first archived copy that has a reply, or a later one that completes it if it was cut short."""
    standing, *later = sorted(copies, key=lambda call: call.records[0])
    for call in later:
        is_open = not (standing.finished and standing.stop_reason and _reply_meaning(standing))
        if is_open and _continues(call, standing) and _completeness(call) > _completeness(standing):
            standing = call
    return standing


def _reply_meaning(call: Call) -> bytes:
    return call.reply.meaning if call.reply and call.reply.blocks else b""


def _completeness(call: Call) -> tuple[object, ...]:
    meaning = _reply_meaning(call)
    return bool(meaning), call.finished, bool(call.stop_reason), call.reply.size if call.reply else 0, meaning


def _continues(later: Call, earlier: Call) -> bool:
    """Whether the later reply begins as the earlier one does. A placeholder has no words to compare, and passes."""
    if any(call.is_abridged and call.reply and call.reply.parts[0].text == NOT_LOGGED for call in (later, earlier)):
        return True
    return bool(later.reply and later.reply.is_placeholder) or _opening(later).startswith(_opening(earlier))


def _opening(call: Call) -> str:
    """Returns the start of the reply's first text, summary or tool call id, without white space."""
    blocks = call.reply.blocks if call.reply else []
    texts = (as_text(block.get("text") or block.get("id") or block.get("content")) for block in blocks)
    return "".join(next(filter(str.strip, texts), "").split())[:_OPENING_LENGTH]


def _rank(call: Call) -> tuple[object, ...]:
    """Returns a key that sorts the most complete copy first, whatever order the copies came in."""
    iterations = len(call.usage.iterations) if call.usage else 0
    content = canonical(
        [call.label, call.user, call.tags, call.betas, call.duration_ms, call.parameters, call.response]
    )
    spelling = call.context.key if call.context else b""
    return not call.finished, -iterations, call.context is None, call.started_at or NEVER, content, spelling
