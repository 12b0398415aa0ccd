"""Finds a text in a string by its fingerprint, without knowing the text.

Both are first normalised, so that letter case, white space, backslashes and terminal colours make no difference.
Hashing every window of a string would be slow. So the salt maps each byte to one bit, and the fingerprint keeps the
bits of the text's first bytes. `bytes.find` looks for that pattern, and only the windows that it finds are hashed.
"""

import hashlib
import json
import re
import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from compactview.history.messages import ERASED_PREFIX
from compactview.sources.purged.purges import Fingerprint

Span = tuple[int, int]

# Each bit halves the number of windows to hash, and tells a reader of the database one bit about the text.
_PATTERN_BITS = 16
_COLOUR = r"\x1b\[[0-9;]*[mK]"
# JSON inside a JSON string doubles its backslashes at each level.
_ESCAPE = r"(?:\\{1,8}u[dD][89abAB][0-9a-fA-F]{2})?\\{1,8}u[0-9a-fA-F]{4}|\\{1,8}[nrt\"/]"
_COLOURS, _ESCAPES = re.compile(_COLOUR), re.compile(_ESCAPE)
_CHARACTERS = re.compile(f"{_COLOUR}|.", re.DOTALL)
_ESCAPED_CHARACTERS = re.compile(f"{_ESCAPE}|{_COLOUR}|.", re.DOTALL)


def normalised(text: str) -> bytes:
    visible = _COLOURS.sub("", text) if "\x1b" in text else text
    return "".join(visible.casefold().replace("\\", "").split()).encode("utf-8", "surrogatepass")


def fingerprint_of(text: str, salt: str = "") -> Fingerprint:
    data, salt = normalised(text), salt or secrets.token_hex(16)
    return Fingerprint(salt, _hash(salt, data), len(data), data[:_PATTERN_BITS].translate(_bit_table(salt)).decode())


def placeholder(fingerprint: Fingerprint) -> str:
    """Returns what replaces the text. Each text has its own, so that messages which differed still differ."""
    return f"{ERASED_PREFIX}{fingerprint.salt[:4]}]"


def spans(fingerprint: Fingerprint, string: str, *, escaped: bool) -> list[Span]:
    """Returns where the text stands in the string. With `escaped`, JSON escapes count as what they stand for."""
    decode = _unescaped if escaped else str
    starts = list(_offsets(fingerprint, normalised(decode(string))))
    if not starts:
        return []
    # Working back from the normalised bytes to the string is slow, so it is done only after a match.
    characters = (_ESCAPED_CHARACTERS if escaped else _CHARACTERS).findall(string)
    sizes = {character: len(normalised(decode(character))) for character in set(characters)}
    ends = list(accumulate(map(sizes.__getitem__, characters)))
    places = list(accumulate(map(len, characters), initial=0))
    return [
        (places[bisect_right(ends, start)], places[min(bisect_left(ends, start + fingerprint.length) + 1, len(ends))])
        for start in starts
    ]


def _offsets(fingerprint: Fingerprint, data: bytes) -> Iterator[int]:
    if len(data) < fingerprint.length:
        return
    bits, pattern = data.translate(_bit_table(fingerprint.salt)), fingerprint.pattern.encode()
    start = bits.find(pattern)
    while 0 <= start <= len(data) - fingerprint.length:
        found = _hash(fingerprint.salt, data[start : start + fingerprint.length]) == fingerprint.digest
        if found:
            yield start
        start = bits.find(pattern, start + (fingerprint.length if found else 1))


def _unescaped(string: str) -> str:
    return _ESCAPES.sub(lambda escape: _character(escape[0]), string)


@lru_cache(maxsize=4096)
def _character(escape: str) -> str:
    single = re.sub(r"\\+", r"\\", escape)
    return str(json.loads(f'"{single}"'))


@lru_cache(maxsize=1024)
def _bit_table(salt: str) -> bytes:
    return bytes(b"01"[byte & 1] for byte in hashlib.shake_128(salt.encode()).digest(256))


def _hash(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()
