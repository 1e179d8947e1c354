"""Spoils ideal pictures as an iPhone's LiDAR does, and saves them as 3D Scanner App would."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..stream.calibration import rigid
from ..stream.frame import Pinhole, Pose
from ..stream.phones.shots import ARKIT_FROM_CAMERA
from .materials import smooth_noise
from .render import Picture

DEPTH_SIZE = (256, 192)
SMEAR_PX = 1.5  # 3.5 mm at 45 cm
NOISE_M, FIXED_M, GRAIN_PX = 0.001, 0.0007, 4.0  # fresh in each frame, lasting, and how smooth
SCALE_SD = 0.005
DOUBTED_STEP, UNSURE_STEP = 0.15, 0.04  # shares of the depth, across three pixels
DRIFT_M_PER_S, DRIFT_RAD_PER_S, JITTER_M = 0.001, 0.001, 0.0003
Y_UP_FROM_WORLD = rigid(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), np.zeros(3))


@dataclass(frozen=True)
class Capture:
    time_s: float
    depth_m: np.ndarray
    confidence: np.ndarray
    colour: np.ndarray
    pinhole: Pinhole  # the colour's
    world_from_camera: Pose  # as the phone believes, with y up


def capture(picture: Picture, time_s: float, seed: int = 0) -> Capture:
    """`picture` is 4:3."""
    lasting, fresh = (np.random.default_rng([seed, n]) for n in (0, 1 + round(time_s * 1e6)))
    ideal_m = np.where(picture.depth_m > 0, picture.depth_m, np.float32(5))
    small_m = cv2.resize(ideal_m, DEPTH_SIZE, interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(small_m, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / small_m
    confidence = (steps < DOUBTED_STEP).astype(np.uint8) + (steps < UNSURE_STEP)
    depth_m = cv2.GaussianBlur(small_m, (0, 0), SMEAR_PX) * lasting.normal(1, SCALE_SD)
    for rng, sd_m in ((lasting, FIXED_M), (fresh, NOISE_M)):
        depth_m += sd_m * smooth_noise(rng, depth_m.shape, GRAIN_PX)
    turn = cv2.Rodrigues(lasting.normal(0, DRIFT_RAD_PER_S, 3) * time_s)[0]
    shift_m = lasting.normal(0, DRIFT_M_PER_S, 3) * time_s + fresh.normal(0, JITTER_M, 3)
    pose = Y_UP_FROM_WORLD @ rigid(turn, shift_m) @ picture.world_from_camera
    return Capture(time_s, depth_m, confidence, picture.colour, picture.pinhole, pose)


def write_scan(captures: Iterable[Capture], folder: Path, colour_every: int = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, each in enumerate(captures):
        record = {
            "time": each.time_s,
            "intrinsics": each.pinhole.matrix.ravel().tolist(),
            "cameraPoseARFrame": (each.world_from_camera @ ARKIT_FROM_CAMERA).ravel().tolist(),
        }
        (folder / f"frame_{number:05}.json").write_text(json.dumps(record))
        pictures = {
            f"depth_{number:05}.png": np.rint(each.depth_m * 1000).astype(np.uint16),
            f"conf_{number:05}.png": each.confidence,
        }
        if number % colour_every == 0:
            pictures[f"frame_{number:05}.jpg"] = each.colour[..., ::-1]
        for name, pixels in pictures.items():
            (folder / name).write_bytes(cv2.imencode(name[-4:], pixels)[1].tobytes())
