"""The table of dimensions by which calls are filtered and their costs broken down.

Each row gives the pages and the API a filter, the ledger a tab, the printed review a section, the exports their
rows and columns, and `compactview costs` an option and a value of `--by`. The command line reads this table before
Django is set up, so the module imports no models.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Dimension:
    # The name of the query parameter, the command's option and the export's column.
    name: str
    # What has one value of the dimension. Each call of a conversation can have its own model, but not its own user.
    level: Literal["conversation", "call", "time"]
    # The field that holds the value: one of `Conversation`, or at the level "call" one of both `Call` and `Rollup`.
    field: str = ""
    # The help of the command's option, and its name for the value.
    help: str = ""
    metavar: str | None = None
    # How the filter appears on a page. A menu offers the values that `Conversation` has in this field. A chip shows
    # only once a link has set the filter, so that it can be removed.
    control: Literal["menu", "chip", "hidden"] = "chip"
    # The breakdown that opens when a row is clicked, if it is not the default one.
    drills_into: str | None = None

    @property
    def rollup_field(self) -> str:
        """The lookup that leads from `Rollup` to the value."""
        return f"conversation__{self.field}" if self.level == "conversation" else self.field

    @property
    def is_comparable(self) -> bool:
        """Whether the same values recur from one period to the next, so that a row can show its earlier cost."""
        return self.level != "time" and self.name != "conversation"


_TABLE = (
    Dimension("project", "conversation", "project__name", "Only this project.", control="hidden", drills_into="user"),
    Dimension("user", "conversation", "user", "Only this user.", control="menu"),
    Dimension("model", "call", "model", "Only this model.", control="menu"),
    Dimension("tag", "call", "tags", "Only calls with this tag.", metavar="NAME=VALUE"),
    Dimension("conversation", "conversation", "pk", "Only this conversation.", metavar="ID", drills_into="iteration"),
    Dimension("day", "time"),
    Dimension("month", "time", drills_into="day"),
)

DIMENSIONS = {dimension.name: dimension for dimension in _TABLE}
# Time is filtered by a first and a last day instead.
FILTERS = {name: dimension for name, dimension in DIMENSIONS.items() if dimension.level != "time"}
# What a row of the ledger can be, with the default first. The view "iteration" lists usage without summing it.
VIEWS = tuple(dict.fromkeys(["conversation", *DIMENSIONS, "iteration"]))
