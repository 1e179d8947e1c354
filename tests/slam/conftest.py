"""A small simulated dining room, filmed along any path."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from mealscope.sim.materials import CHINA, SKIN, WOOD, Material
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import room, table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place
from mealscope.stream.frame import Frame, Pinhole

FOODS = [
    ((0.05, 0.0), (0.04, 0.03, 0.025), Material((230, 200, 110), (170, 130, 60), "mottle")),
    ((-0.04, 0.04), (0.02, 0.035, 0.018), Material((70, 140, 50), (20, 60, 20), "grains")),
    ((-0.03, -0.05), (0.04, 0.014, 0.014), Material((150, 70, 40), (90, 40, 25), "mottle")),
]


@dataclass(frozen=True)
class Studio:
    pinhole: Pinhole = field(default_factory=lambda: lens(320, 240))
    sensor: Sensor = field(default_factory=Sensor)
    top: Material = WOOD
    furniture: tuple[Body, ...] = field(default_factory=lambda: (*room(np.random.default_rng(1)),))

    seat = look_at((0, -0.2, 0.45), (0, 0.1, 0))
    served = place(0, 0.1)

    def but(self, **changes) -> "Studio":
        return replace(self, **changes)

    def bare(self) -> "Studio":
        return self.but(top=Material((200, 200, 196)))

    def picture(self, pose, plate=served, arm=None):
        bodies = [table(self.top), *self.furniture]
        if plate is not None:
            bodies.append(Body(PLATE.mesh, CHINA, plate))
            for (x, y), radii, material in FOODS:
                bodies.append(Body(ellipsoid(radii), material, plate @ place(x, y, radii[2])))
        if arm is not None:
            bodies.append(Body(ellipsoid((0.3, 0.045, 0.04)), SKIN, arm))
        return render(bodies[::-1], pose, self.pinhole)

    def frame(self, time_s, pose, **scene) -> Frame:
        return self.sensor.capture(self.picture(pose, **scene), time_s)

    def sway(self, time_s):
        """A diner's head: some centimetres and degrees."""
        x, y, z, u, v, roll = np.sin(time_s * np.array([1.7, 1.1, 2.3, 1.3, 2.0, 1.5]))
        eye = np.array([0, -0.2, 0.45]) + 0.02 * np.array([x, y, z])
        return look_at(eye, (0.03 * u, 0.1 + 0.03 * v, 0), 0.05 * roll)

    def error_mm(self, world_from_camera, pose, first=seat):
        """How far from its true place the camera would see the plate."""
        plate = np.linalg.inv(first) @ self.served[:, 3]
        seen = np.linalg.inv(pose) @ self.served[:, 3]
        return 1000 * float(np.linalg.norm(world_from_camera @ seen - plate))


@pytest.fixture(scope="session")
def studio() -> Studio:
    return Studio()
