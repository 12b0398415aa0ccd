"""Finds a signed compaction block that is not the first content of its request."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step

_ERROR_CODE = "compaction_block_misplaced"


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    blocks = [entry for entry in conversation.timeline.blocks_sent(step) if entry.is_summary]
    # Several blocks are reported by their own rule, unless the API itself complained about the position.
    if len(blocks) > 1 and not (step.call.error and step.call.error.code == _ERROR_CODE):
        return
    assert step.call.context is not None
    for entry in blocks:
        if not entry.is_signed:
            continue
        first = next(iter(step.sent)) == entry.position
        if not first or step.call.context.messages()[0].role == "system":
            place = "stands in a system message" if first else "is not the first content of the first message"
            yield RuleFinding(
                message=f"The signed block {place}.", cause=str(entry.position), evidence=evidence([entry])
            )
            return


RULE = Rule(
    code="block-misplaced",
    title="Block not first",
    group="swap",
    severity="error",
    finds="A signed block that is not the first content of the first message.",
    matters="The API rejects the request. Only a threshold block, which is unsigned, may follow other messages.",
    fix="Start the history with the block, and remove the messages that it replaced.",
    check_request=check_request,
    error_markers=(_ERROR_CODE,),
    shows_request=True,
    correction="The earlier block comes first, without the messages that it replaced.",
    correction_rebuilds_messages=True,
    resume_restores="tail",
)
