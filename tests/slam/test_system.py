"""A camera that moves."""

import time
from dataclasses import replace

import numpy as np
import pytest
from mealscope.sim.render import lens
from mealscope.sim.shapes import look_at, place
from mealscope.slam import lie
from mealscope.slam.dense import kernels, pyramid
from mealscope.slam.mapping import loops
from mealscope.slam.system import Slam, warm_up
from numpy.testing import assert_allclose

TIMES_S = np.arange(24) / 12


def errors_mm(studio, frames, poses, slam=None):
    """NaN where the camera was lost."""
    fixes = map((slam or Slam()).locate, frames)
    return np.array(
        [
            studio.error_mm(fix.world_from_camera, pose, poses[0]) if fix else np.nan
            for fix, pose in zip(fixes, poses, strict=True)
        ]
    )


def film(studio, poses, fps=12):
    return [studio.frame(i / fps, pose) for i, pose in enumerate(poses)]


def covered(frame):
    return replace(frame, depth_m=0 * frame.depth_m, colour=0 * frame.colour)


@pytest.fixture(scope="module")
def swaying(studio):
    poses = [studio.sway(t) for t in TIMES_S]
    return film(studio, poses), poses


@pytest.fixture(scope="module")
def circling(studio):
    turns = [place(yaw=2 * np.pi * (i / 60) ** 1.3) for i in range(63)]
    poses = [studio.served @ turn @ lie.inverse(studio.served) @ studio.seat for turn in turns]
    return film(studio, poses), poses


def test_a_swaying_camera_needs_one_keyframe(studio, swaying):
    slam = Slam()
    assert errors_mm(studio, *swaying, slam).max() < 0.6
    assert list(slam.keyframes) == [0]


@pytest.mark.parametrize("size", [(160, 120), (424, 240), (848, 480), (1280, 720), (241, 323)])
def test_any_picture_size(studio, size):
    poses = [studio.sway(t) for t in TIMES_S[:3]]
    assert errors_mm(studio, film(studio.but(pinhole=lens(*size)), poses), poses).max() < 1.5


def test_six_frames_a_second(studio, swaying):
    assert errors_mm(studio, *(each[::2] for each in swaying)).max() < 0.6


def test_a_bare_table_is_tracked_by_its_plate(studio, swaying):
    assert errors_mm(studio, film(studio.bare(), swaying[1]), swaying[1]).max() < 1


def test_arms_over_half_the_picture_and_flickering_exposure(studio, swaying):
    frames = []
    for time_s, pose in zip(TIMES_S, swaying[1], strict=True):
        picture = studio.picture(pose, arm=place(0.05, 0.1 - 0.12 * time_s, 0.28, yaw=0.3))
        frames.append(studio.sensor.capture(picture, time_s, (1 + 0.2 * np.sin(9 * time_s),) * 3))
    assert max(np.mean(frame.depth_m < 0.3) for frame in frames) > 0.5
    assert errors_mm(studio, frames, swaying[1]).max() < 1.5


def test_a_sliding_plate_does_not_drag_a_moving_camera(studio, swaying):
    plates = [place(0.02 * t, 0.1, yaw=0.3 * t) for t in TIMES_S]
    frames = [
        studio.frame(t, pose, plate=plate)
        for t, pose, plate in zip(TIMES_S, swaying[1], plates, strict=True)
    ]
    errors = errors_mm(studio, frames, swaying[1])
    assert errors.max() < 3
    assert errors[-6:].max() < 1


def test_colour_that_lags_the_depth(studio):
    poses = [studio.sway(t**2) for t in TIMES_S[:14]]  # from rest, faster and faster
    frames = [
        replace(frame, colour=studio.frame(t, studio.sway((t + 0.03) ** 2)).colour)
        for t, frame in zip(TIMES_S, film(studio, poses), strict=False)
    ]
    stated = errors_mm(studio, [replace(f, colour_lag_s=0.03) for f in frames], poses)
    assert stated.mean() < 0.4 * errors_mm(studio, frames, poses).mean()


def test_a_private_recording_with_no_colour_at_first_and_later_only_in_part(studio, swaying):
    frames = [replace(frame, colour=frame.colour.copy()) for frame in swaying[0]]
    for i, frame in enumerate(frames):
        frame.colour[: 60 if i > 5 else None] = 0
    assert errors_mm(studio, frames, swaying[1]).max() < 3


def test_the_first_usable_frame_is_the_world(swaying):
    slam, frames = Slam(), swaying[0]
    assert slam.locate(covered(frames[0])) is None
    assert slam.trajectory()[1].shape == (0, 4, 4)
    assert (slam.locate(frames[1]).world_from_camera == np.eye(4)).all()
    assert slam.trajectory()[0].tolist() == [frames[1].stamp_s]


def test_recovery_after_a_covered_lens_somewhere_else(studio, swaying):
    moved = look_at((0.14, -0.14, 0.4), (0.02, 0.12, 0), roll=-0.5)
    poses = [*swaying[1][:9], moved, moved]
    frames = film(studio, poses)
    frames[3:9] = map(covered, frames[3:9])
    errors = errors_mm(studio, frames, poses)
    assert np.isnan(errors[3:9]).all()
    assert errors[9:].max() < 1


def test_a_place_never_seen_gives_no_pose_and_a_long_gap_is_survived(studio, swaying):
    strange = [look_at((0.4, 0.1, 0.45), (0.45, 0.4, 0)), look_at((0, 0, 0.4), (1, 1, 0.5))]
    poses = [*swaying[1][:2], *strange, *strange, swaying[1][9]]
    times_s = [0, 0.1, 0.2, 0.3, 5, 6, 3600]
    errors = errors_mm(studio, list(map(studio.frame, times_s, poses)), poses)
    assert np.isnan(errors[2:6]).all()
    assert errors[6] < 1


