"""Pictures of a dish from known places, and what they show of each level slice of its space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...stream.frame import Pinhole, Pose
from ..segment.head import DISH, FOOD, OTHER
from ..segment.masks import Masks
from ..segment.verdict import LIKELY
from .relief import STEP_M, Relief, Site

FINE_PX, COARSE_PX = 0.8, 3.0  # texture is what lies between these two blurs
GRAIN = 0.008  # of the brightness: fainter texture is the camera's noise
HANDLED = 0.004  # the share of the food's pixels beside which something else stands
FRINGE_PX = 2  # the colours of a food and its dish are mixed this far from its outline


@dataclass(frozen=True)
class Camera:
    pinhole: Pinhole
    dish_from_camera: Pose
    shake: np.ndarray | None = None  # a homography, for a camera that has too little parallax

    @cached_property
    def pixel_from_dish(self) -> np.ndarray:
        view = self.pinhole.matrix @ np.linalg.inv(self.dish_from_camera)[:3]
        return view if self.shake is None else self.shake / self.shake[2, 2] @ view

    @property
    def eye_m(self) -> np.ndarray:
        return self.dish_from_camera[:3, 3]

    @property
    def direction(self) -> np.ndarray:
        return self.eye_m / np.linalg.norm(self.eye_m)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        pixels = cv2.perspectiveTransform(points_m.reshape(1, -1, 3), self.pixel_from_dish)
        return pixels.reshape(*points_m.shape[:-1], 2)

    def in_picture(self, pixels: np.ndarray) -> np.ndarray:
        column, row = pixels[..., 0], pixels[..., 1]
        return (
            (column >= 0)
            & (row >= 0)
            & (column <= self.pinhole.width - 1)
            & (row <= self.pinhole.height - 1)
        )

    def on_level(self, pixels: np.ndarray, height_m: float) -> np.ndarray:
        """Where their rays come down to this height."""
        rays = self.pinhole.rays(pixels) @ self.dish_from_camera[:3, :3].T
        return self.eye_m + rays * (height_m - self.eye_m[2]) / rays[..., 2:].clip(max=-1e-3)


@dataclass(frozen=True, eq=False)
class Picture:
    """Only the model's box of it is kept, as that is all that is used."""

    rgb: np.ndarray
    masks: Masks
    corner: tuple[int, int]  # of the box, in the whole picture

    @classmethod
    def of(cls, rgb: np.ndarray, masks: Masks) -> "Picture":
        left, top, right, bottom = masks.box
        box = np.s_[top:bottom, left:right]
        own = Masks(masks.chances[box].copy(), masks.patches, (0, 0, right - left, bottom - top))
        return cls(rgb[box].copy(), own, (left, top))

    @cached_property
    def food(self) -> np.ndarray:
        return np.ascontiguousarray(self.masks.chances[..., FOOD])

    @cached_property
    def other(self) -> np.ndarray:
        return self.masks.chances[..., OTHER] > LIKELY

    @cached_property
    def over_the_dish(self) -> np.ndarray:
        """The pixels of a hand, a fork or the like, as 1."""
        hull = np.zeros(self.other.shape, np.uint8)
        if (tableware := cv2.findNonZero((~self.other).view(np.uint8))) is not None:
            cv2.fillConvexPoly(hull, cv2.convexHull(tableware), (1,))
        hull = cv2.erode(hull, np.ones((11, 11)))  # a round dish's own edge is no thing over it
        solid = cv2.morphologyEx(self.other.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
        return cv2.dilate(solid * hull, np.ones((5, 5))) * self.on_a_dish

    @cached_property
    def outline(self) -> np.ndarray:
        """The chance that a pixel is food, or may hide some."""
        return np.maximum(self.food, self.over_the_dish)

    @property
    def is_handled(self) -> bool:
        near = cv2.dilate((self.food > LIKELY).view(np.uint8), np.ones((9, 9)))
        return bool(np.count_nonzero(near & self.over_the_dish) > HANDLED * np.count_nonzero(near))

    @cached_property
    def on_a_dish(self) -> bool:
        return bool((self.masks.chances[..., DISH] > LIKELY).sum() > (self.food > LIKELY).sum() / 4)

    @cached_property
    def textures(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the food and of the bare dish, each of about unit contrast, and 0 elsewhere.

        An outline is in neither: it is no fixed place on a round food, and would fatten it.
        """
        log = np.log(self.rgb.mean(axis=2, dtype=np.float32) + 8)
        food, fringe = self.food > LIKELY, np.ones((2 * FRINGE_PX + 1,) * 2, np.uint8)

        def texture(part: np.ndarray) -> np.ndarray:
            weight = cv2.erode(part.view(np.uint8), fringe).astype(np.float32)

            def mean(values: np.ndarray, sigma_px: float) -> np.ndarray:
                total, count = (
                    cv2.GaussianBlur(a, (0, 0), sigma_px) for a in (values * weight, weight)
                )
                return total / count.clip(1e-3)

            band = mean(log, FINE_PX) - mean(log, COARSE_PX)
            return weight * band / np.sqrt(mean(band**2, COARSE_PX) + GRAIN**2)

        return texture(food), texture(~food & ~self.other)


@dataclass(frozen=True, eq=False)
class Sight:
    picture: Picture
    camera: Camera
    time_s: float = 0.0

    def pixels(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns and rows, in the picture's box, of a raster of points."""
        column, row = cv2.split(self.camera.project(points_m))
        return column - self.picture.corner[0], row - self.picture.corner[1]

    def chances(self, site: Site, height_m: np.ndarray) -> np.ndarray:
        """Of each class, at a height over each cell; all 0 beyond the box."""
        at = self.pixels(site.points_m(height_m))
        return cv2.remap(self.picture.masks.chances, *at, cv2.INTER_LINEAR)

    def covered(self, relief: Relief) -> np.ndarray:
        """The cells that are behind a hand, a fork or the like."""
        at = self.pixels(relief.points_m)
        return cv2.remap(self.picture.over_the_dish, *at, cv2.INTER_NEAREST) > 0

    def box_from_level(self, height_m: float) -> np.ndarray:
        """The homography from x and y at this height to the pixels of the picture's box."""
        view, (left, top) = self.camera.pixel_from_dish, self.picture.corner
        level = np.column_stack([view[:, :2], view[:, 2] * height_m + view[:, 3]])
        return np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ level

    def slices(self, layer: np.ndarray, grid: "Grid", beyond: float | None = 0.0) -> np.ndarray:
        """A layer of the picture's box, at every point of a grid. With no value for `beyond` the
        box, what is at its edge goes on."""
        cells = np.array([[STEP_M, 0, grid.x_m[0]], [0, STEP_M, grid.y_m[0]], [0, 0, 1]])
        cut, flags = np.empty(grid.shape, np.float32), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
        for level, z_m in zip(cut, grid.z_m.tolist(), strict=True):
            warp, size = self.box_from_level(z_m) @ cells, grid.shape[:0:-1]
            cv2.warpPerspective(layer, warp, size, level, flags, border, (beyond or 0.0,))
        return cut


def arc_rad(cameras: Sequence[Camera]) -> float:
    """How far round the dish they reach: the whole turn, less the widest gap."""
    bearings = np.sort([np.arctan2(each.eye_m[1], each.eye_m[0]) for each in cameras])
    return float(
        2 * np.pi - np.diff(bearings, append=bearings[:1] + 2 * np.pi).max(initial=0)
    ) * bool(cameras)


@dataclass(frozen=True)
class Grid:
    """Points in a dish's frame, indexed [z, y, x]."""

    z_m: np.ndarray
    y_m: np.ndarray
    x_m: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.z_m), len(self.y_m), len(self.x_m)
