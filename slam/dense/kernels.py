"""The inner loops of alignment. Arrays of shape (2, n) hold depth in row 0 and grey in row 1."""

import numpy as np
from numba import njit

# Not all of fastmath: a NaN must still fail the test that keeps a look-up inside the picture.
kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
NEAREST_M = np.float32(1e-6)  # keeps a point behind the camera from dividing by zero


@kernel
def _apply(matrix: np.ndarray, row: int, point: tuple[float, float, float]) -> float:
    x, y, z = point
    return matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z + matrix[row, 3]


@kernel
def look_up(
    points_m: np.ndarray, projections: np.ndarray, picture: np.ndarray, out: np.ndarray
) -> None:
    """Each point's bilinear sample (row 0; zero if unseen or unknown) and its depth (row 1).

    A rolling shutter has a 3x4 projection for each row. The first of the two given is the middle
    row's, and the second is the change from the top row to the bottom.
    """
    height, width = picture.shape
    count, half = points_m.shape[1], np.float32(0.5)
    columns, rows = np.empty(count, np.float32), np.empty(count, np.float32)
    middle, change = projections[0], projections[1]
    for i in range(count):
        point = points_m[0, i], points_m[1, i], points_m[2, i]
        u, v, z = _apply(middle, 0, point), _apply(middle, 1, point), _apply(middle, 2, point)
        late = min(max(v / (max(z, NEAREST_M) * np.float32(height)) - half, -half), half)
        z += late * _apply(change, 2, point)
        columns[i] = (u + late * _apply(change, 0, point)) / max(z, NEAREST_M)
        rows[i] = (v + late * _apply(change, 1, point)) / max(z, NEAREST_M)
        out[1, i] = z
    for i in range(count):
        u, v = columns[i], rows[i]
        out[0, i] = 0
        if out[1, i] > 0 and 0 <= u < width - 1 and 0 <= v < height - 1:
            left, top = np.uint32(u), np.uint32(v)
            right, bottom = left + np.uint32(1), top + np.uint32(1)
            a, b = picture[top, left], picture[top, right]
            c, d = picture[bottom, left], picture[bottom, right]
            if min(a, b, c, d) > 0:
                u, v = u - np.float32(left), v - np.float32(top)
                upper = a + u * (b - a)
                out[0, i] = upper + v * (c + u * (d - c) - upper)


@kernel
def depth_residuals(
    points_m: np.ndarray,
    planes: np.ndarray,
    eye_m: np.ndarray,
    depths_m: np.ndarray,
    depth_gain: float,
    out: np.ndarray,
) -> None:
    """How far behind each point's plane the measured surface lies, in inverse depth."""
    for i in range(len(out)):
        facing = np.float32(1) - (
            planes[0, i] * eye_m[0] + planes[1, i] * eye_m[1] + planes[2, i] * eye_m[2]
        )
        stretch = np.float32(depth_gain) * depths_m[0, i] / depths_m[1, i] - np.float32(1)
        out[i] = facing * stretch / points_m[2, i] if depths_m[0, i] > 0 else np.float32(0)


@kernel
def grey_residuals(
    expected: np.ndarray, found: np.ndarray, usable: np.ndarray, tiles: np.ndarray, out: np.ndarray
) -> None:
    """Expected less found, after matching each tile's exposure."""
    for tile in range(len(tiles) - 1):
        span = range(np.uint32(tiles[tile]), np.uint32(tiles[tile + 1]))
        before = now = np.float32(1e-6)
        for i in span:
            before += expected[i] * np.float32(usable[i])
            now += found[i] * np.float32(usable[i])
        for i in span:
            out[i] = (expected[i] - found[i] * (before / now)) * np.float32(usable[i])


