"""A profile from a recording of one empty dish."""

from collections.abc import Iterable

import numpy as np

from ...files.errors import InputError
from ...stream.frame import Frame
from ..grid import layers
from ..grid.surface import CELL_M, CELL_ML_PER_M
from ..scales import BLUR_M, HARDLY, MOST
from ..segment.masks import Segmenter
from ..segment.verdict import MORSEL_ML
from .profiles import Profile, glaze_of, lay_over
from .survey import Sighting, survey
from .table_plane import find_table

EVERY_S, LONGEST_S = 0.5, 30.0
ENOUGH = 8  # sightings; more would not beat the sensor's fixed error


def scan_dish(name: str, frames: Iterable[Frame], segmenter: Segmenter) -> Profile:
    """The mean floor over the frames that show the dish alone, whole and empty."""
    sightings, next_s = [], 0.0
    trouble = "No dish was seen. Stand it on the table, 40 to 60 cm away."
    for frame in frames:
        if frame.time_s > LONGEST_S or len(sightings) == ENOUGH:
            break
        if frame.time_s < next_s:
            continue
        next_s, table = frame.time_s + EVERY_S, find_table(frame)
        found = [] if table is None else survey(frame, table, segmenter).dishes
        if found and (fault := _fault(found)):
            trouble = fault
        elif found:
            sightings += found
    if not sightings:
        raise InputError(trouble)
    first = sightings[0].snapshot
    inside = first.layout.inside
    floors, core = [first.layout.floor_m], layers.shrink(inside, BLUR_M)
    for other in (each.snapshot.layout for each in sightings[1:]):
        scan_m = layers.nearest(other.floor_m, other.inside)
        floor_m = lay_over(scan_m, floors[0], core, first.noise_m)[1].height_m
        # Only the turn and shift are wanted: each sighting keeps its own height above the table.
        own_m = np.quantile(other.floor_m[layers.shrink(other.inside, BLUR_M)], 1 - MOST)
        floors.append(floor_m + own_m - np.quantile(floor_m[core], 1 - MOST))
    outline = sightings[0].outline
    assert outline
    width_m, length_m = sorted([outline.half_length_m, outline.half_width_m])
    floor_m = layers.nearest(np.array(np.mean(floors, axis=0), np.float32), inside)
    return Profile(
        name,
        length_m,
        width_m,
        glaze_of(first.surface.colour[inside & np.isfinite(first.surface.height_m)]),
        floor_m,
    )


def _fault(found: list[Sighting]) -> str | None:
    """Why these sightings will not do for a scan."""
    if len(found) > 1:
        return f"{len(found)} dishes are in view. Record one at a time."
    (dish,) = found
    if not dish.outline:
        return "No rim was seen. Show all of the dish, with nothing in it."
    surface, layout = dish.snapshot.surface, dish.snapshot.layout
    on_it = (layout.food > 0) | layout.clutter
    if max(1 - dish.in_view, 2 * dish.hidden) > HARDLY:
        return "The dish is partly hidden or out of the picture. Show all of it."
    if np.nansum((surface.height_m - layout.floor_m)[on_it]) * CELL_ML_PER_M > 2 * MORSEL_ML:
        return "The dish is not empty. Record it with nothing in it."
    if layers.grow(np.isfinite(surface.height_m), CELL_M)[layout.inside].mean() < MOST:
        return "Too little of the dish's floor has depth. Record it from more nearly above."
    return None
