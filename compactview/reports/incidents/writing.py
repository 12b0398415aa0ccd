"""An incident report, part by part."""

from collections.abc import Iterator
from functools import partial

from compactview.analysis import secrets
from compactview.history.annotations import STATUS_NAMES
from compactview.history.phrases import wording
from compactview.history.text import clean, counted, moment
from compactview.pricing.money import dollars
from compactview.reports.incidents import figures
from compactview.reports.incidents.case import Case
from compactview.reports.incidents.evidence import evidence
from compactview.reports.incidents.outlines import Heading, Paragraph, Part, Table, Verbatim, reworded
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


def incident_report(case: Case, address: str, *, masked: bool = True) -> list[Part]:
    """`address` is where the conversation can be seen."""
    loaded = Loader(case.conversation.project).messages(case.evidence.values())
    texts = [case.conversation.title, *map(wording, loaded)] if masked else []
    known = {text[secret.start : secret.stop] for text in texts for secret in secrets.find(text)}
    hide = partial(secrets.mask, known=known) if masked else str
    sections = {
        "Trace": _trace(case, case.trace) if case.trace else (),
        "Timeline": figures.timeline(case),
        "Findings": _findings(case),
        "Notes": _notes(case),
        "Cost": figures.cost(case),
        "Evidence": evidence(case, dict(zip(case.evidence, loaded, strict=True)), hide),
    }
    parts = list(_opening(case, address, masked=masked))
    for name, section in sections.items():
        if content := list(section):
            parts += [Heading(2, name), *content]
    return [reworded(part, lambda text: hide(clean(text))) for part in parts]


def _opening(case: Case, address: str, *, masked: bool) -> Iterator[Part]:
    conversation = case.conversation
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


def _trace(case: Case, trace: Trace) -> Iterator[Part]:
    yield Verbatim(case.phrase)
    facts = [f"That is as of call {trace.call.number}." if trace.call else "No ordinary call was recorded."]
    facts += [f"Compaction {trace.compaction.number} dropped it."] if trace.compaction else []
    facts += ["It is in the system prompt."] if trace.in_system_prompt else []
    facts += ["The recording does not hold this whole history."] if trace.call and not trace.call.complete else []
    facts += ["Only these very words were looked for; a paraphrase does not count."]
    yield Paragraph(" ".join(facts), f"{trace.verdict_name}.")
    rows = _said("Said", trace.said)
    for stage in trace.stages:
        rows += [("…", f"{counted(stage.skipped, 'compaction')} left out.")] if stage.skipped else []
        closest = f" The summary's closest sentence: “{stage.closest}”" if stage.closest else ""
        rows += [(f"Compaction {stage.compaction.number}", _FATES[stage.fate] + closest)]
        rows += _said("Said after that", stage.then)
    if rows:
        yield Table(("Step", "The phrase"), rows)


def _said(step: str, mentions: Mentions) -> list[tuple[str, str]]:
    more = f" and {mentions.unlinked:,} more" if mentions.unlinked else ""
    return [(step, f"In {_messages([entry.origin for entry in mentions.entries])}{more}.")] if mentions.entries else []


def _messages(numbers: list[int]) -> str:
    return f"message{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _findings(case: Case) -> Iterator[Part]:
    for number, finding in enumerate(case.findings, 1):
        yield Heading(3, f"Finding {number}: {finding.rule.title if finding.rule else finding.code}")
        place = f"compaction {finding.compaction.number}" if finding.compaction else f"call {finding.call.number}"
        facts = [STATUS_NAMES[finding.status], finding.severity, finding.code, place]
        yield Paragraph(" · ".join(facts + [dollars(finding.cost)] * bool(finding.cost)), tone="muted")
        yield Paragraph(finding.message)
        yield Paragraph(finding.fix, "Fix.")
        if numbers := [case.evidence[p].origin for p in case.evidence(finding) if p in case.evidence]:
            yield Paragraph(f"See {_messages(numbers)} below.", "Evidence.")
    if not case.findings:
        yield Paragraph("No rule found anything in this conversation.")
    elif left_out := case.conversation.finding_set.count() - len(case.findings):
        yield Paragraph(f"Left out for length: {counted(left_out, 'more finding')}.", tone="muted")


def _notes(case: Case) -> Iterator[Part]:
    notes: list[tuple[Mark | Mute, str]] = [
        (mark, f"Finding {number}: {STATUS_NAMES[mark.status].lower()}.")
        for number, finding in enumerate(case.findings, 1)
        for mark in case.marks[finding.id]
    ]
    mutes = case.conversation.project.mute_set.filter(code__in={finding.code for finding in case.findings})
    notes += [(mute, f"Muted: {mute.code}.") for mute in mutes]
    for made, what in sorted(notes, key=lambda note: note[0].at):
        yield Paragraph(", ".join(filter(None, [made.by, moment(made.at)])), what)
        if made.note:
            yield Verbatim(made.note)
