"""Finds a compaction block that was not sent back exactly as the API returned it."""

from collections.abc import Iterator

from compactview.analysis.compactions.blocks import differences
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    for entry in conversation.timeline.blocks_sent(step):
        compaction = conversation.compactions.that_wrote(entry)
        original = compaction.block if compaction else None
        if entry.is_reply or entry.message.block is None:
            continue
        if found := differences(original.message.block if original else None, entry.message.block):
            yield RuleFinding(
                message=f"The block was not sent back as it was given: {'; '.join(map(str, found[:4]))}.",
                compaction=compaction,
                cause=" ".join(f"{difference.field} {difference.how}" for difference in found),
                evidence=evidence([entry]),
            )
            return


RULE = Rule(
    code="block-altered",
    title="Block altered",
    group="swap",
    severity="error",
    finds="A block whose text, signature, encrypted_content or tool_changes changed or went missing, "
    "or that has a foreign field or empty text. Adding cache_control is fine.",
    matters="The API rejects the request or, if the signature is gone, no longer treats the summary as its own.",
    fix="Store the block as the JSON that the API returned, and send that back. In Python, use client.beta.messages.",
    check_request=check_request,
    error_markers=(
        "compaction_signature_invalid",
        "compaction_content_mismatch",
        "compaction_tool_changes_mismatch",
        ".compaction.",
    ),
    shows_request=True,
    correction="The earlier block is the one that the API gave.",
    correction_rebuilds_messages=True,
)
