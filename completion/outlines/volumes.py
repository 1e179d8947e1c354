"""Each food's volume, by the best method that the photos allow."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import ndtri

from ...scene.grid import layers
from ...scene.photos.edges import colours_of, pixels_at
from ...scene.photos.marks import Disc
from ...scene.photos.rim import wall_share
from ...scene.photos.shot import BELOW_RIM_M, Shot, middle_of
from ...scene.photos.viewpoint import Viewpoint
from .silhouette import Silhouette, silhouette_of
from .solid import DIRECTIONS, OUTLINE_SD_PX, Side, fit_solid
from .thickness import cues_of, shipped_head

ONE_VIEW, TWO_VIEWS = "one view", "two views"
UNSEEN_SD = 0.1  # hollows and gaps that neither outline shows, as a share of the volume
UNFAMILIAR_SD = 0.18  # real food is less like its neighbours than rendered food is
WORST_MISFIT = 2.5  # deviations; beyond it, the two outlines are not of one thing
VAGUE_SD = 0.25  # of a fit that cannot choose between very different solids
BOWL = 0.14  # a wall that shows for this share of the dish's width hides the food's lower part
TOUCHING_PX = 4
NEAREST = 30  # of the neighbours give the volume: all of them would pull a ball towards a heap
NORMAL = ndtri(np.arange(0.0025, 1, 0.005))  # an even sample of it
UNPLACED_SD = 0.3  # of the side camera's distance, where only the food's own width tells of it

IN_A_BOWL = "its dish hides it from the side"
NOT_SEEN = "it is not seen from the side"
UNLIKE = "its outlines from above and from the side do not agree"


@dataclass(frozen=True)
class Estimate:
    ml: float
    low_ml: float  # its 95% interval
    high_ml: float
    height_m: float
    method: str
    note: str = ""


def from_one_view(top: Shot, mask: np.ndarray) -> Estimate:
    assert top.view
    silhouette = _silhouette(top, mask)
    logs = shipped_head().neighbours(cues_of(top.rgb, mask, silhouette))
    typical = np.median(logs[:NEAREST])
    plumpness = float(np.exp(typical))
    height_m = distance_m = distance_sd = 0.0
    for _ in range(4):  # the taller it is, the nearer the lens, and so the smaller
        distance_m, distance_sd = top.view.distance_m(middle_of(mask), height_m / 2)
        height_m = plumpness * silhouette.chords.max() * distance_m
    ml = plumpness * silhouette.inflated_volume * distance_m**3 * 1e6
    log_sd = np.linalg.norm([UNFAMILIAR_SD, 3 * distance_sd, _outline_sd(mask)])
    errors = logs[:, None] - typical + log_sd * NORMAL
    low_ml, high_ml = ml * np.exp(np.quantile(errors, (0.025, 0.975)))
    return Estimate(ml, low_ml, high_ml, height_m, ONE_VIEW)


def from_two_views(top: Shot, mask: np.ndarray, side: Shot, side_mask: np.ndarray) -> Estimate:
    """Where the side view does not help, the result is that of one view, with the reason."""
    assert top.view
    guess = from_one_view(top, mask)
    if side.rim and wall_share(side.rim, side.outlines) > BOWL:
        return replace(guess, note=IN_A_BOWL)
    if not side_mask.any():
        return replace(guess, note=NOT_SEEN)
    middle, silhouette = middle_of(mask), _silhouette(top, mask)
    floor_m, _ = top.view.distance_m(middle, 0)
    beside = _side(top, mask, side, side_mask)
    solid = fit_solid(silhouette, floor_m, 1 / top.view.pinhole.fx, beside, guess.height_m)
    if solid.misfit > WORST_MISFIT:
        return replace(guess, note=UNLIKE)
    _, distance_sd = top.view.distance_m(middle, solid.height_m / 2)
    log_sd = np.linalg.norm([solid.log_sd, UNSEEN_SD, 3 * distance_sd, _outline_sd(mask)])
    low_ml, high_ml = solid.ml * np.exp(log_sd * ndtri((0.025, 0.975)))
    if high_ml / low_ml > guess.high_ml / guess.low_ml and solid.log_sd > VAGUE_SD:
        return replace(guess, note=UNLIKE)
    return Estimate(solid.ml, low_ml, high_ml, solid.height_m, TWO_VIEWS)


def matched_labels(top: Shot, other: Shot) -> np.ndarray:
    """The other photo's foods, each numbered as the one from above that is nearest in colour."""

    def means(shot: Shot, labels: np.ndarray) -> np.ndarray:
        colours = colours_of(shot.rgb)
        return np.array(
            [np.median(colours[labels == n], axis=0) for n in np.unique(labels[labels > 0])]
        )

    labels = other.outlines.labels
    if other.rim:  # from the side, much else is in view
        dish = cv2.fillConvexPoly(
            np.zeros(labels.shape, np.uint8), other.rim.outline_px.astype(np.int32), (1,)
        )
        labels = labels * layers.reaching(labels > 0, (dish > 0) & (labels > 0))
    if not labels.any():
        return labels
    apart = np.linalg.norm(means(other, labels)[:, None] - means(top, top.outlines.labels), axis=2)
    numbers = np.zeros(labels.max() + 1, labels.dtype)
    numbers[np.unique(labels[labels > 0])] = apart.argmin(axis=1) + 1
    return numbers[labels]


