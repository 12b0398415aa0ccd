"""The record that a purge leaves in the archive. It travels in an export like any other.

It holds the `KeptResults` of the calls concerned, and the tombstones that keep the text from coming back. If their
whole conversation was purged, it also holds those calls without their text, in place of the original records.
"""

from collections.abc import Iterable, Iterator, Sequence

from compactview.history.calls import Call, Origin
from compactview.history.kept_results import KeptResults
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.values import BadRecord, Json, digest, encode, public_id
from compactview.sources.exports import versions
from compactview.sources.purged import textless_calls
from compactview.sources.purged.shapes import conforming

FORMAT = "purge"
VERSION = 1
MARKER = "compactview_purge"


def write(
    project: str, kept_results: Sequence[KeptResults], textless: Iterable[Call], tombstones: Iterable[int]
) -> Record:
    writer = textless_calls.Writer()
    value = {
        MARKER: VERSION,
        "project": project,
        "remains": kept_results,
        "calls": [writer.call(call) for call in textless],
        "messages": writer.messages,
        "nodes": writer.nodes,
        "tombstones": sorted(tombstones),
    }
    return _record(value, Origin("", None))


def read(value: Json, origin: Origin) -> Record:
    versions.require(value[MARKER], VERSION, "purge")
    try:
        record = _record(value, origin)
        usages = (call.usage for call in textless_calls.calls(record) if call.usage)
        counts = [n for u in usages for tokens in (u.top_level, *(i.tokens for i in u.iterations)) for n in tokens]
        keys = conforming(value["tombstones"], list[int])
        _kept_results(record)
        if (
            keys == value["tombstones"]
            and all(-(2**63) <= k < 2**63 for k in keys)
            and all(0 <= n < 10**10 for n in counts)
        ):
            return record
    except (LookupError, TypeError, ValueError):
        pass
    raise BadRecord("this record of a purge is damaged")


def _record(value: Json, origin: Origin) -> Record:
    encoded, project = encode(value), conforming(value["project"], str) or DEFAULT_PROJECT
    return Record(
        format=FORMAT, project=project, origin=origin, key=digest(encoded), envelope=value, encoded_envelope=encoded
    )


def restore(record: Record) -> Iterator[tuple[int | None, Json]]:
    yield record.origin.line, record.envelope


def tombstones(record: Record) -> list[int]:
    keys: list[int] = record.envelope["tombstones"]
    return keys


def ties(record: Record) -> set[tuple[str, str]]:
    # What follows a space tells apart calls that share a response id.
    named = {("call", kept_results.call.partition(" ")[0]) for kept_results in _kept_results(record)}
    return named | {("session", session) for call in record.envelope["calls"] for session in call["sessions"]}


def applied(purges: Sequence[Record], calls: list[Call]) -> list[Call]:
    """The textless calls and these, each with what the latest purge kept of it."""
    calls = [*(call for record in purges for call in textless_calls.calls(record)), *calls]
    latest = {kept_results.call: kept_results for record in purges for kept_results in _kept_results(record)}
    holders: dict[str, list[int]] = {}
    for record in purges:
        for kept_results in _kept_results(record):
            holders.setdefault(kept_results.call, []).append(record.sequence)
    for call in calls:
        variant = f"{call.name} {call.request_meaning.hex()}"
        name = variant if variant in latest else call.name
        call.kept = latest.get(name)
        call.records += tuple(sequence for sequence in holders.get(name, ()) if sequence not in call.records)
    return calls


def _kept_results(record: Record) -> list[KeptResults]:
    found: list[KeptResults] = conforming(record.envelope["remains"], list[KeptResults])
    if record.project == record.envelope["project"]:
        return found
    # Imported under another name. No two projects may share an id.
    return [
        kept_results._replace(
            findings=[kept._replace(id=public_id(record.project, kept.id)) for kept in kept_results.findings]
        )
        for kept_results in found
    ]
