"""A Bloom filter of the words that stand next to each other in a text, which the text index does not know.

A pair is the three bytes on each side of a space. So a phrase's pairs are among those of every text that holds it, even
if it begins or ends inside a word.
"""

import re
from collections.abc import Iterable
from zlib import crc32

# Digits and punctuation would make the filter larger, and phrases with them are rare enough for the text index.
_SIDE = rb"([a-z \x80-\xff]{3})"
_PAIR = re.compile(rb" (?<=%b )(?=%b)" % (_SIDE, _SIDE))
# With these, about one absent pair in a hundred seems to be present. Stored filters depend on `_PROBES` and `_PAIR`.
_BITS_PER_PAIR, _PROBES = 10, 4


def probes(text: bytes) -> list[int]:
    """Returns `_PROBES` numbers for each distinct pair in the text. Each names one bit of a filter."""
    hashes = {crc32(left + right) for left, right in _PAIR.findall(text)}
    return [value + index * (value >> 15 | 1) for value in hashes for index in range(_PROBES)]


def filter_of(text: bytes) -> bytes:
    numbers = probes(text)
    bits = bytearray(len(numbers) // _PROBES * _BITS_PER_PAIR // 8 + 1)
    for number in numbers:
        bits[(number >> 3) % len(bits)] |= 1 << (number & 7)
    return bytes(bits)


def may_hold(bits: bytes, wanted: Iterable[int]) -> bool:
    """False only if the filter's text lacks a pair of the phrase whose `probes` these are."""
    return all(bits[(number >> 3) % len(bits)] >> (number & 7) & 1 for number in wanted)
