"""Where the camera is: on a stand, worn or carried, and what befalls it."""

import numpy as np

from ..stream.frame import Pose
from .materials import Material
from .render import Body
from .shapes import ellipsoid, look_at, place
from .timeline import Track

SWAY_HZ = np.array([0.11, 0.27, 0.6, 1.3])  # posture, breathing, and chewing at the top
SWAY_SHARE = np.array([0.9, 0.7, 0.3, 0.1])
SWAY = np.array([0.009, 0.009, 0.005, 0.035, 0.025, 0.02])  # x, y, z in metres; turn, nod, roll
TURN_S = 1.3  # for a head to turn to or from a glance
_THUMB = ellipsoid((0.08, 0.08, 0.005))


class Camera:
    """It looks at the origin from a bearing (0 is +x; the diner is at -90) and an elevation."""

    def __init__(
        self,
        rng: np.random.Generator,
        bearing_deg: float = 100.0,
        elevation_deg: float = 62.0,
        distance_m: float = 0.52,
        sway: float = 0.0,
    ) -> None:
        self._rng, self._sway = rng, sway
        self._phases = rng.uniform(0, 2 * np.pi, (len(SWAY), len(SWAY_HZ)))
        seat = np.radians([bearing_deg, elevation_deg]) + rng.uniform(-1, 1, 2) * (0.1, 0.04)
        self._seat = Track([*seat, distance_m * rng.uniform(0.97, 1.03)])
        self._offset = Track(np.zeros(6))  # in the order of SWAY
        self._thumb = Track([0.2])
        self.worn = False

    @classmethod
    def on_head(cls, rng: np.random.Generator) -> "Camera":
        camera = cls(rng, bearing_deg=-90, elevation_deg=56, distance_m=0.51, sway=1.0)
        camera.worn = True
        return camera

    def carry_round(self, start_s: float, end_s: float, degrees: float) -> None:
        self._seat.go(start_s, end_s, np.add(self._seat.last, (np.radians(degrees), 0, 0)))

    def tilt_up(self, degrees: float) -> None:
        """For the whole meal."""
        self._offset = Track([0, 0, 0, 0, np.radians(degrees), 0])

    def glance(self, start_s: float, end_s: float, left_deg: float = 50.0) -> None:
        """Looks across the room, where no dish is in view, and is back by `end_s`."""
        home = self._offset.last
        away = np.add(home, (0, -0.03, 0.03, np.radians(left_deg), np.radians(48), 0))
        self._offset.go(start_s, start_s + TURN_S, away)
        self._offset.go(end_s - TURN_S, end_s, home)

    def knock(self, time_s: float) -> None:
        """Jolts the stand, which comes to rest a centimetre or two and a few degrees off."""
        shift = self._rng.choice((-1, 1), 6) * (0.012, 0.008, 0.002, 0.04, 0.02, 0.01)
        self._offset.go(time_s, time_s + 0.35, self._offset.last + shift, bulge=shift)

    def cover(self, start_s: float, end_s: float) -> None:
        self._thumb.go(start_s - 0.3, start_s, [0])
        self._thumb.go(end_s, end_s + 0.3, [0.2])

    def pose(self, time_s: float) -> Pose:
        bearing, elevation, distance_m = self._seat.at(time_s)
        sway = SWAY * (np.sin(2 * np.pi * SWAY_HZ * time_s + self._phases) @ SWAY_SHARE)
        *shift_m, turn, nod, roll = self._offset.at(time_s) + self._sway * sway
        eye_m = place(yaw=bearing, pitch=-elevation)[:3, 0] * distance_m + shift_m
        backward = place(yaw=bearing + turn, pitch=nod - elevation)[:3, 0]
        return look_at(eye_m, eye_m - backward, roll)

    def bodies(self, time_s: float) -> list[Body]:
        """Whatever covers the lens."""
        (aside_m,) = self._thumb.at(time_s)
        if aside_m >= 0.2:
            return []
        pose = self.pose(time_s) @ place(aside_m, 0, 0.035)
        return [Body(_THUMB, Material((40, 18, 14)), pose, "cover")]
