"""Where the camera is."""

from dataclasses import dataclass

from ..stream.frame import Pose


@dataclass(frozen=True)
class Fix:
    world_from_camera: Pose  # the world is the first tracked frame's camera
    keyframe_id: int  # the keyframe that it was measured against
    still: bool  # the camera has not moved since the frame before, and the pose is the same
