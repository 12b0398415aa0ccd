"""The record that a purge leaves in the archive. It travels in an export like any other.

It holds the `KeptResults` of the calls concerned, and the tombstones that keep the text from coming back. If their
whole conversation was purged, it also holds those calls without their text, in place of the original records.
Erasing a text leaves one with the text's fingerprint, and one for each call whose name was a hash of that text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from compactview.history.calls import Call, Origin
from compactview.history.kept_results import KeptResults
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.values import BadRecord, Json, digest, encode, public_id, require_version
from compactview.sources.exports.format import LABEL
from compactview.sources.files.json_values import Value
from compactview.sources.interface import CallBuilder, CallChanges, Parser, RecordFormat
from compactview.sources.purged import textless_calls
from compactview.sources.purged.textless_calls import conforming
from compactview.sources.reading import Reading

FORMAT = "purge"
VERSION = 1
MARKER = "compactview_purge"


class Fingerprint(NamedTuple):
    """Recognises an erased text without holding it."""

    salt: str
    digest: str
    length: int
    pattern: str

    @property
    def is_valid(self) -> bool:
        spelled = f"{self.salt} {self.digest} {self.length} {self.pattern}"
        return re.fullmatch(r"[0-9a-f]{32} [0-9a-f]{64} \d{1,6} [01]{8,16}", spelled) is not None and self.length >= 8


class Purges(RecordFormat):
    name = FORMAT
    holds_text = False

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading)

    def call_builder(self) -> CallBuilder:
        return _CallBuilder()

    def restore(self, record: Record) -> Iterator[tuple[int | None, Json]]:
        yield record.origin.line, record.envelope

    def calls_in(self, record: Record) -> list[Call]:
        return textless_calls.calls(record)

    def link_keys(self, record: Record) -> set[tuple[str, str]]:
        # What follows a space in a name tells apart calls that share a response id.
        renamed = _names(record)
        names = [*(kept.call for kept in _kept_results(record)), *renamed, *renamed.values()]
        calls = {("call", name.partition(" ")[0]) for name in names}
        return calls | {("session", session) for call in record.envelope["calls"] for session in call["sessions"]}

    def tombstones(self, record: Record) -> list[int]:
        keys: list[int] = record.envelope["tombstones"]
        return keys


class _Parser(Parser):
    def accepts(self, value: Value) -> bool:
        return MARKER in value.data

    def read(self, value: Value) -> list[Record]:
        self.reading.recognise(LABEL)
        self.reading.require_purge_permission()
        self.can_resume = False
        return [_read(value.data, self.reading.origin(value.line))]


class _CallBuilder(CallBuilder):
    def __init__(self) -> None:
        self._calls: list[Call] = []
        # By the name of a call: what the latest purge kept of it, and every purge record that mentions it.
        self._kept: dict[str, KeptResults] = {}
        self._records: dict[str, list[int]] = {}
        # By the name that a call has since a text was erased from it: its original name, and the record that says so.
        self._renamed: dict[str, tuple[str, int]] = {}

    def add(self, records: Sequence[Record]) -> CallChanges:
        """Always starts over, because a purge amends calls that were returned before."""
        for record in records:
            self._calls += textless_calls.calls(record)
            self._renamed |= {new: (old, record.sequence) for new, old in _names(record).items()}
            for kept in _kept_results(record):
                self._kept[kept.call] = kept
                self._records.setdefault(kept.call, []).append(record.sequence)
        return CallChanges(list(self._calls), [], starts_over=True)

    def calls(self) -> list[Call]:
        return self._calls

    def amend(self, call: Call) -> Call:
        if not self._kept and not self._renamed:
            return call
        if original := self._renamed.get(variant_name(call)) or self._renamed.get(call.name):
            call = replace(call, name=original[0], records=(*call.records, original[1]))
        for name in (variant_name(call), call.name):
            if name in self._kept:
                records = tuple(dict.fromkeys([*call.records, *self._records[name]]))
                return replace(call, kept=self._kept[name], records=records)
        return call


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


def _read(value: Json, origin: Origin) -> Record:
    require_version(value[MARKER], VERSION, "purge")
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


def erased_texts(record: Record) -> list[Fingerprint]:
    """Takes a record of any format."""
    listed = record.envelope.get("erased") if record.format == FORMAT else None
    return conforming(listed, list[Fingerprint]) if listed else []


def variant_name(call: Call) -> str:
    """Returns the name that the analysis gives a call if an earlier one with another request has its response id."""
    return f"{call.name} {call.request_meaning.hex()}"


def _names(record: Record) -> dict[str, str]:
    return dict(conforming(record.envelope.get("names", []), list[tuple[str, str]]))


def _kept_results(record: Record) -> list[KeptResults]:
    found: list[KeptResults] = conforming(record.envelope["remains"], list[KeptResults])
    if record.project == record.envelope["project"]:
        return found
    # It was imported into another project, and no two projects may share the id of a finding.
    return [
        kept_results._replace(
            findings=[kept._replace(id=public_id(record.project, kept.id)) for kept in kept_results.findings]
        )
        for kept_results in found
    ]
