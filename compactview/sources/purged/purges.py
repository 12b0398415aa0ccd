"""The record that a purge leaves in the archive. It travels in an export like any other.

It holds the `KeptResults` of the calls concerned, and the tombstones that keep the text from coming back. If their
whole conversation was purged, it also holds those calls without their text, in place of the original records.
Erasing a text leaves one with the text's fingerprint, and one for each call whose name was a hash of that text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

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


class Fingerprint(NamedTuple):
    """Recognises an erased text without holding it. See `store.purge.matching`."""

    salt: str
    digest: str
    length: int
    pattern: str

    @property
    def is_valid(self) -> bool:
        spelled = f"{self.salt} {self.digest} {self.length} {self.pattern}"
        return re.fullmatch(r"[0-9a-f]{32} [0-9a-f]{64} \d{1,6} [01]{8,16}", spelled) is not None and self.length >= 8


def write(
    project: str,
    kept_results: Sequence[KeptResults],
    textless: Iterable[Call],
    tombstones: Iterable[int],
    *,
    erased: Sequence[Fingerprint] = (),
    names: Sequence[tuple[str, str]] = (),
) -> Record:
    """Each of `names` pairs the name that a call's content now gives it with the name that it keeps."""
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
    value |= {key: items for key, items in (("erased", erased), ("names", names)) if items}
    return _record(value, Origin("", None))


def read(value: Json, origin: Origin) -> Record:
    versions.require(value[MARKER], VERSION, "purge")
    try:
        record = _record(value, origin)
        usages = (call.usage for call in textless_calls.calls(record) if call.usage)
        counts = [n for u in usages for tokens in (u.top_level, *(i.tokens for i in u.iterations)) for n in tokens]
        keys = conforming(value["tombstones"], list[int])
        _kept_results(record)
        _names(record)
        if (
            keys == value["tombstones"]
            and all(-(2**63) <= k < 2**63 for k in keys)
            and all(0 <= n < 10**10 for n in counts)
            and all(fingerprint.is_valid for fingerprint in erased_texts(record))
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


def erased_texts(record: Record) -> list[Fingerprint]:
    """For a record of any format."""
    listed = record.envelope.get("erased") if record.format == FORMAT else None
    return conforming(listed, list[Fingerprint]) if listed else []


def _names(record: Record) -> dict[str, str]:
    return dict(conforming(record.envelope.get("names", []), list[tuple[str, str]]))


def ties(record: Record) -> set[tuple[str, str]]:
    # What follows a space tells apart calls that share a response id.
    named = {("call", kept_results.call.partition(" ")[0]) for kept_results in _kept_results(record)}
    named |= {("call", name.partition(" ")[0]) for pair in _names(record).items() for name in pair}
    return named | {("session", session) for call in record.envelope["calls"] for session in call["sessions"]}


def variant_name(call: Call) -> str:
    """The name that the analysis gives a call if an earlier one with another request has its response id."""
    return f"{call.name} {call.request_meaning.hex()}"


def applied(purges: Sequence[Record], calls: list[Call]) -> list[Call]:
    """The textless calls and these, each with what the latest purge kept of it."""
    calls = [*(call for record in purges for call in textless_calls.calls(record)), *calls]
    latest = {kept_results.call: kept_results for record in purges for kept_results in _kept_results(record)}
    holders: dict[str, list[int]] = {}
    for record in purges:
        for kept_results in _kept_results(record):
            holders.setdefault(kept_results.call, []).append(record.sequence)
    renamed = {new: (old, record.sequence) for record in purges for new, old in _names(record).items()}
    for call in calls:
        if earlier := renamed.get(variant_name(call)) or renamed.get(call.name):
            call.name, source = earlier
            call.records += (source,)
        variant = variant_name(call)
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
