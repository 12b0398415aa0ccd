"""The losses of two summaries in one list."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from compactview.analysis.rules import lost_instruction, lost_open_task
from compactview.history.text import one_line
from compactview.repair.gaps import Gap, Gaps
from compactview.repair.instructions import CONCERNS

Verdict = Literal["lost", "traced", "tail", "unknown"]

# These are sought by their meaning, which takes a summary in the history's language.
_NEED_ONE_LANGUAGE = (lost_instruction.RULE.code, lost_open_task.RULE.code, "decision")


class Row(NamedTuple):
    kind: str
    wording: str
    position: int
    old: Verdict
    new: Verdict


class Comparison(NamedTuple):
    rows: list[Row]
    # How many things each lost.
    old: int | None
    new: int
    not_compared: list[str]


def compare(old: Gaps | None, new: Gaps) -> Comparison:
    lost = [{(gap.concern, gap.wording): gap for gap in side.found} if side else {} for side in (old, new)]
    either = sorted((lost[0] | lost[1]).items(), key=lambda item: list(CONCERNS).index(item[1].concern))
    rows = [
        Row(
            CONCERNS[gap.concern].name,
            one_line(gap.wording, 600),
            gap.position,
            _verdict(gap, old, lost[0]),
            _verdict(gap, new, lost[1]),
        )
        for _, gap in either
    ]
    reasons = dict.fromkeys(side.not_compared for side in (old, new) if side and side.not_compared)
    return Comparison(rows, len(lost[0]) if old else None, len(lost[1]), list(reasons))


def _verdict(gap: Gap, side: Gaps | None, lost: Collection[tuple[str, str]]) -> Verdict:
    if (gap.concern, gap.wording) in lost:
        return "lost"
    if side is not None and gap.position in side.tail:
        return "tail"
    return "unknown" if side is None or (side.not_compared and gap.concern in _NEED_ONE_LANGUAGE) else "traced"
