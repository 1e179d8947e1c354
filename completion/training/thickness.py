"""From a seed and some real stills with depth to the thickness head."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...sim import tableau
from ...stream.frame import Pinhole, transform
from ..outlines.silhouette import silhouette_of
from ..outlines.thickness import FILE, SHAPE_CUES, ThicknessHead, cues_of
from .portraits import portrait

SIDE_PX, SMALLEST_PX = 672, 500
COVERS = ("utensil", "napkin", "arm", "clutter")  # a food that touches one may be partly hidden
PLUMPNESS = (0.04, 1.15)  # from a pancake to a pear that stands; beyond it, part is hidden
RIDGE = 5000.0  # on cues of unit spread
SHAPE_GAIN = 20.0  # the cues of shape are spared the ridge, which is meant for the features
LIKENESS_GAINS = np.array([1, 0.5, 1, 1, 1, 1, 0.5])  # the slant and the pieces count for less
FOLDS = 4


@dataclass(frozen=True)
class Example:
    cues: np.ndarray
    log_plumpness: float
    scene: int  # the examples of one scene are held out together


@dataclass(frozen=True)
class Helping:
    """A food of known volume in a picture."""

    rgb: np.ndarray
    mask: np.ndarray
    pinhole: Pinhole
    up: np.ndarray
    distance_m: float
    ml: float

    def example(self, scene: int, quarters: int = 0) -> Example:
        silhouette = silhouette_of(self.mask, self.pinhole, self.up)
        plumpness = self.ml * 1e-6 / (silhouette.inflated_volume * self.distance_m**3)
        rgb, mask = (np.rot90(each, quarters).copy() for each in (self.rgb, self.mask))
        return Example(
            cues_of(rgb, mask, silhouette), np.log(np.clip(plumpness, *PLUMPNESS)), scene
        )


def rendered_helpings(rng: Generator, close: bool) -> Iterator[Helping]:
    """Each food that is in full view, on one random table or from close by."""
    picture = portrait(rng) if close else tableau.tableau(rng, SIDE_PX)
    rgb = cv2.GaussianBlur(picture.colour, (0, 0), rng.uniform(0.5, 1.2))
    rgb = (rgb * rng.uniform(0.7, 1.15) * rng.normal(1, 0.04, 3)).clip(0, 255).astype(np.uint8)
    covered = np.any([picture.mask(label) for label in COVERS], axis=0)
    covered = np.pad(covered[1:-1, 1:-1], 1, constant_values=True)
    beside = cv2.dilate(covered.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    camera_from_world = np.linalg.inv(picture.world_from_camera)
    for label in sorted({b.label for b in picture.bodies if b.label.startswith(tableau.FOOD)}):
        mask = picture.mask(label)
        if mask.sum() < SMALLEST_PX or (mask & beside).any():
            continue
        meshes = [b.mesh.moved(b.world_from_body) for b in picture.bodies if b.label == label]
        mls = [mesh.volume_ml for mesh in meshes]
        centre_m = np.average([mesh.centre_m for mesh in meshes], axis=0, weights=mls)
        distance_m = float(np.linalg.norm(transform(camera_from_world, centre_m)))
        yield Helping(rgb, mask, picture.pinhole, camera_from_world[:3, 2], distance_m, sum(mls))


def fit(examples: Sequence[Example]) -> ThicknessHead:
    cues, truth, scenes = map(np.array, zip(*(vars(e).values() for e in examples), strict=True))
    held_out, (weights, bias) = np.zeros(len(truth)), _ridge(cues, truth)
    for fold in range(FOLDS):
        out = scenes % FOLDS == fold
        fold_weights, fold_bias = _ridge(cues[~out], truth[~out])
        held_out[out] = cues[out] @ fold_weights + fold_bias - bias
    known = np.column_stack([held_out, cues[:, -SHAPE_CUES:]])
    weights = np.column_stack([weights, np.eye(len(weights))[:, -SHAPE_CUES:]])
    gains = LIKENESS_GAINS / (known.std(axis=0) + 1e-6)
    return ThicknessHead(
        *(each.astype(np.float32) for each in (weights * gains, known * gains, truth))
    )


def _ridge(cues: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    mean, spread = cues.mean(axis=0), cues.std(axis=0) + 1e-6
    spread[-SHAPE_CUES:] /= SHAPE_GAIN
    scaled = (cues - mean) / spread
    normal = scaled.T @ scaled + RIDGE * np.eye(len(mean))
    weights = np.linalg.solve(normal, scaled.T @ (truth - truth.mean())) / spread
    return weights, float(truth.mean() - mean @ weights)


def save(head: ThicknessHead, folder: Path) -> None:
    np.savez_compressed(folder / FILE.name, allow_pickle=False, **asdict(head))
