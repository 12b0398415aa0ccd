"""The two screenshots of the checkout incident, drawn as palette PNGs."""

import math
import struct
import zlib
from enum import IntEnum
from itertools import pairwise

WIDTH, HEIGHT = 480, 270
PALETTE = bytes.fromhex("ffffff e5e7eb 6b7280 2563eb dc2626 1f2937")


class Ink(IntEnum):
    PAPER = 0
    GRID = 1
    GREY = 2
    BLUE = 3
    RED = 4
    DARK = 5


class Canvas:
    def __init__(self) -> None:
        self._rows = [bytearray(WIDTH) for _ in range(HEIGHT)]

    def fill(self, left: int, top: int, width: int, height: int, ink: Ink) -> None:
        for row in self._rows[top : top + height]:
            row[left : left + width] = bytes([ink]) * width

    def line(self, left: int, heights: list[int], ink: Ink) -> None:
        for step, (start, end) in enumerate(pairwise(heights)):
            self.fill(left + step * 2, min(start, end), 2, abs(end - start) + 2, ink)

    def png(self) -> bytes:
        header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 3, 0, 0, 0)  # 8 bits a pixel, from a palette
        pixels = zlib.compress(b"".join(b"\0" + row for row in self._rows), 9)
        chunks = ((b"IHDR", header), (b"PLTE", PALETTE), (b"IDAT", pixels), (b"IEND", b""))
        return b"\x89PNG\r\n\x1a\n" + b"".join(_chunk(kind, data) for kind, data in chunks)


def latency_chart() -> bytes:
    """The median stays flat while the 95th percentile jumps at a deploy."""
    canvas = _panel()
    for top in range(50, 240, 38):
        canvas.fill(44, top, 420, 1, Ink.GRID)
        canvas.fill(16, top - 2, 20, 4, Ink.GREY)
    canvas.fill(44, 40, 1, 200, Ink.GREY)
    canvas.fill(44, 240, 420, 1, Ink.GREY)
    for top in range(40, 240, 10):
        canvas.fill(262, top, 1, 5, Ink.DARK)
    noise = [3 * math.sin(step / 2.3) + 2 * math.sin(step * 1.3) for step in range(209)]
    jump = [125 / (1 + math.exp((114 - step) / 2)) for step in range(209)]
    canvas.line(46, [round(224 + wobble / 2) for wobble in noise], Ink.BLUE)
    canvas.line(46, [round(196 - rise + wobble * 1.5) for rise, wobble in zip(jump, noise, strict=True)], Ink.RED)
    return canvas.png()


def trace_waterfall() -> bytes:
    """One request, most of which is a staircase of identical queries."""
    canvas = _panel()
    for left in range(120, 470, 68):
        canvas.fill(left, 36, 1, 224, Ink.GRID)
    queries = [(3, 150 + 32 * index, 30, Ink.RED) for index in range(8)]
    spans = [(0, 120, 340, Ink.BLUE), (1, 122, 22, Ink.BLUE), (1, 148, 260, Ink.BLUE), *queries, (1, 410, 46, Ink.BLUE)]
    for row, (depth, left, width, ink) in enumerate(spans):
        top = 42 + row * 18
        canvas.fill(14 + depth * 8, top + 3, 64, 5, Ink.GREY)
        canvas.fill(left, top, width, 11, ink)
    return canvas.png()


def _panel() -> Canvas:
    canvas = Canvas()
    canvas.fill(0, 0, WIDTH, 26, Ink.DARK)
    canvas.fill(14, 10, 130, 6, Ink.GRID)
    return canvas


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
