"""Replaces erased texts in any JSON value. It knows no source format.

A stream sends a text in pieces, each at the same path of a similar event. So all the strings at one path of a
document are searched as one. The placeholder goes into the piece where the text begins.
"""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, TypeVar, cast

from compactview.history.values import decode, encode
from compactview.sources.purged.purges import Fingerprint
from compactview.store.purge import matching

T = TypeVar("T")
# The keys that lead to a value, without the indexes of lists.
Path = tuple[str, ...]

_EVENT_DATA = re.compile(r"(?:^|(?<=\r))(\ufeff?data: ?)([^\r\n]*)", re.MULTILINE)
# A smaller number has fewer digits than the shortest text that can be erased.
_LONG_NUMBER = 10**7


class Eraser:
    """Each method returns its argument itself if there is nothing to erase, and never changes it."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        # How many times it has replaced a text.
        self.places = 0
        self._fingerprints = fingerprints
        self._harmless_keys: set[str] = set()

    def value(self, value: T) -> T:
        before = self.places
        strings: dict[Path, list[str]] = defaultdict(list)

        def collect(path: Path, string: str) -> str:
            strings[path].append(string := self._event_stream(string))
            return string

        copy = self._copy(value, (), collect)
        erased = {path: iter(self._pieces(pieces)) for path, pieces in strings.items()}
        if self.places == before:
            return value
        return cast(T, self._copy(copy, (), lambda path, string: next(erased[path]), keys_and_numbers=False))

    def encoded(self, data: bytes) -> bytes:
        if not data:
            return data
        value = decode(data)
        erased = self.value(value)
        return data if erased is value else encode(erased)

    def _copy(self, value: Any, path: Path, change: Callable[[Path, str], str], keys_and_numbers: bool = True) -> Any:
        if isinstance(value, str):
            return change(path, value)
        if isinstance(value, list | tuple):
            return [self._copy(item, path, change, keys_and_numbers) for item in value]
        if isinstance(value, dict):
            items = {self._key(key): item for key, item in value.items()} if keys_and_numbers else value
            return {key: self._copy(item, (*path, key), change, keys_and_numbers) for key, item in items.items()}
        if keys_and_numbers and isinstance(value, int) and value >= _LONG_NUMBER:
            for fingerprint in self._fingerprints:
                if matching.fingerprint_of(str(value), fingerprint.salt) == fingerprint:
                    self.places += 1
                    return change(path, matching.placeholder(fingerprint))
        return value

    def _key(self, key: str) -> str:
        if key in self._harmless_keys:
            return key
        (erased,) = self._pieces([str(key)])
        if erased == key:
            self._harmless_keys.add(key)
        return erased

    def _event_stream(self, string: str) -> str:
        """Server-sent events are JSON documents inside a string. Those without the text keep their spelling."""
        if "data:" not in string:
            return string
        events = [_event(line[2]) for line in _EVENT_DATA.finditer(string)]
        erased = self.value(events)
        if erased is events:
            return string
        pairs = zip(events, erased, strict=True)

        def rewrite(line: re.Match[str]) -> str:
            old, new = next(pairs)
            return line[0] if new == old else line[1] + json.dumps(new)

        return _EVENT_DATA.sub(rewrite, string)

    def _pieces(self, pieces: list[str]) -> list[str]:
        for fingerprint in self._fingerprints:
            # Escapes first, so that none is cut in half. But in `C:\temp` the backslash is no escape.
            for escaped in (True, False) if any("\\" in piece for piece in pieces) else (False,):
                if spans := matching.spans(fingerprint, "".join(pieces), escaped=escaped):
                    self.places += len(spans)
                    pieces = _replaced(pieces, spans, matching.placeholder(fingerprint))
        return pieces


def _event(data: str) -> object:
    try:
        event = json.loads(data)
        encode(event)  # Refuses what is nested too deeply to walk.
    except (ValueError, RecursionError):
        return None
    return event


def _replaced(pieces: list[str], spans: list[matching.Span], placeholder: str) -> list[str]:
    """The spans count from the start of the first piece."""
    starts, pieces = list(accumulate(map(len, pieces), initial=0)), list(pieces)
    for start, stop in reversed(spans):
        first = bisect_right(starts, start) - 1
        for index in range(first, bisect_right(starts, stop - 1)):
            head = pieces[index][: start - starts[index]] + placeholder if index == first else ""
            pieces[index] = head + pieces[index][stop - starts[index] :]
    return pieces
