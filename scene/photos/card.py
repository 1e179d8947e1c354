"""A card on the table: a patch with four straight sides."""

import cv2
import numpy as np

from .edges import nearest_edges, patches_of_colour, standing_out
from .marks import Card

LENGTHS = (0.07, 0.7)  # as shares of the picture's: from a metre to 10 cm
FILLED = 0.92  # of its four corners' area; a disc fills 0.79
TRACED = 12  # so many of the likeliest patches
SIDE = np.linspace(0.12, 0.88, 24)[:, None]  # short of its round corners
SLACK_PX = 1.0


def find_cards(colours: np.ndarray) -> list[tuple[float, Card]]:
    """Each thing that may be one, and how clearly it stands out."""
    least_px, most_px = np.multiply(LENGTHS, max(colours.shape))
    rough = []
    for contour in patches_of_colour(colours, least_px, most_px):
        area, hull = cv2.contourArea(contour), cv2.convexHull(contour)
        if area < least_px**2 / 4 or area < FILLED * cv2.contourArea(hull) or len(hull) < 4:
            continue
        corners = cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2)
        is_long = len(corners) == 4 and max(cv2.minAreaRect(corners)[1]) > least_px
        if is_long and (filled := area / cv2.contourArea(corners)) > FILLED:
            rough.append((filled, corners.astype(float)))
    distinct: list[np.ndarray] = []
    for _, corners in sorted(rough, key=lambda each: -each[0]):
        apart = (
            np.linalg.norm(corners[:, None] - other, axis=2).min(axis=1).max() for other in distinct
        )
        if min(apart, default=np.inf) > least_px / 10:
            distinct.append(corners)
    return [_traced(colours, corners) for corners in distinct[:TRACED]]


def _traced(colours: np.ndarray, corners: np.ndarray) -> tuple[float, Card]:
    lines, points, normals, on_line = [], [], [], []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        normal = (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
        normal = np.tile(normal * np.sign(normal @ (start - corners.mean(axis=0))), (len(SIDE), 1))
        edge = nearest_edges(colours, start + SIDE * (end - start), normal, 5)
        dx, dy, x, y = cv2.fitLine(edge.astype(np.float32), cv2.DIST_L1, 0, 0.01, 0.01).ravel()
        lines.append(line := np.array([dy, -dx, dx * y - dy * x], float))
        on_line.append(np.abs(edge @ line[:2] + line[2]) < SLACK_PX)
        points.append(edge)
        normals.append(normal)
    crossings = np.cross(np.roll(lines, 1, axis=0), lines)
    clear = standing_out(colours, np.vstack(points), np.vstack(normals), 20)
    return float(np.mean(on_line)) ** 2 * clear, Card(crossings[:, :2] / crossings[:, 2:])
