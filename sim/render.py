"""Draws posed meshes into an ideal picture: exact depth, lit colour, and which body is where."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numba import njit

from ..stream.frame import Pinhole, Pose
from .materials import TEXELS, Material, texture
from .shapes import Mesh, look_at, unit

NEAR_M = 0.02
AMBIENT = 0.56  # the share of light that comes from all round rather than from the lamp
SHADOW_LENS = Pinhole(256, 256, 300, 300, 127.5, 127.5)  # from the lamp, it covers the table
SHADOW_SLACK_M = 0.004  # so that no surface shades itself
LAMP_M = (-0.45, 0.25, 1.25)


@dataclass(frozen=True, eq=False)
class Body:
    mesh: Mesh
    material: Material
    world_from_body: Pose = field(default_factory=lambda: np.eye(4))
    label: str = ""


@dataclass(frozen=True, eq=False)
class Picture:
    """What a perfect camera sees."""

    depth_m: np.ndarray  # float32 along z; 0 where there is nothing
    colour: np.ndarray  # uint8 RGB
    body: np.ndarray  # int16 index into `bodies`; -1 where there is nothing
    echo: np.ndarray  # float32, 0 to 1: how well the projector's pattern shows
    bodies: tuple[Body, ...]
    pinhole: Pinhole
    world_from_camera: Pose

    def mask(self, label: str) -> np.ndarray:
        """The pixels that show a body with this label."""
        return np.array([*(body.label == label for body in self.bodies), False])[self.body]


def lens(width: int = 640, height: int = 480, field_deg: float = 58.0) -> Pinhole:
    """A camera with square pixels and this field of view across its width."""
    focal = float(width / 2 / np.tan(np.radians(field_deg) / 2))
    return Pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def render(
    bodies: Sequence[Body],
    world_from_camera: Pose,
    pinhole: Pinhole,
    behind: Picture | None = None,
    lamp_m: tuple[float, float, float] = LAMP_M,
) -> Picture:
    """Draws the bodies, into a copy of `behind` if given. It is quickest with the nearest first."""
    shape = (pinhole.height, pinhole.width)
    if behind:
        layers = [each.copy() for each in (behind.depth_m, behind.colour, behind.body, behind.echo)]
    else:
        layers = [np.zeros(shape, np.float32), np.zeros((*shape, 3), np.uint8)]
        layers += [np.full(shape, -1, np.int16), np.zeros(shape, np.float32)]
    depth_m, colour, index, echo = layers
    earlier = behind.bodies if behind else ()
    camera_from_world = np.linalg.inv(world_from_camera)
    light = camera_from_world[:3, :3] @ unit(np.array(lamp_m, float))
    for number, body in enumerate(bodies, len(earlier)):
        mesh, look = body.mesh, body.material
        paint = [
            *look.colour,
            *(look.accent or look.colour),
            look.texel_m,
            look.gloss,
            look.scatter,
        ]
        _draw(
            np.ascontiguousarray(mesh.vertices_m, float),
            np.ascontiguousarray(mesh.normals, float),
            np.ascontiguousarray(mesh.faces, np.int64),
            camera_from_world @ body.world_from_body,
            pinhole.parameters,
            (np.array(paint, float), texture(look.pattern), light, number),
            (depth_m, colour, index, echo),
        )
    return Picture(depth_m, colour, index, echo, (*earlier, *bodies), pinhole, world_from_camera)


def cast_shadows(
    picture: Picture, casters: Sequence[Body], lamp_m: tuple[float, float, float] = LAMP_M
) -> None:
    """Darkens the picture's colour, in place, with the soft shadows of a variance shadow map."""
    world_from_lamp = look_at(lamp_m, (0, 0, 0))
    lamp_from_world = np.linalg.inv(world_from_lamp)
    depth_m = render(casters, world_from_lamp, SHADOW_LENS).depth_m
    # Measured from the table, heights are small enough for float32 to hold their variance.
    height_m = (
        SHADOW_LENS.unproject(depth_m) @ world_from_lamp[2, :3].astype(np.float32) + lamp_m[2]
    )
    height_m = np.where(depth_m > 0, height_m, 0).astype(np.float32)
    moments = cv2.GaussianBlur(np.dstack([height_m, height_m**2]), (0, 0), 1.3)
    to_map = SHADOW_LENS.matrix @ (lamp_from_world @ picture.world_from_camera)[:3]
    to_map = np.vstack([to_map, picture.world_from_camera[2]])
    _darken(picture.colour, picture.depth_m, picture.pinhole.parameters, to_map, moments)


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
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
    pixels, lit = _light(vertices, normals, pose, camera, light, paint[7], paint[8])
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        a, b, c = _row(pixels, i), _row(pixels, j), _row(pixels, k)
        e, f, g = _cross(c, b), _cross(a, c), _cross(b, a)  # each vertex's weight, linear in pixels
        volume = a[0] * e[0] + a[1] * e[1] + a[2] * e[2]
        if volume <= 0 or max(a[2], b[2], c[2]) < NEAR_M:
            continue
        top, bottom = 0.0, height - 1.0
        if min(a[2], b[2], c[2]) > 0:
            rows = a[1] / a[2], b[1] / b[2], c[1] / c[2]
            top, bottom = max(top, np.ceil(min(rows))), min(bottom, np.floor(max(rows)))
        if top > bottom:
            continue
        s, t = _texture_axes(normals, i)
        for v in range(int(top), int(bottom) + 1):
            left, right = _span(e, v, *_span(f, v, *_span(g, v, 0.0, width - 1.0)))
            for u in range(int(left), int(right) + 1):
                p, q = e[0] * u + e[1] * v + e[2], f[0] * u + f[1] * v + f[2]
                share = 1 / (p + q + g[0] * u + g[1] * v + g[2])
                z = volume * share
                if z < NEAR_M or 0 < depth_m[v, u] <= z:
                    continue
                at = i, j, k, p * share, q * share
                x, y = _mix(vertices, s, at) / paint[6], _mix(vertices, t, at) / paint[6]
                blend, shade, shine = _sample(pattern, x, y), _mix(lit, 0, at), _mix(lit, 1, at)
                for channel in range(3):
                    albedo = paint[channel] + (paint[3 + channel] - paint[channel]) * blend
                    colour[v, u, channel] = min(albedo * shade + shine, 255.0)
                depth_m[v, u], index[v, u], echo[v, u] = z, number, _mix(lit, 2, at)


