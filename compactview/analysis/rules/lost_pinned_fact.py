"""Finds phrases that a reviewer pinned and a compaction removed from the context."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import ANY_CLIENT, Rule, RuleFinding, SummaryAdvice, evidence
from compactview.analysis.preferences import Preferences
from compactview.analysis.secrets import shorten
from compactview.history.calls import CLAUDE_CODE
from compactview.history.phrases import normalised, searchable
from compactview.history.text import folded


def check_with_preferences(compaction: AnalysedCompaction, preferences: Preferences) -> Iterator[RuleFinding]:
    clears = compaction.mechanism == "context-edit"
    if not preferences.pins or not (clears or compaction.swapped):
        return
    step, summary = compaction.step, compaction.summary
    gone = [position for position in compaction.replaced if clears or position not in step.cleared]
    left = {*(compaction.context_after or ()), *compaction.uncertain, *([summary.position] if summary else [])}
    texts = {entry.position: searchable(entry.message) for entry in compaction.timeline.at({*gone, *left})}
    reader = compaction.next_request or step
    visible = [texts[position] for position in left if position not in step.cleared] + [normalised(reader.call.system)]
    for pin in preferences.pins:
        phrase = normalised(pin)
        holders = [position for position in gone if phrase in texts[position]]
        if phrase and holders and not any(phrase in text for text in visible):
            yield RuleFinding(
                message=f"The pinned phrase “{shorten(pin, 120)}” is no longer in the context, word for word.",
                variant=folded(pin),
                evidence=evidence(compaction.timeline.at(holders)),
            )


RULE = Rule(
    code="lost-pinned-fact",
    title="Pinned fact dropped",
    group="content",
    severity="warning",
    finds="A compaction after which a phrase that was pinned for the project is in neither the summary, "
    "the messages that follow it nor the system prompt. Pins live in the store, so check does not report this.",
    matters="A reviewer has said that these very words must survive.",
    fix="Name the phrase in the instructions as one to copy word for word, or put it in the system prompt.",
    client_fixes={
        CLAUDE_CODE: "Write the phrase in CLAUDE.md, which is read again after every compaction.",
        ANY_CLIENT: "Write the phrase in AGENTS.md.",
    },
    check_with_preferences=check_with_preferences,
    sorts_first=True,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Pinned facts", "Copy these phrases word for word, wherever they appear.", order=20, quotes=True
    ),
)
