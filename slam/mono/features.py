"""What is recognised from one keyframe to another, and followed through the frames between."""

from dataclasses import dataclass

import cv2
import numpy as np

PX_A_FEATURE = 150  # at most
FAINTEST = 0.008  # SIFT's least contrast: a fifth of the usual, as tables and food are plain
DISTINCT = 0.8  # Lowe's ratio
FLOW_PX, WINDOW_PX = 640, 21  # flow is found in a picture of this length
UNLIKE = 0.75  # of a window's own contrast: a larger residue means that it is hidden


@dataclass(frozen=True)
class Features:
    pixels: np.ndarray  # (n, 2), the strongest first
    descriptors: np.ndarray  # (n, 128) unit vectors


def detect(rgb: np.ndarray, longest_px: int = FLOW_PX) -> Features:
    scale = min(longest_px / max(rgb.shape), 1)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    sift = cv2.SIFT.create(
        grey.size // PX_A_FEATURE, contrastThreshold=FAINTEST, enable_precise_upscale=True
    )
    found, counts = sift.detectAndCompute(grey, None)
    if not found:
        return Features(np.empty((0, 2)), np.empty((0, 128), np.float16))
    pixels = (np.array([each.pt for each in found]) + 0.5) / scale - 0.5
    order = np.lexsort((*pixels.T, [-each.response for each in found]))
    root = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))  # RootSIFT
    return Features(pixels[order], root[order].astype(np.float16))


def match(one: Features, other: Features) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the features that are each other's clear best."""
    if min(len(one.pixels), len(other.pixels)) < 2:
        return np.empty(0, int), np.empty(0, int)
    likeness = one.descriptors.astype(np.float32) @ other.descriptors.astype(np.float32).T
    own, best = np.arange(len(likeness)), likeness.argmax(axis=1)
    most = likeness[own, best]
    mutual = most >= likeness.max(axis=0)[best]
    likeness[own, best] = 0
    kept = mutual & (1 - most < DISTINCT**2 * (1 - likeness.max(axis=1)))
    return own[kept], best[kept]


@dataclass(frozen=True)
class Texture:
    """A picture without its brightness, which optical flow would take for motion."""

    levels: np.ndarray
    scale: float  # its size over the picture's

    @classmethod
    def of(cls, rgb: np.ndarray) -> "Texture":
        grey, scale = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), min(FLOW_PX / max(rgb.shape), 1)
        grey = cv2.resize(grey, None, fx=scale, fy=scale)
        return cls(cv2.addWeighted(grey, 3, cv2.blur(grey, (WINDOW_PX,) * 2), -3, 128), scale)

    def find(
        self, source: "Texture", pixels: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where some pixels of another picture are in this one, and which of them were found.

        That picture is first given the `expected` warp, as flow cannot follow a window that turns.
        """
        if not len(pixels):
            return pixels, np.zeros(0, bool)
        shift, size = (self.scale - 1) / 2, self.levels.shape[::-1]
        small = np.array([[self.scale, 0, shift], [0, self.scale, shift], [0, 0, 1]])
        warp = small @ expected @ np.linalg.inv(small)
        before = cv2.warpPerspective(source.levels, warp, size, borderValue=(128,))
        start = cv2.perspectiveTransform(pixels[None], small @ expected)[0].astype(np.float32)
        criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02
        end, found, residue = cv2.calcOpticalFlowPyrLK(
            before, self.levels, start, start.copy(), winSize=(WINDOW_PX,) * 2, criteria=criteria
        )
        column, row = start.round().clip(0, np.subtract(size, 1)).astype(int).T
        contrast = cv2.blur(cv2.absdiff(before, np.full_like(before, 128)), (WINDOW_PX,) * 2)
        alike = residue.ravel() < UNLIKE * contrast[row, column]
        return (end - shift) / self.scale, (found.ravel() > 0) & alike
