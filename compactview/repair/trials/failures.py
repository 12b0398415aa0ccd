"""Explains why a trial gave no summary, and what the user can change before trying again."""

from compactview.analysis.compactions import api_errors
from compactview.analysis.compactions.stop_reasons import STOP_REASONS, UNFAMILIAR, Explanation
from compactview.analysis.rules import block_altered, compacted_too_late
from compactview.history.calls import ApiError
from compactview.repair.trials.api import KEY_VARIABLE, URL_VARIABLE

INTERRUPTED = Explanation(
    "the server stopped while it was waiting for the API",
    "The API may have finished the summary and billed it. Nothing was sent a second time.",
)
_BROKEN = Explanation(
    "the API could not be reached, or its answer broke off",
    f"Check the server's connection, and {URL_VARIABLE} if it is set. A call that broke off may have been billed.",
)
_BY_STATUS = {
    401: Explanation("the API does not know the key", f"Correct {KEY_VARIABLE} and restart the server."),
    402: Explanation("the key's account cannot be billed", "Check the account's credit and payment details."),
    403: Explanation("the key may not do this", "Use a key whose workspace has this model and these beta flags."),
    404: Explanation(
        "the API does not know the model, the address, or a file that the history names",
        f"Choose another model, or check {URL_VARIABLE}. An uploaded file needs a key of its own workspace.",
    ),
    429: Explanation("the key has reached a rate limit", "Wait a minute, or choose an earlier cut point."),
}


def refuses_block(error: ApiError) -> bool:
    """Return whether the API refused a compaction block as altered or wrongly signed."""
    return error.code in block_altered.RULE.error_markers


def is_too_long(error: ApiError) -> bool:
    return error.status == 413 or (error.is_refusal and any(compacted_too_late.RULE.matches_error(error)))


def explain_error(error: ApiError) -> Explanation:
    if is_too_long(error):
        return Explanation("the history is too long for this model", "Choose an earlier cut point, or another model.")
    if refuses_block(error):
        return api_errors.explain(error)._replace(fix="Send the earlier summary as plain text.")
    if error.code in api_errors.ERROR_CODES:
        return api_errors.explain(error)
    if error.status is None and not error.type:
        return _BROKEN
    return _BY_STATUS.get(error.status or 0) or api_errors.explain(error)


def explain_stop(reason: str) -> Explanation:
    return STOP_REASONS.get(reason, UNFAMILIAR)
