"""A solid fitted to a food's outlines from above and from the side, in true perspective.

Its level sections are the contours of the upper outline's inflation. Its profile is one
superellipse above its waist and another below, which spans balls, heaps, cones and slabs.
An outline is compared by how far it reaches in each direction, so nothing is drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, least_squares
from scipy.special import expit, softmax

from .silhouette import Silhouette

COMPASS = np.arange(24) * 2 * np.pi / 24
DIRECTIONS = np.array([np.cos(COMPASS), np.sin(COMPASS)])
RINGS = np.sin(np.linspace(0, np.pi / 2, 12))  # from the middle to the outline
YAWS_RAD = np.arange(8) * np.pi / 4  # the plate or the food may have been turned
OUTLINE_SD_PX, LUMPS_SD = 1.5, 0.02  # of the model's outline; of a food, over its radius
HIDDEN_WEIGHT = 0.1  # for a solid that reaches beyond an outline where something is in the way
PIECE, HEAP = 0.0, -4.0  # usual waists: a piece is widest at half its height, a heap at its foot
STEP, MOST_STEPS = 1e-4, 25


class Unknowns(NamedTuple):
    """Each is a number, a column of trials, or a prior. Lengths are in the food's radius."""

    log_height: Any
    waist: Any  # the log odds of its share of the height
    log_upper: Any  # the exponents of the profile: 1 is a cone, and 2 is round
    log_lower: Any
    log_x: Any  # the footprint's stretch and shift
    log_y: Any
    x: Any
    y: Any
    yaw: Any  # from here on, the side camera
    elevation: Any
    roll: Any
    log_distance: Any
    u: Any
    v: Any
    sunk: Any  # how much of the food's foot is behind the rim


@dataclass(frozen=True)
class Side:
    silhouette: Silhouette
    hidden: np.ndarray  # for each direction: whether the food may go on behind something
    distance_m: float
    distance_sd: float  # as a share
    sunk_m: float
    pixel_rad: float


@dataclass(frozen=True)
class Solid:
    ml: float
    log_sd: float  # of the fit alone
    height_m: float
    misfit: float  # of the side view, in deviations


def reach_of(silhouette: Silhouette) -> np.ndarray:
    return (silhouette.points @ DIRECTIONS).max(axis=0) + silhouette.step / 4


def fit_solid(
    top: Silhouette, floor_m: float, pixel_rad: float, side: Side, guess_m: float
) -> Solid:
    """`floor_m` is the distance through the food to its floor, and `guess_m` its likely height."""
    problem = _Problem(top, floor_m, pixel_rad, side, guess_m)
    fits = [problem.solve(problem.usual._replace(yaw=yaw), PIECE) for yaw in YAWS_RAD]
    fits += [problem.solve(Unknowns(*fit.x)._replace(waist=HEAP), HEAP) for fit in fits]
    logs = problem.log_ml(np.array([fit.x for fit in fits]))
    weights, best = softmax([-fit.cost for fit in fits]), min(fits, key=lambda fit: fit.cost)
    mean, slope = weights @ logs, _slopes(problem.log_ml, best.x)
    misfit = float(np.sqrt(np.mean(best.fun[: len(COMPASS)] ** 2)))
    within = slope @ np.linalg.solve(best.jac.T @ best.jac, slope) * max(misfit, 1) ** 2
    moved = Unknowns(*best.fun[-len(best.x) :]).log_distance
    misfit = max(misfit, abs(float(moved)) / 2)  # any size fits, from the wrong distance
    log_sd = float(np.sqrt(within + weights @ (logs - mean) ** 2))
    return Solid(float(np.exp(mean)), log_sd, float(np.exp(best.x[0])) * problem.radius_m, misfit)


