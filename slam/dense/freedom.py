"""The directions of motion that the pictures leave open, found from the information matrix.

A blank table leaves three, and a round plate on it one. Noise in the normals seems to resist them
all the same, and would pin the camera to the sensor's own fixed pattern. So information that is no
stronger than that noise is thrown away, and the motion so far decides.
"""

import numpy as np

from .. import lie

SPREAD = 0.3  # how far points typically lie from the view's centre, as a share of its range
# False information, as a share of depth's true information: a floor, and a factor on the squared
# noise of the normals. Together they lie just above what simulated blank planes give.
FLOOR, BY_NOISE = 1e-3, 0.6


class Freedom:
    """All six directions are free at first. Each pyramid level may pin some of them."""

    def __init__(self, centre_m: np.ndarray) -> None:
        # Twists are compared by how far they move the scene: each column moves it about a metre.
        view_from_centre = lie.exp(np.concatenate([centre_m, np.zeros(3)]))
        self._basis = lie.adjoint(view_from_centre) / np.repeat([1, SPREAD * centre_m[2]], 3)
        self._free = np.eye(6)  # orthonormal columns, in that basis

    @property
    def count(self) -> int:
        return self._free.shape[1]

    def narrow(self, by_depth: np.ndarray, by_grey: np.ndarray, normal_noise: float) -> None:
        """Given one level's normal equations."""
        if self.count:
            twists = self._basis @ self._free
            strengths, mixes = np.linalg.eigh(twists.T @ (by_depth + by_grey)[:6, :6] @ twists)
            false = (FLOOR + BY_NOISE * normal_noise**2) * np.trace(by_depth[:3, :3])
            self._free = self._free @ mixes[:, strengths <= false]

    def without_free(self, equations: np.ndarray) -> np.ndarray:
        """The 7x8 normal equations, silent about the free directions of a blank plane.

        A lone free direction is the turn of a plate. Its food says little, but more than nothing.
        """
        if self.count < 2:
            return equations
        keep = np.eye(8)
        keep[:6, :6] -= self._basis @ self._free @ self._free.T @ np.linalg.inv(self._basis)
        return keep[:7, :7].T @ equations @ keep
