"""A source that knows its own pose."""

from dataclasses import replace

import numpy as np
from mealscope.sim.shapes import look_at, place
from mealscope.slam.system import Slam

ELSEWHERE = look_at((3, 1, 2), (0, 0, 0))  # the source's world is its own


def follow(studio, poses, fps, told=None, spoil=lambda _, frame: frame, **scene):
    slam, fixes = Slam(), []
    for i, (pose, believed) in enumerate(zip(poses, told or poses, strict=True)):
        frame = spoil(i, studio.frame(i / fps, pose, **scene))
        fixes.append(slam.locate(replace(frame, world_from_camera=ELSEWHERE @ believed)))
    slam.close()
    errors_mm = [
        studio.error_mm(fix.world_from_camera, pose, poses[0])
        for fix, pose in zip(fixes, poses, strict=True)
    ]
    return np.array(errors_mm), fixes


def test_frames_far_apart_are_joined(studio):
    angles = np.radians([0, 50, 100, 150])
    poses = [look_at((0.3 * np.sin(a), 0.1 - 0.3 * np.cos(a), 0.45), (0, 0.1, 0)) for a in angles]
    assert follow(studio, poses, fps=1)[0].max() < 3


def test_a_blank_table_is_crossed(studio):
    poses = [look_at((0.01 * i, 0, 0.3), (0.01 * i, 0.01, 0)) for i in range(12)]
    assert follow(studio.bare(), poses, fps=10, plate=None)[0].max() < 4


def test_its_drift_and_its_jumps_do_not_move_a_camera_on_a_stand(studio):
    told = [place(0.001 * i + 0.05 * (i > 8), 0) @ studio.seat for i in range(14)]
    errors_mm, fixes = follow(studio, [studio.seat] * 14, 3, told)
    assert errors_mm.max() == errors_mm[0] and all(fix.still for fix in fixes[1:])


def test_the_pictures_correct_it_when_the_camera_moves(studio):
    poses = [studio.sway(i / 10) for i in range(16)]
    told = [place(0.001 * i + 0.05 * (i > 8), 0) @ pose for i, pose in enumerate(poses)]
    assert follow(studio, poses, 10, told)[0].max() < 2


def test_it_carries_the_camera_while_the_lens_is_covered(studio):
    def cover(i, frame):
        shown = not 2 < i < 9
        return replace(frame, depth_m=frame.depth_m * shown, colour=frame.colour * shown)

    assert follow(studio, [studio.sway(i / 6) for i in range(12)], 6, spoil=cover)[0].max() < 2
