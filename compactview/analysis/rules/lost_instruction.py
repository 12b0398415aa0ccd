"""Finds standing rules from the user of which a compaction left no trace."""

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, SummaryAdvice
from compactview.analysis.meaning.retellings import no_trace, retelling


def check_compaction(compaction: AnalysedCompaction) -> list[RuleFinding]:
    retold = retelling(compaction)
    return no_trace(retold, retold.lost_rules, "the user's rule", "of the user's rules") if retold else []


RULE = Rule(
    code="lost-instruction",
    title="No trace of a rule",
    group="meaning",
    severity="warning",
    finds="A standing rule from a human turn that was not withdrawn, and whose words are in neither the summary, "
    "the kept tail nor the system prompt. A heuristic, for English and German.",
    matters="An agent cannot keep a rule that it no longer sees. This is judged by words alone, so read the summary.",
    fix="Say the rule again now. Put lasting rules in the system prompt, or ask in the instructions for the user's "
    "rules word for word.",
    check_compaction=check_compaction,
    sorts_first=True,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Standing rules",
        "Copy each of the user's rules word for word, however early it was given and even if it has not come up since.",
        order=10,
        quotes=True,
    ),
)
