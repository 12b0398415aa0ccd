"""Finds fetched pages that a compaction removed from the context."""

from functools import partial

from compactview.analysis.findings.definitions import ANY_CLIENT, Rule, SummaryAdvice
from compactview.analysis.findings.losses import lost_items
from compactview.history.calls import CLAUDE_CODE

RULE = Rule(
    code="lost-url",
    title="Fetched page lost",
    group="content",
    severity="warning",
    finds="A page that was fetched in the summarised messages and is not in later requests.",
    matters="The text of the page is gone, and unless the summary names its address the model cannot fetch it again.",
    fix="Ask in the instructions for the address of every page that still matters, so that it can be fetched again.",
    client_fixes={
        CLAUDE_CODE: "Give the address again, or write it in CLAUDE.md if the agent always needs it.",
        ANY_CLIENT: "Give the address again.",
    },
    check_compaction=partial(
        lost_items,
        kind="url",
        one="A fetched page is gone: {first}",
        several="{count} fetched pages are gone, among them {first}",
    ),
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Fetched pages", "Fetched pages are removed. Give each address and what was learned there.", order=100
    ),
)
