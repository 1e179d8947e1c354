"""Things that change over time. They are written in order, and can be read at any time."""

from bisect import bisect_right
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..stream.frame import Pose
from .materials import Material
from .portions import Piece, Pile, mesh_of
from .render import Body
from .shapes import Mesh, place

T = TypeVar("T")
Part = tuple[Mesh | Pile | Piece, Material]


class Steps(Generic[T]):
    """A value that holds until it is replaced."""

    def __init__(self, first: T) -> None:
        self._times_s, self._values = [-np.inf], [first]

    def set(self, time_s: float, value: T) -> None:
        assert time_s >= self._times_s[-1], "the past cannot be rewritten"
        self._times_s.append(time_s)
        self._values.append(value)

    def at(self, time_s: float) -> T:
        return self._values[bisect_right(self._times_s, time_s) - 1]


class Track:
    """Numbers that glide from rest to rest with the least jerk, as a hand does."""

    def __init__(self, first: ArrayLike) -> None:
        self.last = np.array(first, float)
        self._moves = Steps((0.0, 0.0, self.last, self.last, np.zeros(1)))

    def go(self, start_s: float, end_s: float, to: ArrayLike, bulge: ArrayLike = 0) -> None:
        """`bulge` is how far from the straight line the move is at its middle."""
        since, self.last = self.last, np.array(to, float)
        self._moves.set(start_s, (start_s, end_s, since, self.last, np.asarray(bulge)))

    def at(self, time_s: float) -> np.ndarray:
        start_s, end_s, since, to, bulge = self._moves.at(time_s)
        if time_s >= end_s or end_s == start_s:
            return to
        phase = (time_s - start_s) / (end_s - start_s)
        share = phase**3 * (10 - 15 * phase + 6 * phase**2)
        return since + share * (to - since) + 4 * share * (1 - share) * bulge


class Prop:
    """A rigid thing, which moves with whatever holds it and is hidden while that is hidden."""

    def __init__(
        self,
        label: str,
        parts: tuple[Part, ...] = (),
        where: ArrayLike = (0, 0, 0, 0, 0),
        holder: "Prop | None" = None,
    ) -> None:
        self.label = label
        self.parts = Steps(parts)
        self.path = Track(where)  # the arguments of `place`, in its holder's frame
        self.holder = Steps(holder)

    def pose(self, time_s: float) -> Pose:
        own, holder = place(*self.path.at(time_s)), self.holder.at(time_s)
        return holder.pose(time_s) @ own if holder else own

    def shown(self, time_s: float) -> bool:
        holder = self.holder.at(time_s)
        return bool(self.parts.at(time_s)) and (not holder or holder.shown(time_s))

    def bodies(self, time_s: float) -> list[Body]:
        if not self.shown(time_s):
            return []
        pose, parts = self.pose(time_s), self.parts.at(time_s)
        return [Body(mesh_of(shape), material, pose, self.label) for shape, material in parts]

    def hand_to(self, time_s: float, holder: "Prop | None") -> None:
        """Changes its holder and leaves it where it is."""
        pose = self.pose(time_s)
        if holder:
            pose = np.linalg.inv(holder.pose(time_s)) @ pose
        yaw, pitch = np.arctan2(pose[1, 0], pose[0, 0]), -np.arcsin(pose[2, 0])
        self.holder.set(time_s, holder)
        self.path.go(time_s, time_s, (*pose[:3, 3], yaw, pitch))