def test_a_restart_begins_a_new_part_only_in_a_strange_place(studio):
    slam, clock = Slam(), iter(np.arange(100) / 6)
    wall = studio.picture(look_at((0, 0, 0.4), (1, 1, 0.5)))
    table = studio.picture(studio.seat)

    def see(picture, count, spoil=lambda frame: frame):
        frames = (spoil(studio.sensor.capture(picture, next(clock))) for _ in range(count))
        return [slam.locate(frame) for frame in frames]

    see(wall, 2)
    slam.restart()
    assert see(wall, 9, covered) == [None] * 9
    assert see(wall, 1)[0].keyframe_id == 0
    assert see(table, 9) == [None] * 9, "being found withdrew the request"
    slam.restart()
    fixes = see(table, 3)
    assert [slam.origin_of(fix.keyframe_id) for fix in fixes] == [1, 1, 1]
    assert_allclose(fixes[-1].world_from_camera, np.eye(4), atol=1e-3)
    assert slam.origin_of(see(wall, 2)[-1].keyframe_id) == 0
    assert len(slam.trajectory()[0]) == 8


def test_moving_over_a_blank_plane_soon_gives_no_pose(studio):
    bare, slam = studio.bare().but(furniture=()), Slam()
    poses = [look_at((0.05 * t, 0, 0.45), (0.05 * t, 0.15 + 0.03 * t, 0)) for t in TIMES_S]
    fixes = [slam.locate(bare.frame(t, p, plate=None)) for t, p in zip(TIMES_S, poses, strict=True)]
    assert fixes[-4:] == [None] * 4


def test_a_glance_at_a_blank_plane_gives_no_wrong_pose_on_the_way_back(studio):
    plain, slam = studio.bare().but(furniture=()), Slam()
    away = np.r_[np.linspace(0, 1, 15), np.ones(8), np.linspace(1, 0, 15), np.zeros(3)]
    poses = [
        place(0.42 * s, 0.03 * np.sin(i / 5) * s) @ look_at((0, 0, 0.35), (0, 0.1, 0))
        for i, s in enumerate(away)
    ]
    errors = errors_mm(plain, film(plain, poses), poses, slam)
    assert np.isnan(errors[22])
    assert np.nanmax(errors[23:]) < 2
    assert errors[-1] < 1


def test_glances_across_the_room_reuse_their_keyframes_and_return_to_the_first(studio):
    rises = (1 - np.cos(np.linspace(0, np.pi, 13))) / 2
    out = [look_at((0, -0.2, 0.45), (0.3 * s, 0.1 + 0.3 * s, 0.4 * s)) for s in rises]
    pictures = [studio.picture(pose) for pose in out]
    slam, counts, clock = Slam(), [], iter(np.arange(1000) / 15)
    for _ in range(4):
        for picture in [*pictures, *pictures[::-1], pictures[0]]:
            fix = slam.locate(studio.sensor.capture(picture, next(clock)))
            assert fix
        assert fix.keyframe_id == 0
        assert studio.error_mm(fix.world_from_camera, out[0]) < 0.5
        counts.append(len(slam.keyframes))
    assert 2 < counts[0] <= counts[1] == counts[-1] < 10


def test_a_walk_round_the_table_closes_a_loop(studio, circling):
    (frames, poses), slam = circling, Slam()
    assert errors_mm(studio, frames, poses, slam).max() < 2
    slam.close()
    assert any(min(pair) == 0 and max(pair) > len(slam.keyframes) - 4 for pair in slam.loops)
    stamps_s, path = slam.trajectory()
    assert stamps_s.tolist() == [frame.stamp_s for frame in frames]
    assert_allclose(path[:, :3, 3], (lie.inverse(poses[0]) @ poses)[:, :3, 3], atol=0.003)


def test_the_result_does_not_depend_on_how_fast_the_second_thread_is(circling, monkeypatch):
    def replay():
        slam = Slam()
        live = [slam.locate(frame).world_from_camera for frame in circling[0]]
        slam.close()
        return np.array(live), slam.trajectory()[1], np.array(slam.loops)

    quick, close_loops = replay(), loops.close_loops
    monkeypatch.setattr(loops, "close_loops", lambda *job: time.sleep(0.15) or close_loops(*job))
    assert len(quick[2])
    for one, other in zip(quick, replay(), strict=True):
        assert np.array_equal(one, other)


def test_a_rolling_shutter_is_learnt(studio):
    def pose(time_s):
        return studio.seat @ lie.exp(np.r_[0, 0, 0, 0.1 * np.sin(np.array([9, 12]) * time_s), 0])

    slam, small = Slam(), studio.but(pinhole=lens(160, 120), furniture=())
    for time_s in np.arange(50) / 25:
        frame = small.frame(time_s, pose(time_s))
        for band, late in enumerate(np.linspace(-0.4, 0.4, 5)):
            rows = slice(24 * band, 24 * band + 24)
            frame.colour[rows] = small.frame(time_s, pose(time_s + 0.03 * late)).colour[rows]
        slam.locate(frame)
    offset_s, readout_s = slam._odometry.timing_s
    assert abs(offset_s) < 0.005
    assert 0.015 < readout_s < 0.04


def test_warming_up_compiles_all_that_a_meal_needs(swaying):
    jitted = [pyramid.halve, *(k for k in vars(kernels).values() if hasattr(k, "signatures"))]
    warm_up()
    before = [len(kernel.signatures) for kernel in jitted]
    list(map(Slam().locate, swaying[0][:4]))
    assert [len(kernel.signatures) for kernel in jitted] == before
