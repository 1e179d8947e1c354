"""How well a frame shows a food, and the food's picture cut from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..scene.grid.surface import CELL_M, Snapshot, cell_centres_m
from ..stream.frame import Frame, Pose, transform

AGREES_M = 0.012  # a pixel this near the map shows the map; a hand or fork over it is further
FEWEST_PIXELS = 150  # a smaller food is a smudge
SURROUND_M = 0.006  # kept round a food, for its true edge and its shadow
MARGIN = 1.3  # a crop's side over the food's length
SMALLEST_SIDE_M = 0.08  # so that one berry is not blown up into a blur
SIDE_PX = 224
UNCROWDED = 0.05  # a picture of less weight is not worth its time
# A white plate makes the camera expose food darker than photos show it.
BRIGHT, MOST_GAIN = 235, 2.0


@dataclass(frozen=True)
class Glimpse:
    """One food in one frame."""

    frame: Frame
    dish_from_camera: Pose
    snapshot: Snapshot
    food_id: int
    clear: float  # the share of the food that is in the picture, uncovered and where the map says
    detail: float  # rises with its size in the picture and with sharpness
    px_per_m: float
    direction: np.ndarray  # from the food towards the camera, in the dish's frame

    def crops(self) -> list[tuple[np.ndarray, float]]:
        """Square uint8 RGB pictures, with weights: the food on its dish, mirrored, and in focus.

        The model reads a food best among its surroundings, but may read a neighbour instead. So
        the last blurs all else, and counts for as much as the neighbours show. None shows what
        is off the dish.
        """
        layout = self.snapshot.layout
        own = layout.food == self.food_id
        top_m = _points(self.snapshot, own)
        foot_m = np.column_stack([top_m[:, :2], layout.floor_m[own]])
        body_m = np.vstack([top_m + share * (foot_m - top_m) for share in (0, 0.4, 0.8)])
        others_m = _points(self.snapshot, ((layout.food > 0) | layout.clutter) & ~own)
        body = self._drawn(body_m, SURROUND_M)
        surely, others = self._drawn(top_m, CELL_M), self._drawn(others_m, CELL_M)
        alone = surely | (body & ~others)
        dish = body | self._drawn(_points(self.snapshot, layout.inside), 2 * SURROUND_M)

        least_px, backdrop = SMALLEST_SIDE_M * self.px_per_m, _dish_colour(self.snapshot)
        return _crops(self.frame.colour, (surely, alone, others, dish), least_px, backdrop)

    def _drawn(self, points_m: np.ndarray, reach_m: float) -> np.ndarray:
        """The pixels within reach of some points in the dish's frame."""
        mask = np.zeros(self.frame.depth_m.shape, np.uint8)
        columns, rows, _ = _pixels(self.frame, self.dish_from_camera, points_m)
        mask[rows, columns] = 1
        side = 2 * round(reach_m * self.px_per_m) + 1
        return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))) > 0


def glimpse(
    frame: Frame, dish_from_camera: Pose, snapshot: Snapshot, food_id: int
) -> Glimpse | None:
    """None if too little of the food is in the picture."""
    own = snapshot.layout.food == food_id
    top_m = _points(snapshot, own)
    columns, rows, expected_m = _pixels(frame, dish_from_camera, top_m)
    if not len(rows):
        return None
    px_per_m = float(frame.pinhole.fx / np.median(expected_m))
    area_px = len(rows) * (CELL_M * px_per_m) ** 2
    if area_px < FEWEST_PIXELS:
        return None

    # A ray may stop short on the food's own near side. It is covered only if that is off the map.
    depth_m = frame.depth_m[rows, columns]
    fx, fy, cx, cy = frame.pinhole.parameters
    rays = np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))])
    seen_m = transform(dish_from_camera, rays * depth_m[:, None])
    x, y = np.clip(seen_m[:, :2] / CELL_M + len(own) / 2, 0, len(own) - 1).astype(int).T
    ceiling_m = cv2.dilate(_heights(snapshot), np.ones((5, 5)))[y, x] + AGREES_M
    covered = np.where(depth_m > 0, seen_m[:, 2] > ceiling_m, not frame.has_depth)
    gone = depth_m > expected_m + 2 * AGREES_M
    clear = np.count_nonzero(~covered & ~gone) / len(top_m)

    box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    edges = cv2.Laplacian(np.ascontiguousarray(frame.colour[box][..., 1]), cv2.CV_32F)
    sharpness = np.abs(edges[rows - rows.min(), columns - columns.min()]).mean()
    towards_m = dish_from_camera[:3, 3] - top_m.mean(0)
    detail = float(area_px * np.sqrt(1 + sharpness))
    direction = towards_m / np.linalg.norm(towards_m)
    return Glimpse(frame, dish_from_camera, snapshot, food_id, clear, detail, px_per_m, direction)


