"""An arm that reaches for things, at a person's uneven pace."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..stream.frame import transform
from .materials import STEEL, Material
from .props import ELBOW_M, FORK, UPPER_ARM, forearm, utensil
from .render import Body
from .shapes import Mesh, place, unit
from .timeline import Prop

GRIP = (0.088, 0.0, -0.05, 0.0, 0.5)  # where a utensil's tip is, from the fingers
LOAD_M = (0.075, 0.0, -0.036)  # where a morsel rides on it


@dataclass
class Clock:
    rng: np.random.Generator
    now_s: float = 0.0
    pace: float = 1.0  # below 1, every movement is quicker

    def spend(self, usual_s: float) -> tuple[float, float]:
        """Lets about this long pass. Returns the start and the end."""
        start_s = self.now_s
        self.now_s += usual_s * self.pace * float(self.rng.lognormal(0, 0.12))
        return start_s, self.now_s


class Arm:
    """An arm of someone who sits at `x_m`, or of a waiter who stands at the table's end."""

    def __init__(
        self,
        clock: Clock,
        sleeve: Material,
        x_m: float = 0,
        waiter: bool = False,
        left: bool = False,
    ) -> None:
        self.clock, self.sleeve, self.x_m = clock, sleeve, x_m
        self.mouth_m = np.array([x_m, -0.315, 0.31])
        self.shoulder_m = np.array([-1.1, 0, 0.55] if waiter else [x_m + 0.17, -0.43, 0.16])
        self._pivot_m = np.array([-2, 0] if waiter else [x_m + 0.3, -0.45])  # it points from here
        self._rest_m = np.array([-0.7, 0, 0.22] if waiter else [x_m + 0.2, -0.11, 0.025])
        self._aside_m = self._rest_m if waiter else np.array([x_m + 0.36, -0.3, 0.08])
        if left:  # it holds nothing, and waits at the table's edge
            self.shoulder_m[0], self._pivot_m[0] = x_m - 0.17, x_m - 0.3
            self._rest_m = self._aside_m = np.array([x_m - 0.22, -0.2, 0.025])
        self.held: Mesh | None = None if waiter or left else FORK
        self.cutlery = STEEL
        self.hand = Prop("arm", forearm(sleeve), self._stance(self._rest_m))
        self.tool = Prop("utensil", utensil(self.held), GRIP, self.hand)
        self.load = Prop("morsel", (), (*LOAD_M, 0, 0), self.hand)

    def reach(
        self, tip_m: ArrayLike, usual_s: float = 0.6, arc_m: float = 0.06, pitch: float = 0.0
    ) -> tuple[float, float]:
        """Brings the utensil's tip, or the fingers, to a point."""
        span_s = self.clock.spend(usual_s)
        self.hand.path.go(*span_s, self._stance(tip_m, pitch), (0, 0, arc_m, 0, 0))
        return span_s

    def to_mouth(self) -> tuple[float, float]:
        span_s = self.reach(self.mouth_m, 0.75, arc_m=0.04, pitch=-0.7)
        self.clock.spend(0.25)
        return span_s

    def rest(self, usual_s: float = 1.1) -> None:
        self.reach(self._rest_m + self.clock.rng.normal(0, (0.008, 0.008, 0.002)), arc_m=0.05)
        self.clock.spend(usual_s * float(self.clock.rng.uniform(0.8, 1.3)))

    def use(self, tool: Mesh | None) -> None:
        """Fetches another utensil, or none, from well aside."""
        if tool is not self.held:
            self.reach(self._aside_m, 0.4, arc_m=0.02)
            self.hold(tool)

    def hold(self, tool: Mesh | None) -> None:
        self.held = tool
        self.tool.parts.set(self.clock.now_s, utensil(tool, self.cutlery))

    def bodies(self, time_s: float) -> list[Body]:
        elbow_m = transform(self.hand.pose(time_s), ELBOW_M)
        across_m = self.shoulder_m - elbow_m
        yaw, pitch = np.arctan2(across_m[1], across_m[0]), -np.arcsin(unit(across_m)[2])
        stretched = place(*np.r_[elbow_m, yaw, pitch]) * (np.linalg.norm(across_m), 1, 1, 1)
        parts = [body for prop in (self.hand, self.tool, self.load) for body in prop.bodies(time_s)]
        return [*parts, Body(UPPER_ARM, self.sleeve, stretched, "arm")]

    def _stance(self, tip_m: ArrayLike, pitch: float = 0.0) -> np.ndarray:
        tip = np.asarray(tip_m, float)
        yaw = float(np.arctan2(*(tip[:2] - self._pivot_m)[::-1]))
        lead_m = place(yaw=yaw, pitch=pitch)[:3, :3] @ GRIP[:3] if self.held else 0
        return np.array([*(tip - lead_m), yaw, pitch])
