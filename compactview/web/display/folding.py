"""Decides which messages of a long list get a line of their own, and which are folded into "36 more".

The Compaction page has two such lists, the messages before and after the compaction, which are called its sides.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from compactview.reports.compactions.comparison import Fate, Marked
from compactview.store.models import Conversation
from compactview.web.display.messages import DisplayedMessage, load_for_display

MAX_LINES = 60
# A side of at most SHORT_SIDE messages, or a run of at most SHORT_RUN, is too short to be worth folding.
SHORT_SIDE = 12
SHORT_RUN = 2
LAST_MESSAGES = 4

LINE_FILTERS: dict[str, Callable[[Marked], bool]] = {
    "key": lambda m: m.entry.voice in ("human", "system", "summary") or m.fate.is_trouble or m.fate is Fate.NEW,
    "cleared": lambda marked: marked.fate is Fate.CLEARED or marked.entry.voice == "human",
    "lost": lambda marked: marked.fate.is_trouble,
    "all": lambda marked: True,
}


@dataclass
class Line:
    """A message that is shown. Its text is loaded later, by `load_line_texts`."""

    marked: Marked
    displayed: DisplayedMessage | None = None


@dataclass
class Fold:
    """A run of hidden messages. `word` says what happened to them, if that is the same for all."""

    indexes: range
    word: str
    # The filter that applies to its messages when it is opened.
    view: str = "all"
    holds_only_notices: bool = False


def lines(side: Sequence[Marked], indexes: range, view: str) -> list[Line | Fold]:
    """Return lines and folds for the messages of `side` at `indexes`. `view` is a key of `LINE_FILTERS`."""
    if view not in ("key", "cleared"):
        return _lines(side, indexes, view)
    # A client adds a run of notices after its summary. They share one row, however short the side is.
    notices = [index for index in indexes if side[index].entry.voice == "notice" and side[index].fate is Fate.NEW]
    result: list[Line | Fold] = []
    for are_notices, group in groupby(indexes, set(notices).__contains__):
        run = list(group)
        within = range(run[0], run[-1] + 1)
        result += [Fold(within, "", holds_only_notices=True)] if are_notices else _lines(side, within, view)
    return result


def _lines(side: Sequence[Marked], indexes: range, view: str) -> list[Line | Fold]:
    if view in ("key", "cleared") and len(indexes) <= SHORT_SIDE:
        view = "all"
    result: list[Line | Fold] = []
    # Always show the last messages, because they say what the agent was in the middle of.
    ending = indexes[-LAST_MESSAGES:] if view == "key" and side[indexes[-1]].fate is Fate.SUMMARISED else ()
    for shown, group in groupby(indexes, lambda index: index in ending or LINE_FILTERS[view](side[index])):
        run = list(group)
        if not shown and (view != "key" or len(run) > SHORT_RUN):
            result.append(_fold(side, range(run[0], run[-1] + 1)))
            continue
        for index in run:
            # Past the limit, still show the messages that were lost, so that no problem is hidden in a fold.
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
    """Set `displayed` on each line. Folded messages are not loaded."""
    shown = [line for line in listed if isinstance(line, Line)]
    by_position = load_for_display(conversation, (line.marked.entry for line in shown))
    for line in shown:
        line.displayed = by_position[line.marked.entry.position]
