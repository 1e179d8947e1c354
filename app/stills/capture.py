"""Any capture of one moment: photos, a picture and its depth, a snapshot, a recording, a result."""

from dataclasses import dataclass
from pathlib import Path

from ...files.errors import InputError
from ...scene.photos.scale import Scale
from ...stream.realsense.snapshot import is_snapshot
from ...stream.stills import read_still
from ..settings import Settings
from .depth import measure_frame
from .photo import are_photos, measure_photos
from .result import Still
from .stored import CAPTURE, load_still


@dataclass(frozen=True)
class Capture:
    paths: tuple[Path, ...]
    scale: Scale | None = None  # of photos
    focal_px: float | None = None  # of a picture and its depth
    depth_scale: float | None = None

    def __str__(self) -> str:
        return ", ".join(map(str, self.paths))

    @property
    def result(self) -> Path | None:
        """The folder, if `measure` wrote it."""
        path = self.paths[0]
        written = (path / CAPTURE).exists() or (path / "labels.png").exists()
        return path if len(self.paths) == 1 and written else None

    @property
    def is_photos(self) -> bool:
        paired = len(self.paths) == 2 and (self.focal_px, self.depth_scale) != (None, None)
        return not paired and are_photos(self.paths)


def measure_capture(capture: Capture, settings: Settings) -> Still:
    if capture.result:
        return load_still(capture.result)
    if capture.is_photos:
        return measure_photos(capture.paths, settings, capture.scale)
    if len(capture.paths) > 2:
        raise InputError("Give photos only, one recording, or one colour picture and its depth.")
    if capture.scale:
        raise InputError(
            "--plate-mm, --coin-mm and --card are for photos with no depth. "
            "Give only photos, without --focal-px, or leave the option out."
        )
    path, depth = (*capture.paths, None)[:2]
    assert path
    return measure_frame(read_still(path, depth, capture.focal_px, capture.depth_scale), settings)


def capture_of(
    paths: tuple[Path, ...], scale: Scale | None, focal_px: float | None, depth_scale: float | None
) -> Capture:
    """With only the options that bear on it, since a tray's two captures may differ in kind."""
    if are_photos(paths):
        return Capture(paths, scale)
    stated = len(paths) == 1 and not any(map(is_snapshot, paths))  # a recording has its own unit
    return Capture(paths, None, focal_px, None if stated else depth_scale)
