"""Random foods, by family of shape. A piece is a mesh about the origin, lying as it would rest."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from .shapes import Mesh, ellipsoid, loft, lumpy, unit

BALL = ellipsoid((1, 1, 1), points=40)
RAYS = unit(BALL.vertices_m[:, [2, 0, 1]])  # with the poles on x, a long piece is a row of rings


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def settle(mesh: Mesh, rng: Generator) -> Mesh:
    """The mesh rolled from the way it lies to the nearest pose in which it would stay."""
    points, up = mesh.vertices_m - mesh.centre_m, np.array([0.0, 0.0, 1.0])
    for stride in np.geomspace(0.35, 0.02, 10):
        tries = unit(np.vstack([up, up + stride * rng.normal(size=(12, 3))]))
        up = tries[(points @ tries.T).min(axis=0).argmax()]
    side = unit(np.cross(up, (1, 1e-6, 0)))
    return Mesh(points @ np.column_stack([np.cross(side, up), side, up]), mesh.faces)


def tumble(mesh: Mesh, rng: Generator) -> Mesh:
    """The mesh dropped any way up, and left to settle."""
    turn = cv2.Rodrigues(unit(rng.normal(size=3)) * rng.uniform(0, np.pi))[0]
    return settle(Mesh(mesh.vertices_m @ turn.T, mesh.faces), rng)


def _reach(along: float = 2.0, across: float = 2.0) -> np.ndarray:
    """How far each ray goes in a unit superellipsoid with these squarenesses."""
    x, y, z = np.abs(RAYS.T)
    return (x**along + (y**across + z**across) ** (along / across)) ** (-1 / along)


def _solid(rng: Generator, reach: np.ndarray, radii_m: ArrayLike, lumps: float = 0.05) -> Mesh:
    mesh = Mesh(RAYS * reach[:, None], BALL.faces)
    return lumpy(mesh, rng, rng.uniform(0, lumps), rng.uniform(0.9, 3)).scaled(radii_m)


def _taper(mesh: Mesh, share: float) -> Mesh:
    x = mesh.vertices_m[:, :1]
    return Mesh(mesh.vertices_m * (1 + share * x / np.abs(x).max() * (0, 1, 1)), mesh.faces)


def _bend(mesh: Mesh, angle: float) -> Mesh:
    """The mesh curved sideways, so that its ends differ in heading by this angle."""
    x, y, z = mesh.vertices_m.T
    radius = max(np.ptp(x) / max(angle, 1e-3), 1.2 * y.max())
    arc = (radius - y) * np.exp(1j * x / radius)
    return Mesh(np.column_stack([arc.imag, radius - arc.real, z]), mesh.faces)


def _cut(mesh: Mesh, normal: ArrayLike, keep: float) -> Mesh:
    """What a knife leaves, of the mesh's extent along the normal, pressed flat at the cut."""
    normal = unit(np.asarray(normal, float))
    along = mesh.vertices_m @ normal
    beyond = (along - along.min() - keep * np.ptp(along)).clip(0)
    return Mesh(mesh.vertices_m - beyond[:, None] * normal, mesh.faces)


