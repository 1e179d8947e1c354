"""Real foods whose volume was measured with depth, for the thickness head to learn from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...completion.training.thickness import SMALLEST_PX, Helping
from ...files.errors import InputError
from ...scene.dishes.table_plane import find_table
from ...stream.frame import Frame
from ...stream.stills import read_pair
from ..settings import Settings
from .depth import measure_frame

ADA_FOCAL_PX, NUTRITION5K_FOCAL_PX = 614.6, 617.0
IN_MILLIMETRES = "dish_1556572657"  # the other stills of Nutrition5k are in tenths of one


def public_frames(folder: Path) -> list[Frame]:
    frames = [
        read_pair(rgb, rgb.with_name(rgb.name.replace("rgb.jpg", "depth.png")), ADA_FOCAL_PX)
        for rgb in sorted(folder.glob("ada-plates/*_rgb.jpg"))
    ]
    for rgb in sorted(folder.glob("nutrition5k/*/rgb.png")):
        units = 1000 if rgb.parent.name == IN_MILLIMETRES else 10_000
        frames.append(read_pair(rgb, rgb.with_name("depth_raw.png"), NUTRITION5K_FOCAL_PX, units))
    if not frames:
        raise InputError(f"{folder} has no ada-plates or nutrition5k. Give the folder of both.")
    return frames


def measured_helpings(frame: Frame) -> Iterator[Helping]:
    """The foods of a frame that were measured with no doubt."""
    still, table_from_camera = measure_frame(frame, Settings()), find_table(frame)
    for food in still.foods:
        mask = still.labels == food.food_id
        if food.volume and food.centre_m and not food.note and mask.sum() >= SMALLEST_PX:
            assert table_from_camera is not None
            up, distance_m = table_from_camera[2, :3], float(np.linalg.norm(food.centre_m))
            yield Helping(frame.colour, mask, frame.pinhole, up, distance_m, food.volume.ml)
