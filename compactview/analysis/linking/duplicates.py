"""Makes one call of the records that describe the same call. The result does not depend on their order."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from compactview.history.calls import Call
from compactview.history.values import canonical

NEVER = datetime.max.replace(tzinfo=UTC)
_REQUEST = ("exchange", "context", "preamble", "parameters")
_DETAILS = ("started_at", "duration_ms", "label", "user", "tags", "request_id", "url", "betas", "usage")


def distinct(calls: Iterable[Call]) -> list[Call]:
    by_name: dict[str, list[Call]] = defaultdict(list)
    for call in calls:
        by_name[call.name].append(call)
    return [call for copies in by_name.values() for call in (_by_request(copies) if len(copies) > 1 else copies)]


def _by_request(copies: list[Call]) -> list[Call]:
    """Mock servers and redaction give different calls one response id. Their requests tell them apart."""
    if accounts := [call for call in copies if call.sessions]:
        return [_with_traffic(accounts[0], [call for call in copies if not call.sessions])]
    variants: dict[bytes, list[Call]] = defaultdict(list)
    for call in sorted(copies, key=lambda call: (call.started_at or NEVER, call.request_meaning)):
        variants[call.request_meaning].append(call)
    if len(variants) > 1 and (without_request := variants.pop(b"", None)):
        next(iter(variants.values())).extend(without_request)
    calls = [_merged(group) for group in variants.values()]
    return [calls[0], *(replace(call, name=f"{call.name} {call.request_meaning.hex()}") for call in calls[1:])]


def _with_traffic(account: Call, traffic: list[Call]) -> Call:
    """A client's transcript knows where the call belongs; the traffic knows its parameters and its final usage."""
    if not traffic:
        return account
    wire = _merged(traffic)
    merged = replace(
        account, records=(*account.records, *wire.records), preamble=wire.preamble, parameters=wire.parameters
    )
    for name in (*_DETAILS, "response", "exchange"):
        if getattr(wire, name) not in (None, "", {}) and (wire.finished or name != "usage"):
            setattr(merged, name, getattr(wire, name))
    return merged


def _merged(copies: list[Call]) -> Call:
    best, *others = sorted(copies, key=_rank)
    merged = replace(best, records=tuple(sorted({record for call in copies for record in call.records})))
    for other in others:
        for name in (*_DETAILS, *(_REQUEST if merged.context is None else ())):
            if getattr(merged, name) in (None, "", {}) or (name == "exchange" and other.context):
                setattr(merged, name, getattr(other, name))
    return merged


def _rank(call: Call) -> tuple[object, ...]:
    iterations = len(call.usage.iterations) if call.usage else 0
    tie = canonical([call.label, call.user, call.tags, call.betas, call.duration_ms, call.parameters, call.response])
    spelling = call.context.key if call.context else b""
    return not call.finished, -iterations, call.context is None, call.started_at or NEVER, tie, spelling
