"""The few scales in which perception decides.

A rule takes one of these unless physics gives it a figure of its own. What works only with a
share that is tuned to it is too fine a rule for real plates.
"""

import numpy as np

BLUR_M = 0.004  # depth, and the model's outline, misplace an edge by up to this
MARGIN_M = 2 * BLUR_M  # the edge of a change is too shallow to see cell by cell
CLEAR_M = 0.006  # a smaller step in one frame's depth may be noise: four times a stereo camera's
FINGER_M = 0.02  # no ridge of a dish is as wide, and a nudge or an overhang goes no further
STEEP = 1.2  # from this slope on, a cell's height depends on the direction that it is seen from

PATCH_M2 = 2.5e-4  # stereo errors are shared over about this area, so more cells add nothing
SPECK_CELLS = 12  # fewer may be the flicker of an edge
SPOT_CELLS = 25  # a square centimetre: the least that says what a surface is like

OUTLIER_SD = 4.0
LINGER_S = 4.0  # a hand that has come for one bite is gone sooner

HARDLY, FEW, SOME, MOST = 0.05, 0.15, 1 / 3, 0.75


def share(cells: np.ndarray, of: np.ndarray) -> float:
    """How much of the second mask the first one covers; 0 if there is nothing to cover."""
    return np.count_nonzero(cells & of) / max(np.count_nonzero(of), 1)


def mostly(votes: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(votes) > votes.size)
