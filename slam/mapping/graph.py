"""The pose graph and its Gauss-Newton solver. Open3D's takes seconds to import."""

from dataclasses import dataclass

import numpy as np

from ...stream.frame import Pose
from .. import lie

ITERATIONS = 10
CONVERGED = 1e-6  # metres and radians


@dataclass(frozen=True)
class Edge:
    a: int
    b: int
    a_from_b: Pose
    information: np.ndarray  # 6x6, of a twist in b's frame

    @staticmethod
    def through(
        a: int, a_from_camera: Pose, b: int, b_from_camera: Pose, covariance: np.ndarray
    ) -> "Edge":
        """From one camera's pose in both keyframes, and the covariance of its twist."""
        carry = lie.adjoint(b_from_camera)
        information = np.linalg.inv(carry @ covariance @ carry.T)
        return Edge(a, b, a_from_camera @ lie.inverse(b_from_camera), information)

    def error(self, poses: list[Pose]) -> np.ndarray:
        return lie.log(lie.inverse(poses[self.a] @ self.a_from_b) @ poses[self.b])


def strain(poses: list[Pose], edges: list[Edge]) -> float:
    """The graph's chi-square."""
    return float(sum((error := edge.error(poses)) @ edge.information @ error for edge in edges))


def optimise(poses: list[Pose], edges: list[Edge]) -> list[Pose]:
    """The poses of least strain. The first stays put, and all must be connected to it."""
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import spsolve

    unknowns = np.array([[6 * e.a, 6 * e.b] for e in edges]).repeat(6, 1) + np.tile(range(6), 2)
    places = unknowns.repeat(12, 1).ravel(), np.tile(unknowns, 12).ravel()
    for _ in range(ITERATIONS):
        blocks, gradient = [], np.zeros(6 * len(poses))
        for edge, indices in zip(edges, unknowns, strict=True):
            b_from_a = lie.inverse(poses[edge.b]) @ poses[edge.a]
            jacobian = np.hstack([-lie.adjoint(b_from_a), np.eye(6)])  # for a small error
            blocks.append(jacobian.T @ edge.information @ jacobian)
            gradient[indices] += jacobian.T @ edge.information @ edge.error(poses)
        hessian = coo_array((np.ravel(blocks), places)).tocsc()
        steps = np.asarray(spsolve(hessian[6:, 6:], -gradient[6:])).reshape(-1, 6)
        poses = [poses[0], *(p @ lie.exp(step) for p, step in zip(poses[1:], steps, strict=True))]
        if np.abs(steps).max() < CONVERGED:
            break
    return poses
