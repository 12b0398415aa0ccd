"""Finds a request that holds a signed compaction block together with other blocks."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    blocks = [entry for entry in conversation.timeline.blocks_sent(step) if entry.is_summary]
    if len(blocks) > 1 and any(entry.is_signed for entry in blocks):
        yield RuleFinding(
            message=f"The request holds {len(blocks)} compaction blocks, and a signed block must be the only one.",
            compaction=conversation.compactions.that_wrote(max(blocks, key=lambda entry: entry.position)),
            cause=str(min(entry.position for entry in blocks)),
            evidence=evidence(blocks),
        )


RULE = Rule(
    code="multiple-blocks",
    title="Several blocks",
    group="swap",
    severity="error",
    finds="A request with several blocks that have content, one of them signed.",
    matters="The API rejects the request. The newest summary already covers the older ones.",
    fix="Send only the newest block.",
    check_request=check_request,
    error_markers=("compaction_block_ambiguous",),
    shows_request=True,
    correction="Only the newest block is sent.",
    correction_rebuilds_messages=True,
)
