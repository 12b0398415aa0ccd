"""Why a compaction returns HTTP 200 and no summary."""

from typing import NamedTuple


class Explanation(NamedTuple):
    cause: str
    fix: str


STOP_REASONS = {
    "max_tokens": Explanation(
        "the summary was cut off at max_tokens",
        "Raise max_tokens on the compaction request. It must also cover the model's thinking.",
    ),
    "model_context_window_exceeded": Explanation(
        "the history and the summary prompt did not fit the context window",
        "Compact earlier, send fewer messages, or shorten the instructions.",
    ),
    "tool_use": Explanation(
        "the model called a tool instead of writing the summary",
        "Say in the instructions that no tool may be called.",
    ),
    "refusal": Explanation(
        "the model declined to write the summary",
        "Carry on with the full history; the same request is likely to be declined again.",
    ),
    "end_turn": Explanation(
        "the model ended its turn without any text",
        "Carry on with the full history and try again after the next turn.",
    ),
}
NULL_BLOCK = Explanation(
    "the block came back with null content, usually because the model called a tool",
    "Say in the edit's instructions that no tool may be called, and keep the whole history: nothing was compacted.",
)
UNFAMILIAR = Explanation("the response held no summary", "Keep the whole history and try again.")
