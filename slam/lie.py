"""Rigid motions. A twist is (x, y, z) in metres, then a rotation vector in radians."""

import math

import numpy as np

from ..stream.frame import Pose

SMALL_ANGLE_RAD = 1e-4  # below it the closed forms lose digits, and their limits are exact enough
_EYE = np.eye(3)


def hat(vector: np.ndarray) -> np.ndarray:
    """The matrix of the cross product: `hat(a) @ b == cross(a, b)`."""
    x, y, z = vector.tolist()
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def exp(twist: np.ndarray) -> Pose:
    # In scalars, as this runs at every iteration of every alignment.
    u, v, w, x, y, z = twist.tolist()
    a, b, c = _coefficients(math.sqrt(x * x + y * y + z * z))
    p, q, r = y * w - z * v, z * u - x * w, x * v - y * u
    tx = u + b * p + c * (y * r - z * q)
    ty = v + b * q + c * (z * p - x * r)
    tz = w + b * r + c * (x * q - y * p)
    return np.array(
        [
            [1 - b * (y * y + z * z), b * x * y - a * z, b * x * z + a * y, tx],
            [b * x * y + a * z, 1 - b * (x * x + z * z), b * y * z - a * x, ty],
            [b * x * z - a * y, b * y * z + a * x, 1 - b * (x * x + y * y), tz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def log(pose: Pose) -> np.ndarray:
    turn = _rotation_vector(pose[:3, :3])
    _, b, c = _coefficients(math.sqrt(turn @ turn))
    cross = hat(turn)
    shift = np.linalg.solve(_EYE + b * cross + c * cross @ cross, pose[:3, 3])
    return np.concatenate([shift, turn])


def inverse(pose: Pose) -> Pose:
    # Not the transpose: chained through itself, that doubles rounding errors at every frame.
    return np.linalg.inv(pose)


def adjoint(a_from_b: Pose) -> np.ndarray:
    """Carries a twist from frame b to frame a."""
    matrix = np.zeros((6, 6))
    matrix[:3, :3] = matrix[3:, 3:] = a_from_b[:3, :3]
    matrix[:3, 3:] = hat(a_from_b[:3, 3]) @ a_from_b[:3, :3]
    return matrix


def _coefficients(angle: float) -> tuple[float, float, float]:
    if angle < SMALL_ANGLE_RAD:
        return 1 - angle**2 / 6, 1 / 2, 1 / 6
    sine = math.sin(angle)
    return sine / angle, 2 * (math.sin(angle / 2) / angle) ** 2, (angle - sine) / angle**3


def _rotation_vector(r: np.ndarray) -> np.ndarray:
    # cv2.Rodrigues rounds small turns to zero, and scipy's Rotation is slow to import.
    sine_axis = np.array([r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1]]) / 2
    sine, cosine = math.sqrt(sine_axis @ sine_axis), (r[0, 0] + r[1, 1] + r[2, 2] - 1) / 2
    angle = math.atan2(sine, cosine)
    if cosine > 0:
        return sine_axis * (angle / sine if sine else 1.0)
    # Towards a half turn the sine vanishes, but this does not.
    outer = (r + r.T) / 2 - cosine * _EYE
    axis = outer[outer.diagonal().argmax()]
    return axis * math.copysign(angle / np.linalg.norm(axis), axis @ sine_axis)
