"""Small, smooth depth is brought up to its colour's size, with steps where the colour has them."""

import cv2
import numpy as np

SMEAR_PX = 1.2  # of the small depth: how far a phone spreads a step
WINDOW_PX = (7, 7)  # in which depth is taken to follow colour
FAINT = 12.0  # levels of colour; fainter changes are shading or noise
CLIFF = 0.1  # as a share of the depth; a blend across such a step would hang in the air
SOUND = 0.75  # of a new pixel's weight must come from known depth


def fitted(width: int, height: int, longest_px: int) -> tuple[int, int]:
    """The size, reduced if need be."""
    scale = min(longest_px / max(width, height), 1)
    return round(width * scale), round(height * scale)


def same_shape(width: int, height: int, other_width: int, other_height: int) -> bool:
    """Whether one picture can be the other resized, to the nearest pixel."""
    slack = max(width, height, other_width, other_height)
    return abs(width * other_height - height * other_width) <= slack


def enlarge(depth_m: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """A guided filter that adds only detail, so it moves an edge's slope and not a volume.

    Near each pixel, depth is regressed on the colour as blurred as it is. The colour's finer
    detail, times that slope, is what the depth lacks.
    """
    size, near = colour.shape[1::-1], np.ones((3, 3), np.uint8)

    def up(picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)

    def extremes_m(times: int) -> tuple[np.ndarray, np.ndarray]:
        lowest_m = cv2.erode(np.where(depth_m > 0, depth_m, 1e3), near, iterations=times)
        return lowest_m, cv2.dilate(depth_m, near, iterations=times)

    lowest_m, highest_m = extremes_m(1)
    depth_m = np.where(highest_m - lowest_m > CLIFF * depth_m, np.float32(0), depth_m)
    known = (depth_m > 0).astype(np.float32)
    count = np.maximum(cv2.blur(known, WINDOW_PX), 1e-3)[..., None]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.atleast_3d(cv2.blur(values * known[..., None], WINDOW_PX)) / count

    small = cv2.resize(colour, depth_m.shape[::-1], interpolation=cv2.INTER_AREA)
    guide, depths_m = (
        cv2.GaussianBlur(small.astype(np.float32), (0, 0), SMEAR_PX),
        depth_m[..., None],
    )
    mean_guide = mean(guide)
    variance = (mean(guide**2) - mean_guide**2).sum(axis=2, keepdims=True)
    slopes = (mean(guide * depths_m) - mean_guide * mean(depths_m)) / (variance + FAINT**2)
    detail_m = cv2.transform(up(slopes) * (colour - up(guide)), np.ones((1, 3)))

    weight, (lowest_m, highest_m) = up(known), extremes_m(2)
    sharp_m = up(depth_m) / np.maximum(weight, SOUND) + detail_m
    return np.clip(sharp_m, up(lowest_m), up(highest_m)) * (weight >= SOUND)
