"""A scale from a dish that the lab has scanned, which is known in a picture by its glaze."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..dishes.profiles import SAME_GLAZE, Profile, glaze_of
from ..scales import BLUR_M
from ..segment.photo import Outlines
from .edges import colours_of
from .rim import find_rims, main_rim
from .scale import Scale


def scanned_scale(rgb: np.ndarray, outlines: Outlines, profiles: Sequence[Profile]) -> Scale | None:
    """None unless all the round dishes of that glaze are of one size."""
    rounds = [each for each in profiles if each.half_length_m - each.half_width_m < BLUR_M]
    if not (rounds and (rim := main_rim(find_rims(colours_of(rgb), outlines), outlines))):
        return None
    within = np.zeros(outlines.labels.shape, np.uint8)
    cv2.fillConvexPoly(within, rim.outline_px.astype(np.int32), (1,))
    glaze = glaze_of(rgb[(within > 0) & outlines.tableware & (outlines.labels == 0)])
    radii_m = [
        (each.half_length_m + each.half_width_m) / 2
        for each in rounds
        if np.linalg.norm(each.glaze - glaze) < SAME_GLAZE
    ]
    if not radii_m or np.ptp(radii_m) > BLUR_M:
        return None
    return Scale("plate", 2000 * float(np.mean(radii_m)))
