"""Training pictures: real photos, rendered tables, and each pasted into the other."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ....sim import tableau
from ....sim.families import log_uniform, ripples
from ....sim.render import Picture
from ..backbone import PATCH_PX
from .photos import DISH, NOT_FOOD, OTHER, Labelled

SIDE_PX = 24 * PATCH_PX
SHAPE = (SIDE_PX, SIDE_PX)
ALIKE = 28  # in levels of 255: cut-outs this near in colour may be one food, so are not paired


def training_picture(rng: Generator, photos: Sequence[Labelled]) -> Labelled:
    kind = rng.choice(3, p=(0.3, 0.36, 0.34)) if photos else 1
    if kind == 0:
        scene = _cropped(rng, photos[int(rng.integers(len(photos)))])
        scene = _smeared(rng, scene) if rng.random() < 0.4 else scene
        scene = _served(rng, scene, photos) if rng.random() < 0.25 else scene
    else:
        scene = _labelled(tableau.tableau(rng, 2 * SIDE_PX, with_food=kind == 1))
        scene = _smeared(rng, scene) if rng.random() < (0.15, 0.65)[kind - 1] else scene
        scene = _served(rng, scene, photos) if kind == 2 and rng.random() < 0.85 else scene
    if kind != 1 and rng.random() < 0.3:
        things = _labelled(tableau.stray_things(rng, 2 * SIDE_PX))
        scene = _pasted(rng, scene, things.rgb, things.rgb.max(2) > 0, OTHER)
    return _photographed(rng, scene)


def _labelled(picture: Picture) -> Labelled:
    """At half the size, which smooths its edges as a lens does."""

    def label(name: str) -> int:
        kind, _, number = name.partition(" ")
        return {tableau.FOOD: int(number or 0), tableau.DISH: DISH, tableau.MAT: NOT_FOOD}.get(
            kind, OTHER
        )

    labels = np.array([*(label(body.label) for body in picture.bodies), OTHER], np.int16)
    rgb = cv2.resize(picture.colour, SHAPE, interpolation=cv2.INTER_AREA)
    return Labelled(rgb, labels[picture.body[::2, ::2]])


def _warp(rng: Generator, centre: np.ndarray, scale: float, to: np.ndarray) -> np.ndarray:
    """Any turn and mirror, and the squeeze of a tilted view."""
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), scale)[:, :2]
    linear = np.diag([rng.choice([-1, 1]), min(rng.uniform(0.7, 1.3), 1)]) @ turn
    return np.column_stack([linear, to - linear @ centre])


def _cropped(rng: Generator, photo: Labelled) -> Labelled:
    size = np.array(photo.labels.shape[::-1])
    held = np.argwhere((photo.labels > 0) | (photo.labels == DISH))[:, ::-1]
    centre = (held.mean(0) if len(held) else size / 2) + rng.normal(0, 0.07, 2) * size
    scale = SIDE_PX / size.min() * log_uniform(rng, 0.55, 1.7)
    warp = _warp(rng, centre, scale, np.full(2, SIDE_PX / 2))
    soft = cv2.GaussianBlur(photo.rgb, (0, 0), 0.3 / min(scale, 1))
    edge = cv2.BORDER_REFLECT if rng.random() < 0.6 else cv2.BORDER_CONSTANT
    return Labelled(
        cv2.warpAffine(soft, warp, SHAPE, borderMode=edge),
        cv2.warpAffine(photo.labels, warp, SHAPE, flags=cv2.INTER_NEAREST, borderMode=edge),
    )


def _blob(rng: Generator, at: np.ndarray, radius_px: float) -> np.ndarray:
    """1 at the centre and 0 on a ragged outline."""
    row, column = np.indices(SHAPE)
    wobble = 0.18 * ripples(rng, SHAPE, radius_px) + 0.07 * ripples(rng, SHAPE, radius_px / 4 + 1)
    return 1 - np.hypot(column - at[0], row - at[1]) / radius_px + wobble


def _spot(rng: Generator, labels: np.ndarray) -> np.ndarray:
    """Somewhere well within a dish, if there is one."""
    room = cv2.distanceTransform((labels == DISH).view(np.uint8), cv2.DIST_L2, 3).clip(0, 40) ** 2
    weights = room.ravel().astype(float) + 1e-3
    return np.array(divmod(rng.choice(labels.size, p=weights / weights.sum()), SIDE_PX))[::-1]


def _smeared(rng: Generator, scene: Labelled) -> Labelled:
    """Films, puddles and flecks of sauce, which are not food."""
    rgb = scene.rgb.astype(np.float32)
    for _ in range(rng.integers(1, 4)):
        blob = _blob(rng, _spot(rng, scene.labels), rng.uniform(20, 75))
        grain = ripples(rng, SHAPE, rng.uniform(1.5, 5)) + 0.7 * ripples(rng, SHAPE, 14)
        streaks = cv2.blur(grain, (int(rng.integers(1, 14)), int(rng.integers(1, 4))))
        film = [
            (blob * rng.uniform(2, 20)).clip(0, 1) * (rng.uniform(0.15, 0.7) + 0.06 * grain),
            (3 * blob).clip(0, 1) * (streaks * rng.uniform(0.4, 1.2) + rng.uniform(0, 0.4)),
            (blob > 0) * (2 * (grain - rng.uniform(0.7, 1.8))) + 0.12 * (3 * blob).clip(0, 1),
        ][rng.integers(3)].clip(0, 1.3) * (scene.labels == DISH)
        dye = np.array(tableau.food_material(rng).colour) + 12
        rgb *= (dye / dye.max() * rng.uniform(0.6, 1)) ** film[..., None]
    return Labelled(rgb.astype(np.uint8), scene.labels)


def _served(rng: Generator, scene: Labelled, photos: Sequence[Labelled]) -> Labelled:
    """With real foods cut out and laid on it, whole or as leftovers."""
    colours: list[np.ndarray] = []
    for _ in range(rng.integers(1, 7)):
        photo = photos[int(rng.integers(len(photos)))]
        if not (photo.labels > 0).any():
            continue
        food = photo.labels == rng.choice(np.unique(photo.labels[photo.labels > 0]))
        colour, pixels = photo.rgb[food].mean(0), np.argwhere(food)[:, ::-1]
        if any(np.linalg.norm(colour - other) < ALIKE for other in colours):
            continue
        colours.append(colour)
        core = cv2.erode(food.view(np.uint8), np.ones((3, 3), np.uint8))
        scale = SIDE_PX / min(food.shape) * log_uniform(rng, 0.35, 1.2)
        gain = rng.uniform(0.9, 1.55) * rng.uniform(0.92, 1.08, 3)
        source = (cv2.GaussianBlur(photo.rgb, (0, 0), 0.3 / scale) * gain).clip(0, 255)
        label, at = int(scene.labels.max(initial=0)) + 1, _spot(rng, scene.labels)
        for _ in range(parts := rng.choice([1, 1, 1, 2, 3])):
            warp = _warp(rng, pixels[rng.integers(len(pixels), size=3)].mean(0), scale, at)
            radius_px = rng.uniform(10, 32) if parts > 1 else rng.uniform(22, 80)
            shown = cv2.warpAffine(255 * core, warp, SHAPE) > 127
            shown &= _blob(rng, at, radius_px) > 0
            scene = _pasted(rng, scene, cv2.warpAffine(source, warp, SHAPE), shown, label)
            at = at + rng.normal(0, 1.5 * radius_px, 2)
    return scene


def _pasted(
    rng: Generator, scene: Labelled, rgb: np.ndarray, shown: np.ndarray, label: int
) -> Labelled:
    alpha = cv2.GaussianBlur(shown.astype(np.float32), (0, 0), 0.6)[..., None]
    shadow = cv2.GaussianBlur(
        np.roll(alpha, rng.integers(-4, 5, 2), (0, 1)), (0, 0), rng.uniform(2, 7)
    )
    shaded = scene.rgb * (1 - rng.uniform(0.1, 0.6) * shadow[..., None])
    mixed = (shaded + alpha * (rgb - shaded)).astype(np.uint8)
    return Labelled(mixed, np.where(shown, np.int16(label), scene.labels))


def _photographed(rng: Generator, scene: Labelled) -> Labelled:
    """Under odd light, through a cheap camera, and with the black that privacy leaves."""
    light = rng.uniform(0.7, 1.2) * np.exp(rng.normal(0, 0.05, 3))
    light = light * (1 + rng.uniform(0, 0.12) * ripples(rng, SHAPE, 140))[..., None]
    rgb = 255 * (scene.rgb / 255 * light).clip(0, 1) ** rng.uniform(0.8, 1.2)
    grey = rgb.mean(2, keepdims=True)
    rgb = cv2.GaussianBlur(
        grey + (rgb - grey) * rng.uniform(0.7, 1.15), (0, 0), log_uniform(rng, 0.2, 1)
    )
    rgb += rng.normal(0, rng.uniform(0, 3), rgb.shape)
    labels = scene.labels
    if rng.random() < 0.2:
        black = (ripples(rng, SHAPE, 110) > rng.uniform(0, 1)) & (labels == OTHER)
        black |= _blob(rng, rng.uniform(0, SIDE_PX, 2), rng.uniform(10, 50)) > 0
        rgb, labels = rgb * ~black[..., None], np.where(black, np.int16(OTHER), labels)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 98))]
    stored = cv2.imencode(".jpg", rgb.clip(0, 255).astype(np.uint8)[..., ::-1], quality)[1]
    return Labelled(np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB)), labels)