def crops_of_outline(
    rgb: np.ndarray, labels: np.ndarray, food_id: int
) -> list[tuple[np.ndarray, float]]:
    """As `Glimpse.crops`, from a picture that is black off the table, and its labels."""
    own, shown, reach = labels == food_id, rgb.max(axis=2) > 0, max(labels.shape) // 80
    if own.sum() < FEWEST_PIXELS:
        return []
    others, bare = (labels > 0) & ~own, shown & (labels == 0)
    around = cv2.dilate(own.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0
    backdrop = (
        np.median(rgb[bare & around], axis=0) if (bare & around).any() else np.full(3, BRIGHT)
    )
    return _crops(rgb, (own, around & ~others, others, shown), 12 * reach, backdrop)


def _crops(
    rgb: np.ndarray, masks: tuple[np.ndarray, ...], least_px: float, backdrop: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """The masks are of the food itself, of it with its surround, of other foods and of the dish."""
    surely, alone, others, dish = masks
    left, top, width, height = cv2.boundingRect(alone.astype(np.uint8))
    side = round(max(MARGIN * max(width, height), least_px))
    corner = np.array([left - (side - width) // 2, top - (side - height) // 2])

    def cut(image: np.ndarray) -> np.ndarray:
        shift = np.column_stack([np.eye(2), -corner])
        return cv2.warpAffine(image, shift, (side, side), flags=cv2.INTER_NEAREST)

    colour = cut(rgb)
    unknown = cut(dish.astype(np.uint8)) & ~colour.any(axis=2)  # no depth to look colour up by
    colour = cv2.inpaint(colour, unknown.astype(np.uint8), 2, cv2.INPAINT_TELEA)
    lit = max(backdrop.max(), np.quantile(colour.max(axis=2), 0.95), 1)
    gain = np.clip(BRIGHT / lit, 1, MOST_GAIN)

    def blended(mask: np.ndarray, front: np.ndarray, back: np.ndarray) -> np.ndarray:
        alpha = cv2.GaussianBlur(_resized(cut(mask.astype(np.float32))), (0, 0), 3)[..., None]
        return (alpha * front + (1 - alpha) * back).clip(0, 255).astype(np.uint8)

    on_dish = blended(dish, gain * _resized(colour), gain * backdrop)
    crowding = 1 - float(surely.sum() / cut((surely | others).astype(np.uint8)).sum())
    crops = [(each, (1 - crowding) / 2) for each in (on_dish, cv2.flip(on_dish, 1))]
    if crowding > UNCROWDED:
        crops.append((blended(alone, on_dish, cv2.GaussianBlur(on_dish, (0, 0), 9)), crowding))
    return crops


def _resized(image: np.ndarray) -> np.ndarray:
    scaling = cv2.INTER_AREA if len(image) > SIDE_PX else cv2.INTER_CUBIC
    return cv2.resize(image, (SIDE_PX, SIDE_PX), interpolation=scaling)


def _dish_colour(snapshot: Snapshot) -> np.ndarray:
    layout, colour = snapshot.layout, snapshot.surface.colour
    bare = layout.inside & (layout.food == 0) & ~layout.clutter & np.isfinite(colour[..., 0])
    return np.median(colour[bare], axis=0) if bare.any() else np.full(3, float(BRIGHT))


def _heights(snapshot: Snapshot) -> np.ndarray:
    return np.fmax(snapshot.surface.height_m, snapshot.layout.floor_m).astype(np.float32)


def _points(snapshot: Snapshot, cells: np.ndarray) -> np.ndarray:
    x, y = cell_centres_m(len(cells))
    return np.column_stack([x[cells], y[cells], _heights(snapshot)[cells]])


def _pixels(
    frame: Frame, dish_from_camera: Pose, points_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, row and depth of those points in the dish's frame that are in the picture."""
    points_m = transform(np.linalg.inv(dish_from_camera), points_m)
    points_m = points_m[points_m[:, 2] > CELL_M]
    pixels = np.rint(frame.pinhole.project(points_m)).astype(int)
    inside = ((pixels >= 0) & (pixels < (frame.pinhole.width, frame.pinhole.height))).all(axis=1)
    return pixels[inside, 0], pixels[inside, 1], points_m[inside, 2]
