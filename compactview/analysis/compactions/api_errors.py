"""What the API's compaction errors mean."""

from compactview.analysis.compactions.stop_reasons import Explanation
from compactview.history.calls import ApiError

_RESEND = "Store the block whole and send it back exactly as it was returned."
ERROR_CODES = {
    "compaction_block_misplaced": Explanation(
        "the block is not the first content of the first message, or stands in a system message",
        "Put the block first, and remove the messages that it replaced.",
    ),
    "compaction_block_ambiguous": Explanation(
        "the request holds several blocks with content", "Send only the newest block."
    ),
    "compaction_signature_invalid": Explanation("the block's signature does not verify", _RESEND),
    "compaction_content_mismatch": Explanation("the summary's text is not the text that was signed", _RESEND),
    "compaction_tool_changes_mismatch": Explanation("the block's tool_changes are not those that were signed", _RESEND),
    "compaction_incomplete_turn": Explanation(
        "the history ends on an unfinished assistant turn",
        "Send the tool results, or let the paused turn finish, before asking for a summary.",
    ),
    "compaction_nothing_to_summarize": Explanation(
        "the request has no user or assistant content", "Compact only once the history holds a message."
    ),
    "compaction_too_many_tool_references": Explanation(
        "the history uses more distinct tools than a block can record",
        "Compact a shorter range, and keep the rest as a tail.",
    ),
    "compaction_unavailable": Explanation(
        "compaction is unavailable for the moment", "Keep the history and try again; the SDK does so by itself."
    ),
}
_PASSING = Explanation("the API was overloaded, rate-limited or out of reach", "Keep the history and try again later.")
_UNFAMILIAR = Explanation(
    "the API refused it", "Correct the request as the API's message says, and keep the history until a summary arrives."
)


def explain(error: ApiError) -> Explanation:
    return ERROR_CODES.get(error.code) or (_PASSING if error.is_passing else _UNFAMILIAR)
