"""One photo: its foods, its rim, and where it was taken from."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..grid import layers
from ..segment.photo import Outlines
from .card import find_cards
from .coin import find_coins
from .edges import colours_of, pixels_at
from .marks import Disc, Mark
from .rim import find_rims, main_rim
from .scale import DIAMETERS_MM, Scale
from .viewpoint import Optics, Viewpoint

# Of a usual plate, each with its deviation: the floor above the table, and below the rim.
FLOOR_M, BELOW_RIM_M = (0.008, 0.004), (0.013, 0.008)
FROM_THE_SIDE_RAD = np.radians(35)  # from lower than this, a food's outline shows its height
SQUARE_ON_RAD, UNAIDED_RAD = np.radians([70, 55])
CLEAR = 2.0  # a coin or card stands out at least this much; wood grain and crumbs reach 1.5
RIVAL, SAME_SIZE = 0.7, 0.1  # a second that is this clear, and of another size, leaves a doubt
BESIDE_MM = 120  # from the dish
WIDEST_HELPING_M = 0.42  # a full tray; a speck that is taken for a coin makes the food wider
HEIGHTS_M = (0.08, 0.9)  # of a camera over a meal
VAGUEST = 0.2  # of a distance; a volume would be in doubt threefold

NO_SCALE = (
    "a photo has no scale, so there is no volume: give --plate-mm, "
    "or lay a coin or card beside the dish and give --coin-mm or --card"
)
NOT_FOUND = {
    "plate": "no round dish was found, so there is no volume: show its whole rim, or use a coin",
    "coin": "no coin was found, so there is no volume: lay it flat on a plain table, by the dish",
    "card": "no card was found, so there is no volume: lay it flat on a plain table, by the dish",
}
SEVERAL = "several things look like the {}, so there is no volume: leave only one in view"


@dataclass(frozen=True, eq=False)
class Shot:
    rgb: np.ndarray
    outlines: Outlines
    rims: list[Disc]
    rim: Disc | None = None  # the one that the view is found by
    view: Viewpoint | None = None  # it has a scale if there is a yardstick
    yardstick: Mark | None = None
    reason: str = ""  # why there is none

    @property
    def elevation_rad(self) -> float:
        """Of the camera, seen from the food; NaN if unknown."""
        food = self.outlines.labels > 0
        return self.view.elevation_rad(middle_of(food)) if self.view and food.any() else np.nan

    def dish_of(self, mask: np.ndarray) -> int | None:
        """The number, from 1, of the smallest rim that most of the mask is within."""
        pixels = np.argwhere(mask)[:, ::-1]
        within = [2 * (rim.ellipse.distances(pixels) < 0).sum() > len(pixels) for rim in self.rims]
        return int(np.flatnonzero(within)[-1]) + 1 if any(within) else None

    @property
    def is_from_above(self) -> bool:
        """And has a scale."""
        return bool(self.yardstick and self.elevation_rad >= FROM_THE_SIDE_RAD)

    @property
    def is_from_the_side(self) -> bool:
        return bool(self.rim and self.elevation_rad < FROM_THE_SIDE_RAD)


def middle_of(mask: np.ndarray) -> np.ndarray:
    return np.argwhere(mask).mean(axis=0)[::-1]


def locate(rgb: np.ndarray, outlines: Outlines, optics: Optics, scale: Scale | None) -> Shot:
    colours = colours_of(rgb)
    rims = find_rims(colours, outlines)
    if scale is None:
        return Shot(rgb, outlines, rims, reason=NO_SCALE)
    rim, anywhere = main_rim(rims, outlines), Viewpoint.anywhere(optics)
    by_rim = anywhere.seeing(rim) if rim else None
    shot = Shot(rgb, outlines, rims, rim if by_rim else None, by_rim, reason=NOT_FOUND[scale.thing])
    if scale.thing == "plate":
        if not (rim and by_rim):
            return shot
        view = by_rim.scaled(rim, scale.mm / 1000, (-BELOW_RIM_M[0], BELOW_RIM_M[1]))
        return replace(shot, view=view, yardstick=rim, reason="")
    if shot.is_from_the_side:  # a coin is then a sliver, and the rim does better
        return shot

    found = find_coins(colours, outlines) if scale.thing == "coin" else find_cards(colours)
    marks = sorted((each for each in found if each[0] > CLEAR), key=lambda each: -each[0])

    def fits_to(start: Viewpoint) -> list[tuple[float, Shot]]:
        fits = [(clear, _with(shot, start, mark, scale)) for clear, mark in marks]
        return [(clear, fit) for clear, fit in fits if fit]

    fits = fits_to(by_rim or anywhere)
    if by_rim and not fits:  # the dish may be oval, but only a mark seen square-on can show that
        fits = [(clear, replace(fit, rim=None)) for clear, fit in fits_to(anywhere)]
        fits = [(clear, fit) for clear, fit in fits if fit.elevation_rad > SQUARE_ON_RAD]
    if not by_rim:  # any oval is a coin from somewhere, and no rim bears it out
        fits = [(clear, fit) for clear, fit in fits if fit.elevation_rad > UNAIDED_RAD]
    if not fits:
        return shot
    (clearest, best), *others = fits
    if any(clear > RIVAL * clearest and _differ(best, other) for clear, other in others):
        return replace(shot, reason=SEVERAL.format(scale.thing))
    return best


def _with(shot: Shot, start: Viewpoint, mark: Mark, scale: Scale) -> Shot | None:
    """The shot with this for its yardstick, if the camera and the dish then make sense."""
    if (view := start.seeing(mark)) is None:
        return None
    on_dish = shot.rim and (shot.rim.ellipse.distances(mark.outline_px) < 0).all()
    rise_m = 0.0 if on_dish else FLOOR_M[0] if shot.rim else FLOOR_M[0] / 2
    view = view.scaled(mark, scale.mm / 1000, (rise_m, FLOOR_M[1]))
    least_mm, most_mm = DIAMETERS_MM["plate"]
    if shot.rim and not least_mm < 1000 * view.size_of(shot.rim, BELOW_RIM_M[0]) < most_mm:
        return None
    if not HEIGHTS_M[0] < view.weights @ view.height_m < HEIGHTS_M[1]:
        return None
    outlines = _without(shot.outlines, mark)
    if not _is_beside(mark, outlines, scale):
        return None
    food = outlines.labels > 0
    distance_m, distance_sd = view.distance_m(middle_of(food), 0)
    spread_m = np.ptp(np.argwhere(food), axis=0).max() / view.pinhole.fx * distance_m
    if distance_sd > VAGUEST or spread_m > WIDEST_HELPING_M:
        return None
    return replace(shot, outlines=outlines, view=view, yardstick=mark, reason="")


def _is_beside(mark: Mark, outlines: Outlines, scale: Scale) -> bool:
    """Whether it is near some food or its dish, as a knob or a label further off is not."""
    served = layers.reaching(outlines.tableware, outlines.labels > 0)
    gaps_px = cv2.distanceTransform((~served).view(np.uint8), cv2.DIST_L2, 3)
    length_px = 2 * cv2.minEnclosingCircle(mark.outline_px.astype(np.float32))[1]
    gap_mm = pixels_at(gaps_px, mark.outline_px).min() / length_px * scale.mm
    return bool(served.any() and gap_mm < BESIDE_MM)


def _differ(a: Shot, b: Shot) -> bool:
    assert a.view and b.view
    heights_m = [view.weights @ view.height_m for view in (a.view, b.view)]
    return bool(abs(np.log(heights_m[0] / heights_m[1])) > SAME_SIZE)


def _without(outlines: Outlines, mark: Mark) -> Outlines:
    """A coin is no food, and a card's number is never saved."""
    middle = mark.outline_px.mean(axis=0)
    around = np.rint(middle + 1.25 * (mark.outline_px - middle)).astype(np.int32)
    on_it = cv2.fillPoly(np.zeros(outlines.labels.shape, np.uint8), [around], (1,)) > 0
    labels = outlines.labels * ~on_it
    labels *= (
        2 * np.bincount(labels.ravel(), minlength=outlines.labels.max() + 1)
        > np.bincount(outlines.labels.ravel())
    )[labels]
    renumbered = np.searchsorted(np.union1d(labels, [0]), labels).astype(labels.dtype)
    kept = np.unique(labels[labels > 0]).tolist()
    return Outlines(
        renumbered,
        outlines.tableware | on_it if isinstance(mark, Disc) else outlines.tableware & ~on_it,
        {kept.index(n) + 1: looks for n, looks in outlines.appearances.items() if n in kept},
    )
