"""Finds documents that a compaction removed from the context."""

from functools import partial

from compactview.analysis.findings.definitions import ANY_CLIENT, Rule, SummaryAdvice
from compactview.analysis.findings.losses import lost_items
from compactview.history.calls import CLAUDE_CODE

RULE = Rule(
    code="lost-document",
    title="Document lost",
    group="content",
    severity="warning",
    finds="A document block in the summarised messages, also inside a tool result, that later requests do not carry.",
    matters="The model can no longer quote or cite the document, and may answer from its summary as if it could.",
    fix="Attach the document again after the swap, or give the agent a tool that reads it.",
    client_fixes={
        CLAUDE_CODE: "Mention the document's path with @, so that the agent reads it again.",
        ANY_CLIENT: "Attach the document again.",
    },
    check_compaction=partial(
        lost_items,
        kind="document",
        one="A document is gone: {first}.",
        several="{count} documents are gone, among them {first}.",
    ),
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Documents",
        "Documents are removed. Name each, and quote the passages and figures that the work relies on.",
        order=80,
    ),
)
