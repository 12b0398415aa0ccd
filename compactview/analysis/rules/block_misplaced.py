from collections.abc import Iterator

from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.steps import Step

_CODE = "compaction_block_misplaced"


def inspect(step: Step, timeline: Timeline) -> Iterator[RuleFinding]:
    blocks = [entry for entry in timeline.blocks_sent(step) if entry.is_summary]
    # With several blocks, the fault is that there are several.
    if len(blocks) > 1 and not (step.call.error and step.call.error.code == _CODE):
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
    inspect=inspect,
    signs=(_CODE,),
)
