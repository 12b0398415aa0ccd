"""Compresses the bytes that go into the archive. The first byte of a packed value names its codec."""

import threading

import zstandard

from compactview.history.values import KEY_BYTES

_PLAIN, _ZSTD = b"p", b"z"
# Below this, compression gains less than its frame costs.
_WORTH_COMPRESSING = 128


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codecs = _Codecs()


def pack(data: bytes) -> bytes:
    return _PLAIN + data if len(data) < _WORTH_COMPRESSING else _ZSTD + _codecs.compress(data)


def pack_tightly(data: bytes) -> bytes:
    """Takes several times as long as `pack`, to save a sixth of the space."""
    return pack(data) if len(data) < _WORTH_COMPRESSING else _ZSTD + zstandard.compress(data, level=9)


def unpack(packed: bytes | memoryview) -> bytes:
    return _codecs.decompress(packed[1:]) if packed[:1] == _ZSTD else bytes(packed[1:])


def split_keys(keys: bytes | memoryview) -> list[bytes]:
    return [bytes(keys[start : start + KEY_BYTES]) for start in range(0, len(keys), KEY_BYTES)]
