"""Puts lines in the order of their replay: that of their file, except that a parent comes before its children."""

from compactview.sources.claude_code.lines import File, Line

# The client writes a parent at most a few lines late. The bound keeps a file in reverse order from taking for ever.
_MAX_DELAY = 500


class ReplayOrder:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        # The first index of each uuid.
        self.indexes: dict[str, int] = {}
        # The index of each line, and how many lines of its file came before it.
        self._places: dict[Line, int] = {}
        self._ordinals: dict[Line, int] = {}
        self._counts: dict[File, int] = {}
        # The lines that named a parent which their file has not had yet.
        self._orphans: dict[tuple[File, str], list[Line]] = {}

    def add(self, line: Line) -> int:
        """Returns the first index at which the order has changed."""
        ordinal = self._ordinals[line] = self._counts.get(line.file, 0)
        self._counts[line.file] = ordinal + 1
        self._places[line] = len(self.lines)
        self.indexes.setdefault(line.uuid, len(self.lines))
        self.lines.append(line)
        children = self._orphans.pop((line.file, line.uuid), ())
        if line.parent and line.file.lines.get(line.parent) not in self._places:
            self._orphans.setdefault((line.file, line.parent), []).append(line)
        if near := [self._places[child] for child in children if ordinal - self._ordinals[child] <= _MAX_DELAY]:
            self._move_up(line, min(near))
        return min(near, default=len(self.lines) - 1)

    def _move_up(self, line: Line, start: int) -> None:
        """Moves the line to this index, together with those of its ancestors that stand after it."""
        moved: dict[Line, None] = {}
        ancestor: Line | None = line
        while ancestor and ancestor not in moved and self._places.get(ancestor, -1) > start:
            moved[ancestor] = None
            ancestor = line.file.lines.get(ancestor.parent)
        self.lines[start:] = [*reversed(moved), *(other for other in self.lines[start:] if other not in moved)]
        for index in reversed(range(start, len(self.lines))):
            other = self.lines[index]
            self._places[other] = index
            if self.indexes[other.uuid] >= start:
                self.indexes[other.uuid] = index
