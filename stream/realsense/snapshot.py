"""The files that RealSense Viewer's snapshot button saves: NAME_Depth.raw, NAME_Color.png and a
NAME_..._metadata.csv for each. They state neither the depth unit nor where the two lenses are."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from ...files.errors import InputError
from ..calibration import BASELINES_M, Calibration, Lens, rigid
from ..edges import CLEARLY, Edges
from ..frame import Pinhole

PART = re.compile(r"(.*)_(Depth|Color)(\.png|\.raw|_metadata\.csv)", re.IGNORECASE)
DEPTH, COLOUR = "_Depth.raw", "_Color.png"
MAX_METADATA_BYTES = 2**16
TILTS_RAD = np.linspace(-0.015, 0.015, 11)  # a camera's two lenses differ by up to a degree
SAVE_BOTH = "In the Viewer's 2D view, pause, and save a snapshot of each stream under one name."


def is_snapshot(path: Path) -> bool:
    """Whether it is one of a snapshot's files, or a folder with a snapshot in it."""
    if path.is_dir():
        return any(path.glob(f"*{DEPTH}"))
    return bool(PART.fullmatch(path.name)) and any(path.parent.glob("*_metadata.csv"))


def find_part(path: Path, ending: str) -> Path:
    """The file of that ending which goes with `path`: by its name, or as the folder's only one."""
    if not path.is_dir() and (named := PART.fullmatch(path.name)):
        if (part := path.with_name(named[1] + ending)).is_file():
            return part
        raise InputError(f"{part} is missing. {SAVE_BOTH}")
    parts = list(path.glob(f"*{ending}"))
    if not parts:
        raise InputError(f"{path} has no NAME{ending}. {SAVE_BOTH}")
    if len(parts) > 1:
        raise InputError(f"{path} holds {len(parts)} snapshots. Give one's NAME{DEPTH}.")
    return parts[0]


def read_lens(picture: Path) -> Lens:
    path = picture.with_name(f"{picture.stem}_metadata.csv")
    if not path.is_file():
        raise InputError(f"{path} is missing. Keep all of a snapshot's files together.")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        stated = dict(re.findall(r"^([^,\n]+),([^,\n]*)", file.read(MAX_METADATA_BYTES), re.M))
    try:
        size = (int(stated[f"Resolution {axis}"]) for axis in "xy")
        return Lens(Pinhole(*size, *(float(stated[key]) for key in ("Fx", "Fy", "PPx", "PPy"))))
    except (KeyError, ValueError):
        raise InputError(
            f"{path} lacks the resolution or the intrinsics. Use it as the Viewer saved it."
        ) from None


def read_units(path: Path, pinhole: Pinhole) -> np.ndarray:
    if path.stat().st_size != 2 * pinhole.width * pinhole.height:
        raise InputError(
            f"{path} is not 16-bit depth of {pinhole.width}x{pinhole.height}, as its metadata "
            "says. Copy the snapshot again."
        )
    return np.fromfile(path, "<u2").reshape(pinhole.height, pinhole.width)


def place_colour(unplaced: Calibration, depth_m: np.ndarray, colour: np.ndarray) -> Calibration:
    """The model's baseline and this camera's tilt, by which puts colour's edges on the depth's."""
    edges = Edges(depth_m, colour, unplaced.colour.pinhole.fx)

    def placed(baseline_m: float, pitch_rad: float = 0, yaw_rad: float = 0) -> Calibration:
        turn = cv2.Rodrigues(np.array([pitch_rad, yaw_rad, 0.0]))[0]
        return replace(unplaced, colour_from_depth=rigid(turn, np.array([baseline_m, 0, 0])))

    # Each baseline is tried at every tilt, since a tilt moves an edge as far as 8 mm of it does.
    usual = unplaced if unplaced.aligned else placed(BASELINES_M[0])
    ways = product((0.0, *BASELINES_M), TILTS_RAD, TILTS_RAD)
    best = max((placed(*way) for way in ways), key=edges.fit)
    margin = CLEARLY if unplaced.aligned else 1
    return best if edges.fit(best) > margin * edges.fit(usual) else usual
