"""Which visit of the hand a loss belongs to, as a fork is moved over a flat map by hand."""

import numpy as np
import pytest
from mealscope.scene.grid.surface import Layout, Snapshot, Surface, cell_centres_m
from mealscope.scene.track.changes import difference, settled_changes
from mealscope.scene.track.dishmap import DishMap
from mealscope.scene.track.hands import Hands
from mealscope.stream.frame import Frame, Pinhole

CELLS, EYE_M, TOP_M = 80, 0.5, 0.02
X_M, Y_M = cell_centres_m(CELLS)
INSIDE = np.hypot(X_M, Y_M) < 0.055
HAND = Y_M > 0.072  # beyond the rim
LEFT, RIGHT = (np.hypot(X_M - x_m, Y_M) < 0.009 for x_m in (-0.013, 0.013))
OVERHEAD = np.diag([1.0, -1, -1, 1]) + np.eye(4, k=1) * (0, 0, 0, EYE_M)


class Table:
    def __init__(self):
        self.top_m, flat = np.float32(TOP_M * INSIDE), np.zeros((CELLS, CELLS), np.float32)
        layout = Layout(INSIDE, flat, flat, INSIDE.astype(np.int32), INSIDE & False)
        first = Snapshot(Surface(self.top_m, np.dstack([flat] * 3)), layout, (), 0.0005)
        self.map, self.hands = DishMap(first, 0.0), Hands(INSIDE, 0.0)

    def watch(self, seconds, arm=False, above_m=0.012):
        seen_m = np.float32(np.where(arm, TOP_M + above_m, self.top_m))
        for time_s in self.map.time_s + np.arange(1, round(10 * seconds) + 1) / 10:
            beyond = np.full((120, 120), EYE_M, np.float32), np.zeros((120, 120, 3), np.uint8)
            frame = Frame(time_s, time_s, *beyond, Pinhole.centred(120, 120, 250.0))
            self.hands.observe(frame, OVERHEAD, seen_m, self.map)
            self.map.fuse(frame, OVERHEAD, seen_m, self.hands.hiding)


def fork_at(spot):
    x_m = X_M[spot].mean()
    return (np.abs(X_M - x_m) < 0.003) & (Y_M > 0) | HAND


@pytest.mark.parametrize(("between", "visits"), [(HAND, 1), (False, 2)])
def test_a_spoon_that_sinks_out_of_sight_while_its_hand_stays_makes_one_visit(between, visits):
    table = Table()
    for seconds, arm in (1, False), (0.2, fork_at(LEFT)), (0.8, between), (0.2, fork_at(LEFT)):
        table.watch(seconds, arm)
    assert len(table.hands.visits(LEFT, 0.0)) == visits


def test_two_losses_that_show_together_go_each_to_its_own_visit():
    table = Table()
    for spot in RIGHT, LEFT:
        table.watch(2)
        table.watch(0.3, fork_at(spot))
        table.top_m = table.top_m * ~spot
    table.watch(1)
    (first,) = settled_changes(table.map, table.hands, difference(table.map))
    assert first.difference.lost[RIGHT].all() and not first.difference.lost[LEFT].any()
    assert [round(visit.end_s, 1) for visit in first.cause.visits] == [2.3]


def test_a_knife_that_is_held_over_the_food_and_sinks_slowly_makes_no_visit():
    table = Table()
    for above_m in np.linspace(0.04, 0.015, 30):
        table.watch(0.1, fork_at(LEFT), above_m)
    assert table.hands.hiding[LEFT].any() and not table.hands.visits(LEFT, 0.0)


@pytest.mark.parametrize(("above_m", "is_arm"), [(0.08, False), (0.015, True)])
def test_a_helping_is_no_part_of_a_fork_that_is_held_high_beside_it(above_m, is_arm):
    table, helping = Table(), np.hypot(X_M - 0.012, Y_M) < 0.022
    table.top_m = table.top_m + 0.012 * helping
    table.watch(1, fork_at(LEFT), above_m)
    assert (table.hands.last_over_s(helping & (X_M > 0.01)) > 0) == is_arm


def test_a_loss_is_not_put_down_to_a_visit_that_came_after_it_showed():
    table = Table()
    table.watch(1)
    table.top_m = table.top_m * ~LEFT
    for seconds, arm in (2, False), (0.3, fork_at(X_M[0, 39] == X_M)), (1, False):
        table.watch(seconds, arm)
    (loss,) = settled_changes(table.map, table.hands, difference(table.map))
    assert [round(visit.end_s, 1) for visit in loss.cause.visits] == [1.1]
