"""Arranges the kinds of content in a context as the layers of a chart. Only the largest tools get a layer each."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

from compactview.analysis.context import kinds
from compactview.store.models import Compaction

NAMED_TOOLS = 4
# The API allows no other characters in a tool's name, and plotly would read some others as markup.
_PLAIN_TOOL = re.compile(r"(?:tool|mcp):[\w .-]+")


class Layer(NamedTuple):
    name: str
    # A colour token of the stylesheet, without its prefix `--chart-`.
    colour: str
    kinds: tuple[str, ...]

    def tokens(self, by_kind: Mapping[str, int]) -> int:
        return sum(by_kind.get(kind, 0) for kind in self.kinds)


class Segment(NamedTuple):
    """A layer's part of a horizontal bar. `start` and `width` are percentages of the longest bar."""

    layer: Layer
    tokens: int
    start: float
    width: float


class Change(NamedTuple):
    """What filled the context before a compaction and after it. `after` is empty if no later call measured it."""

    before: list[Segment]
    after: list[Segment]

    @property
    def rows(self) -> list[tuple[Segment, Segment | None]]:
        """Each layer before and after, the largest first."""
        pairs = zip_longest(self.before, self.after)
        return sorted(pairs, key=lambda pair: -pair[0].tokens)


def layers(sizes: Mapping[str, int]) -> list[Layer]:
    """Return the layers from the bottom up. Together they hold every kind that has a size."""
    present = [kind for kind, size in Counter(sizes).most_common() if size]
    named = [kind for kind in present if _PLAIN_TOOL.fullmatch(kind)][:NAMED_TOOLS]
    others = [kind for kind in present if kind == kinds.OTHER_TOOLS or (kinds.is_tool(kind) and kind not in named)]
    found = []
    for kind, name in kinds.KIND_NAMES.items():
        if kind == kinds.OTHER_TOOLS:
            found += [Layer(kinds.name_of(tool), f"kind-tool{n}", (tool,)) for n, tool in enumerate(named, 1)]
            found += [Layer(name, f"kind-{kind}", tuple(others))] if others else []
        elif kind in present:
            found.append(Layer(name, f"kind-{kind}", (kind,)))
    return found


def change_at(compaction: Compaction) -> Change | None:
    before, after = compaction.parts_before, compaction.parts_after if compaction.outcome == "ok" else {}
    if not before.keys() - {kinds.UNKNOWN}:
        return None
    stack, longest = layers(Counter(before) + Counter(after)), max(sum(before.values()), sum(after.values()))
    return Change(_bar(stack, before, longest), _bar(stack, after, longest) if after else [])


def _bar(stack: list[Layer], by_kind: Mapping[str, int], longest: int) -> list[Segment]:
    segments, start = [], 0
    for layer in stack:
        tokens = layer.tokens(by_kind)
        segments.append(Segment(layer, tokens, 100 * start / longest, 100 * tokens / longest))
        start += tokens
    return segments
