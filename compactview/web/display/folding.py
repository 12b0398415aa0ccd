"""Which messages of a long side are shown, and which are folded into "36 more"."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from compactview.reports.compactions.comparison import Fate, Marked
from compactview.store.models import Conversation
from compactview.web.display.messages import DisplayedMessage, load_for_display

MAX_LINES = 60
# A side this short is shown whole, and so is a run that a fold would barely shorten.
SHORT_SIDE = 12
SHORT_RUN = 2
LAST_MESSAGES = 4

LINE_FILTERS: dict[str, Callable[[Marked], bool]] = {
    "key": lambda m: m.entry.voice in ("human", "system", "summary") or m.fate.is_trouble or m.fate is Fate.NEW,
    "cleared": lambda marked: marked.fate is Fate.CLEARED or marked.entry.voice == "human",
    "lost": lambda marked: marked.fate.is_trouble,
    "user": lambda marked: marked.entry.voice == "human",
    "all": lambda marked: True,
}


@dataclass
class Line:
    marked: Marked
    displayed: DisplayedMessage | None = None


@dataclass
class Fold:
    indexes: range
    word: str
    # What opening it shows.
    view: str = "all"


def lines(side: Sequence[Marked], indexes: range, view: str) -> list[Line | Fold]:
    if view in ("key", "cleared") and len(indexes) <= SHORT_SIDE:
        view = "all"
    result: list[Line | Fold] = []
    # What the agent was in the middle of matters most to what it does next.
    ending = indexes[-LAST_MESSAGES:] if view == "key" and side[indexes[-1]].fate is Fate.SUMMARISED else ()
    for shown, group in groupby(indexes, lambda index: index in ending or LINE_FILTERS[view](side[index])):
        run = list(group)
        if not shown and (view != "key" or len(run) > SHORT_RUN):
            result.append(_fold(side, range(run[0], run[-1] + 1)))
            continue
        for index in run:
            # What went wrong is never left for the next page.
            if len(result) >= MAX_LINES and view == "key":
                return result + lines(side, range(index, indexes.stop), "lost")
            if len(result) >= MAX_LINES:
                return [*result, _fold(side, range(index, indexes.stop), view)]
            result.append(Line(side[index]))
    return result


def _fold(side: Sequence[Marked], indexes: range, view: str = "all") -> Fold:
    fates = {side[index].fate for index in indexes}
    return Fold(indexes, fates.pop().word if len(fates) == 1 else "", view)


def load_line_texts(conversation: Conversation, listed: Iterable[Line | Fold]) -> None:
    shown = [line for line in listed if isinstance(line, Line)]
    by_position = load_for_display(conversation, (line.marked.entry for line in shown))
    for line in shown:
        line.displayed = by_position[line.marked.entry.position]