@njit(cache=True, nogil=True, error_model="numpy")
def _light(
    vertices: np.ndarray,
    normals: np.ndarray,
    pose: np.ndarray,
    camera: tuple[float, float, float, float],
    light: np.ndarray,
    gloss: float,
    scatter: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's homogeneous pixel, and its diffuse light, highlight and echo."""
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
        # The projector sits by the lens, so gloss blinds it where a surface faces the camera.
        lit[i, 2] = scatter * facing * (1 - gloss * facing**256)
    return pixels, lit


Triple = tuple[float, float, float]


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


@njit(cache=True, nogil=True, inline="always")
def _mix(array: np.ndarray, column: int, at: tuple[int, int, int, float, float]) -> float:
    i, j, k, p, q = at
    return p * array[i, column] + q * array[j, column] + (1 - p - q) * array[k, column]


@njit(cache=True, nogil=True, inline="always")
def _sample(pattern: np.ndarray, x: float, y: float) -> float:
    left, top = int(np.floor(x)), int(np.floor(y))
    x, y, wrap = x - left, y - top, TEXELS - 1
    left, right, top, bottom = left & wrap, (left + 1) & wrap, top & wrap, (top + 1) & wrap
    upper = pattern[top, left] * (1 - x) + pattern[top, right] * x
    return upper * (1 - y) + (pattern[bottom, left] * (1 - x) + pattern[bottom, right] * x) * y


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _darken(
    colour: np.ndarray,
    depth_m: np.ndarray,
    camera: tuple[float, float, float, float],
    to_map: np.ndarray,
    moments: np.ndarray,
) -> None:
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
            own = to_map[3, 0] * point[0] + to_map[3, 1] * point[1] + to_map[3, 2] * z
            below = mean - max(own + to_map[3, 3], 0.0)
            if below > 0:
                spread = square - mean * mean + SHADOW_SLACK_M**2
                shade = 1 - 0.3 * below**2 / (spread + below**2)
                for channel in range(3):
                    colour[v, u, channel] = colour[v, u, channel] * shade
