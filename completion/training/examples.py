"""What the network learns from: its input layers, stacked on the answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...scene.grid.surface import Snapshot
from ...sim.families import Family
from ..evidence import gather, owners
from ..network import FEATURES, UNIT_M, features, quarter_turns
from .observe import STEEPEST_DEG, glance, random_rig, snapshot_of
from .scenes import Scene, random_scene

THICKNESS, BOTTOM, HEAP, OWNER = range(FEATURES, FEATURES + 4)
SMALL_CELLS, LARGE_CELLS = 64, 96  # most patches are small; a large one holds a long fruit


def examples_of_a_scene(rng: Generator, families: Sequence[Family]) -> Iterator[np.ndarray]:
    """A random scene from two viewpoints, each by itself, and often from several together."""
    scene = random_scene(rng, LARGE_CELLS if rng.random() < 0.2 else SMALL_CELLS, families)
    for snapshot in snapshots_of(rng, scene):
        if snapshot.layout.food.any():
            yield example(scene, snapshot)


def snapshots_of(rng: Generator, scene: Scene) -> Iterator[Snapshot]:
    for _ in range(2):
        rig, heading = random_rig(rng), rng.uniform(0, 2 * np.pi)
        tilt_deg = STEEPEST_DEG * rng.beta(1.4, 1.2)
        glances = [glance(rng, scene, rig, tilt_deg, heading)]
        yield snapshot_of(rng, scene, glances)
        if rng.random() < 0.22:
            rig = replace(rig, frames=min(rig.frames, 2))
            stride = rng.uniform(0.1, 1.3) * rng.choice([-1, 1])
            for step in range(1, rng.integers(2, 7)):
                tilted_deg = abs(tilt_deg + rng.normal(0, 4))
                glances.append(glance(rng, scene, rig, tilted_deg, heading + step * stride))
            snapshot = snapshot_of(rng, scene, glances)
            # A map may have been seen from more directions than it has kept views of.
            yield replace(snapshot, views=snapshot.views[:: rng.choice([1, 1, 2])])


def example(scene: Scene, snapshot: Snapshot) -> np.ndarray:
    evidence = gather(snapshot, (slice(None), slice(None)))
    is_heap, floor_m = scene.patch(scene.is_heap), snapshot.layout.floor_m
    thickness_m, bottom_m = scene.patch(scene.thickness_m), scene.patch(scene.bottom_m)
    # A heap is measured down to the floor as given: the floor's error has its own interval.
    thickness_m = np.where(is_heap, scene.patch(scene.top_m) - floor_m, thickness_m)
    bottom_m = np.where(is_heap | np.isinf(bottom_m), 0, bottom_m - floor_m).clip(0)
    answers = [thickness_m / UNIT_M, bottom_m / UNIT_M, is_heap, owners(snapshot)]
    stack = np.concatenate([features(evidence), answers], dtype=np.float16)
    return np.rot90(stack, quarter_turns(evidence), axes=(1, 2))
