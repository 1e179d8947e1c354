import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mealscope.completion.complete import Completer
from mealscope.completion.interval import served_volume
from mealscope.completion.mesh import closed_mesh
from mealscope.completion.training.scenes import Scene
from mealscope.files.errors import InputError
from mealscope.scene.grid.surface import CELL_ML_PER_M, Layout, Surface
from mealscope.sim.shapes import BOWL, PLATE, TUB, Mesh, ellipsoid, place

both = pytest.mark.parametrize("method", ["symmetry", "network"])
POTATO = ellipsoid((0.026, 0.019, 0.018), points=40)


def dome_m(scene, radius_m=0.045, height_m=0.03):
    return height_m * (1 - (scene.x_m**2 + scene.y_m**2) / radius_m**2).clip(0) ** 0.8


def true_ml(scene):
    return scene.thickness_m.sum() * CELL_ML_PER_M


def with_heights(snapshot, height_m):
    return replace(snapshot, surface=replace(snapshot.surface, height_m=height_m))


@both
@pytest.mark.parametrize("tilt_deg", [0, 30, 50])
def test_the_space_under_a_piece_is_not_food(method, tilt_deg, plate, see):
    plate.drop(POTATO, 1)
    shape = Completer(method).complete(see(plate, tilt_deg=tilt_deg))[1]
    assert shape.solid
    assert shape.method == method
    assert shape.volume_ml == pytest.approx(POTATO.volume_ml, rel=0.08)


@both
@pytest.mark.parametrize("holes", [0, 0.3])
def test_a_heap_is_not_mirrored_and_its_holes_are_bridged(method, holes, plate, see):
    plate.pour(dome_m(plate), 1)
    shape = Completer(method).complete(see(plate, holes=holes))[1]
    assert not shape.solid
    assert shape.volume_ml == pytest.approx(true_ml(plate), rel=0.1 if holes else 0.04)


@both
def test_soup_is_a_heap(method, see):
    bowl = Scene(88, BOWL)
    bowl.pour(0.04 - bowl.floor_m, 1)
    shape = Completer(method).complete(see(bowl, tilt_deg=25))[1]
    assert not shape.solid
    assert shape.volume_ml == pytest.approx(true_ml(bowl), rel=0.03)


@both
def test_a_pit_with_a_hidden_wall_is_measured_as_a_difference(method, plate, see):
    pitted, out = Scene(72, PLATE), np.hypot(plate.x_m - 0.005, plate.y_m)
    pit_m = 0.022 * np.exp(-((out / 0.013) ** 4))
    plate.pour(dome_m(plate), 1)
    pitted.pour(dome_m(plate) - pit_m, 1)
    before, after = (
        Completer(method).complete(see(each), heaps={1})[1] for each in (plate, pitted)
    )
    lost_m = (before.thickness_m - after.thickness_m)[plate.patch(out) < 0.02]
    assert lost_m.sum() * CELL_ML_PER_M == pytest.approx(pit_m.sum() * CELL_ML_PER_M, abs=1.3)


@both
def test_signed_noise_sums_to_zero(method, plate, see):
    snapshot = see(plate, tilt_deg=0)
    noise_m = np.random.default_rng(0).normal(0, 0.001, (72, 72)).astype(np.float32)
    food = np.pad(np.ones((48, 48), np.int32), 12)
    snapshot = replace(snapshot, layout=replace(snapshot.layout, food=food))
    snapshot = with_heights(snapshot, snapshot.layout.floor_m + noise_m)
    shape = Completer(method).complete(snapshot, heaps={1})[1]
    assert noise_m.clip(0)[food > 0].sum() * CELL_ML_PER_M > 3.5  # what clamping would give
    assert shape.volume_ml == pytest.approx(0, abs=0.6)


@both
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turn_of_the_dish_and_camera_leaves_the_volume(method, turns, plate, see):
    plate.drop(POTATO.moved(place(0.01, -0.005, yaw=0.5)), 1)
    snapshot = see(plate)
    surface, layout = (
        [np.rot90(layer, turns).copy() for layer in vars(each).values()]
        for each in (snapshot.surface, snapshot.layout)
    )
    view = snapshot.views[0]
    view = replace(view, dish_from_camera=place(yaw=-turns * np.pi / 2) @ view.dish_from_camera)
    turned = replace(snapshot, surface=Surface(*surface), layout=Layout(*layout), views=(view,))
    volumes_ml = [Completer(method).complete(each)[1].volume_ml for each in (snapshot, turned)]
    assert volumes_ml[0] == pytest.approx(volumes_ml[1], rel=0.005)


