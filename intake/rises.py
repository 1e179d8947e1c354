"""How much thicker each food has become, cell by cell. A bite is what the surface lost."""

from dataclasses import replace

import numpy as np

from ..completion.evidence import owners
from ..completion.shape import Shape
from ..scene.findings import Change
from ..scene.grid.layers import grow, nearest, spikes
from ..scene.grid.surface import Layout, Snapshot
from ..scene.scales import MARGIN_M
from ..scene.track.debts import pit_carried_on
from ..scene.track.identity import THINNEST_M

COVERING = 0.2  # where this little is lost for what is gained, food was laid on top of food
SHIFTED = 0.2  # where this much is gained for what is lost, a piece has moved, underside and all


def rises(
    change: Change, before: dict[int, Shape], after: dict[int, Shape], heaps: set[int]
) -> dict[int, np.ndarray]:
    """The seen surface speaks wherever it can, and the completed shapes for the rest.

    A piece's guessed underside counts only where the piece has left or come.
    """
    if not before:
        return {}
    old, new = change.before, change.after
    compared = change.region & ~old.layout.clutter & ~new.layout.clutter
    was, now = _thicknesses(old, new, before, heaps), _thicknesses(new, old, after, heaps)
    seen_m = new.surface.height_m - old.surface.height_m
    seen_m[spikes(old.surface.height_m) | spikes(new.surface.height_m)] = np.nan
    clear_m = np.where(compared & (np.abs(seen_m) > 3 * old.noise_m), seen_m, 0)
    in_place = clear_m[clear_m > 0].sum() < -SHIFTED * clear_m[clear_m < 0].sum()

    unseen = np.isnan(old.surface.height_m) & np.isnan(new.surface.height_m)
    by_food = {}
    for food_id in before:
        stayed = (old.layout.food == food_id) & (new.layout.food == food_id)
        counted = compared
        if food_id in heaps:
            stayed |= (old.layout.food == food_id) & (new.layout.food == 0)
        else:
            own = old.layout.food == food_id
            thinner = now[food_id] < (1 - SHIFTED) * was[food_id]
            sunk = own & compared & np.isnan(seen_m) & ~unseen & thinner  # behind what is left
            emptied = own & (new.layout.food == 0) & (clear_m < 0) | sunk
            cut = was[food_id][emptied].sum() > -clear_m[stayed].sum()  # else a pit in the piece
            # Beside a cut, the guess at what is left of a piece changes too.
            reshaped = grow(emptied, MARGIN_M) if cut else emptied
            stayed, counted = stayed & in_place & ~reshaped, compared | reshaped
        completed_m = now[food_id] - was[food_id]
        if food_id in heaps and in_place:
            completed_m = np.minimum(
                completed_m, -hidden_pit_m(change, was[food_id]), where=unseen, out=completed_m
            )
        by_food[food_id] = np.where(stayed & np.isfinite(seen_m), seen_m, completed_m) * counted
    net_m = np.sum(list(by_food.values()), axis=0)
    if -net_m[net_m < 0].sum() > COVERING * net_m[net_m > 0].sum():
        return by_food
    uppermost = np.argmax(list(now.values()), axis=0)
    return {food_id: net_m * (uppermost == index) for index, food_id in enumerate(now)}


def on_the_lowest_floor(change: Change, heaps: set[int]) -> Change:
    """A floor that is only guessed, as under a full bowl, must not cut a spoon's pit short."""
    both = change.before, change.after
    guessed = change.before.layout.guessed
    for each in both:
        guessed &= np.isin(owners(each), list(heaps))
    if not (guessed & change.region).any():
        return change

    def lowered(layout: Layout) -> Layout:
        deeper_m = np.minimum(2 * layout.floor_sd_m, layout.floor_m - THINNEST_M).clip(0)
        return replace(layout, floor_m=layout.floor_m - deeper_m * guessed)

    before, after = (replace(each, layout=lowered(each.layout)) for each in both)
    return replace(change, before=before, after=after)


def hidden_pit_m(change: Change, thickness_m: np.ndarray) -> np.ndarray:
    """How deep a pit goes on where it was never seen, as behind a tub's near wall."""
    old, new = change.before, change.after
    fall_m = old.surface.height_m - new.surface.height_m
    depth_m = pit_carried_on(fall_m, np.isfinite(fall_m) & (old.layout.food > 0))
    hidden = np.isnan(old.surface.height_m) & np.isnan(new.surface.height_m) & change.region
    return np.minimum(depth_m, thickness_m).clip(0) * hidden


def _thicknesses(
    snapshot: Snapshot, other: Snapshot, shapes: dict[int, Shape], heaps: set[int]
) -> dict[int, np.ndarray]:
    """Beside a heap, bare cells count as they were seen: the error of the floor then cancels."""
    food = np.where(snapshot.layout.food > 0, snapshot.layout.food, other.layout.food)
    above_m = np.nan_to_num(snapshot.surface.height_m - snapshot.layout.floor_m)
    claimed = np.any([shape.thickness_m != 0 for shape in shapes.values()], axis=0)
    beside = np.where(claimed | (snapshot.layout.food > 0), 0, nearest(food, food > 0))
    beside[np.isnan(other.surface.height_m) & (other.layout.food == 0)] = 0
    return {
        food_id: shape.thickness_m + (above_m * (beside == food_id) if food_id in heaps else 0)
        for food_id, shape in shapes.items()
    }
