"""A simulated meal: its frames, drawn when they are asked for, and its exact truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..files.errors import InputError
from ..stream.frame import Frame, Pinhole, Pose, transform
from .props import person
from .render import Picture, cast_shadows, lens, render
from .room import room, table
from .script import Script
from .sensor import Sensor
from .situations import SITUATIONS

CLOSING_S = 1.5  # nothing moves at the end
SHUTTER_S = 0.008


class Meal:
    """Any moment can be drawn, in any order, and is always drawn the same."""

    def __init__(self, script: Script, pinhole: Pinhole, fps: float, sensor: Sensor) -> None:
        self.pinhole, self.fps, self.sensor = pinhole, fps, sensor
        self.truth = script.truth()
        self.duration_s = script.length_s or script.now_s + CLOSING_S
        self._script = script
        seated = [] if script.camera.worn else script.diners.values()
        people = [body for arm in seated for body in person(arm.x_m, arm.sleeve)]
        self._scenery = [table(script.table), *people, *room(script.rng)]
        # Each is kept, with what it was drawn from, until that changes.
        self._backdrop: tuple[object, Picture] | None = None
        self._latest: tuple[object, Picture] | None = None

    def __len__(self) -> int:
        return round(self.duration_s * self.fps)

    def frames(self) -> Iterator[Frame]:
        return (self.frame(index / self.fps) for index in range(len(self)))

    def world_from_camera(self, time_s: float) -> Pose:
        return self._script.camera.pose(time_s)

    def frame(self, time_s: float) -> Frame:
        picture = self.picture(time_s)
        red, green, blue = self._script.exposure.at(time_s)
        later = np.linalg.inv(self.world_from_camera(time_s + SHUTTER_S))
        ahead_m = transform(later @ picture.world_from_camera, np.array([0, 0, 0.5]))
        across, down = ahead_m[:2] / ahead_m[2] * self.pinhole.fx
        return self.sensor.capture(picture, time_s, (red, green, blue), (across, down))

    def picture(self, time_s: float) -> Picture:
        """The truth of each pixel.

        Bodies are labelled with a food's name, or as dish, cup, utensil, morsel, napkin, arm, head,
        torso, table, room or cover.
        """
        pose, lamp_m = self.world_from_camera(time_s), self._script.lamp_m.at(time_s)
        movable = self._script.bodies(time_s)
        bodies = self._script.camera.bodies(time_s) + movable
        view = (pose.tobytes(), lamp_m)
        scene = (
            view,
            [(body.mesh, body.material, body.world_from_body.tobytes()) for body in bodies],
        )
        if not self._backdrop or self._backdrop[0] != view:
            self._backdrop = view, render(self._scenery, pose, self.pinhole, lamp_m=lamp_m)
        if not self._latest or self._latest[0] != scene:
            self._latest = scene, render(bodies, pose, self.pinhole, self._backdrop[1], lamp_m)
            cast_shadows(self._latest[1], movable, lamp_m)
        return self._latest[1]


def simulate(
    name: str,
    seed: int = 1,
    size: tuple[int, int] = (640, 480),
    fps: float = 15.0,
    sensor: Sensor | None = None,
    duration_s: float = 3600.0,
) -> Meal:
    """One of `SITUATIONS`. The seed alone sets what happens, whatever the size, rate and sensor.

    A given sensor replaces the situation's own. `duration_s` is the length of "endless".
    """
    if name not in SITUATIONS:
        raise InputError(
            f"No simulated meal is called {name!r}. Use one of: {', '.join(SITUATIONS)}."
        )
    script = Script(np.random.default_rng(seed), duration_s if name == "endless" else 0.0)
    SITUATIONS[name](script)
    return Meal(script, lens(*size), fps, sensor or replace(script.sensor, seed=seed))
