"""Writes a session's files while the meal goes on, so that a crash loses next to nothing."""

import contextlib
import math
import shutil
from collections.abc import Iterable
from pathlib import Path

import cv2
import msgspec
import numpy as np

from ..files.atomic import replace_file
from ..intake.album import top_view
from ..intake.events import Event
from ..intake.log import LogWriter
from ..intake.update import DishState, Update
from ..stream.frame import Pose
from .film import FilmWriter
from .output import claimed
from .session import EVENTS, INFO, MENU, MESHES, PICTURES, TRAJECTORY, VIEW, About, start_session

POSES_A_WRITE = 30  # about a second of the path is all that a crash can lose
JPEG_QUALITY = 90


class Archive:
    """Things are added in memory. `save` writes them, and keeps whatever it could not write."""

    def __init__(self, folder: Path, about: About, settings: object) -> None:
        self._made_folder = not folder.exists()
        with claimed(folder) as self.folder:
            try:
                self.session = start_session(folder, about, settings)
                self._log = LogWriter(folder / EVENTS)
            except BaseException:
                self._remove_files()
                raise
        self._film = FilmWriter(folder)
        self.dishes: dict[int, DishState] = {}  # each as last seen
        self.first_seen: dict[int, DishState] = {}  # by food id: its dish, when it was served
        self._events: list[Event] = []
        self._log_is_behind = False
        self._pictures: dict[Path, np.ndarray] = {}
        self._poses: list[tuple[float, Pose]] = []
        self._saved_info = self._info = self.session.info

    def add_events(self, events: list[Event]) -> None:
        self._events += events

    def add_note(self, note: str) -> None:
        self.revise(notes=[*self._info.notes, note])

    def revise(self, **changes: object) -> None:
        self._info = msgspec.structs.replace(self._info, **changes)

    def add_pictures(self, update: Update) -> None:
        self._film.add(update)
        for each in update.evidence:
            self._pictures[self.session.transfer_picture(each.transfer_id, "before")] = each.before
            self._pictures[self.session.transfer_picture(each.transfer_id, "after")] = each.after
            if each.changed is not None:
                self._pictures[self.session.change_outline(each.transfer_id)] = each.changed
        for dish in update.dishes:
            if dish.dish_id not in self.dishes:
                first = self.session.dish_picture(dish.dish_id, "first")
                self._pictures[first] = top_view(dish.snapshot)
            self.dishes[dish.dish_id] = dish
            for food_id in dish.shapes:
                self.first_seen.setdefault(food_id, dish)

    def add_pose(self, stamp_s: float, world_from_camera: Pose) -> None:
        self._poses.append((stamp_s, world_from_camera))

    def save(self) -> None:
        if self._events or self._log_is_behind:
            events, self._events, self._log_is_behind = self._events, [], True
            self._log.append(events)
            self._log_is_behind = False
        if self._info is not self._saved_info:
            self._info.save(self.folder)
            self._saved_info = self._info
        for path in list(self._pictures):
            path.parent.mkdir(exist_ok=True)
            encode = _outline_svg if path.suffix == ".svg" else _top_view_jpeg
            path.write_bytes(encode(self._pictures[path]))
            del self._pictures[path]
        self._film.save()
        if len(self._poses) >= POSES_A_WRITE:
            poses, self._poses = self._poses, []  # not kept: `close` writes them all again
            with (self.folder / TRAJECTORY).open("ab") as file:
                file.write(_tum_lines(poses))

    def close(self, trajectory: Iterable[tuple[float, Pose]]) -> None:
        """Save the rest, and put the optimised path in place of the one written on the way."""
        for dish in self.dishes.values():
            last = self.session.dish_picture(dish.dish_id, "last")
            self._pictures[last] = top_view(dish.snapshot)
        with self._log:
            self.save()
        replace_file(self.folder / TRAJECTORY, _tum_lines(trajectory))
        self._film.close()

    def discard(self) -> None:
        """Leave nothing of ours in the way of the next try."""
        self._log.close()
        self._film.close(keep=False)
        self._remove_files()

    def _remove_files(self) -> None:
        for name in (EVENTS, INFO, MENU, TRAJECTORY, VIEW):
            (self.folder / name).unlink(missing_ok=True)
        for name in (PICTURES, MESHES):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        if self._made_folder:
            with contextlib.suppress(OSError):  # a live recording may be in it
                self.folder.rmdir()


def _top_view_jpeg(layer_rgb: np.ndarray) -> bytes:
    """A layer's y runs up the table, and a picture's rows run down."""
    bgr = layer_rgb[::-1, :, ::-1]
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def _outline_svg(cells: np.ndarray) -> bytes:
    """To lay over a top view of any size. It runs outside the cells, and hides none."""
    around = cv2.dilate(cells[::-1].astype(np.uint8), np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    corners = (cv2.approxPolyDP(each, 0.8, closed=True).ravel() for each in contours)
    path = "".join(f"M{' '.join(map(str, each))}Z" for each in corners)
    strokes = "".join(
        f'<path d="{path}" stroke="{colour}" stroke-width="{width}"/>'
        for colour, width in [("#000", 1.5), ("#fff", 0.8)]  # one of them shows on any food
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-.5 -.5 {len(cells)} {len(cells)}" '
        f'fill="none" stroke-linejoin="round">{strokes}</svg>'
    ).encode()


def _tum_lines(trajectory: Iterable[tuple[float, Pose]]) -> bytes:
    lines = []
    for stamp_s, pose in trajectory:
        turn = cv2.Rodrigues(pose[:3, :3])[0].ravel().tolist()
        angle = math.hypot(*turn)
        scale = math.sin(angle / 2) / angle if angle else 0.0
        numbers = [*pose[:3, 3].tolist(), *(each * scale for each in turn), math.cos(angle / 2)]
        lines.append(f"{stamp_s:.6f} {' '.join(f'{each:z.7f}' for each in numbers)}\n")
    return "".join(lines).encode()
