from dataclasses import replace

import numpy as np
import pytest
from mealscope.sim.materials import CHINA, STEEL, WOOD
from mealscope.sim.render import Body, lens, render
from mealscope.sim.sensor import IDEAL, Sensor, _seen_from_right
from mealscope.sim.shapes import box, place

LENS = lens(320, 240)


def wall(distance_m, material=WOOD, *before):
    body = Body(box((4, 4, 0.02)), material, place(z=distance_m + 0.01))
    return render([body, *before], np.eye(4), LENS)


def block():
    return wall(0.5, WOOD, Body(box((0.1, 0.1, 0.002)), WOOD, place(z=0.401)))


def error_m(sensor, picture, time_s=0.0):
    depth_m = sensor.capture(picture, time_s).depth_m
    return np.where(depth_m > 0, depth_m - picture.depth_m, np.nan)[:, 60:]


def correlation(a, b):
    both = np.isfinite(a + b)
    return np.corrcoef(a[both], b[both])[0, 1]


def test_the_ideal_sensor_changes_nothing():
    picture = block()
    frame = IDEAL.capture(picture, 5.0)
    assert frame.depth_m.dtype == np.float32
    assert np.abs(frame.depth_m - picture.depth_m).max() < 2e-6
    assert (frame.colour == picture.colour).all()


@pytest.mark.parametrize(("noise_m", "distance_m"), [(0.0014, 0.5), (0.0025, 0.5), (0.0014, 1.0)])
def test_noise_is_unbiased_and_grows_with_the_square_of_distance(noise_m, distance_m):
    error = error_m(Sensor(noise_m=noise_m, depth_unit_m=1e-4), wall(distance_m))
    assert np.nanstd(error) == pytest.approx(noise_m * (distance_m / 0.5) ** 2, rel=0.06)
    assert abs(np.nanmean(error)) < 0.08 * np.nanstd(error)


def test_noise_is_shared_by_neighbours_and_partly_by_frames():
    first, second = (error_m(Sensor(fixed_share=0.4), wall(0.5), time_s) for time_s in (0, 0.1))
    assert correlation(first[1:], first[:-1]) > 0.5
    assert correlation(first, second) == pytest.approx(0.4, abs=0.06)
    assert abs(correlation(first, error_m(Sensor(seed=1), wall(0.5)))) < 0.06


def test_depth_drifts_as_the_camera_warms():
    sensor = Sensor(drift_m=0.002, warm_up_s=10, depth_unit_m=1e-4)
    offsets_m = [np.nanmean(error_m(sensor, wall(0.5), time_s)) for time_s in (0, 10, 100)]
    assert offsets_m == pytest.approx([0, 0.00126, 0.002], abs=1e-4)


def test_depth_comes_in_whole_units():
    depth_mm = Sensor().capture(wall(0.5)).depth_m * 1000
    assert np.abs(depth_mm - depth_mm.round()).max() < 1e-3


def test_a_stereo_shadow_lies_to_the_left_as_wide_as_the_step_in_disparity():
    picture = block()
    row = replace(IDEAL, baseline_m=0.05).capture(picture).depth_m[120]
    missing = np.flatnonzero(row[60:] == 0) + 60
    assert len(missing) == pytest.approx(LENS.fx * 0.05 * (1 / 0.4 - 1 / 0.5), abs=1)
    assert missing.max() + 1 == np.flatnonzero(picture.body[120] == 1).min()


def test_the_shadow_kernel_matches_numpy():
    inverse_depth = np.random.default_rng(1).uniform(1.8, 2.2, (8, 80)).astype(np.float32)
    there = np.arange(80) - 15.0 * inverse_depth.astype(float)
    leftmost = np.minimum.accumulate(there[:, ::-1], axis=1)[:, ::-1]
    assert (_seen_from_right(inverse_depth, 15.0) == ((there >= 0) & (there == leftmost))).all()


def test_near_edges_fatten_by_the_stated_angle():
    picture = block()
    depth_m = replace(IDEAL, fattening_mrad=1.5).capture(picture).depth_m
    area_px = (picture.body == 1).sum()
    spread_px = ((depth_m < 0.45).sum() - area_px) / (4 * np.sqrt(area_px))
    assert spread_px == pytest.approx(1.5e-3 * LENS.fx, abs=0.12)


def test_depth_drops_out_on_metal_and_when_too_near():
    def missing(picture):
        return np.isnan(error_m(Sensor(), picture)).mean()

    assert missing(wall(0.5, CHINA)) < 0.01
    assert missing(wall(1.5, STEEL)) > 0.1
    assert missing(wall(0.15)) == 1


def test_exposure_scales_each_channel_under_the_stated_noise():
    picture = wall(0.5, replace(CHINA, gloss=0))
    colour = Sensor(colour_noise=3).capture(picture, exposure=(1, 0.8, 0.5)).colour
    assert colour.mean((0, 1)) == pytest.approx(picture.colour[0, 0] * (1, 0.8, 0.5), abs=1)
    assert colour.std((0, 1)) == pytest.approx([3] * 3, rel=0.05)