@kernel
def residuals(
    template: tuple[np.ndarray, ...],
    pictures: tuple[np.ndarray, np.ndarray],
    projections: np.ndarray,
    eye_m: np.ndarray,
    depth_gain: float,
    occluded: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of a `Comparison`."""
    points_m, planes, expected, scales, tiles = template
    count = len(expected)
    depths_m, greys = np.empty((2, count), np.float32), np.empty((2, count), np.float32)
    out, grey = np.empty((2, count), np.float32), greys[0]
    measured, seen = np.empty(count, np.bool_), np.empty((2, count), np.bool_)
    look_up(points_m, projections[0], pictures[0], depths_m)
    look_up(points_m, projections[1], pictures[1], greys)
    depth_residuals(points_m, planes, eye_m, depths_m, depth_gain, out[0])
    for i in range(count):
        # Grey needs depth too: a hand too near for depth still has colour.
        measured[i] = depths_m[0, i] > 0
        seen[0, i] = measured[i] & (abs(out[0, i]) < np.float32(occluded))
        grey[i] *= np.float32(seen[0, i])
        seen[1, i] = (grey[i] > 0) & (expected[i] > 0)
    grey_residuals(expected, grey, seen[1], tiles, out[1])
    for i in range(count):
        out[0, i], out[1, i] = out[0, i] * scales[0, i], out[1, i] * scales[1, i]
        seen[1, i] &= scales[1, i] > 0
    return out, measured, seen, grey


@kernel
def median_size(values: np.ndarray, weights: np.ndarray, low: float, high: float) -> float:
    """The weighted median of the absolute values, by bisection between `low` and `high`."""
    for _ in range(8):
        middle, balance = np.float32(np.sqrt(low * high)), np.float32(0)
        for i in range(len(values)):
            balance += weights[i] if abs(values[i]) > middle else -weights[i]
        low, high = (float(middle), high) if balance > 0 else (low, float(middle))
    return np.sqrt(low * high)


@kernel
def robust_fit(
    residuals: np.ndarray, seen: np.ndarray, widths: np.ndarray, tiles: np.ndarray, out: np.ndarray
) -> None:
    """How well each point fits, from 0 to 1: its Cauchy weight times its tile's mean weight."""
    for i in range(len(out)):
        misfit = (residuals[0, i] / widths[0]) ** 2 + (residuals[1, i] / widths[1]) ** 2
        out[i] = np.float32(seen[0, i] | seen[1, i]) / (np.float32(1) + misfit)
    for tile in range(len(tiles) - 1):
        span = range(np.uint32(tiles[tile]), np.uint32(tiles[tile + 1]))
        total, count = np.float32(0), np.float32(1e-6)
        for i in span:
            total += out[i]
            count += np.float32(out[i] > 0)
        for i in span:
            out[i] *= out[i] * (total / count)


@kernel
def normal_equations(
    jacobians: np.ndarray, residuals: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Adds J W [J' r] to `out`, which is 7x8."""
    weighted = np.empty_like(weights)
    for row in range(7):
        for i in range(len(weights)):
            weighted[i] = weights[i] * jacobians[row, i]
        for column in range(row, 8):
            other, total = jacobians[column] if column < 7 else residuals, np.float32(0)
            for i in range(len(weights)):
                total += weighted[i] * other[i]
            out[row, column] += total
            if row < column < 7:
                out[column, row] += total


@kernel
def correlations(
    expected: np.ndarray, found: np.ndarray, usable: np.ndarray, tiles: np.ndarray, out: np.ndarray
) -> None:
    """Per tile: the count of usable points, both standard deviations, and the covariance."""
    for tile in range(len(tiles) - 1):
        n = a = b = aa = bb = ab = 0.0
        for i in range(tiles[tile], tiles[tile + 1]):
            if usable[i]:
                x, y = np.float64(expected[i]), np.float64(found[i])
                n, a, b, aa, bb, ab = n + 1, a + x, b + y, aa + x * x, bb + y * y, ab + x * y
        out[0, tile], n = n, max(n, 1.0)
        out[1, tile] = np.sqrt(max(aa / n - (a / n) ** 2, 0.0))
        out[2, tile] = np.sqrt(max(bb / n - (b / n) ** 2, 0.0))
        out[3, tile] = ab / n - a * b / n**2
