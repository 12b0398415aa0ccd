"""Finds documents that a compaction removed from the context."""

from functools import partial

from compactview.analysis.findings.definitions import Rule, SummaryAdvice
from compactview.analysis.findings.losses import lost_items

RULE = Rule(
    code="lost-document",
    title="Document lost",
    group="content",
    severity="warning",
    finds="A document block in the summarised messages, also inside a tool result, that later requests do not carry.",
    matters="The model can no longer quote or cite the document, and may answer from its summary as if it could.",
    fix="Attach the document again after the swap, or give the agent a tool that reads it.",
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
