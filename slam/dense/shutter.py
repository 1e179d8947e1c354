"""When each row of colour was really taken, which matters as soon as the camera moves.

Most colour sensors expose row after row, and their stamps can be off by a constant. No recording
says by how much, so both are learnt from the residuals of the frames that move fast.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...stream.frame import Pinhole, Pose
from .. import lie

PRIOR_SD_S = np.array([0.005, 0.025])  # of the offset and the readout, about zero
LIMITS_S = np.array([[-0.02, 0.0], [0.02, 0.04]])  # a readout takes at most one frame
MEMORY = 0.15  # the share of the frames so far that counts
FRAME_SD_S = 0.01  # what one frame can tell at best, as its velocity is only roughly known


@dataclass(frozen=True)
class Sweep:
    """How the camera moved between one frame's depth and the rows of its colour."""

    velocity: np.ndarray = field(default_factory=lambda: np.zeros(6))  # a twist a second
    stated_lag_s: float = 0.0
    timing_s: np.ndarray = field(default_factory=lambda: np.zeros(2))  # further lag, and readout

    def projections(self, pinhole: Pinhole, camera_from_view: Pose) -> np.ndarray:
        """For `kernels.look_up`: the middle row's projection, and its change from top to bottom."""
        return (pinhole.matrix @ self._motions @ camera_from_view).astype(np.float32)

    @cached_property
    def _motions(self) -> np.ndarray:
        offset_s, readout_s = self.timing_s.tolist()
        middle = lie.exp(-(self.stated_lag_s + offset_s) * self.velocity)
        return np.array([middle, lie.exp(-readout_s * self.velocity) @ middle - middle])[:, :3]


@dataclass(frozen=True)
class Shutter:
    """The evidence so far on the colour's offset and readout time, as normal equations."""

    information: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))
    evidence: np.ndarray = field(default_factory=lambda: np.zeros(2))
    timing_s: np.ndarray = field(default_factory=lambda: np.zeros(2))
    frames: int = 0

    def updated(self, information: np.ndarray, evidence: np.ndarray) -> "Shutter":
        """With one frame's normal equations added.

        Robust weights pull each frame's answer towards the timing that it was aligned with, so
        early answers are the worst, and only the latest part of them is remembered.
        """
        kept = self.frames / (self.frames + 1 / MEMORY)
        discount = np.linalg.inv(np.eye(2) + FRAME_SD_S**2 * information)
        information = kept * self.information + discount @ information
        evidence = kept * self.evidence + discount @ evidence
        timing_s = np.linalg.solve(information + np.diag(PRIOR_SD_S**-2), evidence)
        return Shutter(information, evidence, np.clip(timing_s, *LIMITS_S), self.frames + 1)
