"""Finds rules, corrections and decisions of the user that go missing at a compaction."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import ANY_CLIENT, EvidenceItem, Rule, RuleFinding, SummaryAdvice
from compactview.analysis.preferences import Preferences
from compactview.analysis.secrets import shorten
from compactview.analysis.statements import ranking
from compactview.analysis.statements.compactions import judgement_of
from compactview.analysis.statements.extraction import Statement
from compactview.analysis.statements.fates import Verdict, worth_a_warning
from compactview.history.calls import CLAUDE_CODE
from compactview.history.text import clean

# With fewer statements or turns than this, a share of them says nothing about the summary as a whole.
_MANY_STATEMENTS, _MANY_TURNS = 5, 8
_ALMOST_NONE = 0.2
_MAX_EVIDENCE = 25


def check_with_preferences(compaction: AnalysedCompaction, preferences: Preferences) -> Iterator[RuleFinding]:
    judgement = None if preferences.defers_statements else judgement_of(compaction)
    if judgement is None:
        return
    dropped = [verdict for verdict in judgement.missing_first if verdict.dropped_at == compaction.id]
    lost = worth_a_warning(judgement)
    as_a_whole = _loss_as_a_whole([v for v in judgement.verdicts if v.dropped_at in (None, compaction.id)])
    if as_a_whole:
        lost = lost or [v for v in dropped if v.is_certain and v.statement.rank >= ranking.REMARK]
    if not lost:
        return
    first = lost[0]
    quote = f"“{shorten(first.statement.text, 200)}”"
    if first.statement.context:
        quote += f" (in reply to “{shorten(first.statement.context, 100)}”)"
    if as_a_whole:
        message = f"{as_a_whole} Among the missing: {quote}"
    else:
        what = "Something that the user said is" if len(lost) == 1 else f"{len(lost)} things that the user said are"
        message = f"{what} missing from this summary{':' if len(lost) == 1 else ', among them'} {quote}"
        if first.closest:
            stop = "" if message[-2] in ".!?…" else "."
            message += f"{stop} The summary's closest sentence: “{shorten(first.closest, 140)}”"
    evidence = [
        EvidenceItem(position=verdict.statement.position, index=None, label=clean(verdict.statement.text))
        for verdict in lost[:_MAX_EVIDENCE]
    ]
    yield RuleFinding(message=message, evidence=evidence)


def _loss_as_a_whole(verdicts: list[Verdict]) -> str:
    """Returns a sentence if the summary failed as a whole. `verdicts` are on all that the summariser could read."""
    new = [verdict for verdict in verdicts if not verdict.was_carried and verdict.fate != "kept"]
    turns = {verdict.statement.position for verdict in new}
    covered = {verdict.statement.position for verdict in new if verdict.fate != "missing"}
    if len(turns) >= _MANY_TURNS and len(covered) <= _ALMOST_NONE * len(turns):
        return f"The summary covers {len(covered) or 'none'} of the user's {len(turns)} turns that it replaced."
    held = [verdict for verdict in verdicts if verdict.was_carried and _may_last(verdict.statement)]
    dropped = sum(verdict.fate == "missing" for verdict in held)
    if len(held) >= _MANY_STATEMENTS and dropped > len(held) / 2:
        return (
            f"The summary drops {dropped} of the {len(held)} things that the user said and the previous one held, "
            "questions and errands aside."
        )
    return ""


def _may_last(statement: Statement) -> bool:
    """False for a question, an errand or a passing request, which had been dealt with two compactions ago."""
    is_asked = "?" in statement.text[-4:]
    return statement.rank >= ranking.LIKELY_DECISION or (statement.rank > ranking.QUESTION and not is_asked)


RULE = Rule(
    code="lost-instruction",
    title="The user's words are missing",
    group="meaning",
    severity="warning",
    finds="A rule, correction or decision that a person typed and did not withdraw, and that is clearly missing since "
    "this compaction. Also a summary that drops most of what the previous one held, or covers almost none of the "
    "user's turns. A heuristic.",
    matters="An agent cannot follow what it no longer sees. The summary may say it in very different words, so read "
    "the closest sentence.",
    fix="Say it again now. Put lasting rules in the system prompt, or ask in the instructions for the user's "
    "rules word for word.",
    client_fixes={
        CLAUDE_CODE: "Say it again now. Run `compactview hook install` to have your words put back after every "
        "compaction, and write lasting rules in CLAUDE.md.",
        ANY_CLIENT: "Say it again now, and write lasting rules in AGENTS.md.",
    },
    check_with_preferences=check_with_preferences,
    sorts_first=True,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "The user's words",
        "Copy each of the user's rules, decisions and refusals word for word, however early or casually it was said "
        "and even if it has not come up since.",
        order=10,
        quotes=True,
    ),
)
