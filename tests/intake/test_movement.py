"""A piece that is picked up and put back, measured by the real completion."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.completion.complete import Completer
from mealscope.intake.cliffs import behind_cliffs_ml
from mealscope.intake.movement import Measurer
from mealscope.scene.findings import Cause, Change, Owed, Serving
from mealscope.scene.grid.layers import shrink
from mealscope.scene.grid.surface import CELL_M, Layout, Snapshot, View, cell_centres_m, look
from mealscope.sim.materials import WOOD, Material
from mealscope.sim.menu import BREAD
from mealscope.sim.portions import Pile, mesh_of
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place

CELLS, POSE = 72, look_at((0, -0.22, 0.45), (0, 0, 0))
EVERYWHERE = np.hypot(*cell_centres_m(CELLS)) < 1
ROLL = Body(ellipsoid((0.04, 0.028, 0.018)), Material((200, 150, 90)), place(0, 0, 0.018))


def snapshot(*bodies):
    frame = Sensor(seed=1).capture(render([*bodies, table(WOOD)], POSE, lens(480, 360)))
    surface, flat_m = look(frame, POSE, CELLS), np.zeros((CELLS, CELLS), np.float32)
    layout = Layout(EVERYWHERE, flat_m, flat_m, np.int32(surface.height_m > 0.005), ~EVERYWHERE)
    return Snapshot(surface, layout, (View(frame.depth_m, frame.pinhole, POSE),), 0.0007)


def test_a_floor_that_is_fitted_anew_while_a_piece_is_away_is_no_bite():
    there, away, measurer = snapshot(ROLL), snapshot(), Measurer(Completer())
    measurer.measure(Serving(1, np.eye(4), 0.0, there, 1, untouched=True))

    def moved_ml(*snapshots, floor_m):
        on = (replace(s, layout=replace(s.layout, floor_m=floor_m)) for s in snapshots)
        change = Change(1, np.eye(4), *on, EVERYWHERE, Cause(0.0), 0.3)
        return measurer.measure(change).movements[0].ml

    taken_ml = moved_ml(there, away, floor_m=there.layout.floor_m + np.float32(0.001))
    assert taken_ml == pytest.approx(-ROLL.mesh.volume_ml, rel=0.12)
    assert moved_ml(away, there, floor_m=there.layout.floor_m) == pytest.approx(-taken_ml, abs=0.5)


def test_a_lump_has_air_under_it_unless_a_spoon_cut_it_out_of_its_heap():
    def heap(half_m, x_m):
        return Body(ellipsoid(half_m), ROLL.material, place(x_m, 0, 0))

    rest = heap((0.03, 0.05, 0.025), -0.035)
    lump = Body(ellipsoid((0.014, 0.014, 0.012)), ROLL.material, place(0.03, 0, 0.012))
    before, after = snapshot(rest, lump), snapshot(rest)

    def taken_ml(served):
        measurer = Measurer(Completer())
        measurer.measure(Serving(1, np.eye(4), 0.0, served, 1, untouched=True))
        change = Change(1, np.eye(4), before, after, EVERYWHERE, Cause(0.0), 0.3)
        return -measurer.measure(change).movements[0].ml

    as_a_piece_ml = taken_ml(before)
    assert as_a_piece_ml == pytest.approx(lump.mesh.volume_ml, rel=0.2)
    assert taken_ml(snapshot(heap((0.068, 0.055, 0.03), 0))) > 1.15 * as_a_piece_ml


def test_a_floor_that_is_guessed_too_high_does_not_cut_a_pit_short():
    mound = Pile.mound(PLATE, 200, (0, 0), 0.0003, np.random.default_rng(1))
    piles = mound, mound.scooped(np.array([0, 0.01]), 20)
    whole, scooped = (snapshot(Body(mesh_of(p), ROLL.material, place(0, 0, 0))) for p in piles)
    x, y = cell_centres_m(CELLS)

    def half_hidden(seen, floor_m, sd_m):
        flat_m, food = seen.layout.floor_m, np.int32(np.hypot(x, y) < 0.045)
        layout = replace(seen.layout, food=food, floor_m=flat_m + floor_m, floor_sd_m=flat_m + sd_m)
        surface = replace(seen.surface, height_m=np.where(y < 0.004, np.nan, seen.surface.height_m))
        return replace(seen, surface=surface, layout=layout)

    def taken_ml(*floor):
        measurer = Measurer(Completer())
        measurer.measure(Serving(1, np.eye(4), 0.0, whole, 1, untouched=True))
        both = half_hidden(whole, *floor), half_hidden(scooped, *floor)
        change = Change(1, np.eye(4), *both, EVERYWHERE, Cause(0.0), 0.3)
        return -measurer.measure(change).movements[0].ml

    assert taken_ml(0.03, 0.014) == pytest.approx(taken_ml(0.003, 0.0), rel=0.05)


def test_a_helping_is_less_sure_if_it_lands_where_nothing_was_seen():
    piles = [Pile.mound(PLATE, ml, (0, 0), 0.0003, np.random.default_rng(1)) for ml in (90, 140)]
    both = [snapshot(Body(mesh_of(pile), ROLL.material, place(0, 0, 0))) for pile in piles]
    hole = np.hypot(*cell_centres_m(CELLS)) < 0.02

    def helping(before, after):
        measurer = Measurer(Completer())
        measurer.measure(Serving(1, np.eye(4), 0.0, both[0], 1, untouched=True))
        change = Change(1, np.eye(4), before, after, EVERYWHERE, Cause(0.0), 0.3)
        return measurer.measure(change).movements[0]

    holed = (replace(s.surface, height_m=np.where(hole, np.nan, s.surface.height_m)) for s in both)
    hidden = helping(*(replace(s, surface=each) for s, each in zip(both, holed, strict=True)))
    assert hidden.noise_ml > 2 * helping(*both).noise_ml


def cliffs_ml(seen):
    return behind_cliffs_ml(seen, 1, Completer().complete(seen)[1]).sum()


def test_an_outline_that_stops_short_of_a_cliff_does_not_hide_it():
    rest = BREAD.piece(65, np.random.default_rng(1)).cut(25)[0]
    seen = snapshot(Body(mesh_of(rest), BREAD.material, place(0, 0, 0.018, np.pi / 2)))
    short = replace(seen.layout, food=np.int32(shrink(seen.layout.food > 0, CELL_M)))
    shape = Completer().complete(seen)[1]
    short_ml = behind_cliffs_ml(replace(seen, layout=short), 1, shape).sum()
    assert short_ml == pytest.approx(cliffs_ml(seen), 0.05)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_cut_end_is_a_cliff_only_when_it_faces_away_from_the_camera(seed):
    whole = BREAD.piece(65, np.random.default_rng(seed))

    def behind_ml(piece, yaw):
        body = Body(mesh_of(piece), BREAD.material, place(0, 0, 0.018, yaw))
        return cliffs_ml(snapshot(body))

    rest, away = whole.cut(25)[0], np.pi / 2
    assert behind_ml(rest, away) > 2 * max(behind_ml(whole, away), behind_ml(rest, -away))


def test_what_an_earlier_bite_was_owed_goes_to_it_and_makes_both_less_sure():
    piles = [Pile.mound(PLATE, ml, (0, 0), 0.0003, np.random.default_rng(1)) for ml in (120, 95)]
    before, after = (snapshot(Body(mesh_of(each), ROLL.material, place())) for each in piles)
    half = cell_centres_m(CELLS)[0] < 0

    def measured(owed):
        measurer = Measurer(Completer())
        measurer.measure(Serving(1, np.eye(4), 0.0, before, 1, untouched=True))
        change = Change(1, np.eye(4), before, after, EVERYWHERE, Cause(9.0), 0.3, owed=owed)
        return measurer.measure(change).movements

    (whole,), (earlier, later) = measured(None), measured(Owed(Cause(4.0), half, 0.05 * half))
    assert (earlier.cause.time_s, later.cause.time_s) == (4.0, 9.0)
    assert earlier.ml + later.ml == pytest.approx(whole.ml)
    assert earlier.ml == pytest.approx(whole.ml / 2, rel=0.2)
    assert min(earlier.noise_ml, later.noise_ml) > whole.noise_ml
