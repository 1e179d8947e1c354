from functools import cache

import cv2
import numpy as np
import pytest
from mealscope.sim.video import film
from mealscope.slam.mono.system import MonoSlam
from mealscope.stream.frame import Frame

FPS = 4


@cache
def circled():
    """A whole turn and a little more."""
    filmed = film(2, bites=0, sweep_s=14, degrees_a_second=28, size=(480, 270), fps=FPS)
    return filmed.meal, [each for each in filmed if each.time_s < 14]


def follow(pictures):
    slam = MonoSlam()
    fixes = [slam.locate(Frame.plain(n / FPS, n / FPS, each)) for n, each in enumerate(pictures)]
    slam.close()
    return slam, fixes


def test_a_turn_round_the_plate_gives_the_path_the_focal_length_and_a_loop():
    meal, frames = circled()
    slam, fixes = follow(each.colour for each in frames)
    stamps_s, poses = slam.trajectory()
    true_m = np.array([meal.world_from_camera(each)[:3, 3] for each in stamps_s])
    fit, scale = cv2.estimateAffine3D(poses[:, :3, 3], true_m, force_rotation=True)
    found_m = scale * poses[:, :3, 3] @ fit[:, :3].T + fit[:, 3]
    assert all(fixes) and slam.loops
    assert np.sqrt(np.mean(np.sum((found_m - true_m) ** 2, axis=1))) < 0.005
    assert fixes[-1].bearings.map.pinhole.fx == pytest.approx(meal.pinhole.fx, rel=0.03)


def test_a_covered_lens_is_lost_and_then_found_where_it_was():
    pictures = [each.colour for each in circled()[1][:10]]
    slam, fixes = follow([*pictures, *[0 * pictures[0]] * 3, pictures[3]])
    assert [bool(each) for each in fixes[-4:]] == [False, False, False, True]
    poses = slam.trajectory()[1][:, :3, 3]
    assert np.linalg.norm(poses[-1] - poses[3]) < 0.02 * np.linalg.norm(poses[9] - poses[0])


def test_a_camera_on_a_stand_is_still_whatever_moves_in_front_of_it():
    picture, pictures = circled()[1][0].colour, []
    for left in range(0, 200, 25):
        pictures.append(each := picture.copy())
        each[80:200, left : left + 200] = picture[:120, :200][::-1]
    slam, fixes = follow([picture, *pictures])
    assert all(each.still for each in fixes[1:])
    assert np.allclose(slam.trajectory()[1], np.eye(4))


def test_a_pan_gives_no_parallax_whatever_the_lens():
    picture = circled()[1][0].colour
    lens = np.array([[600, 0, 239.5], [0, 600, 134.5], [0, 0, 1]])  # far from a usual one
    turns = [cv2.Rodrigues(np.array([0, 0.02 * step, 0]))[0] for step in range(10)]
    warps = [lens @ turn @ np.linalg.inv(lens) for turn in turns]
    slam, fixes = follow(cv2.warpPerspective(picture, warp, (480, 270)) for warp in warps)
    assert all(fixes) and not slam.trajectory()[1][:, :3, 3].any()
