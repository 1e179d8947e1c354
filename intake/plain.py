"""Turns what was found in plain video into volumes. Its foods are whole solids already."""

import numpy as np

from ..completion.outlines.volumes import from_one_view
from ..completion.shape import Shape
from ..scene.grid.surface import Snapshot
from ..scene.photos.shot import Shot
from ..scene.video.findings import PlainChange, PlainServing
from ..scene.video.relief import OVERHANGING, Solids
from .events import ONE_VIEW
from .movement import Measurement, Movement, ServedVolume, centre_of

WIDEST_SD = 0.35  # of a guess: any more, and its lower end would say that there may be no food


def guess_volume(shot: Shot, pixels: np.ndarray) -> tuple[float, float]:
    found = from_one_view(shot, pixels)
    sd_ml = min((found.high_ml - found.low_ml) / 2 / 1.96, WIDEST_SD * found.ml)
    return float(found.ml), float(sd_ml)


def measure_plain(found: PlainServing | PlainChange) -> Measurement:
    if isinstance(found, PlainServing):
        shape = shape_of(found.snapshot, found.food_id)
        seen = found.food_id, found.dish_id, found.first_seen_s
        centre_m = centre_of(shape, found.world_from_dish)
        doubt = found.doubt or ONE_VIEW * (not found.carved)
        portion = ServedVolume(*seen, centre_m, found.ml, found.sd_ml, doubt)
        return Measurement(found, [portion], shapes={found.food_id: shape})
    shapes = {each.food_id: shape_of(found.after, each.food_id) for each in found.amounts}
    movements = [
        Movement(
            each.food_id,
            found.dish_id,
            found.cause,
            each.ml,
            each.noise_ml,
            each.shared_sd,
            seen=bool(found.cause.visits),
        )
        for each in found.amounts
    ]
    return Measurement(found, movements=movements, shapes=shapes)


def shape_of(solids: Snapshot, food_id: int) -> Shape:
    assert isinstance(solids, Solids)
    own, floor_m = solids.layout.food == food_id, solids.layout.floor_m
    top_m, bottom_m = (
        np.where(own, each, floor_m) for each in (solids.surface.height_m, solids.under_m)
    )
    overhangs = (bottom_m - floor_m).sum() > OVERHANGING * (top_m - bottom_m).sum()
    return Shape(top_m, bottom_m, 0.0, "outlines", solid=bool(overhangs))
