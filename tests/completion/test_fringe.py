import numpy as np
import pytest
from mealscope.completion.complete import Completer
from mealscope.scene.dishes.survey import survey
from mealscope.scene.segment.masks import Segmenter
from mealscope.sim.materials import CHINA, Material
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place

HALF_M = (0.022, 0.014, 0.013)


def snapshot(fattening_mrad):
    floor_m = PLATE.floor_m(np.zeros(1), np.zeros(1))[0]
    piece = Body(ellipsoid(HALF_M), Material((170, 90, 40)), place(0, 0, floor_m + HALF_M[2]))
    pose = look_at((0, -0.22, 0.45), (0, 0, 0))
    picture = render([piece, Body(PLATE.mesh, CHINA), table()], pose, lens(480, 360))
    frame = Sensor(seed=2, fattening_mrad=fattening_mrad).capture(picture)
    (sighting,) = survey(frame, pose, Segmenter()).dishes
    return sighting.snapshot


def test_a_piece_reads_the_same_however_much_the_camera_fattens_its_edges():
    true_ml = ellipsoid(HALF_M).volume_ml
    sharp, fat = snapshot(0.0), snapshot(2.0)
    assert abs(sharp.errors.fattening_m) < 0.0003 and fat.errors.fattening_m > 0.0008
    assert Completer("network").complete(fat)[1].volume_ml > 1.06 * true_ml
    for each in sharp, fat:
        assert Completer().complete(each)[1].volume_ml == pytest.approx(true_ml, rel=0.05)