def _reach_in_balls(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """How far each ray goes until it has left the last of these balls."""
    along = RAYS @ centres.T
    chord = along**2 - (centres**2).sum(axis=1) + radii**2
    return np.where(chord > 0, along + np.sqrt(chord.clip(0)), 0).max(axis=1)


def round_fruit(rng: Generator) -> Mesh:
    """From a grape to a grapefruit, often dimpled at its poles."""
    dimples = rng.uniform(0, 0.3, 2) * (rng.random() < 0.5)
    dent = np.exp((RAYS[:, 2:] * (1, -1) - 1) / rng.uniform(0.03, 0.12)) @ dimples
    radii_m = rng.uniform(0.007, 0.046) * rng.uniform((0.95, 0.92, 0.75), 1.05)
    mesh = _solid(rng, _reach(*[rng.uniform(1.9, 2.4)] * 2) * (1 - dent), radii_m, 0.03)
    return (settle if rng.random() < 0.6 else tumble)(mesh, rng)


def oval(rng: Generator) -> Mesh:
    """Potatoes, eggs, olives, meatballs."""
    radii_m = log_uniform(rng, 0.008, 0.034) * rng.uniform((1, 1, 0.65), (1.7, 1, 1.05))
    mesh = _solid(rng, _reach(*rng.uniform((1.6, 1.9), 2.5)), radii_m, 0.07)
    return settle(_taper(mesh, rng.uniform(0, 0.15)), rng)


def tapered(rng: Generator) -> Mesh:
    """Berries, pears, carrots."""
    radius_m = log_uniform(rng, 0.009, 0.03)
    half_m = min(radius_m * log_uniform(rng, 1, 4), 0.07)
    radii_m = (half_m, radius_m, radius_m * rng.uniform(0.8, 1))
    mesh = _solid(rng, _reach(rng.uniform(1.8, 3.5)), radii_m)
    return settle(_taper(mesh, rng.uniform(0.15, 0.55)), rng)


def bent(rng: Generator) -> Mesh:
    """Sausages, beans, long fruit: straight or curved, blunt or pointed."""
    radius_m = rng.uniform(0.005, 0.021)
    half_m = min(radius_m * rng.uniform(2.2, 6.5), 0.1)
    radii_m = (half_m, radius_m, radius_m * rng.uniform(0.8, 1.05))
    mesh = _solid(rng, _reach(log_uniform(rng, 2, 8), rng.uniform(1.8, 2.4)), radii_m, 0.03)
    mesh = _taper(mesh, rng.uniform(0, 0.15))
    return settle(_bend(mesh, max(rng.uniform(-0.8, 1.9), 0)), rng)


def slab(rng: Generator) -> Mesh:
    """Bread, meat, biscuits, pancakes."""
    across = np.linalg.norm(RAYS[:, :2], log_uniform(rng, 2, 7), axis=1)
    reach = 1 / np.linalg.norm([across, RAYS[:, 2]], log_uniform(rng, 2.5, 12), axis=0)
    half_m = rng.uniform(0.018, 0.055)
    radii_m = (half_m, half_m * rng.uniform(0.55, 1), rng.uniform(0.003, 0.015))
    return settle(_solid(rng, reach, radii_m, 0.04), rng)


def block(rng: Generator) -> Mesh:
    """Dice, chips, sticks."""
    radii_m = log_uniform(rng, 0.005, 0.018) * np.array([log_uniform(rng, 1, 4), 1, 1])
    radii_m = (radii_m * rng.uniform(0.7, 1.1, 3)).clip(max=0.05)
    return settle(_solid(rng, _reach(*[log_uniform(rng, 4, 16)] * 2), radii_m, 0.03), rng)


def wedge(rng: Generator) -> Mesh:
    """A slice of cake, pie or cheese, or a segment of a fruit."""
    if rng.random() < 0.5:
        half = _cut(oval(rng), (0, 0, -1), 0.5)
        return tumble(_cut(half, (0, 1, rng.uniform(0, 0.8)), 0.55), rng)
    radii_m = rng.uniform((0.022, 0.009, 0.005), (0.05, 0.02, 0.025))
    x, y, z = _solid(rng, _reach(12, 12), radii_m, 0.02).vertices_m.T
    narrowing = 1 + 0.9 * x / np.abs(x).max()
    return settle(Mesh(np.column_stack([x, y * narrowing, z]), BALL.faces), rng)


def lobed(rng: Generator) -> Mesh:
    """Nuggets and knobbly roots."""
    lobes = rng.integers(2, 7)
    centres = unit(rng.normal(size=(lobes, 3))) * rng.uniform(0.3, 0.65, (lobes, 1))
    reach = _reach_in_balls(centres, rng.uniform(0.4, 0.7, lobes)).clip(0.55)
    radii_m = log_uniform(rng, 0.012, 0.035) * rng.uniform((1, 0.8, 0.6), (1.5, 1.1, 1))
    return tumble(_solid(rng, reach, radii_m), rng)


def _whole(rng: Generator) -> Mesh:
    return (round_fruit, oval, tapered, bent, bent, slab)[rng.integers(6)](rng)


def sliced(rng: Generator) -> Mesh:
    """With an end cut off and lying as it lay, or halved and fallen on any side."""
    if rng.random() < 0.65:
        return _cut(_whole(rng), rng.normal((1, 0, 0), 0.15), rng.uniform(0.25, 0.85))
    return tumble(_cut(_whole(rng), rng.normal(size=3), rng.uniform(0.4, 0.7)), rng)


def bitten(rng: Generator) -> Mesh:
    mesh = _whole(rng)
    points = mesh.vertices_m.copy()
    for _ in range(rng.integers(1, 4)):
        out = unit(rng.normal(size=3) * (1, 1, 0.3))
        along = points @ out
        aside = np.linalg.norm(
            points - points[along.argmax()] - np.outer(along - along.max(), out), axis=1
        )
        depth_m = min(rng.uniform(0.008, 0.02), 0.4 * np.ptp(along))
        face = along.max() - depth_m * (1 - (aside / rng.uniform(0.014, 0.025)) ** 2)
        points -= np.outer((along - face).clip(0), out)
    return Mesh(points, mesh.faces)


def _turned(rng: Generator, along: ArrayLike, radii: ArrayLike, length_m: float) -> Mesh:
    """A lumpy solid of revolution about x, with its profile given in units of its length."""
    x = np.linspace(0, 1, 30)
    radius = cv2.blur(np.interp(x, np.asarray(along), np.asarray(radii)), (1, 3)).reshape(-1, 1)
    turn = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    rings = np.broadcast_arrays(x[:, None] - 0.5, radius * np.cos(turn), radius * np.sin(turn))
    return lumpy(loft(np.dstack(rings)), rng, 0.04, 0.3).scaled(length_m)


def drumstick(rng: Generator) -> Mesh:
    meat, bone = rng.uniform(0.17, 0.24), rng.uniform(0.05, 0.07)
    radii = (0.02, 0.8 * meat, meat, 0.8 * meat, bone, bone, 1.6 * bone, 0.03)
    mesh = _turned(rng, (0, 0.1, 0.25, 0.42, 0.68, 0.84, 0.93, 1), radii, rng.uniform(0.09, 0.125))
    return settle(mesh.scaled((1, 1, rng.uniform(0.8, 1))), rng)


def floret(rng: Generator) -> Mesh:
    crown, stalk = rng.uniform(0.36, 0.5), rng.uniform(0.1, 0.15)
    radii = (0.05, 0.75 * crown, crown, 0.9 * crown, 1.3 * stalk, stalk)
    return settle(_turned(rng, (0, 0.1, 0.28, 0.42, 0.62, 1), radii, rng.uniform(0.04, 0.065)), rng)


def croissant(rng: Generator) -> Mesh:
    along = np.linspace(0, 1, 15)
    radii = (0.03 + 0.17 * np.sin(np.pi * along) ** 1.5) * (1 + 0.08 * (-1) ** np.arange(15))
    mesh = _cut(_turned(rng, along, radii, rng.uniform(0.1, 0.14)), (0, 0, -1), 0.8)
    return _bend(mesh, rng.uniform(1.5, 2.8))


def doughnut(rng: Generator) -> Mesh:
    ring, turn = np.meshgrid(
        np.linspace(0, 2 * np.pi, 41), np.arange(20) * np.pi / 10, indexing="ij"
    )
    dough = rng.uniform(0.4, 0.65)
    radius, z = 1 + dough * np.cos(turn), dough * rng.uniform(0.85, 1.1) * np.sin(turn)
    mesh = loft(np.dstack([radius * np.cos(ring), radius * np.sin(ring), z]))
    return lumpy(mesh, rng, 0.02, 2).scaled(rng.uniform(0.022, 0.032))


Family = Callable[[Generator], Mesh]
TRAINED: tuple[Family, ...] = (
    *(round_fruit, oval, tapered, bent, slab),
    *(block, wedge, lobed, sliced, bitten),
    *(round_fruit, oval, oval, bent),  # again, as the commonest on a plate
)
HELD_OUT: tuple[Family, ...] = (
    drumstick,
    floret,
    croissant,
    doughnut,
)  # completion never trains on these


def ripples(rng: Generator, shape: tuple[int, ...], cells: float) -> np.ndarray:
    """Smooth noise of about unit variance, whose features are this many cells across."""
    coarse = rng.standard_normal([int(side / cells) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def mound(rng: Generator, x_m: np.ndarray, y_m: np.ndarray, radius_m: float) -> np.ndarray:
    """The thickness of a heap at the origin: a dome, a cone, a moulded cake or a smear."""
    spot = (x_m + 1j * y_m) * np.exp(1j * rng.uniform(0, np.pi)) / radius_m
    out = np.hypot(spot.real, spot.imag * rng.uniform(1, 1.4))
    out *= 1 + rng.uniform(0.02, 0.12) * ripples(rng, out.shape, rng.uniform(8, 20))
    flatness = rng.uniform(1.3, 3) if rng.random() < 0.8 else rng.uniform(3, 8)
    profile = (1 - np.abs(out) ** flatness).clip(0) ** log_uniform(rng, 0.4, 1.4)
    swell = rng.uniform(0.02, 0.18) * ripples(rng, out.shape, rng.uniform(6, 16))
    grain = rng.uniform(0, 0.1) * ripples(rng, out.shape, rng.uniform(1.5, 5))
    return radius_m * rng.uniform(0.1, 0.95) * profile * (1 + swell + grain).clip(0)


def spoon_out(
    rng: Generator, x_m: np.ndarray, y_m: np.ndarray, thickness_m: np.ndarray, spoonfuls: int
) -> np.ndarray:
    """What is left of a heap after pits were dug in it and its side was scraped away."""
    for _ in range(spoonfuls):
        if not thickness_m.any():
            break
        at = (thickness_m * rng.random(thickness_m.shape) ** 6).argmax()
        spot = x_m - x_m.flat[at] + 1j * (y_m - y_m.flat[at])
        spot *= np.exp(1j * rng.uniform(0, np.pi)) / rng.uniform(0.008, 0.022)
        out = np.hypot(spot.real, spot.imag * rng.uniform(1, 1.5))
        pit_m = rng.uniform(0.008, 0.034) * np.exp(-(out ** log_uniform(rng, 2, 8)))
        thickness_m = (thickness_m - pit_m).clip(0)
    return thickness_m
