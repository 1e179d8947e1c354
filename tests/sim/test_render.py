import numpy as np
import pytest
from mealscope.sim import shapes
from mealscope.sim.materials import CHINA, Material
from mealscope.sim.render import LAMP_M, Body, cast_shadows, lens, render
from mealscope.sim.room import room, table
from mealscope.sim.shapes import box, ellipsoid, look_at, place
from mealscope.stream.frame import transform

POSE = look_at((0.1, -0.3, 0.4), (0, 0, 0))
RED = Material((200, 40, 40))


def trace(body, world_from_camera, pinhole):
    """The rasteriser's NumPy twin: every ray against every triangle."""
    rays = pinhole.unproject(np.ones((pinhole.height, pinhole.width))).reshape(-1, 3)
    pose = np.linalg.inv(world_from_camera) @ body.world_from_body
    corners = transform(pose, body.mesh.vertices_m)[body.mesh.faces]
    weights = np.linalg.solve(corners.transpose(0, 2, 1), rays.T[None])
    depths_m = np.where((weights >= 0).all(1), 1 / weights.sum(1), np.inf)
    return depths_m.min(0).reshape(pinhole.height, pinhole.width)


def test_depth_and_bodies_are_those_of_a_ray_tracer():
    slab = Body(box((4, 4, 0.02)), CHINA)  # it passes behind the camera
    egg = Body(ellipsoid((0.09, 0.05, 0.04)), RED, place(0, 0, 0.03, 0.5, 0.3), "egg")
    picture = render([slab, egg], POSE, lens(64, 48))
    depths_m = np.array([trace(body, POSE, picture.pinhole) for body in (slab, egg)])
    assert picture.depth_m == pytest.approx(depths_m.min(0), abs=1e-6)
    assert (picture.body == depths_m.argmin(0)).all()
    assert (picture.mask("egg") == (picture.body == 1)).all()


@pytest.mark.parametrize("name", ["PLATE", "OVAL_PLATE", "SQUARE_PLATE", "BOWL"])
def test_a_dish_is_drawn_where_its_floor_says(name):
    dish = getattr(shapes, name)
    picture = render([Body(dish.mesh, CHINA)], look_at((0, 0, 0.5), (0, 0, 0)), lens(160, 120))
    points_m = picture.pinhole.unproject(picture.depth_m)[picture.body == 0]
    x, y, z = transform(picture.world_from_camera, points_m).T
    error_m = (z - dish.floor_m(x, y))[dish.reach(x, y) < 0.98]
    assert np.abs(error_m).max() < 0.0003
    assert abs(error_m.mean()) < 0.0001


def test_drawing_over_a_backdrop_is_drawing_all_at_once():
    egg, top, pinhole = Body(ellipsoid((0.05,) * 3), RED), table(), lens(64, 48)
    backdrop = render([top], POSE, pinhole)
    layered, whole = render([egg], POSE, pinhole, backdrop), render([top, egg], POSE, pinhole)
    assert (layered.colour == whole.colour).all()
    assert (layered.body == whole.body).all()
    assert backdrop.body.max() == 0


def test_the_room_fills_every_view_with_something_to_track():
    bodies = room(np.random.default_rng(1))
    for bearing in range(6):
        pose = look_at((0, 0, 0.4), (np.cos(bearing), np.sin(bearing), 0.3))
        picture = render(bodies, pose, lens(64, 48))
        assert (picture.depth_m > 0).all()
        assert picture.colour.mean(-1).std() > 12


def test_a_shadow_falls_away_from_the_lamp_and_nowhere_else():
    ball = Body(ellipsoid((0.03,) * 3), RED, place(z=0.2))
    picture = render([table()], POSE, lens(160, 120))
    before = picture.colour.sum(-1)
    cast_shadows(picture, [ball])
    points_m = transform(POSE, picture.pinhole.unproject(picture.depth_m))
    shaded_m = points_m[picture.colour.sum(-1) < 0.95 * before]
    expected_m = -np.array(LAMP_M[:2]) * 0.2 / (LAMP_M[2] - 0.2)
    assert shaded_m.mean(0)[:2] == pytest.approx(expected_m, abs=0.01)
    assert np.linalg.norm(shaded_m[:, :2] - expected_m, axis=1).max() < 0.07
