"""A dish's own surface, completed under the food by the dish's symmetry.

Height is a function of `Outline.reach`, plus a tilt and a gentle warp. It is fitted to the bare
cells, with a prior that it is flat and straight wherever they do not insist otherwise.
"""

from dataclasses import dataclass

import numpy as np

from ..grid import layers
from ..grid.surface import CELL_M, cell_centres_m
from ..scales import FEW, HARDLY, OUTLIER_SD, PATCH_M2, SOME, SPECK_CELLS, SPOT_CELLS, mostly
from .outline import SQUAREST, Outline

SAMPLES = 2500
ROUNDS = 7
EDGE_M = 0.003  # depth blurs over the rim's edge, and misplaces a slope by half as much
LEAST_NOISE_M = 0.0003
LEAST_SD_M = 0.0002  # no dish is truer to its symmetry
STRAY = 0.03  # of its depth: how far a dish strays from a plain shape, such as one smooth curve
GENTLEST_WALL = 0.15
HELD = 1e-6  # the prior sd of what may not move
LIP = 0.8  # beyond this reach, a level stretch is the lip and not the well
HIDDEN_SD = 0.18  # of the depth that is guessed under a food
WELL_M = 0.007  # a usual well's height above the table


def fit_revolution(
    height_m: np.ndarray, bare: np.ndarray, outline: Outline, ground_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric floor through the bare cells, and its standard error."""
    x, y = (c.astype(np.float32) for c in cell_centres_m(len(height_m)))
    within = bare & (outline.reach(x, y) < 1 - EDGE_M / outline.radius_m)
    bare = within if mostly(within[bare]) else bare
    step = max(1, round(bare.sum() / SAMPLES))
    points = np.column_stack([x[bare], y[bare], height_m[bare]])[::step].astype(float)
    fit = _fit_profile(points, outline, step * CELL_M**2)

    reach = fit.outline.reach(x, y)
    knots = np.linspace(0, 1, len(fit.profile_m))
    profile_m, sd_m = _extend_inwards(fit, ground_m)
    warp = _warp(outline, x.ravel(), y.ravel())
    floor_m = np.interp(reach, knots, profile_m) + (warp @ fit.warp_m).reshape(x.shape)
    return floor_m.astype(np.float32), np.interp(reach, knots, sd_m).astype(np.float32)


@dataclass(frozen=True)
class _Fit:
    outline: Outline
    profile_m: np.ndarray  # at even steps of reach, from 0 to 1
    profile_sd_m: np.ndarray
    warp_m: np.ndarray
    support_m2: np.ndarray  # the bare area behind each knot
    curved: bool  # from rim to centre, with no flat well


def _warp(outline: Outline, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Tilt, saddle and raised corners: the ways in which real dishes and cameras bend."""
    u, v = outline.local(x, y)
    saddle, twist = u * u - v * v, 2 * u * v
    return np.column_stack([u, v, saddle, twist, saddle**2 - twist**2])


def _fit_profile(points: np.ndarray, outline: Outline, area_each_m2: float) -> _Fit:
    x, y, z = points.T
    count = max(int(outline.radius_m / EDGE_M), 8)
    knots, rows = np.linspace(0, 1, count), np.arange(len(z))
    start, warp = outline, _warp(outline, x, y)
    # Each way of bending or moving the outline is expected to shift the rim by about a cell.
    # Its size is the profile's to fit, and a round dish has no corners and stays round.
    cornered, turn_sd = HELD if outline.is_round else 1, CELL_M / outline.radius_m
    warp_sd = CELL_M * np.array([1, 1, SOME, SOME, SOME * cornered])
    step_sd = np.array([CELL_M, CELL_M, HELD, *np.multiply([turn_sd, turn_sd, FEW], cornered)])
    first, second = np.diff(np.eye(count), 1, axis=0), np.diff(np.eye(count), 2, axis=0)
    profile_m, warp_m = _first_profile(start.reach(x, y), z, knots), np.zeros(warp.shape[1])
    depth_m = max(np.ptp(profile_m), WELL_M)
    # Wells are flat and walls are not, until the data say more.
    rise_sd = depth_m / count * (HARDLY + 10 * knots[1:] ** 4)
    bend_sd = rise_sd[1:] / 2
    noise_m, moved = CELL_M, np.zeros(6)
    covariance, support_m2, trend_m = np.eye(count), np.zeros(count), np.zeros(count)
    for turn in range(ROUNDS):
        reach, jacobian = outline.reach_jacobian(x, y)
        at = np.clip(reach, 0, 1 - 1e-9) * (count - 1)
        index, share = at.astype(int), at % 1
        rise = np.interp(reach, knots, np.gradient(profile_m, knots))
        residual_m = z - np.interp(reach, knots, profile_m) - warp @ warp_m
        if turn:
            noise_m = max(
                layers.spread(residual_m[residual_m < OUTLIER_SD * noise_m]), LEAST_NOISE_M
            )
        sd_m = np.hypot(noise_m, rise / outline.radius_m * EDGE_M / 2)
        # Food lies above the floor and nothing below it, so the high side is trusted less.
        off = residual_m / sd_m / OUTLIER_SD
        trust = np.where(off > 0, np.maximum(1 - off**2, 0) ** 2, 1 / (1 + 2 * off**2))
        weight = np.sqrt(trust * min(area_each_m2 / PATCH_M2, 1)) / sd_m
        design = np.zeros((len(z), count + 11))
        design[rows, index], design[rows, index + 1] = 1 - share, share
        design[:, count:-6], design[:, -6:] = warp, jacobian * rise[:, None]
        design *= weight[:, None]
        normal, target = design.T @ design, design.T @ (z * weight)
        stiffness = (first.T / rise_sd**2) @ first + (second.T / bend_sd**2) @ second
        normal[:count, :count] += stiffness
        target[:count] += stiffness @ trend_m
        normal[count:, count:] += np.diag(np.concatenate([warp_sd, step_sd]) ** -2)
        target[-6:] -= moved / np.square(step_sd)
        covariance = np.linalg.inv(normal + np.eye(len(normal)))
        profile_m, warp_m, step = np.split(covariance @ target, [count, -6])
        outline, moved = outline.stepped(step), moved + step
        support_m2 = np.bincount(index, trust, count) * area_each_m2
        if turn:
            trend_m = _curve(profile_m, support_m2)
            rise_sd = _expected(first @ (profile_m - trend_m), STRAY * depth_m / count)
            bend_sd = _expected(second @ (profile_m - trend_m), STRAY * depth_m / count)
    return _Fit(
        outline,
        profile_m,
        np.sqrt(np.diag(covariance)[:count]),
        warp_m,
        support_m2,
        bool(trend_m.any()),
    )


def _curve(profile_m: np.ndarray, support_m2: np.ndarray) -> np.ndarray:
    """The one smooth curve that a coupe plate follows; zeros for a dish with a flat well."""
    knots, weight = np.linspace(0, 1, len(profile_m)), np.sqrt(support_m2 / support_m2.sum())
    best = STRAY * np.ptp(profile_m), np.zeros_like(knots)
    if support_m2[knots < 1 - SOME].sum() < 2 * PATCH_M2:
        return best[1]
    for power in 2, 2.5, 3, 3.5:
        rise_m, base_m = np.polyfit(knots**power, profile_m, 1, w=weight)
        curve_m = base_m + rise_m * knots**power
        if (misfit_m := np.linalg.norm(weight * (curve_m - profile_m))) < best[0]:
            best = misfit_m, curve_m
    return best[1]


def _expected(found: np.ndarray, least: float) -> np.ndarray:
    """The next round's prior sd: about what this round found nearby, so small things vanish."""
    return np.sqrt(np.convolve(found**2, [1, 2, 1], "same") / 2 + least**2)


def _first_profile(reach: np.ndarray, z: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The lower quartile of each ring, never rising towards the centre."""
    ring = np.rint(np.minimum(reach, 1) * (len(knots) - 1)).astype(int)
    counts = np.bincount(ring, minlength=len(knots))
    full = np.flatnonzero(counts >= min(SPECK_CELLS // 2, counts.max()))
    low = z[np.lexsort((z, ring))][(np.cumsum(counts) - counts + counts // 4)[full]]
    crest = np.argmax(low * (knots[full] > LIP * knots[full[-1]]))
    low[: crest + 1] = np.minimum.accumulate(low[crest::-1])[::-1]
    return np.interp(knots, knots[full], low)


def _extend_inwards(fit: _Fit, ground_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Where the wall goes under the food still falling, carry it down to a usual well."""
    knots, radius_m = np.linspace(0, 1, len(fit.profile_m)), fit.outline.radius_m
    sd_m = np.hypot(fit.profile_sd_m, LEAST_SD_M)
    # A ring counts as seen if a fair part of it is: crumbs of glaze colour in the food do not.
    ring_m2 = 2 * np.pi * radius_m**2 * knots * knots[1]
    seen = np.cumsum(fit.support_m2 * (fit.support_m2 > HARDLY * ring_m2)) > SPOT_CELLS * CELL_M**2
    first = max(int(np.argmax(seen)) if seen.any() else len(knots) - 1, 1)
    edge_m, edge = fit.profile_m[first], knots[first]
    drop_m = max(edge_m - ground_m - WELL_M, 0)
    # What is hidden is a power of the reach: as steep as the wall, and no deeper than a ball.
    rise_m = float(np.median(np.gradient(fit.profile_m, knots)[first : first + 5]))
    walled = rise_m > GENTLEST_WALL * radius_m
    if edge < LIP:
        ball_m = edge * radius_m * np.tan(np.arctan2(rise_m, radius_m) / 2)
        drop_m = min(drop_m, ball_m * walled)
    power = np.clip(rise_m * edge / max(drop_m, LEAST_SD_M), 2 if walled else 6, SQUAREST)
    on_wall = edge_m > fit.profile_m.min() + CELL_M or drop_m > 0 or edge >= LIP
    hidden = 1 - np.minimum(knots / edge, 1) ** power
    if fit.curved and fit.profile_m[0] > ground_m:
        unseen_m = HIDDEN_SD * np.maximum(edge_m - fit.profile_m, 0) * (knots < edge)
        return fit.profile_m, np.hypot(sd_m, unseen_m + STRAY / 2 * np.ptp(fit.profile_m))
    if not on_wall:
        return fit.profile_m, sd_m
    profile_m = np.where(knots < edge, edge_m - drop_m * hidden, fit.profile_m)
    sd_m[:first] = sd_m[first]
    return profile_m, np.hypot(
        sd_m, (HIDDEN_SD * drop_m * edge + CELL_M * edge**2) * np.sqrt(hidden)
    )
