"""Arithmetic for the totals that the client states, which cover more than the lines of its replies show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from compactview.history.calls import Call
from compactview.history.usage import Iteration, Tokens, Usage
from compactview.history.values import Json, as_count, as_dict

_FIELDS = (
    *("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
    "cacheCreationEphemeral1hInputTokens",
)
# A remainder of more than this many times the context holds other calls too.
PLAUSIBLE = 2


def running_totals(fields: Json) -> dict[str, Tokens]:
    """Returns a line's totals by model. A name may have a suffix there, such as `[1m]`, that replies lack."""
    totals: dict[str, Tokens] = {}
    for name, counts in as_dict(fields.get("modelUsage")).items():
        model = name.partition("[")[0]
        tokens = Tokens(*(as_count(as_dict(counts).get(field)) or 0 for field in _FIELDS))
        totals[model] = total([totals.get(model, Tokens()), tokens])
    return totals


def total(parts: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*parts, strict=True)))


def remainder(whole: Tokens, part: Tokens) -> Tokens | None:
    """Returns what is left of the whole, or None if the part does not fit into it."""
    rest = Tokens(*(have - used for have, used in zip(whole, part, strict=True)))
    # Not every total says how many of its cache writes last an hour.
    rest = rest._replace(cache_write_1h=max(0, min(rest.cache_write_1h, rest.cache_write)))
    return None if min(rest) < 0 else rest


def summary_usage(tokens: Tokens) -> Usage:
    return Usage(tokens, (Iteration("compaction", "", tokens),))


def is_open(call: Call) -> bool:
    """Whether the call is a plain reply whose counts are missing or are those of its stream's start."""
    return call.boundary is None and (call.usage is None or (not call.usage.final and len(call.usage.iterations) == 1))


def share_out(calls: Mapping[str, Call], rest: Tokens) -> tuple[dict[str, Usage], Tokens]:
    """Returns the usage of the open calls with their share of `rest`, and the part that none of them can have used.

    Their sum is then the client's own. Output is shared by the length of each reply. Input is shared evenly between
    the calls that have none.
    """
    recorded = {key: call.usage or Usage(Tokens(), ()) for key, call in calls.items() if is_open(call)}
    if not recorded:
        return {}, rest
    lengths = [reply.size if (reply := calls[key].reply) else 1 for key in recorded]
    lack_input = [int(not usage.top_level.prompt) for usage in recorded.values()]
    columns = [_shares(count, lengths if name == "output" else lack_input) for name, count in rest._asdict().items()]
    shared = {}
    for (key, usage), share in zip(recorded.items(), zip(*columns, strict=True), strict=True):
        tokens = total([usage.top_level, Tokens(*share)])
        final = bool(tokens.prompt and tokens.output)
        shared[key] = replace(usage, top_level=tokens, iterations=(Iteration("message", "", tokens),), final=final)
    return shared, Tokens() if any(lack_input) else rest._replace(output=0)


def _shares(count: int, weights: Sequence[int]) -> list[int]:
    """Returns whole numbers that add up to the count, or zeros if every weight is zero."""
    whole = sum(weights) or 1
    return [b - a for a, b in pairwise(count * weight // whole for weight in accumulate(weights, initial=0))]
