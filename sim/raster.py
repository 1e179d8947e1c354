"""The renderer's kernels."""

import numpy as np
from numba import njit

from .materials import TEXELS

NEAR_M = 0.02
AMBIENT = 0.56  # the share of light that comes from all round rather than from the lamp
GLARE = 0.008  # 1 - cos(7 degrees): how nearly gloss must face the camera to dazzle it
SHADOW_SLACK_M = 0.004  # so that no surface shades itself

Triple = tuple[float, float, float]


@njit(cache=True, nogil=True, error_model="numpy")
def draw(
    vertices: np.ndarray,
    normals: np.ndarray,
    faces: np.ndarray,
    pose: np.ndarray,
    camera: tuple[float, float, float, float],
    style: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    layers: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Works in homogeneous pixels, so a face that passes behind the camera needs no cutting."""
    paint, pattern, light, number = style
    depth_m, colour, index, echo = layers
    height, width = depth_m.shape
    (texel_m, gloss, scatter), (fx, fy, cx, cy) = _row(paint, 2), camera
    pixels, lit = _light(vertices, normals, pose, camera, light, gloss)
    plain, accent, per_m = _row(paint, 0), _row(paint, 1), 1 / texel_m
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        a, b, c = _row(pixels, i), _row(pixels, j), _row(pixels, k)
        e, f, g = _cross(c, b), _cross(a, c), _cross(b, a)  # each vertex's weight, linear in pixels
        volume = _dot(a, e)
        if not volume > 0 or max(a[2], b[2], c[2]) < NEAR_M:
            continue
        top, bottom = 0.0, height - 1.0
        if min(a[2], b[2], c[2]) > 0:
            rows = a[1] / a[2], b[1] / b[2], c[1] / c[2]
            top, bottom = max(top, np.ceil(min(rows))), min(bottom, np.floor(max(rows)))
        if top > bottom:
            continue
        s, t = _texture_axes(normals, i)
        across, down = _column(vertices, s, i, j, k), _column(vertices, t, i, j, k)
        diffuse, highlight = _column(lit, 0, i, j, k), _column(lit, 1, i, j, k)
        offset = _column(lit, 2, i, j, k)
        for v in range(int(top), int(bottom) + 1):
            left, right = _span(e, v, *_span(f, v, *_span(g, v, 0.0, width - 1.0)))
            row = np.uint64(v)  # an unsigned index saves numba's test for a negative one
            for u in range(np.uint64(left), np.uint64(right + 1)):
                p, q = e[0] * u + e[1] * v + e[2], f[0] * u + f[1] * v + f[2]
                share = 1 / (p + q + g[0] * u + g[1] * v + g[2])
                z = volume * share
                if z < NEAR_M or 0 < depth_m[row, u] <= z:
                    continue
                at = p * share, q * share, 1 - (p + q) * share
                blend = _sample(pattern, _dot(across, at) * per_m, _dot(down, at) * per_m)
                shade, shine = _dot(diffuse, at), _dot(highlight, at)
                for channel in range(3):
                    albedo = plain[channel] + (accent[channel] - plain[channel]) * blend
                    colour[row, u, channel] = min(albedo * shade + shine, 255.0)
                a_x, a_y = (u - cx) * (1 / fx), (v - cy) * (1 / fy)
                facing = _dot(offset, at) / (z * np.sqrt(1 + a_x * a_x + a_y * a_y))
                # The projector sits by the lens, so gloss that faces the camera blinds it.
                glare = gloss * max(1 - (1 - facing) * (1 / GLARE), 0.0)
                depth_m[row, u], index[row, u] = z, number
                echo[row, u] = scatter * facing * (1 - glare)


@njit(cache=True, nogil=True, error_model="numpy")
def _light(
    vertices: np.ndarray,
    normals: np.ndarray,
    pose: np.ndarray,
    camera: tuple[float, float, float, float],
    light: np.ndarray,
    gloss: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's homogeneous pixel, and its diffuse light, highlight and plane's distance."""
    fx, fy, cx, cy = camera
    pixels, lit = np.empty((len(vertices), 3)), np.empty((len(vertices), 3))
    for i in range(len(vertices)):
        x, y, z = _turn(pose, _row(vertices, i))
        x, y, z = x + pose[0, 3], y + pose[1, 3], z + pose[2, 3]
        nx, ny, nz = _turn(pose, _row(normals, i))
        pixels[i, 0], pixels[i, 1], pixels[i, 2] = fx * x + cx * z, fy * y + cy * z, z
        back = -1 / np.sqrt(x * x + y * y + z * z)
        facing = abs((nx * x + ny * y + nz * z) * back)
        lambert = nx * light[0] + ny * light[1] + nz * light[2]
        mirror = 2 * lambert * facing - (light[0] * x + light[1] * y + light[2] * z) * back
        lit[i, 0] = AMBIENT + 0.08 * lambert + (0.95 - AMBIENT) * max(lambert, 0.0)
        lit[i, 1] = 90 * gloss * max(mirror, 0.0) ** 24
        lit[i, 2] = facing / -back
    return pixels, lit


@njit(cache=True, nogil=True)
def _row(array: np.ndarray, i: int) -> Triple:
    return array[i, 0], array[i, 1], array[i, 2]


@njit(cache=True, nogil=True)
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True, nogil=True)
def _turn(pose: np.ndarray, p: Triple) -> Triple:
    return (
        pose[0, 0] * p[0] + pose[0, 1] * p[1] + pose[0, 2] * p[2],
        pose[1, 0] * p[0] + pose[1, 1] * p[1] + pose[1, 2] * p[2],
        pose[2, 0] * p[0] + pose[2, 1] * p[1] + pose[2, 2] * p[2],
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _span(edge: Triple, v: int, left: float, right: float) -> tuple[float, float]:
    """The part of a row's span that lies inside an edge."""
    rest = edge[1] * v + edge[2]
    if edge[0] > 0:
        return min(max(left, np.ceil(-rest / edge[0])), right + 1), right
    if edge[0] < 0:
        return left, max(min(right, np.floor(-rest / edge[0])), left - 1)
    return left, right if rest >= 0 else left - 1


@njit(cache=True, nogil=True)
def _texture_axes(normals: np.ndarray, i: int) -> tuple[int, int]:
    """A pattern is projected along whichever of the body's axes is nearest the normal."""
    x, y, z = abs(normals[i, 0]), abs(normals[i, 1]), abs(normals[i, 2])
    if 2 * z >= max(x, y):
        return 0, 1
    return (1, 2) if x > y else (0, 2)


@njit(cache=True, nogil=True)
def _column(array: np.ndarray, column: int, i: int, j: int, k: int) -> Triple:
    return array[i, column], array[j, column], array[k, column]


@njit(cache=True, nogil=True)
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True, nogil=True, inline="always")
def _sample(pattern: np.ndarray, x: float, y: float) -> float:
    left, top = int(np.floor(x)), int(np.floor(y))
    x, y, wrap = x - left, y - top, TEXELS - 1
    left, right, top, bottom = left & wrap, (left + 1) & wrap, top & wrap, (top + 1) & wrap
    upper = pattern[top, left] * (1 - x) + pattern[top, right] * x
    return upper * (1 - y) + (pattern[bottom, left] * (1 - x) + pattern[bottom, right] * x) * y


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def darken(
    colour: np.ndarray,
    depth_m: np.ndarray,
    camera: tuple[float, float, float, float],
    to_map: np.ndarray,
    moments: np.ndarray,
) -> None:
    """`to_map` takes a point to its homogeneous pixel in `moments`, and then to its height."""
    fx, fy, cx, cy = camera
    for v in range(depth_m.shape[0]):
        for u in range(depth_m.shape[1]):
            z = depth_m[v, u]
            point = (u - cx) / fx * z, (v - cy) / fy * z, z * 1.0
            x, y, w = _turn(to_map, point)
            w += to_map[2, 3]
            x, y = (x + to_map[0, 3]) / w, (y + to_map[1, 3]) / w
            if w <= 0 or min(x, y) < 0 or max(x, y) >= len(moments) - 1:
                continue
            i, j = int(y), int(x)
            if moments[i, j, 1] == 0:
                continue
            x, y, mean, square = x - j, y - i, 0.0, 0.0
            for di, dj in ((0, 0), (0, 1), (1, 0), (1, 1)):
                weight = (y if di else 1 - y) * (x if dj else 1 - x)
                mean += weight * moments[i + di, j + dj, 0]
                square += weight * moments[i + di, j + dj, 1]
            below = mean - max(_dot(_row(to_map, 3), point) + to_map[3, 3], 0.0)
            if below > 0:
                spread = square - mean * mean + SHADOW_SLACK_M**2
                shade = 1 - 0.3 * below**2 / (spread + below**2)
                for channel in range(3):
                    colour[v, u, channel] = colour[v, u, channel] * shade
