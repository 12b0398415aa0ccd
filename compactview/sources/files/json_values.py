"""Finds the JSON objects in a text: one a line, pretty-printed, or in an array. A broken one is skipped."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from compactview.history.values import Json, TooDeep, decode_strict
from compactview.sources.files.limits import MAX_RECORD, MIB

_decode = json.JSONDecoder().raw_decode
_SEPARATORS = re.compile(r"[\s,\[\]\ufeff\x00\x1e]*")
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_TOO_LARGE = f"larger than the limit of {MAX_RECORD // MIB} MiB for one record; write one call a line"


class Value(NamedTuple):
    line: int
    data: Json
    # Whether a closing bracket stood between the value before and this one.
    new_array: bool


class Unreadable(NamedTuple):
    line: int
    cause: str
    # True if it does not even start like a record.
    noise: bool = False
    # True if the text ends inside it, so that it may yet be completed.
    torn: bool = False


class Scanner:
    """Yields each object in the text, or why it cannot be read.

    `_text` always holds whole lines. So if decoding fails at its very end, the value goes on in the next line.
    """

    def __init__(self, source: TextIO, first_line: int = 1) -> None:
        # False once an array or a pretty-printed value is met: a later line then depends on earlier ones.
        self.by_line = True
        self._source = source
        self._ahead: deque[str] = deque()
        self._line = first_line
        self._text = ""
        self._at = 0

    @property
    def line(self) -> int:
        return self._line

    def __iter__(self) -> Iterator[Value | Unreadable]:
        closed = False
        while self._at < len(self._text) or self._next_line():
            if len(self._text) > MAX_RECORD and not self._at:
                yield self._skip_long_line()
                continue
            if not self._at and self._text[0] == "{" and (whole_line := decode_strict(self._text)) is not None:
                self._at = len(self._text)
                yield Value(self._line, whole_line, closed)
                closed = False
                continue
            gap = _SEPARATORS.match(self._text, self._at)
            assert gap
            closed = closed or "]" in gap[0]
            self._at = gap.end()
            if "[" in gap[0] and self._text[self._at : self._at + 1] in ("", "{"):
                self.by_line = False
            if self._at < len(self._text):
                yield self._value(closed)
                closed = False

    def _next_line(self) -> bool:
        self._line += bool(self._text)
        self._text, self._at = self._read(), 0
        return bool(self._text)

    def _read(self) -> str:
        return self._ahead.popleft() if self._ahead else self._source.readline(MAX_RECORD + 1)

    def _skip_long_line(self) -> Unreadable:
        while not self._text.endswith("\n") and (rest := self._source.readline(MIB)):
            self._text = rest
        self._at = len(self._text)
        return Unreadable(self._line, _TOO_LARGE, torn=not self._text.endswith("\n"))

    def _value(self, new_array: bool) -> Value | Unreadable:
        line, start = self._line, self._at
        if self._text[start] != "{":
            self._at = len(self._text)
            return Unreadable(line, "not a JSON record", noise=True, torn=not self._text.endswith("\n"))
        lines = [self._text]
        while True:
            text = "".join(lines)
            try:
                data, end = _decode(text, start)
                break
            except json.JSONDecodeError as error:
                unfinished = error.pos >= len(text.rstrip())
                if not unfinished or len(text) > MAX_RECORD or not self._read_more(lines, len(text)):
                    return self._give_up(lines, _TOO_LARGE if len(text) > MAX_RECORD else _cause(error, lines, line))
            except RecursionError:
                return self._give_up(lines, str(TooDeep()))
            except ValueError:
                return self._give_up(lines, "holds a number with too many digits")
        self._continue_at(lines, end)
        self.by_line = self.by_line and self._line == line
        if not text.isascii() and _UNDECODED.search(text, start, end):
            return Unreadable(line, "holds bytes that are not UTF-8; save the file as UTF-8")
        return Value(line, data, new_array)

    def _read_more(self, lines: list[str], size: int) -> bool:
        """Doubles the text, so that a long pretty-printed value is decoded only a few times."""
        before, wanted = len(lines), min(max(size, 4096), MAX_RECORD + 1 - size)
        while wanted > 0 and (line := self._read()):
            lines.append(line)
            wanted -= len(line)
        return len(lines) > before

    def _continue_at(self, lines: list[str], offset: int) -> None:
        index = 0
        while offset > len(lines[index]):
            offset -= len(lines[index])
            index += 1
        self._ahead.extendleft(reversed(lines[index + 1 :]))
        self._line += index
        self._text, self._at = lines[index], offset

    def _give_up(self, lines: list[str], cause: str) -> Unreadable:
        """Skips the broken value's first line and, if it is pretty-printed, the lines indented under it."""
        problem, depth = Unreadable(self._line, cause), _indent(lines[0])
        self._continue_at(lines, len(lines[0]))
        if not lines[0].endswith("\n"):
            return problem._replace(torn=True)
        if lines[0].rstrip().endswith(("{", "[", ",")):
            self.by_line = False
            while self._next_line() and (_indent(self._text) > depth or self._text.strip() in ("}", "},")):
                pass
            return problem._replace(torn=lines[0].strip() == "{" and not self._text)
        return problem


def _indent(line: str) -> int:
    return len(line[:1000]) - len(line[:1000].lstrip())


def _cause(error: json.JSONDecodeError, lines: list[str], first_line: int) -> str:
    pretty = lines[0].rstrip().endswith(("{", "["))
    if error.msg.startswith("Unterminated") or error.pos >= len((error.doc if pretty else lines[0]).rstrip()):
        return "the record is cut short"
    place = f"line {first_line + error.lineno - 1}, " if error.lineno > 1 else ""
    return f"not valid JSON: {error.msg.removesuffix(' at')} at {place}column {error.colno}"