@both
def test_touching_foods_share_no_cell_whichever_are_asked_for(method, plate, see):
    plate.pour(dome_m(plate, 0.03, 0.02), 1)
    plate.drop(POTATO.moved(place(0, 0.042)), 2)
    snapshot, completer = see(plate), Completer(method)
    shapes = completer.complete(snapshot)
    assert not (shapes[1].thickness_m * shapes[2].thickness_m).any()
    alone = completer.complete(snapshot, [2, 7])
    assert np.array_equal(alone[2].thickness_m, shapes[2].thickness_m)
    assert alone[7].volume_ml == 0
    assert len(closed_mesh(alone[7])[1]) == 0


@both
def test_the_hidden_back_is_claimed_but_not_the_whole_shadow(method, plate, see):
    plate.drop(POTATO, 1)
    snapshot = see(plate, tilt_deg=55)
    unseen, truth_m = np.isnan(snapshot.surface.height_m), plate.patch(plate.thickness_m)
    thickness_m = Completer(method).complete(snapshot)[1].thickness_m
    assert thickness_m[unseen].sum() == pytest.approx(truth_m[unseen].sum(), rel=0.5)


@both
def test_a_food_with_no_depth_at_all_still_gives_numbers(method, plate, see):
    plate.drop(POTATO, 1)
    snapshot = replace(with_heights(see(plate), np.full((72, 72), np.nan, np.float32)), views=())
    assert np.isfinite(served_volume(Completer(method).complete(snapshot)[1], snapshot)).all()


def test_auto_turns_to_geometry_for_a_food_taller_than_any_in_training(plate, see):
    plate.drop(POTATO, 1)
    assert Completer().complete(see(plate))[1].method == "network"
    plate.drop(ellipsoid((0.03, 0.03, 0.06)), 1)
    assert Completer().complete(see(plate, tilt_deg=10))[1].method == "symmetry"


def test_intervals_cover_narrow_with_more_views_and_widen_with_an_unknown_floor(plate, see):
    plate.drop(POTATO, 1)
    one, six = see(plate), see(plate, views=6)
    shape = Completer().complete(one)[1]
    ml, sd_ml = served_volume(shape, one)
    assert abs(ml - POTATO.volume_ml) < 1.96 * sd_ml < 0.175 * ml
    assert served_volume(Completer().complete(six)[1], six)[1] < sd_ml
    vague = replace(one, layout=replace(one.layout, floor_sd_m=one.layout.floor_sd_m + 0.005))
    assert served_volume(shape, vague)[1] > 2 * sd_ml


def test_earlier_views_complete_a_piece_and_not_a_heap(plate, see):
    plate.drop(POTATO, 1)
    six = see(plate, views=6)
    one = replace(six, views=six.views[:1])
    after_a_change = replace(one, earlier=six.views[1:])

    def ml(snapshot, heaps=()):
        return Completer().complete(snapshot, heaps=heaps)[1].volume_ml

    assert ml(after_a_change) == ml(six) != ml(one)
    assert ml(after_a_change, {1}) == ml(one, {1}) != ml(six, {1})


@both
def test_the_mesh_is_closed_and_holds_the_volume(method, plate, see):
    plate.drop(POTATO, 1)
    shape = Completer(method).complete(see(plate))[1]
    vertices, faces = closed_mesh(shape)
    edges = np.dstack([faces, np.roll(faces, 1, axis=1)]).reshape(-1, 2)
    assert sorted(map(tuple, edges)) == sorted(map(tuple, edges[:, ::-1]))
    assert Mesh(vertices, faces).volume_ml == pytest.approx(shape.volume_ml, rel=0.01)


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="auto, network, symmetry"):
        Completer("hull")


def test_completing_does_not_import_torch():
    script = "import sys; from mealscope.completion.complete import Completer as C; C().warm_up()"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True
    )


@both
def test_food_behind_a_tubs_near_wall_does_not_climb_to_the_rim(method, see):
    tub = Scene(88, TUB)
    tub.pour(0.03 - tub.floor_m, 1)
    snapshot = see(tub, tilt_deg=35)
    shape = Completer(method).complete(snapshot)[1]
    hidden = np.isnan(snapshot.surface.height_m) & (shape.thickness_m > 0.002)
    assert hidden.sum() > 100
    assert np.quantile(shape.top_m[hidden], 0.9) < 0.033
