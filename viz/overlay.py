"""Pictures with their dishes and foods drawn on them."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from ..intake.album import people_cells, top_view
from ..scene.grid.surface import Snapshot
from .palette import food_colour

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
TINT = 0.25
PX_PER_CELL = 2  # so that an outline hides little of a small food


def draw_overlay(
    colour: np.ndarray,
    labels: np.ndarray,
    captions: Mapping[int, str],
    rims_px: Iterable[np.ndarray],
) -> np.ndarray:
    """RGB in and out. `labels` holds each pixel's food id, or 0."""
    picture, scale = colour.copy(), max(colour.shape[0] / 480, 0.7)
    for rim in rims_px:
        cv2.polylines(picture, [rim.astype(np.int32)], True, WHITE, round(scale), cv2.LINE_AA)
    for food_id in captions:
        mask, paint = labels == food_id, food_colour(food_id)
        picture[mask] = (1 - TINT) * picture[mask] + TINT * np.array(paint)
        contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(picture, contours, -1, paint, round(2 * scale), cv2.LINE_AA)
    for line, (food_id, caption) in enumerate(captions.items()):
        depth_px = cv2.distanceTransform((labels == food_id).astype(np.uint8), cv2.DIST_L2, 3)
        x, y = cv2.minMaxLoc(depth_px)[3]
        if depth_px.any():
            _write(picture, str(food_id), (x - 7, y - 9), food_colour(food_id), scale)
        _write(picture, caption, (4, round(4 + 21 * scale * line)), food_colour(food_id), scale)
    return picture


def point_out(snapshot: Snapshot, food_id: int) -> np.ndarray:
    """A dish from above as RGB, with one food outlined. A layer's y runs up the picture."""
    colour, food = (
        layer[::-1].repeat(PX_PER_CELL, 0).repeat(PX_PER_CELL, 1)
        for layer in (top_view(snapshot), snapshot.layout.food * ~people_cells(snapshot))
    )
    colour[food != food_id] //= 2  # so that it stands out in a thumbnail too
    return draw_overlay(colour, food, {food_id: f"Food {food_id}"}, ())


def _write(
    picture: np.ndarray, text: str, corner: tuple[int, int], paint: tuple[int, ...], scale: float
) -> None:
    font, (left, top) = (cv2.FONT_HERSHEY_SIMPLEX, 0.5 * scale), corner
    (width, _), _ = cv2.getTextSize(text, *font, 1)
    cv2.rectangle(picture, corner, (left + width + 6, top + round(19 * scale)), paint, cv2.FILLED)
    cv2.putText(picture, text, (left + 3, top + round(14 * scale)), *font, BLACK, 1, cv2.LINE_AA)
