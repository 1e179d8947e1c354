"""A dish's outline from above: a superellipse, so round, oval, square or oblong."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..grid.surface import CELL_M, cell_centres_m
from ..scales import BLUR_M, FINGER_M, HARDLY, SOME

ROUNDEST, SQUAREST = 2.0, 12.0  # the superellipse's power
FACING = 0.8  # the cosine of the most that an edge's direction may differ from its outline's
TINY = 1e-9


@dataclass(frozen=True)
class Outline:
    x_m: float
    y_m: float
    half_length_m: float
    half_width_m: float
    angle: float = 0.0  # of the length, from the x axis
    power: float = ROUNDEST

    @property
    def is_round(self) -> bool:
        return self.power == ROUNDEST and self.half_length_m == self.half_width_m

    @property
    def radius_m(self) -> float:
        """Halfway between the half length and the half width."""
        return (self.half_length_m + self.half_width_m) / 2

    @property
    def extent_m(self) -> float:
        """The distance from the centre to the furthest point."""
        return float(np.hypot(*(self.points(72) - (self.x_m, self.y_m)).T).max())

    def local(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates along the length and the width, each 1 at the outline."""
        cos, sin = float(np.cos(self.angle)), float(np.sin(self.angle))
        x, y = x - self.x_m, y - self.y_m
        return (cos * x + sin * y) / self.half_length_m, (cos * y - sin * x) / self.half_width_m

    def reach(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """0 at the centre and 1 on the outline. A dish's height depends on little else."""
        u, v = self.local(x, y)
        return (np.abs(u) ** self.power + np.abs(v) ** self.power) ** (1 / self.power)

    def reach_jacobian(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reach, and its derivatives by the six entries of a step (see `stepped`)."""
        a, b, power = self.half_length_m, self.half_width_m, self.power
        reach = self.reach(x, y) + TINY
        u, v = (c / reach + TINY for c in self.local(x, y))
        share_u, share_v = np.abs(u) ** power, np.abs(v) ** power
        along, across = share_u / (u * a), share_v / (v * b)
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return reach, np.column_stack(
            [
                sin * across - cos * along,
                -sin * along - cos * across,
                -reach,
                reach * (share_v - share_u),
                reach * (along * v * b - across * u * a),
                reach * (share_u * np.log(np.abs(u)) + share_v * np.log(np.abs(v))),
            ]
        )

    def stepped(self, step: np.ndarray) -> "Outline":
        """Moved in x and y, then by log size, log elongation, angle and log power."""
        x, y, size, elongation, angle, power = step
        return Outline(
            float(self.x_m + x),
            float(self.y_m + y),
            float(self.half_length_m * np.exp(size + elongation)),
            float(self.half_width_m * np.exp(size - elongation)),
            float(self.angle + angle),
            float(np.clip(self.power * np.exp(power), ROUNDEST, SQUAREST)),
        )

    def points(self, count: int) -> np.ndarray:
        """Points on the outline at even angles about its centre, from the x axis."""
        turn = np.arange(count) * 2 * np.pi / count
        ray = np.column_stack([np.cos(turn), np.sin(turn)])
        centre = np.array([self.x_m, self.y_m])
        return centre + ray / self.reach(*(centre + ray).T)[:, None]

    def reach_layer(self, cells: int) -> np.ndarray:
        x, y = cell_centres_m(cells)
        return self.reach(x.astype(np.float32), y.astype(np.float32))


def fit_outline(
    start: Outline, points_m: np.ndarray, outward: np.ndarray, tolerances_m: list[float]
) -> tuple[Outline, np.ndarray]:
    """Pull an outline onto edge points, a step for each tolerance. Gives each point's weight too.

    A round outline stays round.
    """
    outline, weight = start, np.zeros(len(points_m))
    free = 3 if start.is_round else 6
    for tolerance_m in tolerances_m:
        reach, jacobian = outline.reach_jacobian(*points_m.T)
        gradient = np.hypot(jacobian[:, 0], jacobian[:, 1])
        facing = -(jacobian[:, :2] * outward).sum(1) / gradient
        gap_m, jacobian = (reach - 1) / gradient, jacobian[:, :free] / gradient[:, None]
        weight = np.maximum(1 - (gap_m / tolerance_m) ** 2, 0) ** 2 * (facing > FACING)
        # About one point's worth: each step is in metres at the rim, and the power moves it least.
        damping = SOME * np.diag(
            np.square([1, 1, *[start.radius_m] * 3, start.radius_m * SOME])[:free]
        )
        step = np.linalg.solve(
            (jacobian.T * weight) @ jacobian + damping, -jacobian.T @ (weight * gap_m)
        )
        outline = outline.stepped(np.pad(step, (0, 6 - free)))
    return outline, weight


def guess_oblong(points_m: np.ndarray) -> list[Outline]:
    """A box and an oval round some points, as starts for `fit_outline`."""
    (x, y), (length, width), degrees = cv2.minAreaRect(points_m.astype(np.float32))
    box = Outline(
        x, y, (length + CELL_M) / 2, (width + CELL_M) / 2, np.radians(degrees), 2 * ROUNDEST
    )
    axes = np.linalg.eigh(np.cov(points_m.T))[1]
    low, high = (points_m @ axes).min(0), (points_m @ axes).max(0)
    (x, y), (length, width) = axes @ (low + high) / 2, high - low
    angle = np.arctan2(axes[1, 0], axes[0, 0])
    return [
        box,
        Outline(x, y, (length + CELL_M) / 2, (width + CELL_M) / 2, angle, ROUNDEST + HARDLY),
    ]


def outline_of(inside: np.ndarray) -> Outline:
    """The outline that a layout's `inside` was drawn from."""
    contours, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    hull = cv2.convexHull(np.vstack(contours))[:, 0]
    points = (hull - (len(inside) - 1) / 2) * CELL_M
    radii = np.hypot(*points.T)
    if np.ptp(radii) < BLUR_M:
        return Outline(0.0, 0.0, float(radii.max()), float(radii.max()))
    outward, tolerances_m = points / radii[:, None], np.geomspace(2 * FINGER_M, BLUR_M, 6).tolist()
    fits = [fit_outline(start, points, outward, tolerances_m) for start in guess_oblong(points)]
    return max(fits, key=lambda fit: fit[1].sum())[0]
