"""Colour is looked up for the depth camera's own, undistorted pixels."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mealscope.stream.calibration import Calibration, Lens, rigid
from mealscope.stream.frame import Pinhole, transform
from mealscope.stream.lookup import colour_pixels, fill_holes
from mealscope.stream.pictures import Picture, pair
from mealscope.stream.register import Registration
from mealscope.stream.timeline import Timeline

PINHOLE = Pinhole(160, 120, 150.0, 150.0, 80.0, 60.0)
D455_DISTORTION = (-0.056, 0.067, -0.0007, 0.0006, -0.021)


def develop(calibration, depth, colour):
    pictures = Picture(True, 0, lambda: depth), Picture(False, 0, lambda: colour)
    return Registration(calibration).frame(0.0, *pictures)


def test_the_kernel_agrees_with_opencv_and_the_sdk(rig):
    rs = pytest.importorskip("pyrealsense2")
    colour = Lens(Pinhole(848, 480, 425.0, 426.0, 420.0, 243.0), D455_DISTORTION)
    calibration = Calibration(Lens(PINHOLE), colour, 0.001, rig.colour_from_depth)
    depth_m = np.linspace(0.4, 0.6, 120, dtype=np.float32)[:, None].repeat(160, 1)
    found = np.dstack(colour_pixels(depth_m, calibration)).reshape(-1, 2)
    points_m = transform(rig.colour_from_depth, PINHOLE.unproject(depth_m)).reshape(-1, 3)
    lens = colour.pinhole.matrix, np.array(D455_DISTORTION)
    expected = cv2.projectPoints(points_m, np.zeros(3), np.zeros(3), *lens)[0][:, 0]
    np.testing.assert_allclose(found, expected, atol=0.01)

    stated = rs.intrinsics()
    stated.fx, stated.fy, stated.ppx, stated.ppy = colour.pinhole.parameters
    stated.model, stated.coeffs = rs.distortion.inverse_brown_conrady, list(D455_DISTORTION)
    by_sdk = [rs.rs2_project_point_to_pixel(stated, point) for point in points_m[::97].tolist()]
    np.testing.assert_allclose(found[::97], by_sdk, atol=0.05)


@pytest.mark.parametrize("shift_m", [0.04, -0.04])
def test_what_the_colour_camera_cannot_see_is_black_and_holes_are_not(shift_m):
    pose = rigid(np.eye(3), np.array([shift_m, 0, 0]))
    depth = np.full((120, 160), 600, np.uint16)
    depth[40:80, 60:100] = 300  # it shifts by 20 px, and the wall by 10
    depth[10:30, 60:100] = 0
    colour = np.full((120, 160, 3), (0, 0, 200), np.uint8)
    side = int(np.sign(shift_m))
    colour[40:80, 60 + 20 * side : 100 + 20 * side] = 200, 0, 0
    seen = develop(Calibration(Lens(PINHOLE), Lens(PINHOLE), 0.001, pose), depth, colour).colour

    expected = np.full_like(colour, (0, 0, 200))
    expected[40:80, 60:100] = 200, 0, 0
    expected[40:80, slice(100, 110) if side > 0 else slice(50, 60)] = 0
    expected[:, slice(150, None) if side > 0 else slice(10)] = 0
    assert np.array_equal(seen[1:-1, 11:-11], expected[1:-1, 11:-11])
    assert not seen[:, slice(151, None) if side > 0 else slice(9)].any()


def test_a_hole_takes_the_further_of_its_ends():
    depth_m = np.array([[0, 1, 0, 0, 3, 0, 2, 0], [0] * 8], np.float32)
    assert fill_holes(depth_m).tolist() == [[1, 1, 3, 3, 3, 3, 2, 2], [2] * 8]


def test_distorted_depth_of_a_plane_comes_out_flat():
    lens = Lens(PINHOLE, (0.2, 0.0, 0.0, 0.0, 0.0))
    pixels = np.dstack(np.meshgrid(np.arange(160.0), np.arange(120.0))).reshape(-1, 1, 2)
    rays = cv2.undistortPoints(pixels, PINHOLE.matrix, np.array(lens.distortion))
    depth = np.rint(5000 / (1 + 0.6 * rays[:, 0, 0])).astype(np.uint16).reshape(120, 160)
    frame = develop(Calibration(lens, lens, 0.0001), depth, np.zeros((120, 160, 3), np.uint8))
    points_m = PINHOLE.unproject(frame.depth_m)[frame.depth_m > 0]
    assert np.abs(points_m @ (0.6, 0, 1) - 0.5).max() < 0.002
    assert np.abs(PINHOLE.unproject(depth * 0.0001) @ (0.6, 0, 1) - 0.5).max() > 0.01


@given(st.sets(st.integers(0, 60)), st.sets(st.integers(0, 60)), st.integers(-12, 12))
def test_each_depth_is_paired_once_with_the_nearest_colour(depths, colours, late):
    arrivals = [(i, True, i / 30) for i in depths] + [
        (i + late, False, i / 30 + 0.004) for i in colours
    ]
    pairs = list(
        pair(Picture(is_depth, stamp_s, list) for _, is_depth, stamp_s in sorted(arrivals))
    )
    assert [round(depth.stamp_s * 30) for depth, _ in pairs] == sorted(depths)
    for depth, colour in pairs:
        nearest_s = min((abs(i / 30 + 0.004 - depth.stamp_s) for i in colours), default=9)
        assert abs(colour.stamp_s - depth.stamp_s) == nearest_s if colour else nearest_s > 0.35


@given(st.lists(st.floats(-1e9, 1e9) | st.floats(0, 1), min_size=1))
def test_time_rises_from_zero_whatever_the_clock_does(stamps_s):
    times_s = [t for t in map(Timeline().advance, stamps_s) if t is not None]
    assert times_s[0] == 0 and (np.diff(times_s) > 0).all()
