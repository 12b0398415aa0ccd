"""Finds a request that uses compaction without the beta flag that enables it."""

import re
from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.steps import Step

ON_DEMAND = "compact-2026-09-04"
THRESHOLD = "compact-2026-01-12"
CONTEXT_EDITING = "context-management-2025-06-27"
# Without the flag the API does not know the compaction parameters and blocks, and rejects them in these words.
_UNKNOWN_TO_THE_API = re.compile(
    r"requires\W+anthropic-beta\W+compact-|Input tag 'compact(?:ion|_\d+)'"
    r"|(?<![\w.])(?:compaction|context_management): Extra inputs"
    r"|extraneous key \[(?:compaction|context_management)\]"
    r"|[Uu]nexpected (?:content )?(?:block )?type\W+compaction"
)


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    call = step.call
    if call.reply is not None:
        return
    blocks = conversation.timeline.blocks_sent(step)
    if call.asks_for_summary or any(entry.is_signed for entry in blocks):
        accepted_flags = [ON_DEMAND]
    else:
        accepted_flags = [THRESHOLD] if call.threshold_edit else [THRESHOLD, ON_DEMAND] if blocks else []
    flags = [flag for flag in call.betas or () if flag.startswith("compact-")]
    # Flags end in a date. One that is newer than any known here may include the older ones, so it is accepted.
    lacking = call.betas is not None and not any(flag in accepted_flags or flag > ON_DEMAND for flag in flags)
    is_unknown = bool(call.error and _UNKNOWN_TO_THE_API.search(call.error.message))
    if call.asks_for_summary and call.edits and call.error and "context_management" in call.error.message:
        is_unknown = False  # That parameter is not allowed on this request, with any flag.
    if is_unknown and not accepted_flags and call.edits:
        accepted_flags, lacking = [CONTEXT_EDITING], CONTEXT_EDITING not in (call.betas or ())
    if not accepted_flags or not (lacking or is_unknown):
        return
    flag = accepted_flags[0]
    if call.betas is not None and not lacking:
        yield RuleFinding(
            message=f"The request has the beta flag {flag}, but was answered as if the flag had not arrived.",
            fix="Have every gateway or proxy pass the anthropic-beta header on, and check that the provider "
            "supports this flag.",
            cause=f"{flag} lost",
        )
    else:
        yield RuleFinding(
            message=f"The request needs the beta flag {flag}, and does not have it.",
            fix=f"Send {flag} on this request, and on every later one that carries the block.",
            cause=flag,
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
    check_request=check_request,
    error_markers=(
        "anthropic-beta",
        "Input tag 'compact",
        "compaction: Extra inputs",
        "context_management: Extra inputs",
    ),
    correction="The beta flag is added.",
)
