from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.meaning.retellings import no_trace, retelling


def check(compaction: AnalysedCompaction) -> list[RuleFinding]:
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
    check=check,
)
