import numpy as np
import pytest
from mealscope.completion.complete import Completer
from mealscope.scene.dishes.survey import survey
from mealscope.scene.segment.masks import Segmenter
from mealscope.scene.tabletop import Tabletop
from mealscope.sim.materials import CHINA, Material
from mealscope.sim.menu import PEAS
from mealscope.sim.portions import Pile, mesh_of
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place
from mealscope.slam.system import Slam

HALF_M = (0.022, 0.014, 0.013)
FLOOR_M = PLATE.floor_m(np.zeros(1), np.zeros(1))[0]
PIECE = Body(ellipsoid(HALF_M), Material((170, 90, 40)), place(0, 0, FLOOR_M + HALF_M[2]))
POSE = look_at((0, -0.22, 0.45), (0, 0, 0))


def snapshot(fattening_mrad):
    picture = render([PIECE, Body(PLATE.mesh, CHINA), table()], POSE, lens(480, 360))
    frame = Sensor(seed=2, fattening_mrad=fattening_mrad).capture(picture)
    (sighting,) = survey(frame, POSE, Segmenter()).dishes
    return sighting.snapshot


def test_a_piece_reads_the_same_however_much_the_camera_fattens_its_edges():
    true_ml = ellipsoid(HALF_M).volume_ml
    sharp, fat = snapshot(0.0), snapshot(2.0)
    assert abs(sharp.errors.fattening_m) < 0.0003 and fat.errors.fattening_m > 0.0008
    assert Completer("network").complete(fat)[1].volume_ml > 1.06 * true_ml
    for each in sharp, fat:
        assert Completer().complete(each)[1].volume_ml == pytest.approx(true_ml, rel=0.05)


def test_food_that_cannot_show_the_fattening_takes_that_of_another_dish():
    low = mesh_of(Pile.mound(PLATE, 60, (0, 0), 0.001, np.random.default_rng(1)))
    heap = Body(low, PEAS.material, place(0.2, 0, -FLOOR_M))
    picture = render([PIECE, heap, Body(PLATE.mesh, CHINA), table()], POSE, lens(480, 360))
    sensor, slam, segmenter = Sensor(seed=2, fattening_mrad=2.0), Slam(), Segmenter()
    _, alone = survey(sensor.capture(picture), POSE, segmenter).dishes
    assert not alone.snapshot.errors.fattening_m

    tabletop = Tabletop(slam, segmenter)
    for time_s in np.arange(0, 3, 0.2):
        frame = sensor.capture(picture, time_s)
        tabletop.observe(frame, slam.locate(frame))
    plate, loose = (dish.snapshot.errors.fattening_m for dish in tabletop.dishes)
    assert loose == plate > 0.0008
