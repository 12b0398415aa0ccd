"""Finds container uploads that a compaction removed from the context."""

from functools import partial

from compactview.analysis.findings.definitions import Rule, SummaryAdvice
from compactview.analysis.findings.losses import lost_items

RULE = Rule(
    code="lost-upload",
    title="Container upload lost",
    group="content",
    severity="warning",
    finds="A container_upload block in the summarised messages that later requests do not carry.",
    matters="Nothing in the context tells the model that the file was given to it.",
    fix="Send the container_upload block again in the first user turn after the swap.",
    check_compaction=partial(
        lost_items,
        kind="upload",
        one="A container upload is gone: {first}.",
        several="{count} container uploads are gone, among them {first}.",
    ),
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Uploads", "Uploaded files are removed. Give each one's file id and what it holds.", order=90
    ),
)
