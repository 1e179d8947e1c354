"""A scene as a tracker would know it: through a random camera, with rough outlines and floor."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from ...scene.grid.surface import CELL_M, Layout, Snapshot, Surface, View, look
from ...sim.families import log_uniform, ripples
from ...sim.materials import CHINA, Material
from ...sim.render import Body, render
from ...sim.sensor import Sensor
from ...sim.shapes import box, look_at, place
from ...stream.frame import Pinhole
from ..network import FINEST_PIXEL_M
from .scenes import Scene

TABLE = Body(box((0.6, 0.6, 0.01)), CHINA, place(z=-0.005))
FOOD = Material((200, 150, 100))
STEEPEST_DEG = 58


@dataclass(frozen=True)
class Rig:
    sensor: Sensor
    focal_px: float
    distance_m: float
    frames: int  # averaged into the map from each viewpoint
    smoothing_px: float  # of an edge-preserving filter, such as the camera's software applies
    swollen: bool  # near edges spread by a further pixel, as when depth is aligned to colour
    holes: float  # the share of pixels lost in patches, as on wet or dark food


@dataclass(frozen=True)
class Glance:
    """What one viewpoint gave."""

    view: View
    heights_m: list[np.ndarray]


def random_rig(rng: Generator) -> Rig:
    focal_px, distance_m = rng.triangular(260, 620, 800), rng.triangular(0.24, 0.5, 0.85)
    focal_px = min(focal_px, distance_m / FINEST_PIXEL_M)
    swollen = focal_px > 450 and rng.random() < 0.3
    sensor = Sensor(
        seed=int(rng.integers(2**31)),
        noise_m=log_uniform(rng, 0.0006, 0.003) * min(0.55 / distance_m, 1),
        fixed_share=rng.uniform(0.15, 0.75),
        grain_mrad=rng.choice([1.5, 4]) * 1000 / focal_px,
        window_mrad=rng.uniform(0.5, 4),
        fattening_mrad=rng.uniform(0, 1.2) if swollen else rng.uniform(0.3, 2.2),
        baseline_m=rng.uniform(0.015, 0.06),
        dropout=rng.uniform(0.08, 0.35),
        drift_m=0,
    )
    smoothing_px = rng.uniform(1, 2.5) * (rng.random() < 0.5)
    holes = rng.uniform(0, 0.6) * (rng.random() < 0.2)
    frames = int(rng.choice([1, 1, 3, 3, 3, 4, 8]))
    return Rig(sensor, focal_px, distance_m, frames, smoothing_px, swollen, holes)


def glance(rng: Generator, scene: Scene, rig: Rig, tilt_deg: float, heading: float) -> Glance:
    tilt, target_m = np.radians(tilt_deg), np.array([0, 0, scene.top_m.max() / 2])
    towards = np.array([np.cos(heading), np.sin(heading), 0]) * np.sin(tilt) + (0, 0, np.cos(tilt))
    pose = look_at(target_m + rig.distance_m * towards, target_m, rng.normal(0, 0.3))
    # Only the pixels about the patch are drawn, with room for the stereo pair's blind band.
    side_px = 1.3 * scene.cells * CELL_M * rig.focal_px / rig.distance_m
    side = int(np.ceil(side_px / 32)) * 32
    blind = side * 3 // 8
    pinhole = Pinhole(side + blind, side, rig.focal_px, rig.focal_px, blind + side / 2, side / 2)
    bodies = [*(Body(each.mesh, FOOD) for each in scene.portions), Body(scene.dish, CHINA), TABLE]
    picture = render(bodies, pose, pinhole)

    patches = ripples(rng, picture.depth_m.shape, log_uniform(rng, 5, 30))
    kept = patches >= np.quantile(patches[::4, ::4], rig.holes) if rig.holes else True
    colourless = replace(picture, colour=picture.colour[:1, :1])  # spoiling colour takes long
    frames = [rig.sensor.capture(colourless, rng.random()) for _ in range(rig.frames)]
    frames = [
        replace(each, depth_m=_filtered(each.depth_m, rig) * kept, colour=picture.colour)
        for each in frames
    ]
    believed = place(*rng.normal(0, (0.0004, 0.0004, 0.0002))) @ pose
    heights_m = [look(frame, believed, scene.cells).height_m for frame in frames]
    return Glance(View(frames[-1].depth_m, pinhole, believed), heights_m)


def _filtered(depth_m: np.ndarray, rig: Rig) -> np.ndarray:
    step_m = 0.04 * rig.distance_m**2  # a larger step counts as an edge
    if rig.swollen:
        far_m = np.where(depth_m > 0, depth_m, np.float32(9))
        nearest_m = cv2.erode(far_m, np.ones((3, 3), np.uint8))
        depth_m = np.where(far_m - nearest_m > step_m, nearest_m, depth_m)
    if rig.smoothing_px:
        depth_m = cv2.bilateralFilter(depth_m, 7, step_m, rig.smoothing_px) * (depth_m > 0)
    return depth_m


def snapshot_of(
    rng: Generator, scene: Scene, glances: list[Glance], rough: bool = True
) -> Snapshot:
    """The glances fused. Unless `rough`, the floor is exact and the outlines are tidy."""
    heights_m = np.array([layer for each in glances for layer in each.heights_m])
    count = np.isfinite(heights_m).sum(axis=0)
    enough = count >= (rng.choice([1, 2]) if len(glances[0].heights_m) > 2 else 1)
    height_m = np.where(enough, np.nansum(heights_m, axis=0) / count.clip(1), np.nan)

    inside = scene.patch(scene.reach) < 1
    floor_sd_m = log_uniform(rng, 0.0001, 0.001) * rough
    floor_m = scene.patch(scene.floor_m) + floor_sd_m * ripples(rng, inside.shape, 30) * inside
    food = _outline(rng, scene, height_m - floor_m, rough) * inside
    clutter = (food == 3) & (rng.random() < 0.1 * rough)
    layout = Layout(
        inside,
        floor_m.astype(np.float32),
        np.full(inside.shape, floor_sd_m, np.float32),
        food * ~clutter,
        clutter,
    )
    surface = Surface(height_m.astype(np.float32), np.zeros((*inside.shape, 3), np.float32))
    noise_m = 1.48 * np.nanmedian(np.abs(height_m - scene.patch(scene.top_m)))
    return Snapshot(surface, layout, tuple(each.view for each in glances), float(noise_m))


def _outline(rng: Generator, scene: Scene, height_m: np.ndarray, rough: bool) -> np.ndarray:
    """Food ids as a segmenter gives them: by height, ragged, and unsure of what it has not seen."""
    truth = scene.patch(scene.food).astype(np.uint8)
    near = np.where(truth > 0, truth, cv2.dilate(truth, np.ones((5, 5), np.uint8)))
    seen, tall = np.isfinite(height_m), height_m > (rng.uniform(0.001, 0.005) if rough else 0.003)
    mask = ((near > 0) & tall).astype(np.uint8)
    if rough:
        if rng.random() < 0.3:  # colour finds thin food too
            mask |= (truth > 0) & seen
        if rng.random() < 0.6:
            closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones([rng.integers(3, 8)] * 2))
            mask |= (closed > 0) & (~seen if rng.random() < 0.6 else True)
        if rng.random() < 0.15:  # colour shows food where depth is missing
            mask |= (truth > 0) & ~seen
        if rng.random() < 0.5:
            ragged = rng.uniform(0, 0.1) * ripples(rng, mask.shape, 4) + rng.uniform(-0.25, 0.3)
            soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.2)
            mask = (soft + ragged.clip(-0.3, 0.4) > 0.5) & (seen | (mask > 0))
        if rng.random() < 0.15:  # two foods taken for one
            near = np.where(near == 2, 1, near)
        elif rng.random() < 0.1:  # one taken for two
            near = np.where((near == 1) & (ripples(rng, mask.shape, 25) > 0), 4, near)
    food = (near * mask).astype(np.uint8)
    if rough and rng.random() < 0.2:  # the outline takes in some of the shadow
        food = np.where(
            seen | (food > 0), food, cv2.dilate(food, np.ones([rng.integers(3, 12)] * 2))
        )
    return food.astype(np.int32)
