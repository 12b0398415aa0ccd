"""Link keys: hashes by which a call finds the earlier calls that it continues.

A call provides keys for what it produced, such as its reply. It references keys for what its request repeats. The
linker and the store's record groups both work from these keys, which is why `check` and the store agree.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Final, Literal, NamedTuple

from compactview.analysis.linking import client_summaries
from compactview.history.calls import Call
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import Message, field_hash
from compactview.history.values import Json, digest

# How a call relates to an earlier one. It continues that call's server-side thread, carries its compaction block,
# repeats its reply, retries its request, starts from its reply as a summary, follows it in a transcript, or is the
# boundary for the summary that it wrote. A call that starts from a summary also links to the history that was
# flattened for the summary's writer. Purge records store these values, so their spelling is fixed.
LinkKind = Literal["thread", "block", "reply", "retry", "summary", "account", "writer", "history"]
# The stored spelling of "follows it in a transcript".
FOLLOWS: Final = "account"

# A shorter reply could have been given anywhere, and counts only together with the messages before it.
DISTINCTIVE_REPLY = 48
MAX_REPLIES_TRIED = 64
_SNIPPET = 80
_SNIPPETS_PROVIDED = 6
_SNIPPETS_TRIED = 24
_BREAK = re.compile(r"[.,;:!?。，、\n]\s*")


class LinkKey(NamedTuple):
    key: int
    kind: LinkKind
    # For a reply: the messages that stood before it.
    preceding: Context = EMPTY
    # A short reply after a block may have been kept from before the swap, and is no sign of a later call's.
    only_backwards: bool = False


def key(*parts: str | bytes) -> int:
    return int.from_bytes(digest(*parts)[:8], signed=True)


def shared(call: Call) -> list[int]:
    """Returns the keys that a call has in common with its duplicates and with the calls that have its label."""
    return [key("call", call.name), *([key("label", call.label)] if call.label else [])]


def provided(call: Call) -> Iterator[int]:
    """Yields the keys by which later calls can find this one."""
    if call.names_parent and not call.parameters:
        return  # It is known only from a transcript, whose later calls name it outright.
    if call.reply is not None:
        for block in call.reply.compaction_blocks:
            if block.get("content"):
                yield from _block_keys(block)
        if spoken := _spoken(call.reply):
            yield _reply_key(spoken, call.context or EMPTY)
            if words := client_summaries.opening_words(spoken.text):
                yield key("opening", words)
        if (text := client_summaries.summary_text(call.reply)) and client_summaries.may_be_writer(call):
            yield from {key("summary", snippet) for snippet in _snippets(text, _SNIPPETS_PROVIDED)}
        if text and call.writes_summary:
            yield from {key("written", snippet) for snippet in _snippets(text, _SNIPPETS_PROVIDED)}
    if call.context is not None and (call.error or not call.finished):
        yield _retry_key(call)
        if not call.error:
            yield key("unanswered", call.context.meaning)


def referenced(call: Call) -> list[Iterator[LinkKey]]:
    """Returns sequences of keys to look up. In each, only the first key that another call provides counts."""
    if call.names_parent:
        named: dict[LinkKind, str] = {FOLLOWS: call.follows, "writer": call.boundary.writer if call.boundary else ""}
        return [iter([LinkKey(key("call", name), kind)]) for kind, name in named.items() if name]
    if call.thread_parent:
        return [iter([LinkKey(key("call", call.thread_parent), "thread")])]
    if call.context is None:
        return []
    chains = [_history_link_keys(call, call.context)]
    if call.context.block is not None:
        chains.append(LinkKey(block_key, "block") for block_key in _block_keys(call.context.block))
    if client_summaries.is_flattened(call):
        chains.append(LinkKey(quoted, "history") for quoted in quoted_keys(call))
    return chains


def summary_keys(call: Call) -> Iterator[int]:
    """Yields the keys of the replies that the request may hold as a client's summary."""
    for _, text in client_summaries.possible_summaries(call):
        if len(text) >= client_summaries.LONG_REPLY // 2:
            yield from _summary_keys(text)


@lru_cache(maxsize=64)
def _summary_keys(text: str) -> list[int]:
    return [key("summary", snippet) for snippet in dict.fromkeys(_snippets(text, _SNIPPETS_TRIED))]


def written_keys(call: Call) -> set[int]:
    """Returns the keys of the declared summary calls that may have written a transcript's summary."""
    text = call.reply.text if call.reply and call.boundary and not call.boundary.writer else ""
    return {key("written", snippet) for snippet in _snippets(text, _SNIPPETS_TRIED)}


def quoted_keys(call: Call) -> Iterator[int]:
    """Yields the keys of the replies that a flattened history seems to quote, latest first."""
    return (key(*quoted) for quoted in islice(client_summaries.quoted_replies(call), MAX_REPLIES_TRIED))


def _history_link_keys(call: Call, context: Context) -> Iterator[LinkKey]:
    replies = ((node, _spoken(node.message)) for node in context.backwards() if node.message.role == "assistant")
    for count, (node, spoken) in enumerate(islice(replies, MAX_REPLIES_TRIED)):
        if spoken:
            is_short = not spoken.tool_calls and spoken.text_length < DISTINCTIVE_REPLY
            yield LinkKey(_reply_key(spoken, node.parent), "reply", node.parent, is_short and context.block is not None)
            if not count:
                yield LinkKey(key("unanswered", node.parent.meaning), "reply", node.parent)
    yield LinkKey(_retry_key(call), "retry")
    yield from (LinkKey(summary, "summary") for summary in summary_keys(call))


def _spoken(reply: Message) -> Message | None:
    """The reply after its last compaction block: the part that survives a client that strips blocks."""
    last = reply.parts[-1]
    return last if last.block is None and (last.text_length or last.tool_calls) else None


def _reply_key(reply: Message, preceding: Context) -> int:
    if reply.tool_calls:
        return key("tool", next(reversed(reply.tool_calls)))
    if reply.text_length >= DISTINCTIVE_REPLY:
        return key("reply", reply.meaning)
    return key("reply", reply.meaning, preceding.meaning)


def _block_keys(block: Json) -> list[int]:
    text, signature = field_hash(block, "content"), field_hash(block, "signature")
    signed = [key("block", text, signature), key("signature", signature)] if signature else []
    return [*signed, key("block", text)]


def _retry_key(call: Call) -> int:
    return key("retry", call.request_meaning, call.preamble.key if call.preamble else b"")


def _snippets(text: str, count: int) -> list[str]:
    """The first and last `count` pieces that start after punctuation, and so are the same wherever it is quoted."""
    stop = max(0, len(text) - _SNIPPET)
    first = [match.end() for match in islice(_BREAK.finditer(text, 0, stop), count)]
    if len(first) < count:
        return [text[start : start + _SNIPPET] for start in first]
    # The middle of a long text is never needed, so the end is searched in a window that widens.
    last: list[int] = []
    reach, begin = _SNIPPET * count, stop
    while len(last) <= count and begin > first[-1]:
        begin, reach = max(first[-1], stop - reach), reach * 4
        last = [match.end() for match in _BREAK.finditer(text, begin, stop)]
    return [text[start : start + _SNIPPET] for start in first + last[-count:]]
