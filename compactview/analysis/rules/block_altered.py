"""Finds a compaction block that was not sent back exactly as the API returned it."""

import re
from collections.abc import Iterator

from compactview.analysis.compactions.blocks import differences
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step
from compactview.history.messages import BLOCK_FIELDS, block_fields

_REFUSED_FIELD = re.compile(r"\.compaction\.(\w+)")


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    for entry in conversation.timeline.blocks_sent(step):
        compaction = conversation.compactions.that_wrote(entry)
        original = compaction.block if compaction else None
        if entry.is_reply or entry.message.block is None:
            continue
        given = original.message.block if original else None
        if compaction and original and (compaction.step.call.is_abridged or step.call.is_abridged):
            # The log may lack a field that came late in a stream, and may have shortened either text.
            is_shortened = original.message.is_shortened or entry.message.is_shortened
            sent = {name: value for name, value in entry.message.block.items() if name in BLOCK_FIELDS}
            given = None if is_shortened else sent | block_fields(given or {})
        if found := differences(given, entry.message.block):
            yield RuleFinding(
                message=f"The block was not sent back as it was given: {'; '.join(map(str, found[:4]))}.",
                compaction=compaction,
                cause=" ".join(f"{difference.field} {difference.how}" for difference in found),
                evidence=evidence([entry]),
            )
            return
    # A null field or an empty list is normally harmless, but some endpoints refuse even those.
    error, blocks = step.call.error, conversation.timeline.blocks_sent(step)
    if error and error.is_refusal and blocks and (field := _REFUSED_FIELD.search(error.message)):
        yield RuleFinding(
            message=f"The block was sent with a field {field[1][:40]} that the API does not accept in this form.",
            fix="Leave out the block's null and empty fields. In Python, use model_dump(exclude_none=True).",
            compaction=conversation.compactions.that_wrote(blocks[-1]),
            cause=f"{field[1]} refused",
            evidence=evidence(blocks[-1:]),
        )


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
