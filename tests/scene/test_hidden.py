"""What is out of sight on a dish: under a cover, owed to a booked change, or behind a hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from mealscope.scene.findings import Cause, OutOfSight
from mealscope.scene.grid.surface import CELL_ML_PER_M, Layout, Snapshot, Surface, cell_centres_m
from mealscope.scene.track.covers import Covers
from mealscope.scene.track.debts import Debts
from mealscope.scene.track.dishmap import DishMap
from mealscope.scene.track.hands import Hands, Visit
from mealscope.scene.track.watch import Watch
from mealscope.stream.frame import Frame, Pinhole

CELLS, FPS = 100, 8
LENS = Pinhole(160, 160, 300, 300, 79.5, 79.5)
DISH_FROM_CAMERA = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.5], [0, 0, 0, 1.0]])
X_M, Y_M = cell_centres_m(CELLS)
INSIDE, NOWHERE = np.hypot(X_M, Y_M) < 0.08, X_M > 1
RICE, PEAS = (np.hypot(X_M - x_m, Y_M) < 0.025 for x_m in (-0.04, 0.04))
BITE = Cause(0.0, (Visit(0.0, 0.0),))
SERVED_M = (0.02 * (RICE | PEAS)).astype(np.float32)


def surface(height_m):
    return Surface(height_m.astype(np.float32), np.zeros((CELLS, CELLS, 3), np.float32))


@pytest.fixture
def dish():
    flat_m, food = np.zeros_like(SERVED_M), (RICE + 2 * PEAS).astype(np.int32)
    first = Snapshot(surface(SERVED_M), Layout(INSIDE, flat_m, flat_m, food, NOWHERE), (), 0.0005)
    layers, hands = DishMap(first, 0.0), Hands(INSIDE, 0.0)
    return SimpleNamespace(
        id=1, snapshot=first, rimmed=True, map=layers, hands=hands, last_frame=None
    )


def show(dish, seconds, height_m=SERVED_M, hiding=NOWHERE, touching=None, then=list):
    """Frames of these heights. Returns all that `then` gave after each."""
    given = []
    for _ in range(round(seconds * FPS)):
        time_s = dish.map.time_s + 1 / FPS
        frame = Frame(time_s, time_s, np.zeros((160, 160), np.float32), np.empty(0), LENS)
        fork_m = height_m if touching is None else np.where(touching, 0.03, height_m)
        dish.hands.observe(frame, DISH_FROM_CAMERA, fork_m.astype(np.float32), dish.map)
        dish.map.fuse(frame, DISH_FROM_CAMERA, height_m.astype(np.float32), hiding)
        given += then()
    return given


FORK = (X_M < -0.04) & (np.abs(Y_M) < 0.006)  # from beyond the rim to the middle of the rice


def test_a_cover_stays_while_it_lies_there_and_goes_when_it_is_lifted(dish):
    napkin = (np.abs(X_M + 0.04) < 0.03) & (np.abs(Y_M) < 0.03)
    covered_m = np.where(napkin, 0.03, SERVED_M)
    covers = Covers(napkin, covered_m)
    show(dish, 1, covered_m)
    covers.lift(dish.map)
    assert (covers.cells == napkin).all() and covers.reach.sum() > napkin.sum()
    show(dish, 1, hiding=napkin)
    covers.lift(dish.map)
    assert (covers.cells == napkin).all(), "a hand over it is no sign that it has gone"
    show(dish, 1)
    covers.lift(dish.map)
    assert not covers.cells.any()


def test_a_cover_goes_although_its_outline_took_in_some_floor_that_was_never_mapped(dish):
    knife, outline = ((np.abs(X_M) < m) & (np.abs(Y_M) < 0.05) for m in (0.004, 0.01))
    dish.map.install(surface(np.where(outline, np.nan, SERVED_M)), dish.map.layout)
    covers = Covers(outline, 0.01 * knife.astype(np.float32))
    show(dish, 1)
    covers.lift(dish.map)
    assert not covers.cells.any()


def test_food_that_was_taken_for_a_part_of_a_cover_shows_once_the_rest_is_lifted(dish):
    napkin = (np.abs(X_M) < 0.04) & (np.abs(Y_M - 0.03) < 0.03)
    piece = (np.abs(X_M) < 0.01) & (np.abs(Y_M + 0.01) < 0.01)
    covers = Covers(NOWHERE, SERVED_M)
    covers.lay(napkin | piece, np.where(napkin | piece, 0.03, SERVED_M))
    show(dish, 1, np.where(napkin | piece, 0.03, SERVED_M))
    covers.lift(dish.map)
    assert covers.cells[piece].all()
    show(dish, 1, np.where(piece, 0.03, SERVED_M))
    covers.lift(dish.map)
    assert not covers.cells.any()


@pytest.fixture
def debts():
    debts = Debts()
    debts.note(RICE & (X_M < -0.04), np.where(RICE & (X_M > -0.04), 0.01, np.nan), BITE, 0.01)
    return debts


def test_hidden_cells_amend_their_change_once_when_they_show(dish, debts):
    show(dish, 1, hiding=RICE)
    assert debts.due(dish.map, dish.hands, INSIDE) is None
    show(dish, 1)
    cells, cause = debts.due(dish.map, dish.hands, INSIDE)
    assert (cells == RICE & (X_M < -0.04)).all() and cause == BITE
    assert debts.due(dish.map, dish.hands, INSIDE) is None


def test_cells_that_a_fork_has_been_to_since_amend_nothing(dish, debts):
    show(dish, 1, hiding=RICE)
    show(dish, 0.5, hiding=RICE, touching=FORK)
    show(dish, 1)
    assert debts.due(dish.map, dish.hands, INSIDE) is None


def test_a_later_change_takes_over_what_was_owed_in_its_region(dish, debts):
    owed = debts.take_over(dish.map, Y_M > 0)
    assert (debts.cells == RICE & (X_M < -0.04) & (Y_M < 0)).all()
    assert (owed.cells == RICE & (X_M < -0.04) & (Y_M > 0)).all() and owed.cause == BITE
    beside, far = owed.cells & (X_M > -0.044), owed.cells & (X_M < -0.058)
    assert owed.depth_m[beside].min() > 0.008 and not owed.depth_m[far].any()


def test_cells_that_were_seen_to_be_unchanged_are_owed_nothing(dish, debts):
    show(dish, 1)
    assert debts.take_over(dish.map, INSIDE) is None


@pytest.mark.parametrize(("handle_stays", "concerns"), [(True, 1), (False, 0)])
def test_what_was_taken_for_a_spoons_bowl_is_in_doubt_if_it_goes_alone(
    dish, handle_stays, concerns
):
    bowl, handle = np.hypot(X_M, Y_M - 0.05) < 0.015, (X_M > 0) & (np.abs(Y_M - 0.05) < 0.004)
    watch = Watch(dish, bowl | handle, [], bowl)
    assert not show(dish, 1, then=lambda: watch.note(bowl | handle))
    assert len(show(dish, 1, then=lambda: watch.note(handle & ~bowl & handle_stays))) == concerns


def watching(dish, *phases):
    """What a watch notes during the phases, and what it says when it is closed."""
    watch = Watch(dish, NOWHERE, [])
    noted = [
        span
        for seconds, how in [(3, {}), *phases]
        for span in show(dish, seconds, **how, then=lambda: watch.note(NOWHERE))
    ]
    return noted, watch.close(dish.map.time_s, NOWHERE)


def test_a_bites_worth_of_hiding_is_no_gap(dish):
    assert watching(dish, (2, {"hiding": RICE, "touching": FORK}), (1, {})) == ([], [])


def test_a_food_that_was_long_hidden_has_a_gap_of_its_own(dish):
    (span,), at_the_end = watching(dish, (5, {"hiding": RICE}), (1, {}))
    assert (span.food_id, span.start_s, span.seen_again, at_the_end) == (1, 3, True, [])
    assert span.end_s == pytest.approx(8.25, abs=0.25)


@pytest.mark.parametrize(("glimpsed_m", "in_doubt"), [(SERVED_M, False), (SERVED_M / 2, True)])
def test_a_glimpse_of_a_hidden_food_clears_it_only_if_it_is_as_it_was(dish, glimpsed_m, in_doubt):
    glimpse = 1 / FPS, {"height_m": np.where(RICE, glimpsed_m, SERVED_M)}
    watch, over = Watch(dish, NOWHERE, []), {"hiding": RICE}
    for seconds, how in [(3, {}), (5, over), glimpse, (2, over)]:
        show(dish, seconds, **how, then=lambda: watch.note(NOWHERE))
    dish.hands.hiding = RICE
    assert bool(watch.close(dish.map.time_s, NOWHERE)) == in_doubt


def test_a_food_hidden_until_the_end_counts_the_visits_that_it_had(dish):
    hidden, visited = (2, {"hiding": RICE}), (0.5, {"hiding": RICE, "touching": FORK})
    noted, (span,) = watching(dish, hidden, visited, hidden, visited, hidden)
    rice_ml = SERVED_M[RICE].sum() * CELL_ML_PER_M
    assert (noted, span) == (
        [],
        OutOfSight(1, 5.125, 10, False, pytest.approx(rice_ml, rel=0.01), 2),
    )


@pytest.mark.parametrize(("x_m", "is_arm"), [(0.094, False), (0.12, True)])
def test_what_only_touches_the_pictures_edge_and_keeps_still_is_no_arm(x_m, is_arm):
    x, y = cell_centres_m(160)
    flat_m, inside = np.zeros(x.shape, np.float32), x < 1
    first = Surface(flat_m, np.zeros((*x.shape, 3), np.float32))
    layout = Layout(inside, flat_m, flat_m, flat_m.astype(np.int32), ~inside)
    layers, hands = DishMap(Snapshot(first, layout, (), 0.0005), 0.0), Hands(inside, 0.0)
    thing_m, taken_for_arm = np.float32(0.02 * (np.hypot(x - x_m, y) < 0.032)), []
    for time_s in np.arange(1, 2 * FPS) / FPS:
        frame = Frame(time_s, time_s, np.zeros((160, 160), np.float32), np.empty(0), LENS)
        hands.observe(frame, DISH_FROM_CAMERA, thing_m, layers)
        taken_for_arm.append(hands.hiding.any())
    assert taken_for_arm[0] and taken_for_arm[-1] == is_arm