def _slopes(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """Forward differences, in one batch."""
    values = function(np.vstack([x, x + STEP * np.eye(len(x))]))
    return (values[1:] - values[0]) / STEP


class _Problem:
    """`trials` has a row of `Unknowns` for each trial."""

    def __init__(
        self, top: Silhouette, floor_m: float, pixel_rad: float, side: Side, guess_m: float
    ) -> None:
        radius = np.sqrt(top.area / np.pi)
        self.radius_m, self.top, self.side = radius * floor_m, top, side
        self.top_distance = 1 / radius
        self.cell_ml = top.step**2 / radius**2 * self.radius_m**3 * 1e6

        outward = np.sqrt(1 - (top.chords / top.chords.max()) ** 2)
        footprint = top.points * (1, -1) / radius
        rings = [footprint[outward <= ring] for ring in RINGS]
        rings = [ring[np.unique((ring @ DIRECTIONS).argmax(axis=0))] for ring in rings]
        self.points, self.outward = np.vstack(rings), np.repeat(RINGS, [len(r) for r in rings])
        self.cells, edges = np.histogram(np.arcsin(outward), 48, (0, np.pi / 2))
        self.cell_outward = np.sin((edges[1:] + edges[:-1]) / 2)

        self.reaches = reach_of(side.silhouette), reach_of(top)
        self.sds = [
            np.hypot(OUTLINE_SD_PX * pixel, LUMPS_SD * np.sqrt(view.area / np.pi))
            for view, pixel in ((side.silhouette, side.pixel_rad), (top, pixel_rad))
        ]
        rounded, free = (np.log(2.3), 0.8), (0.0, 10.0)
        priors = Unknowns(
            log_height=(np.log(guess_m / self.radius_m), 0.6),
            waist=(PIECE, 1.0),
            log_upper=rounded,
            log_lower=rounded,
            log_x=(0.0, 0.5),
            log_y=(-np.log(np.sin(top.elevation_rad)), 0.5),
            x=free,
            y=free,
            yaw=(0.0, 100.0),
            elevation=(side.silhouette.elevation_rad, np.radians(2.5)),
            roll=(0.0, np.radians(4)),
            log_distance=(np.log(side.distance_m / self.radius_m), side.distance_sd),
            u=free,
            v=free,
            sunk=(side.sunk_m / self.radius_m, (0.001 + side.sunk_m / 2) / self.radius_m),
        )
        usual, self.usual_sd = np.array(priors).T
        self.usual = Unknowns(*usual)

    def solve(self, start: Unknowns, waist: float) -> OptimizeResult:
        residuals = partial(self.residuals, self.usual._replace(waist=waist))
        return least_squares(
            lambda x: residuals(x[None])[0],
            np.array(start),
            lambda x: _slopes(residuals, x).T,  # pyright: ignore[reportArgumentType]
            loss="soft_l1",
            ftol=3e-3,
            max_nfev=MOST_STEPS,
        )

    def residuals(self, usual: Unknowns, trials: np.ndarray) -> np.ndarray:
        p = Unknowns(*trials.T[..., None])
        x, y = np.tile(self.points.T, 2)[:, None] * np.exp([p.log_x, p.log_y])
        z = np.hstack(_profile(p, self.outward))
        above = _seen(x + p.x, y + p.y, z, self.top.elevation_rad, self.top_distance)
        turned, middle = (x + 1j * y) * np.exp(1j * p.yaw), np.exp(p.log_height) / 2
        shown = np.maximum(z, p.sunk) - middle
        beside = _seen(
            turned.real + p.u, turned.imag, shown + p.v, p.elevation, np.exp(p.log_distance)
        )
        from_side, from_top = (
            ((np.dstack([np.real(seen), np.imag(seen)]) @ DIRECTIONS).max(axis=1) - reach) / sd
            for seen, reach, sd in zip(
                (beside * np.exp(1j * p.roll), above), self.reaches, self.sds, strict=True
            )
        )
        from_side *= np.where(self.side.hidden & (from_side > 0), HIDDEN_WEIGHT, 1)
        return np.hstack([from_side, from_top, (trials - np.array(usual)) / self.usual_sd])

    def log_ml(self, trials: np.ndarray) -> np.ndarray:
        p = Unknowns(*trials.T[..., None])
        upper, lower = _profile(p, self.cell_outward)
        return np.log(((upper - lower) * np.exp(p.log_x + p.log_y)) @ self.cells * self.cell_ml)


def _profile(p: Unknowns, outward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The heights of the upper and the lower surface."""
    height, waist = np.exp(p.log_height), expit(p.waist)
    upper, lower = ((1 - outward**n) ** (1 / n) for n in np.exp([p.log_upper, p.log_lower]))
    return height * (waist + (1 - waist) * upper), height * waist * (1 - lower)


def _seen(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    elevation: np.ndarray | float,
    distance: np.ndarray | float,
) -> np.ndarray:
    """Points as x + iy in the picture of a camera that looks along y and down at the origin."""
    sin, cos = np.sin(elevation), np.cos(elevation)
    return (x - 1j * (y * sin + z * cos)) / (distance + y * cos - z * sin)
