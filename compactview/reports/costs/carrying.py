"""What it cost to send context again: by kind of content, and for the dearest messages.

These are estimates. The costs by kind add up to the causes `preamble` and `history` of the same selection.
"""

from typing import NamedTuple

from compactview.analysis.context import kinds
from compactview.reports.selection import Selection


class KindCost(NamedTuple):
    kind: str
    # In nano-dollars.
    cost: int

    @property
    def name(self) -> str:
        return kinds.name_of(self.kind)

    @property
    def tool(self) -> str:
        """The name of the tool or MCP server whose results these are, or "" for another kind."""
        return self.kind.partition(":")[2]


def carrying_costs(selection: Selection) -> list[KindCost]:
    """Return the cost of each kind of content, dearest first."""
    sums: dict[str, int] = {}
    for costs in selection.rollups().values_list("carrying_costs", flat=True):
        for kind, cost in costs.items():
            sums[kind] = sums.get(kind, 0) + cost
    return sorted((KindCost(*item) for item in sums.items() if item[1]), key=lambda each: (-each.cost, each.kind))


def carrying_costs_by_tool(selection: Selection) -> list[KindCost]:
    """Return the cost of each tool's and MCP server's results, dearest first."""
    return [each for each in carrying_costs(selection) if each.tool]
