"""Scans of empty dishes, kept as one JSON file each, and their recognition under a meal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np

from ...files.errors import InputError
from ..grid import layers
from ..grid.surface import CELL_M
from ..scales import BLUR_M, CLEAR_M, HARDLY, OUTLIER_SD, PATCH_M2, share
from .floor import Floor, tolerance_m
from .outline import Outline
from .revolution import EDGE_M, LEAST_SD_M

VERSION = 1
UNIT_M = 1e-5  # of stored heights
MOST_BYTES = 2**21  # the largest dish takes a quarter of this
NAME = re.compile(r"\w[\w .-]{0,59}")
SAME_GLAZE = 0.12  # wide, since the light may be another
MISFIT_SD = 1.6  # the bare cells' typical distance from the scan, in units of their noise
SEATING_SD_M = 0.0004  # of its height, unless a dish seems a cell higher: then it stands on a mat
TURNS = 72


@dataclass(frozen=True)
class Profile:
    name: str
    half_length_m: float  # the longer
    half_width_m: float
    glaze: np.ndarray
    floor_m: np.ndarray  # a layer, carried on beyond the rim


class _Stored(msgspec.Struct):
    version: int
    half_length_m: float
    half_width_m: float
    glaze: tuple[float, float, float]
    floor_10um: list[list[int]]


def glaze_of(rgb: np.ndarray) -> np.ndarray:
    """Of some cells: red against green, yellow against blue, and a weighted log brightness.

    Stored profiles hold these three, so the figures here are part of their format.
    """
    red, green, blue = np.median(rgb, axis=0) + 12
    total = red + green + blue
    hue = (red - green) / np.sqrt(2) / total, (red + green - 2 * blue) / np.sqrt(6) / total
    return np.array([*hue, 0.06 * np.log(total)])


def profile_path(folder: Path, name: str) -> Path:
    """Where a new profile of this name would go."""
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a dish. Use up to 60 letters, digits and dashes.")
    path = folder / f"{name}.json"
    if path.exists():
        raise InputError(f"{path} exists. Choose another name, or delete that file first.")
    return path


def save_profile(profile: Profile, folder: Path) -> Path:
    path = profile_path(folder, profile.name)
    heights = np.rint(profile.floor_m / UNIT_M).astype(int).tolist()
    sizes = profile.half_length_m, profile.half_width_m
    stored = _Stored(VERSION, *sizes, tuple(profile.glaze.tolist()), heights)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.encode(stored))
    return path


def load_profiles(folder: Path | str | None) -> tuple[Profile, ...]:
    """All the profiles in a folder, by name; none for None."""
    if folder is None:
        return ()
    paths = sorted(Path(folder).glob("[!.]*.json"))
    if not paths:
        raise InputError(f"{folder} holds no dish. Add one with `mealscope dishes scan`.")
    return tuple(map(_load, paths))


def _load(path: Path) -> Profile:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError("it is far too large")
        fields = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict)
        if isinstance(version := fields.get("version"), int) and version > VERSION:
            raise InputError(f"{path} is from a newer mealscope. Upgrade, or scan the dish again.")
        stored = msgspec.convert(fields, _Stored)
        floor_m = np.array(stored.floor_10um, np.float32) * np.float32(UNIT_M)
        if floor_m.shape != (len(floor_m),) * 2 or len(floor_m) * CELL_M < stored.half_length_m:
            raise ValueError("its floor is cut short")
    except (ValueError, OverflowError, msgspec.MsgspecError) as error:
        raise InputError(
            f"{path} is not a dish profile ({error}). Move it away, or scan the dish again."
        ) from error
    sizes = stored.half_length_m, stored.half_width_m
    return Profile(path.stem, *sizes, np.array(stored.glaze), floor_m)


def recognise(
    profiles: Sequence[Profile],
    outline: Outline,
    glaze: np.ndarray,
    height_m: np.ndarray,
    bare: np.ndarray,
    noise_m: float,
) -> tuple[str, Floor] | None:
    """The scanned dish that best fits the bare cells, and its floor. Its sd is even all over."""
    sizes = np.sort([outline.half_length_m, outline.half_width_m])
    inward_m = (1 - outline.reach_layer(len(bare))) * outline.radius_m
    bare, within = bare & (inward_m > EDGE_M), inward_m > 2 * CLEAR_M
    fits = [
        (*lay_over(each.floor_m, height_m, bare, noise_m), each.name)
        for each in profiles
        if np.abs(sizes - (each.half_width_m, each.half_length_m)).max() < BLUR_M
        and np.linalg.norm(each.glaze - glaze) < SAME_GLAZE
        and bare.any()
    ]
    if not fits:
        return None
    misfit, floor, name = min(fits, key=lambda fit: fit[0])
    # Food lies on a floor, so nothing can be seen well below the right one.
    below = floor.height_m - height_m > OUTLIER_SD * tolerance_m(floor.height_m, noise_m)
    through = share(below, within) > HARDLY
    return None if misfit > MISFIT_SD or through else (name, floor)


def lay_over(
    scan_m: np.ndarray, height_m: np.ndarray, bare: np.ndarray, noise_m: float
) -> tuple[float, Floor]:
    """Turn, shift and tilt a scan onto the bare cells. Gives the misfit, in sds, and the floor."""
    cells = len(height_m)
    step = max(1, int(bare.sum()) // 1000)
    row, column = (axis[::step] for axis in np.nonzero(bare))
    z_m = height_m[row, column]

    def turned(degrees: float, shift: np.ndarray) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D(((len(scan_m) - 1) / 2,) * 2, degrees, 1)
        matrix[:, 2] += (cells - len(scan_m)) / 2 + shift
        return cv2.warpAffine(scan_m, matrix, (cells, cells), borderMode=cv2.BORDER_REPLICATE)

    def unevenness(degrees: float) -> float:
        gap_m = z_m - turned(degrees, np.zeros(2))[row, column]
        return float(np.abs(gap_m - np.median(gap_m)).clip(max=2 * CLEAR_M).mean())

    degrees = min(np.arange(TURNS) * 360 / TURNS, key=unevenness)
    degrees = min(degrees + np.arange(-4, 5), key=unevenness)
    y, x = np.mgrid[-1 : 1 : cells * 1j, -1 : 1 : cells * 1j]
    shift, floor_m, off, offset_sd_m = np.zeros(2), scan_m, np.zeros(1), 0.0
    for _ in range(3):
        floor_m = turned(degrees, shift)
        down, across = np.gradient(floor_m)
        terms = np.dstack([np.ones_like(x), x, y, -across, -down])
        gap_m, sd_m = z_m - floor_m[row, column], tolerance_m(floor_m, noise_m)[row, column]
        off = (gap_m - np.median(gap_m)) / sd_m
        weight = min(step * CELL_M**2 / PATCH_M2, 1) / (
            sd_m**2 * (1 + 2 * (off / OUTLIER_SD) ** 2) ** 2
        )
        seating_sd_m = SEATING_SD_M if abs(np.median(gap_m)) < CELL_M else 1.0
        prior = np.diag(np.array([seating_sd_m, CELL_M, CELL_M, 1, 1]) ** -2)
        design = terms[row, column]
        covariance = np.linalg.inv((design.T * weight) @ design + prior)
        change = covariance @ (design.T @ (weight * gap_m))
        shift, floor_m = shift + change[3:], floor_m + terms @ change
        off, offset_sd_m = (z_m - floor_m[row, column]) / sd_m, np.sqrt(covariance[0, 0])
    sd_m = np.full((cells, cells), np.hypot(LEAST_SD_M, offset_sd_m), np.float32)
    return layers.spread(off), Floor(floor_m.astype(np.float32), sd_m, noise_m)
