import re
from collections.abc import Iterator

from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.steps import Step

ON_DEMAND = "compact-2026-09-04"
THRESHOLD = "compact-2026-01-12"
_UNKNOWN_TO_THE_API = re.compile(
    r"requires\W+anthropic-beta\W+compact-|Input tag 'compact(?:ion|_\d+)'|^compaction: Extra inputs"
    r"|[Uu]nexpected (?:content )?(?:block )?type\W+compaction"
)


def inspect(step: Step, timeline: Timeline) -> Iterator[RuleFinding]:
    call = step.call
    if call.reply is not None:
        return
    blocks = timeline.blocks_sent(step)
    if call.asks_for_summary or any(entry.is_signed for entry in blocks):
        enough = [ON_DEMAND]
    else:
        enough = [THRESHOLD] if call.threshold_edit else [THRESHOLD, ON_DEMAND] if blocks else []
    flags = [flag for flag in call.betas or () if flag.startswith("compact-")]
    # A flag newer than this program may well include the older ones.
    lacking = call.betas is not None and not any(flag in enough or flag > ON_DEMAND for flag in flags)
    if enough and (lacking or (call.error and _UNKNOWN_TO_THE_API.search(call.error.message))):
        yield RuleFinding(
            message=f"The request needs the beta flag {enough[0]}, and does not have it.",
            fix=f"Send {enough[0]} on this request, and on every later one that carries the block.",
            cause=enough[0],
        )


RULE = Rule(
    code="beta-missing",
    title="Beta flag missing",
    group="swap",
    severity="error",
    finds="A request that compacts, or carries a block, without the beta flag for that. "
    "It stays silent where the flags were not recorded and the API did not complain.",
    matters="The API rejects the request, often with a message that does not mention the flag.",
    fix="Send the flag on the compaction request, and on every later one that carries the block.",
    inspect=inspect,
    signs=("anthropic-beta", "Input tag 'compact", "compaction: Extra inputs"),
)
