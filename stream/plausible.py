"""Depth that cannot be a table is refused, since a wrong unit gives a wrong volume in silence."""

from collections.abc import Callable, Iterable

import numpy as np

from ..files.errors import InputError
from .pictures import NOT_DEPTH

NEAREST_TABLE_M = 0.10  # closer than this, not even a saucer fits in the picture
FURTHEST_TABLE_M = 2.5  # further than this, a whole bite is lost in the depth's noise
DOUBTFUL_TABLE_M = 1.4  # ten times the closest that a D405 is used at
NEAR_PERCENTILE = 10  # a table worth measuring fills this much of the picture
SOUND_SHARE = 0.2  # of the opening frames; in the rest, a worn camera may look anywhere
COARSEST_STEP = 128  # in depth units; 8-bit depth stretched to 16 bits has steps of 256
ALL_BLANK = "Every depth picture is blank. Uncover the lenses, or move further back."


def check_depth(depths_m: Iterable[np.ndarray], unit_m: float, note: Callable[[str], None]) -> None:
    """`depths_m` are samples from the opening. Only the first is read, if that is sound."""
    seen_m = []
    for depth_m in depths_m:
        known_m = depth_m[depth_m > 0][::17]
        levels = np.unique(np.rint(known_m / unit_m).astype(int))
        if len(levels) > 4 and np.gcd.reduce(levels) >= COARSEST_STEP:
            raise InputError(NOT_DEPTH)
        near_m, median_m = np.percentile(known_m, [NEAR_PERCENTILE, 50])
        if not seen_m and near_m < DOUBTFUL_TABLE_M and median_m > NEAREST_TABLE_M:
            return
        seen_m.append((near_m, median_m))
    if not seen_m:
        raise InputError(ALL_BLANK)
    near_m, median_m = np.array(seen_m).T
    if ((near_m < FURTHEST_TABLE_M) & (median_m > NEAREST_TABLE_M)).mean() < SOUND_SHARE:
        raise InputError(
            f"The scene is {np.median(median_m):.2g} m from the camera, so the depth unit "
            f"({unit_m:g} m, a depth_scale of {1 / unit_m:.0f}) must be wrong. "
            "Most RealSense cameras use 0.001 m, and the D405 0.0001 m."
        )
    if near_m.min() > DOUBTFUL_TABLE_M:
        note(
            f"At the start nothing is nearer than {near_m.min():.1f} m. If the table was, "
            f"the depth unit ({unit_m:g} m) is wrong, and so is every volume."
        )
