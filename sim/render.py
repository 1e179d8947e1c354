"""Draws posed meshes into an ideal picture: exact depth, lit colour, and which body is where."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from ..stream.frame import Pinhole, Pose
from .materials import Material, texture
from .raster import darken, draw
from .shapes import Mesh, look_at, unit

SHADOW_LENS = Pinhole(256, 256, 300, 300, 127.5, 127.5)  # from the lamp, it covers the table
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
        paint = look.colour, look.accent or look.colour, (look.texel_m, look.gloss, look.scatter)
        draw(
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
    world_from_lamp, rise = _lamp(lamp_m)
    depth_m = render(casters, world_from_lamp, SHADOW_LENS).depth_m
    # Measured from the table, heights are small enough for float32 to hold their variance.
    height_m = (depth_m * rise + float(lamp_m[2])) * (depth_m > 0)
    moments = cv2.GaussianBlur(cv2.merge([height_m, height_m**2]), (7, 7), 1.3)
    to_map = SHADOW_LENS.matrix @ (np.linalg.inv(world_from_lamp) @ picture.world_from_camera)[:3]
    to_map = np.vstack([to_map, picture.world_from_camera[2]])
    darken(picture.colour, picture.depth_m, picture.pinhole.parameters, to_map, moments)


@lru_cache(maxsize=4)
def _lamp(lamp_m: tuple[float, float, float]) -> tuple[Pose, np.ndarray]:
    """World from lamp, and how far each of its rays rises for a metre of depth."""
    pose = look_at(lamp_m, (0, 0, 0))
    rays = SHADOW_LENS.unproject(np.ones((SHADOW_LENS.height, SHADOW_LENS.width)))
    return pose, (rays @ pose[2, :3]).astype(np.float32)
