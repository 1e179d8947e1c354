"""16-bit grey PNG, as depth is stored. With libdeflate it takes 40% of libpng's time."""

import struct

import deflate
import numpy as np
from numba import njit

START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
GREY_16 = bytes([16, 0, 0, 0, 0])  # bits, grey, deflated, filtered by rows, not interlaced
NONE, SUB, UP, AVERAGE, PAETH = range(5)


def decode_grey_16(data: bytes, most_pixels: int) -> np.ndarray | None:
    """None for any other picture, and for one that is damaged or too large."""
    if not data.startswith(START) or data[24:29] != GREY_16:
        return None
    width, height = struct.unpack_from(">II", data, 16)
    if not 0 < width * height <= most_pixels:
        return None
    at, parts = 8, []
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IDAT":
            parts.append(data[at + 8 : at + 8 + length])
        at += length + 12
    try:  # the stream has a checksum of its own
        inflated = deflate.zlib_decompress(b"".join(parts), height * (1 + 2 * width))
        rows = np.frombuffer(inflated, np.uint8).reshape(height, 1 + 2 * width)
    except (deflate.DeflateError, ValueError):
        return None
    return _unfilter(rows) if rows[:, 0].max() <= PAETH else None


@njit(cache=True, nogil=True)
def _unfilter(rows: np.ndarray) -> np.ndarray:
    """A row's first byte says how each of its others was predicted."""
    height, width = len(rows), rows.shape[1] // 2
    pixels = np.empty((height, width), np.uint16)
    for y in range(height):
        kind, stored, row = rows[y, 0], rows[y, 1:], pixels[y]
        high = low = corner = 0
        if kind == SUB:  # all of OpenCV's rows, and several times quicker alone
            for x in range(width):
                high, low = (high + stored[2 * x]) & 255, (low + stored[2 * x + 1]) & 255
                row[x] = high << 8 | low
            continue
        for x in range(width):
            above = np.int64(pixels[y - 1, x]).item() if y else 0
            high = (stored[2 * x] + _predict(kind, high, above >> 8, corner >> 8)) & 255
            low = (stored[2 * x + 1] + _predict(kind, low, above & 255, corner & 255)) & 255
            row[x], corner = high << 8 | low, above
    return pixels


@njit(cache=True, nogil=True, inline="always")
def _predict(kind: int, left: int, above: int, corner: int) -> int:
    if kind == PAETH:
        to_left, to_above = abs(above - corner), abs(left - corner)
        to_corner = abs(left + above - 2 * corner)
        other = above if to_above <= to_corner else corner
        return left if to_left <= min(to_above, to_corner) else other
    return above if kind == UP else (left + above) >> 1 if kind == AVERAGE else 0
