"""A camera on a stand."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.sim.shapes import look_at, place
from mealscope.slam.dense.pyramid import build_pyramid
from mealscope.slam.stillness import Watch
from mealscope.slam.system import Slam

TIMES_S = np.arange(30) / 10


def assert_frozen(fixes):
    assert all(fix.still for fix in fixes[1:])
    assert all((fix.world_from_camera == np.eye(4)).all() for fix in fixes)


def test_the_cheap_test_passes_an_arm_and_new_exposure_but_no_shift_of_a_millimetre(studio):
    first = studio.frame(0, studio.seat)
    watch = Watch(first, build_pyramid(first)[0])
    busy = studio.picture(studio.seat, arm=place(0.25, 0.02, 0.1, yaw=-0.3))
    assert watch.sees_no_motion(studio.sensor.capture(busy, 1, exposure=(0.8, 0.8, 0.8)))
    for knock in (place(0.001), place(0, 0.0015), place(0.03), place(z=0.004), place(yaw=0.01)):
        assert not watch.sees_no_motion(studio.frame(1, knock @ studio.seat))


def test_a_plate_that_is_slid_turned_and_lifted_leaves_the_pose_frozen(studio):
    slam = Slam()
    plates = [place(0.02 * t, 0.1, max(0.05 * (t - 2), 0), yaw=0.4 * t) for t in TIMES_S]
    assert_frozen(
        [
            slam.locate(studio.frame(t, studio.seat, plate=plate, arm=place(0.4 - t / 15, 0, 0.12)))
            for t, plate in zip(TIMES_S, plates, strict=True)
        ]
    )


def test_an_arm_over_a_blank_table_leaves_the_pose_frozen(studio):
    slam, bare = Slam(), studio.bare()
    arms = [place(0.45 - 0.01 * t, 0.1, 0.05) for t in TIMES_S[:15]]
    frames = [
        bare.frame(t, bare.seat, plate=None, arm=a) for t, a in zip(TIMES_S, arms, strict=False)
    ]
    assert_frozen([slam.locate(frame) for frame in frames])


def test_a_camera_that_warms_up_never_creeps(studio):
    slam, picture = Slam(), studio.picture(studio.seat)
    frames = [studio.sensor.capture(picture, t) for t in range(7)]
    fixes = []
    for i, time_s in enumerate(np.arange(0, 240, 1 / 6)):
        frame = frames[i % 7]
        depth_m = frame.depth_m * np.float32(1 + 0.015 * time_s / 240)
        fixes.append(slam.locate(replace(frame, time_s=time_s, depth_m=depth_m)))
    assert_frozen(fixes)
    assert len(slam.keyframes) == 1


@pytest.mark.parametrize("knock", [place(0.002), place(0.02, -0.01, yaw=0.03)])
def test_a_knock_is_followed_at_once_and_the_pose_freezes_again(studio, knock):
    slam, poses = Slam(), [studio.seat] * 3 + [knock @ studio.seat] * 12
    fixes = [slam.locate(studio.frame(i / 10, pose)) for i, pose in enumerate(poses)]
    assert [fix.still for fix in fixes[2:4]] == [True, False]
    assert max(studio.error_mm(fix.world_from_camera, poses[-1]) for fix in fixes[3:]) < 0.5
    assert fixes[-1].still
    assert (fixes[-1].world_from_camera == fixes[-2].world_from_camera).all()


def test_a_sagging_stand_is_not_mistaken_for_a_still_one(studio):
    slam = Slam()
    for time_s in np.arange(0, 10, 0.3):
        pose = place(z=-0.0004 * time_s) @ studio.seat
        fix = slam.locate(studio.frame(time_s, pose))
        assert studio.error_mm(fix.world_from_camera, pose) < 1.5


def test_a_newspaper_that_slowly_fills_the_picture_does_not_erase_the_table(studio):
    slam, clear = Slam(), studio.frame(0, studio.seat)
    paper = studio.frame(0, look_at((0.3, 0.3, 0.25), (0.35, 0.3, 0)), plate=None)
    for time_s in np.arange(0, 22, 1 / 3):
        depth_m, colour = clear.depth_m.copy(), clear.colour.copy()
        rows = slice(0 if time_s < 8 else 120 if time_s < 15 else 200)
        depth_m[rows], colour[rows] = paper.depth_m[rows], paper.colour[rows]
        assert slam.locate(replace(clear, time_s=time_s, depth_m=depth_m, colour=colour))
    fix = slam.locate(studio.frame(22, studio.seat))
    assert studio.error_mm(fix.world_from_camera, studio.seat) < 0.5


def test_a_shadow_that_leaves_a_blank_table_does_not_lose_the_camera(studio):
    slam, bare = Slam(), studio.bare().but(furniture=())
    frames = [bare.frame(t, bare.seat, plate=None) for t in TIMES_S[:3]]
    frames[0].colour[140:, 200:] //= 2
    assert_frozen([slam.locate(frame) for frame in frames])


def test_a_plate_put_on_a_blank_table_is_taken_into_the_view(studio):
    slam, bare = Slam(), studio.bare().but(furniture=())
    empty, laid = bare.picture(bare.seat, plate=None), bare.picture(bare.seat)
    frames = [bare.sensor.capture(laid if t > 1 else empty, t) for t in np.arange(0, 8, 1 / 3)]
    assert_frozen([slam.locate(frame) for frame in frames])
    knocked = place(0.01, z=0.004) @ bare.seat
    assert bare.error_mm(slam.locate(bare.frame(8, knocked)).world_from_camera, knocked) < 1
