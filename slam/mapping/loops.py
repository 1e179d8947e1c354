"""Closing loops on a second thread, with the same result however fast that thread is."""

import math
from dataclasses import dataclass

from ...stream.frame import Pose
from ...stream.worker import Worker
from ..dense.align import Guess, align
from ..dense.pyramid import pyramid_from
from ..dense.view import View
from .graph import Edge, optimise, strain
from .keyframes import Keyframe, Keyframes
from .places import match, propose_poses

CLOSING_S = 0.66  # of the meal's time, that the second core has for a search
CANDIDATES = 2  # of the places that look most alike, how many are put to the test
MAX_STRAIN = 100.0  # chi-square, 6 degrees of freedom: a loop that adds more is a look-alike


@dataclass(frozen=True)
class Place:
    """A keyframe as the second thread may read it."""

    id: int
    view: View
    keyframe_from_view: Pose


class LoopCloser:
    def __init__(self, atlas: Keyframes) -> None:
        self._atlas = atlas
        self._worker = Worker[tuple[list[Pose], list[Edge]]](CLOSING_S)
        self._unsearched: list[Place] = []
        self._offered: list[Edge] = []
        self._linked: set[frozenset[int]] = set()

    def search_from(self, keyframe: Keyframe, parent_id: int) -> None:
        """Look for older keyframes that saw what this new one sees."""
        self._linked.add(frozenset((keyframe.id, parent_id)))
        place = Place(keyframe.id, keyframe.view.snapshot(), keyframe.keyframe_from_view)
        self._unsearched.append(place)

    def offer(self, edge: Edge) -> None:
        """A loop that tracking came upon, by returning to a keyframe."""
        if (pair := frozenset((edge.a, edge.b))) not in self._linked:
            self._linked.add(pair)
            self._offered.append(edge)

    def tick(self, time_s: float) -> bool:
        """Call once a frame. True if the keyframes have just moved."""
        moved = any(self._take(*closed) for closed in self._worker.due(time_s))
        if self._worker.idle and (self._unsearched or self._offered):
            self._start(time_s)
        return moved

    def close(self) -> None:
        self.tick(math.inf)
        self.tick(math.inf)  # for the search that the first began
        self._worker.close()

    def _start(self, time_s: float) -> None:
        atlas = self._atlas
        places = [Place(k.id, k.view, k.keyframe_from_view) for k in atlas.active.values()]
        searches = [
            (new, [old for old in places if self._may_join(old.id, new.id)])
            for new in self._unsearched
        ]
        edges = atlas.steps + atlas.loops
        self._worker.start(time_s, close_loops, list(atlas.poses), edges, self._offered, searches)
        self._unsearched, self._offered = [], []

    def _may_join(self, old_id: int, new_id: int) -> bool:
        related = self._atlas.origins[old_id] == self._atlas.origins[new_id]
        return related and old_id < new_id and frozenset((old_id, new_id)) not in self._linked

    def _take(self, poses: list[Pose], loops: list[Edge]) -> bool:
        self._linked.update(frozenset((edge.a, edge.b)) for edge in loops)
        if loops:
            self._atlas.loops += loops
            self._atlas.move(poses)
        return bool(loops)


def close_loops(
    poses: list[Pose],
    edges: list[Edge],
    offered: list[Edge],
    searches: list[tuple[Place, list[Place]]],
) -> tuple[list[Pose], list[Edge]]:
    """The optimised poses, and the new loops that the rest of the graph could bear."""
    recognised = [edge for new, older in searches if (edge := recognise(new, older))]
    loops: list[Edge] = []
    for loop in offered + recognised:
        known = edges + loops
        if any({edge.a, edge.b} == {loop.a, loop.b} for edge in known):
            continue
        bent = optimise(poses, [*known, loop])
        if strain(bent, [*known, loop]) < strain(poses, known) + MAX_STRAIN:
            poses = bent
            loops.append(loop)
    return poses, loops


def recognise(new: Place, older: list[Place]) -> Edge | None:
    """The edge to an older place, if features propose one and dense alignment confirms it."""
    matches = [(match(new.view.features, old.view.features), old) for old in older]
    matches.sort(key=lambda found: -len(found[0]))
    for pairs, old in matches[:CANDIDATES]:
        for pose in propose_poses(new.view.features, old.view.features, pairs):
            guess = Guess(pose)
            found = align(new.view.templates, pyramid_from(old.view.finest), guess)
            if found.is_convincing():
                new_from_camera = new.keyframe_from_view @ found.view_from_camera
                covariance = found.covariance(guess.sd, new.view.range_m)
                return Edge.through(
                    new.id, new_from_camera, old.id, old.keyframe_from_view, covariance
                )
    return None
