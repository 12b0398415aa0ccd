"""Assembles an incident report, and writes its opening and its Trace, Findings and Notes sections."""

from collections.abc import Iterator
from functools import partial

from compactview.analysis import secrets
from compactview.history.annotations import STATUS_NAMES
from compactview.history.phrases import wording
from compactview.history.text import clean, counted
from compactview.pricing.money import dollars
from compactview.reports.incidents import tables
from compactview.reports.incidents.document import Heading, Paragraph, Part, Table, Verbatim, map_text
from compactview.reports.incidents.evidence import evidence
from compactview.reports.incidents.incident import Incident
from compactview.reports.periods import moment
from compactview.reports.search.traces import Fate, Mentions, Trace
from compactview.store.archive.loading import Loader
from compactview.store.models import Mark, Mute

_FATES: dict[Fate, str] = {
    "kept": "An original that holds it stayed in the context.",
    "summarised": "Its summary holds it.",
    "dropped": "Dropped: it is in neither the summary nor a kept message.",
    "introduced": "Its summary holds it, though nothing that it replaced did.",
    "absent": "It was gone already.",
}


def incident_report(incident: Incident, address: str, *, masked: bool = True) -> list[Part]:
    """Return the parts of the report. `address` is the URL of the conversation's page."""
    loaded = Loader(incident.conversation.project).messages(incident.evidence.values())
    texts = [incident.conversation.title, *map(wording, loaded)] if masked else []
    known = {text[secret.start : secret.stop] for text in texts for secret in secrets.find(text)}
    hide = partial(secrets.mask, known=known) if masked else str
    sections = {
        "Trace": _trace(incident, incident.trace) if incident.trace else (),
        "Timeline": tables.timeline(incident),
        "Findings": _findings(incident),
        "Missing statements": tables.missing_statements(incident),
        "Notes": _notes(incident),
        "Cost": tables.cost(incident),
        "Evidence": evidence(incident, dict(zip(incident.evidence, loaded, strict=True)), hide),
    }
    parts = list(_opening(incident, address, masked=masked))
    for name, section in sections.items():
        if content := list(section):
            parts += [Heading(2, name), *content]
    return [map_text(part, lambda text: hide(clean(text))) for part in parts]


def _opening(incident: Incident, address: str, *, masked: bool) -> Iterator[Part]:
    conversation = incident.conversation
    yield Heading(1, f"Incident report: {conversation.heading}")
    facts = [conversation.project.name, conversation.user, conversation.label, conversation.model]
    facts += [counted(conversation.calls, "call"), counted(conversation.compaction_count, "compaction"), address]
    yield Paragraph(" · ".join(filter(None, facts)), tone="muted")
    if conversation.is_sample:
        yield Paragraph("This is a scripted sample, with no real spend.", tone="muted")
    if conversation.purged:
        yield Paragraph("Text was purged from this conversation. Its figures and findings are from before that.")
    if masked:
        warning = f"Text that is shaped like a credential reads {secrets.MASK}. Pictures are not checked."
        yield Paragraph(warning, tone="muted")
    else:
        yield Paragraph("This report may hold credentials.", "Secrets are not masked.", tone="error")


def _trace(incident: Incident, trace: Trace) -> Iterator[Part]:
    yield Verbatim(incident.phrase)
    facts = [f"That is as of call {trace.call.number}." if trace.call else "No ordinary call was recorded."]
    if trace.compaction:
        facts.append(f"Compaction {trace.compaction.number} dropped it.")
    if trace.in_system_prompt:
        facts.append("It is in the system prompt.")
    if trace.call and not trace.call.complete:
        facts.append("The recording does not hold this whole history.")
    facts.append("Only these very words were looked for; a paraphrase does not count.")
    yield Paragraph(" ".join(facts), f"{trace.verdict_name}.")
    rows = _mention_rows("Said", trace.said)
    for stage in trace.stages:
        if stage.skipped:
            rows.append(("…", f"{counted(stage.skipped, 'compaction')} left out."))
        closest = f" The summary's closest sentence: “{stage.closest}”" if stage.closest else ""
        rows += [(f"Compaction {stage.compaction.number}", _FATES[stage.fate] + closest)]
        rows += _mention_rows("Said after that", stage.then)
    if rows:
        yield Table(("Step", "The phrase"), rows)


def _mention_rows(step: str, mentions: Mentions) -> list[tuple[str, str]]:
    more = f" and {mentions.unlinked:,} more" if mentions.unlinked else ""
    return (
        [(step, f"In {_message_numbers([entry.origin for entry in mentions.entries])}{more}.")]
        if mentions.entries
        else []
    )


def _message_numbers(numbers: list[int]) -> str:
    return f"message{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _findings(incident: Incident) -> Iterator[Part]:
    for number, finding in enumerate(incident.findings, 1):
        yield Heading(3, f"Finding {number}: {finding.rule.title if finding.rule else finding.code}")
        place = f"compaction {finding.compaction.number}" if finding.compaction else f"call {finding.call.number}"
        facts = [STATUS_NAMES[finding.status], finding.severity, finding.code, place]
        yield Paragraph(" · ".join(facts + [dollars(finding.cost)] * bool(finding.cost)), tone="muted")
        yield Paragraph(finding.message)
        yield Paragraph(finding.fix, "Fix.", has_code=True)
        if numbers := [
            incident.evidence[position].origin
            for position in incident.positions_of(finding)
            if position in incident.evidence
        ]:
            yield Paragraph(f"See {_message_numbers(numbers)} below.", "Evidence.")
    if not incident.findings:
        yield Paragraph("No rule found anything in this conversation.")
    elif left_out := incident.conversation.finding_set.count() - len(incident.findings):
        yield Paragraph(f"Left out for length: {counted(left_out, 'more finding')}.", tone="muted")


def _notes(incident: Incident) -> Iterator[Part]:
    notes: list[tuple[Mark | Mute, str]] = [
        (mark, f"Finding {number}: {STATUS_NAMES[mark.status].lower()}.")
        for number, finding in enumerate(incident.findings, 1)
        for mark in incident.marks[finding.id]
    ]
    mutes = incident.conversation.project.mute_set.filter(code__in={finding.code for finding in incident.findings})
    notes += [(mute, f"Muted: {mute.code}.") for mute in mutes]
    for made, what in sorted(notes, key=lambda note: note[0].at):
        yield Paragraph(", ".join(filter(None, [made.by, moment(made.at)])), what)
        if made.note:
            yield Verbatim(made.note)
