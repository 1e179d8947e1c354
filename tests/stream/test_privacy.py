"""People lose their colour and their shape, and the meal keeps both."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from mealscope.completion.shape import Shape
from mealscope.intake.album import BLANK, top_view
from mealscope.intake.update import DishState
from mealscope.scene.dishes.table_plane import find_table
from mealscope.scene.grid.surface import Layout, Snapshot, View, cell_centres_m, look
from mealscope.sim.head import head, head_pose
from mealscope.sim.materials import CHINA, SKIN, Material
from mealscope.sim.meal import simulate
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import room, table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, box, ellipsoid, look_at, place
from mealscope.stream.frame import transform
from mealscope.stream.privacy.plane import refit_table
from mealscope.stream.privacy.rule import conceal, conceal_photo
from mealscope.viz.geometry import seen_points, shown_shape

HEAD = ellipsoid((0.08, 0.1, 0.11))
MEAL = [
    Body(
        ellipsoid((0.04, 0.04, 0.04)), Material((200, 60, 40)), place(0, 0.02, 0.046), label="apple"
    ),
    Body(PLATE.mesh, CHINA, label="plate"),
    table(),
]
ABOVE, ACROSS = look_at((0, 0.2, 0.6), (0, -0.03, 0)), look_at((0, 0.55, 0.3), (0, -0.1, 0.05))
FACING = look_at((0, 0.45, 0.4), (0, -0.1, 0.1))


def shoot(pose, head_at=None):
    return capture(MEAL + ([Body(HEAD, SKIN, place(*head_at), "head")] if head_at else []), pose)


def capture(bodies, pose, nearest_m=0.17):
    picture = render(bodies, pose, lens(320, 240))
    frame = Sensor(seed=1, nearest_m=nearest_m).capture(picture, 0.0)
    return picture, replace(frame, colour=np.maximum(frame.colour, 1))


def kept(frame, pose):
    return conceal(frame, pose).colour.any(axis=2)


def test_a_diner_and_the_room_go_and_the_meal_stays():
    meal = simulate("face", size=(320, 240))
    for time_s in np.linspace(0, meal.duration_s - 0.1, 5):
        picture, frame = meal.picture(time_s), meal.frame(time_s)
        private = conceal(frame, meal.world_from_camera(time_s)).colour
        assert picture.mask("head").sum() > 1000
        assert not private[picture.mask("head") | picture.mask("room")].any()
        assert private[picture.mask("torso")].any(axis=1).mean() < 0.02
        assert (private == frame.colour).all(axis=2)[picture.mask("dish")].mean() > 0.85


def test_with_no_table_there_is_no_colour():
    _, frame = shoot(ABOVE)
    assert not conceal(frame, None).colour.any()
    assert not conceal(replace(frame, depth_m=frame.depth_m * 0), ABOVE).colour.any()


@pytest.mark.parametrize("pose", [ABOVE, ACROSS], ids=["from above", "from across"])
@pytest.mark.parametrize("head_at", [(0, -0.17, 0.16), (0.17, -0.12, 0.2)])
def test_a_face_bent_low_over_the_plate_goes(pose, head_at):
    picture, frame = shoot(pose, head_at)
    keep = kept(frame, pose)
    assert picture.mask("head").sum() > 1000 and not keep[picture.mask("head")].any()
    assert keep[picture.mask("apple")].mean() > 0.9


def test_a_childs_face_at_the_height_of_the_table_goes():
    edge_m = table().mesh.moved(table().world_from_body).vertices_m[:, 1].min()
    picture, frame = shoot(ACROSS, (0.1, edge_m - 0.17, 0.02))
    assert picture.mask("head").sum() > 500
    assert not kept(frame, ACROSS)[picture.mask("head")].any()


def test_a_face_too_close_for_depth_goes_but_a_glint_on_the_plate_stays():
    picture, frame = shoot(ABOVE, (0, -0.15, 0.25))
    frame.depth_m[picture.mask("head")] = 0
    glint = picture.mask("apple")
    frame.depth_m[glint] = 0
    keep = kept(frame, ABOVE)
    assert not keep[picture.mask("head")].any() and keep[glint].all()


def test_a_face_that_moved_between_depth_and_colour_goes():
    _, frame = shoot(ABOVE, (0, -0.2, 0.2))
    later, _ = shoot(ABOVE, (-0.02, -0.18, 0.2))
    assert kept(frame, ABOVE)[later.mask("head")].any()
    assert not kept(replace(frame, colour_lag_s=0.033), ABOVE)[later.mask("head")].any()


def test_any_picture_size_works():
    picture = render(MEAL, ABOVE, lens(643, 361))
    assert kept(Sensor(seed=1).capture(picture, 0.0), ABOVE)[picture.mask("apple")].all()


def test_a_stale_table_is_refitted_or_given_up():
    moved = look_at((0.02, 0.21, 0.58), (0, -0.07, 0))
    _, frame = shoot(moved, (0, -0.2, 0.2))
    np.testing.assert_allclose(refit_table(frame, ABOVE)[2], moved[2], atol=0.006)
    assert refit_table(frame, ACROSS) is None


def test_a_table_is_kept_though_a_tray_fills_half_of_the_picture():
    overhead = look_at((0, 0.1, 0.45), (0, 0.1, 0))
    tray = Body(box((0.3, 0.5, 0.04)), CHINA, place(0.1, 0.1, 0.02))
    _, frame = capture([tray, table()], overhead)
    np.testing.assert_allclose(refit_table(frame, overhead)[2], overhead[2], atol=0.003)


def exact(frame, private):
    """The pixels whose depth is as it was, less those that are so by chance."""
    same = (private.depth_m == frame.depth_m) & (frame.depth_m > 0)
    return cv2.erode(same.astype(np.uint8), np.ones((5, 5))) > 0


def test_no_head_near_the_plate_is_kept_however_it_is_held_and_seen():
    rng, seen = np.random.default_rng(0), 0
    while seen < 40:
        bearing, elevation = rng.uniform((0, 0.45), (2 * np.pi, 1.5))
        eye_m = rng.uniform(0.45, 0.8) * place(yaw=bearing, pitch=-elevation)[:3, 0]
        centre_m = rng.uniform((-0.15, -0.33, 0.03), (0.15, -0.12, 0.25))
        pose = head_pose(centre_m, *rng.uniform((-10, -40), (80, 40)))
        bodies = head(pose, size=rng.uniform(0.85, 1.05))
        _, y_m, z_m = np.vstack([transform(pose, each.mesh.vertices_m) for each in bodies]).T
        if ((y_m > -0.22) & (z_m < 0.01)).any():  # through the table
            continue
        camera = look_at(eye_m, (0, -0.05, 0.03))
        picture, frame = capture(bodies + MEAL, camera, nearest_m=rng.choice([0.17, 0.35]))
        private, face = conceal(frame, camera), picture.mask("head")
        assert not private.colour[face].any() and not exact(frame, private)[face].any()
        seen += face.sum() > 1000


@pytest.mark.parametrize("range_m", [0.25, 0.35, 0.5])
def test_a_face_is_not_taken_for_a_table(range_m):
    camera = look_at((0, range_m + 0.09, 0), (0, 0, 0))
    _, frame = capture(head(head_pose((0, 0, 0))), camera)
    cheeks_from_camera = np.diag([1.0, -1, -1, 1])
    cheeks_from_camera[2, 3] = range_m + 0.02
    for plane in (find_table(frame), cheeks_from_camera):
        private = conceal(frame, plane)
        assert not private.colour.any() and not exact(frame, private).any()


def test_a_mouth_goes_though_a_hand_hides_the_rest_of_the_head():
    hand = Body(box((0.4, 0.02, 0.06)), SKIN, place(0, 0.02, 0.18))
    picture, frame = capture([*head(head_pose((0, -0.15, 0.18)))[:-1], hand, *MEAL[1:]], ACROSS)
    assert not kept(frame, ACROSS)[picture.mask("head")].any()


def test_a_profile_leaves_no_outline_on_the_table():
    lying = head(head_pose((0, -0.1, 0.2)) @ place(pitch=np.pi / 2))[:-1]
    overhead = look_at((0, -0.05, 0.8), (0, -0.05, 0))
    picture, frame = capture([*lying, table()], overhead)

    def deepest_hollow_px(mask):
        (outline,) = [
            each
            for each in cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, 1)[0]
            if cv2.pointPolygonTest(each, (160, 135), False) > 0
        ]
        front = outline[outline[:, 0, 1] < 125]
        hull = cv2.convexHull(front)
        return max(cv2.pointPolygonTest(hull, each[0].tolist(), True) for each in front)

    gone = conceal(frame, overhead).depth_m != frame.depth_m
    gone = cv2.morphologyEx(gone.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    assert deepest_hollow_px(gone) < 0.75 * deepest_hollow_px(picture.mask("head"))


@pytest.mark.parametrize("pose", [ABOVE, look_at((0, 0.4, 0.45), (0, 0, 0.03))])
def test_food_keeps_colour_and_exact_depth_wherever_it_lies_and_under_a_fork(pose):
    red, steel = Material((200, 60, 40)), Material((170, 170, 170))
    bodies = [
        Body(ellipsoid((0.06, 0.06, 0.14)), red, place(), "meal"),
        Body(box((0.1, 0.16, 0.02)), CHINA, place(-0.14, 0, 0.01), "meal"),
        Body(ellipsoid((0.03, 0.03, 0.03)), red, place(-0.14, 0, 0.045), "meal"),
        Body(ellipsoid((0.03, 0.03, 0.02)), red, place(0.1, 0.08, 0.02), "meal"),
        Body(box((0.12, 0.01, 0.003)), steel, place(0.09, 0, 0.125, pitch=-0.3)),
        Body(ellipsoid((0.15, 0.035, 0.03)), SKIN, place(0.27, 0, 0.17, pitch=-0.2), "arm"),
        table(),
    ]
    picture, frame = capture(bodies, pose)
    private, meal, arm = conceal(frame, pose), picture.mask("meal"), picture.mask("arm")
    assert np.array_equal(private.depth_m[meal], frame.depth_m[meal])
    assert (private.colour == frame.colour).all(axis=2)[meal].mean() > 0.99
    arm &= frame.depth_m > 0
    assert not private.colour[arm].any()
    assert np.mean(np.abs(private.depth_m - frame.depth_m)[arm] < 0.03) > 0.9, "it can be found"


def test_the_room_keeps_its_flat_parts_to_track_by():
    picture, frame = capture(room(np.random.default_rng(0)), look_at((0, 0, 0.4), (1, 0.2, 0)))
    depth_m = conceal(frame, None).depth_m
    assert (depth_m > 0).mean() > 0.25
    assert np.median(np.abs(depth_m / picture.depth_m - 1)[depth_m > 0]) < 0.005


def test_a_photo_keeps_only_its_food_and_dishes():
    picture, frame = shoot(ABOVE, (0, -0.17, 0.16))
    meal = picture.mask("apple") | picture.mask("plate")
    private = conceal_photo(frame.colour, meal)
    assert private.dtype == np.uint8 and not private[~meal].any()
    assert np.array_equal(private[meal], frame.colour[meal])


@pytest.mark.parametrize("pose", [ACROSS, FACING])
def test_a_face_that_was_taken_for_food_is_in_no_picture_or_shape(pose):
    _, frame = capture(head(head_pose((0, -0.17, 0.14))) + MEAL, pose)
    surface, (x, y) = look(frame, pose, 150), cell_centres_m(150)
    dish, floor_m = np.hypot(x, y) < 0.13, np.nan_to_num(PLATE.floor_m(x, y))
    food = dish & (surface.height_m > floor_m + 0.01)
    layout = Layout(dish, floor_m, floor_m * 0, food.astype(np.int32), np.zeros_like(dish))
    snapshot = Snapshot(surface, layout, (View(frame.depth_m, frame.pinhole, pose),), 0.001)
    shape = Shape(np.where(food, surface.height_m, floor_m), floor_m, 1.0, "symmetry")
    thickness_m = shown_shape(DishState(1, np.eye(4), snapshot, {1: shape}), 1).thickness_m

    face, apple = food & (y < -0.04), food & (np.hypot(x, y - 0.02) < 0.045)
    assert face.sum() > 100 and apple.sum() > 100
    assert (top_view(snapshot)[face] == BLANK).all() and not thickness_m[face].any()
    assert seen_points(snapshot)[0][:, 2].max() < 0.1
    assert thickness_m[apple].all() and np.median(top_view(snapshot)[apple][:, 0]) > 100


def test_a_face_whose_hair_has_no_depth_is_no_hand():
    picture, frame = capture(head(head_pose((0, -0.16, 0.14)))[:-1] + MEAL[1:], FACING)
    points_m = transform(FACING, frame.pinhole.unproject(picture.depth_m))
    frame.depth_m[
        (points_m[..., 2] > 0.15) | (np.abs(points_m[..., 0]) > 0.05) & picture.mask("head")
    ] = 0
    private = conceal(frame, FACING)
    assert private.colour.any() and not exact(frame, private)[picture.mask("head")].any()