def _silhouette(shot: Shot, mask: np.ndarray) -> Silhouette:
    assert shot.view
    return silhouette_of(mask, shot.view.pinhole, shot.view.up)


def _outline_sd(mask: np.ndarray) -> float:
    """The share of the volume that goes with an outline that is everywhere a little off."""
    edge = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return float(1.5 * OUTLINE_SD_PX / 2 * edge.sum() / mask.sum())


def _side(top: Shot, mask: np.ndarray, side: Shot, side_mask: np.ndarray) -> Side:
    """The side camera's distance is that of the dish, which the view from above has measured."""
    assert top.view and side.view
    silhouette, sunk_m = _silhouette(side, side_mask), 0.0
    if top.rim and side.rim:
        rise_m, width_m = BELOW_RIM_M[0], top.view.size_of(top.rim, BELOW_RIM_M[0])
        distance_m = float(
            _centre_m(side.rim, width_m, side.view) @ silhouette.aimed_from_camera[2]
        )
        rim_px = top.rim.ellipse
        off_centre_m = (
            np.linalg.norm(middle_of(mask) - rim_px.centre) / rim_px.radii.sum() * width_m
        )
        distance_sd = np.hypot(side.rim.size_sd, off_centre_m / np.sqrt(2) / distance_m)
        clear_m = width_m / 2 * (1 - np.sqrt(mask.sum() / np.pi / rim_px.radii.prod()))
        sunk_m = max(rise_m - clear_m * np.tan(side.view.elevation_rad(side.rim.ellipse.centre)), 0)
    else:
        widths = np.ptp(_silhouette(top, mask).points, axis=0).mean() / np.ptp(
            silhouette.points[:, 0]
        )
        distance_m, distance_sd = top.view.distance_m(middle_of(mask), 0)[0] * widths, UNPLACED_SD
    hidden = _hidden(side, side_mask, silhouette)
    return Side(
        silhouette, hidden, distance_m, float(distance_sd), sunk_m, 1 / side.view.pinhole.fx
    )


def _centre_m(rim: Disc, width_m: float, view: Viewpoint) -> np.ndarray:
    """Of a rim that is seen from low down, by the two rays that graze its ends."""
    ends_px = rim.ellipse.outline(2)[0]
    rays = np.linalg.solve(view.pinhole.matrix, np.insert(ends_px, 2, 1, axis=1).T).T
    a, b = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return width_m / np.linalg.norm(a - b) * (a + b) / np.linalg.norm(a + b)


def _hidden(side: Shot, mask: np.ndarray, silhouette: Silhouette) -> np.ndarray:
    """The directions in which the outline ends at another food, or at the picture's edge."""
    assert side.view
    others = np.pad(((side.outlines.labels > 0) & ~mask)[1:-1, 1:-1], 1, constant_values=True)
    near = cv2.dilate(others.view(np.uint8), np.ones((2 * TOUCHING_PX + 1,) * 2)) > 0
    furthest = silhouette.points[(silhouette.points @ DIRECTIONS).argmax(axis=0)]
    rays = np.insert(furthest, 2, 1, axis=1) @ silhouette.aimed_from_camera
    return pixels_at(near, side.view.pinhole.project(rays))
