"""Ways in which a client compacts before a turn, some of them deliberately wrong. Each one also plays that turn."""

from collections.abc import Callable

from compactview.samples import messages
from compactview.samples.simulation.client import Client
from compactview.samples.story import Turn

Strategy = Callable[[Client, Turn], None]


def carry_on(client: Client, turn: Turn) -> None:
    client.play(turn)


def on_demand(client: Client, turn: Turn) -> None:
    client.swap(client.summarize())
    client.play(turn)


def keep_tail(client: Client, turn: Turn) -> None:
    client.swap(client.summarize(keep=_last_turn_length(client)))
    client.play(turn)


def background(client: Client, turn: Turn) -> None:
    """Summarise while this turn runs. The block is first sent with the next turn, so the story must have one."""
    started_at = client.log.clock
    summary = client.summarize()
    arrived_at, client.log.clock = client.log.clock, started_at
    client.play(turn)
    client.log.clock = max(client.log.clock, arrived_at)
    client.swap(summary)


def client_written(client: Client, turn: Turn) -> None:
    prompt = "Summarise this conversation so that you can continue it from the summary alone."
    client.swap(client.summarize_in_prose(prompt, "This conversation continues from the summary below.\n\n{}"))
    client.play(turn)


def scripted(words: str, *, keep_last_turn: bool = False) -> Strategy:
    """Compact on demand, with a summary that the story wrote itself."""

    def strategy(client: Client, turn: Turn) -> None:
        client.swap(client.summarize(words, keep=_last_turn_length(client) if keep_last_turn else 0))
        client.play(turn)

    return strategy


def truncated_then_retried(client: Client, turn: Turn) -> None:
    client.fail_to_summarize("max_tokens", output=1024, max_tokens=1024)
    on_demand(client, turn)


def too_long_then_shortened(client: Client, turn: Turn) -> None:
    client.fail_to_summarize("model_context_window_exceeded", output=None)
    keep_tail(client, turn)


def called_a_tool_then_retried(client: Client, turn: Turn) -> None:
    client.fail_to_summarize("tool_use", output=180)
    instructions = "Summarise the task, the findings and the next steps. Write text only, and call no tools."
    client.swap(client.summarize(compaction={"type": "summarize", "instructions": instructions}))
    client.play(turn)


def refused(client: Client, turn: Turn) -> None:
    response = client.fail_to_summarize("refusal", output=40)
    response["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": None}
    client.play(turn)


def came_back_empty(client: Client, turn: Turn) -> None:
    client.fail_to_summarize("end_turn", output=3)
    client.play(turn)


def overloaded_then_retried(client: Client, turn: Turn) -> None:
    request = client.compaction_request(client.history)
    client.log.error(request, 529, "overloaded_error", "compaction_unavailable", "Compaction is unavailable. Retry.")
    client.log.wait(1, 2)
    on_demand(client, turn)


def tools_left_out(client: Client, turn: Turn) -> None:
    """Asks for the summary without its tools, which stand first in the cache."""
    client.swap(client.summarize(tools=[]))
    client.play(turn)


def too_late(client: Client, turn: Turn) -> None:
    """A pasted log overfills the window. Only without it can the history be summarised."""
    paste = messages.message("user", messages.text("Here is the whole log of last week:\n\n… 61,000 lines"))
    said = "prompt is too long: 1184302 tokens > 1000000 maximum"
    client.log.error(client.compaction_request([*client.history, paste]), 400, "invalid_request_error", "", said)
    on_demand(client, turn)


def history_left_in(client: Client, turn: Turn) -> None:
    """Puts the block in front of the history, instead of in its place."""
    client.history.insert(0, client.summarize().message)
    client.play(turn)


def block_filtered_out(client: Client, turn: Turn) -> None:
    """Saves its history through a filter that knows only text and tool blocks."""
    client.swap(client.summarize(keep=_last_turn_length(client)))
    del client.history[0]
    client.play(turn)


def summary_tidied(client: Client, turn: Turn) -> None:
    """Removes the summary's first heading, is refused, and falls back on the block as it was given."""
    summary = client.summarize()
    (block,) = summary.message.message["content"]
    tidied = messages.message("assistant", block | {"content": block["content"].removeprefix("## Task\n")})
    request = client.request([tidied, messages.message("user", *turn.attachments, messages.text(turn.prompt))])
    said = "messages.0.content.0: the compaction block's content does not match its signature."
    client.log.error(request, 400, "invalid_request_error", "compaction_content_mismatch", said)
    client.swap(summary)
    client.play(turn)


def _last_turn_length(client: Client) -> int:
    return next(length for length, item in enumerate(reversed(client.history), start=1) if item.is_prompt)
