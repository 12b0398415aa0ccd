"""Writes the Timeline, Missing statements and Cost sections of an incident report."""

from collections.abc import Iterator

from django.db.models import Sum

from compactview.analysis.costs.totals import Totals
from compactview.history.text import counted
from compactview.pricing.money import dollars
from compactview.reports.compactions.outcomes import OUTCOME_NAMES
from compactview.reports.incidents.document import Paragraph, Part, Table
from compactview.reports.incidents.incident import Incident
from compactview.reports.periods import moment
from compactview.store.derive.preferences import price_basis
from compactview.store.models import Call, Compaction, UsageIteration


def timeline(incident: Incident) -> Iterator[Part]:
    events = sorted(_events(incident), key=lambda event: (event[0].step, event[1]))
    rows = [(moment(call.started_at), str(call.number) if call.is_recorded else "", text) for call, _, text in events]
    yield Table(("When", "Call", "What happened"), rows)
    attempts = incident.compactions[-1].number if incident.compactions else 0
    failures = incident.conversation.call_set.exclude(error="").filter(summarises=False).count()
    if attempts > len(incident.compactions) or failures > len(incident.failed_calls):
        listed = f"{counted(attempts, 'compaction')} and {counted(failures, 'failed call')}"
        yield Paragraph(f"Of {listed}, only the latest are listed.", tone="muted")


def _events(incident: Incident) -> Iterator[tuple[Call, int, str]]:
    """Yield each event as its call, a key that orders the events of one call, and a description."""
    calls = incident.conversation.call_set.order_by("step")
    first, last = calls.earliest("step"), calls.latest("step")
    yield first, -1, "The first recorded call."
    for position, entry in incident.evidence.items():
        if "holds the phrase" in incident.reasons[position]:
            yield incident.calls[entry.call_id], position, f"Message {entry.origin} holds the phrase."
    for compaction in incident.compactions:
        finding_numbers = [
            str(number) for number, finding in enumerate(incident.findings, 1) if finding.compaction_id == compaction.id
        ]
        text = _describe_compaction(compaction)
        text += " It dropped the phrase." if incident.trace and incident.trace.compaction == compaction else ""
        text += (
            f" See finding{'s' * (len(finding_numbers) > 1)} {', '.join(finding_numbers)}." if finding_numbers else ""
        )
        yield compaction.call, compaction.position, text
    yield from (
        (call, incident.conversation.message_count, f"The call failed: {call.error}") for call in incident.failed_calls
    )
    if last != first:
        yield last, incident.conversation.message_count + 1, "The last recorded call."


def _describe_compaction(compaction: Compaction) -> str:
    facts: list[str] = []
    if compaction.outcome != "ok":
        facts += filter(None, [OUTCOME_NAMES[compaction.outcome].lower(), compaction.stop_reason])
    elif compaction.messages_replaced and compaction.kind == "context-edit":
        facts.append(f"{counted(compaction.messages_replaced, 'tool result')} cleared")
    elif compaction.messages_replaced:
        facts.append(f"{counted(compaction.messages_replaced, 'message')} replaced")
        facts += [f"{compaction.messages_kept:,} kept"] if compaction.messages_kept else []
    if compaction.outcome == "ok" and compaction.tokens_before and compaction.tokens_after:
        about = "about " * compaction.tokens_before_is_estimate
        facts.append(f"{about}{compaction.tokens_before:,} → {compaction.tokens_after:,} tokens")
    if compaction.estimate_high:
        facts.append(f"an estimated {_estimate(compaction)}")
    else:
        facts.append(f"cost {dollars(compaction.cost)}")
    return f"Compaction {compaction.number} ({compaction.kind}): {', '.join(facts)}."


def missing_statements(incident: Incident) -> Iterator[Part]:
    numbers = {compaction.id: compaction.number for compaction in incident.compactions}
    rows = [
        (
            str(each.position),
            f"{each.text} (in reply to: {each.context})" if each.context else each.text,
            f"Compaction {numbers[each.compaction_id]}{'' if each.is_certain else ', probably'}",
            each.closest,
        )
        for each in incident.dropped_statements
    ]
    if rows:
        yield Table(("Message", "The user said", "Dropped by", "Closest sentence of that summary"), rows)
        if left_out := sum(each.statements_dropped or 0 for each in incident.compactions) - len(rows):
            yield Paragraph(f"Left out for length: {counted(left_out, 'more statement')}.", tone="muted")
        for note in dict.fromkeys(each.statements_note for each in incident.compactions if each.statements_note):
            yield Paragraph(note, tone="muted")
    if pending := sum(each.statements_method == Compaction.StatementsMethod.PENDING for each in incident.compactions):
        yield Paragraph(f"Still being judged: {counted(pending, 'compaction')}.", tone="muted")


def cost(incident: Incident) -> Iterator[Part]:
    conversation, totals = incident.conversation, incident.conversation.totals
    at_least = "at least " if totals.cost is not None and totals.is_lower_bound else ""
    rows = [(f"All {counted(totals.calls, 'call')}", at_least + dollars(totals.cost))]
    sums = conversation.usageiteration_set.values_list("purpose").annotate(Sum("cost"))
    names = {UsageIteration.Purpose.SUMMARY: "summaries", UsageIteration.Purpose.FAILED_SUMMARY: "failed summaries"}
    spent = dict(sums)
    for purpose, name in names.items():
        if purpose in spent:
            amount = spent[purpose]
            rows.append((f"Of that, {name}", "unknown" if amount is None else at_least + dollars(int(amount))))
    if rebuilds := conversation.compaction_set.aggregate(total=Sum("rebuild_cost"))["total"]:
        rows.append(("Of that, cache rebuilds after a compaction", dollars(int(rebuilds))))
    if totals.unrecorded_summaries:
        name = f"Besides, {counted(totals.unrecorded_summaries, 'summary', 'summaries')} not recorded, estimated"
        rows.append((name, _estimate(totals) if totals.estimate_high else "unknown"))
    if totals.hidden_cost:
        rows.append(("Top-level usage alone would say", dollars(totals.top_level_cost)))
    yield Table(("What", "Cost"), rows, has_figures=True)
    unknown = f" The cost of {counted(totals.unknown_calls, 'call')} is unknown." if totals.unknown_calls else ""
    yield Paragraph(f"At {price_basis()}.{unknown}", tone="muted")


def _estimate(of: Compaction | Totals) -> str:
    return f"{dollars(of.estimate_likely)} ({dollars(of.estimate_low)} to {dollars(of.estimate_high)})"
