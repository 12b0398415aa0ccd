"""Finds a compaction that ended without an API error and without a summary."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.compactions.stop_reasons import NULL_BLOCK, STOP_REASONS, UNFAMILIAR, Explanation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.secrets import shorten
from compactview.history.values import as_dict, as_text
from compactview.pricing.money import dollars

# The fixes for a compaction that failed in the client, keyed by phrases to look for in the client's error message.
_FIXES_BY_ERROR = {
    ("not enough messages", "no messages"): "Nothing needs fixing. Compact again once the conversation is longer.",
    ("too long", "too large", "context limit", "context window"): (
        "The conversation is too long to compact. Go back a few messages and try again, and compact earlier next time."
    ),
}
_DEFAULT_FIX = "Deal with what the client reported, and compact again."


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if compaction.outcome != "no-summary":
        return
    cause, fix = _explain(compaction)
    cost = compaction.cost
    billed = (
        "What it was billed is unknown."
        if cost is None
        else f"It was billed {dollars(cost)}."
        if cost
        else "It was not billed."
    )
    yield RuleFinding(message=f"No summary came back: {cause}. {billed}", fix=fix, cost=cost)


def _explain(compaction: AnalysedCompaction) -> Explanation:
    # A call has a boundary if the client compacted by itself and wrote that in its transcript.
    if boundary := compaction.step.call.boundary:
        said = f", saying “{shorten(boundary.error)}”" if boundary.error else ""
        fixes = (fix for cues, fix in _FIXES_BY_ERROR.items() if any(cue in boundary.error.lower() for cue in cues))
        return Explanation(f"the client's compaction failed{said}", next(fixes, _DEFAULT_FIX))
    reason = compaction.stop_reason
    if compaction.mechanism == "threshold" and reason != "refusal":
        return NULL_BLOCK
    cause, fix = STOP_REASONS.get(reason, UNFAMILIAR)
    category = as_text(as_dict(compaction.step.call.response.get("stop_details")).get("category"))
    details = ", ".join(filter(None, (reason and f"stop reason {reason}", category and f"category {category}")))
    return Explanation(f"{cause} ({shorten(details)})" if details else cause, fix)


RULE = Rule(
    code="no-summary",
    title="No summary came back",
    group="swap",
    severity="warning",
    finds="A compaction that returned HTTP 200 without a summary, a null threshold block, or a failed /compact.",
    matters="Nothing raises an error, the attempt is usually billed, and the history is as long as before.",
    fix="Check every compaction response for a block with content, and keep the history when there is none.",
    check_compaction=check_compaction,
)
