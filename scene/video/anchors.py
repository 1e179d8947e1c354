"""How a dish hangs from SLAM, so that its camera is known at every frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...slam.mono.bearings import Bearings
from ...stream.frame import Pose, transform
from .sights import Camera

NEAR_M = 0.35  # the points within this of a dish hold it


@dataclass(frozen=True, eq=False)
class OnPicture:
    """Before the map has points: the dish goes wherever the picture is shaken."""

    seen_by: Camera
    warp: np.ndarray
    unit_m = 1.0

    def camera(self, bearings: Bearings) -> Camera:
        return replace(self.seen_by, shake=bearings.warp @ np.linalg.inv(self.warp))


class OnPoints:
    """The dish goes with the points around it, however the map is turned or scaled."""

    def __init__(self, bearings: Bearings, dish_from_camera: Pose, unit_m: float) -> None:
        self._map, self._revision, self.unit_m = bearings.map, bearings.map.revision, unit_m
        self._dish_from_map = dish_from_camera @ _scaled(bearings.camera_from_map, unit_m)
        self._points_m = transform(self._dish_from_map, self._map.points * unit_m)
        away_m = np.linalg.norm(self._points_m, axis=1)
        self._near = away_m < max(NEAR_M, np.median(away_m))

    def camera(self, bearings: Bearings) -> Camera:
        if self._revision != self._map.revision:
            self._revision, count = self._map.revision, len(self._near)
            held = self._near & (self._map.sightings[:count] > 1)
            pairs = self._map.points[:count][held], self._points_m[held]
            for _ in range(2):  # a point that was seen twice may move far at its third sighting
                fit, self.unit_m = cv2.estimateAffine3D(*pairs, force_rotation=True)
                self._dish_from_map = np.vstack([fit, (0, 0, 0, 1)])
                misses_m = np.linalg.norm(
                    transform(self._dish_from_map, pairs[0] * self.unit_m) - pairs[1], axis=1
                )
                pairs = tuple(each[misses_m <= 2 * np.median(misses_m)] for each in pairs)
        map_from_camera = np.linalg.inv(_scaled(bearings.camera_from_map, self.unit_m))
        return Camera(self._map.pinhole, self._dish_from_map @ map_from_camera)


Anchor = OnPicture | OnPoints


def _scaled(pose: Pose, unit_m: float) -> Pose:
    return np.vstack([pose[:3] * (1, 1, 1, unit_m), (0, 0, 0, 1)])
