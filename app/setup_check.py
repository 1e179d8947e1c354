"""The set-up check: what would spoil the measurement, and what to do about it."""

import math
import shutil
from collections import deque
from pathlib import Path

import numpy as np

from ..intake.events import Doubt, Event
from ..intake.update import DishState, Update
from ..scene.grid.layers import spread
from ..scene.grid.surface import cell_centres_m
from ..stream.frame import Frame, Pose, transform
from ..stream.plane import sample_points

# From the least range at 848x480 plus the height of a fork above the plate, to where the noise
# nears 2.5 mm.
GOOD_RANGE_M = {
    "D405": (0.20, 0.50),
    "D415": (0.45, 0.80),
    "D435": (0.35, 0.70),
    "D436": (0.35, 0.70),
    **dict.fromkeys(("D455", "D456", "D457", "D555"), (0.55, 0.90)),  # one 95 mm baseline
}
ANY_RANGE_M = (0.20, 0.90)
STEEPEST_TILT_DEG = 50  # from straight down; beyond it, food hides more than it shows
MOST_HOLES = 0.3  # of the dish
MOST_NOISE_M = 0.0025
ON_TABLE_M = 0.012
LEAST_IN_VIEW = 0.97  # of the dish
DARK, GLARING, MOST_GLARE = 40, 253, 0.3  # grey levels, and the share of the picture
SLOWEST_SHARE = 0.8  # of the camera's frame rate
LEAST_ANALYSED_FPS = 6
WARMING_C, WARMING_SPAN_S = 2, 120  # the camera's thermometer reads whole degrees
MB_A_MINUTE, LONG_MEAL_MINUTES = 400, 45
CHECK_EVERY_S = 1.0
PATIENCE = 3  # checks in a row before a finding comes or goes: an arm passes sooner
NOT_THE_MEALS = {"disk", "warm-up", "noise", "cut"}  # harmless, or already in the figures
NO_DISH = "No dish is in view. Put the plate in the middle of the picture."

Findings = dict[str, str]  # by kind


class SetupCheck:
    def __init__(self, model: str = "", fps: float = 0, recording_to: Path | None = None) -> None:
        self._range_m = next((r for m, r in GOOD_RANGE_M.items() if m in model), ANY_RANGE_M)
        self._fps, self._folder = fps, recording_to
        self._shown: Findings = {}
        self._recent: deque[Findings] = deque(maxlen=PATIENCE)
        self._temperatures_c: deque[float] = deque(maxlen=round(WARMING_SPAN_S / CHECK_EVERY_S))
        self._last = (0.0, 0)  # the time and the frames captured, at the last check
        self._analysed = self._checks = 0
        self._held: dict[str, tuple[int, float, str]] = {}  # how often, since when, and the words

    def findings(
        self, update: Update, captured: int = 0, temperature_c: float | None = None
    ) -> list[str]:
        """What holds now. Call it for every update; the wording stays the same while it holds."""
        self._analysed += 1
        span_s = update.frame.time_s - self._last[0]
        if span_s >= CHECK_EVERY_S:
            now = look_over(update, self._range_m) | self._warmth(temperature_c) | self._disk()
            now |= self._pace((captured - self._last[1]) / span_s, self._analysed / span_s)
            self._last, self._analysed = (update.frame.time_s, captured), 0
            self._recent.append(now)
            self._shown = {
                kind: text
                for kind, text in (now | self._shown).items()
                if sum(kind in each for each in self._recent)
                >= (1 if kind in self._shown else PATIENCE)
            }
            if update.dishes:
                self._checks += 1
                for kind in now.keys() - NOT_THE_MEALS:
                    count, since_s, _ = self._held.get(kind, (0, update.frame.time_s, ""))
                    self._held[kind] = count + 1, since_s, now[kind]
        return list(self._shown.values())

    def doubts(self) -> list[Event]:
        """What was wrong for most of the meal, and so may have spoilt it."""
        return [
            Doubt(round(since_s, 3), f"set-up {kind}", text)
            for kind, (count, since_s, text) in sorted(self._held.items())
            if count > max(self._checks / 2, PATIENCE)
        ]

    def _pace(self, captured_fps: float, analysed_fps: float) -> Findings:
        if captured_fps < SLOWEST_SHARE * self._fps:
            return {
                "rate": f"The camera gives {captured_fps:.0f} of {self._fps:g} frames a second. "
                "Plug it straight into a USB 3 port, with a short cable."
            }
        if analysed_fps < min(LEAST_ANALYSED_FPS, SLOWEST_SHARE * captured_fps):
            return {
                "load": f"Only {analysed_fps:.0f} frames a second are analysed. Close other "
                "programs and use mains power, or replay the recording afterwards."
            }
        return {}

    def _warmth(self, temperature_c: float | None) -> Findings:
        if temperature_c is not None:
            self._temperatures_c.append(temperature_c)
            if temperature_c - min(self._temperatures_c) >= WARMING_C:
                return {
                    "warm-up": "The camera is still warming up, so its depth drifts. "
                    "Let it run for 10 minutes before a meal."
                }
        return {}

    def _disk(self) -> Findings:
        if self._folder is None or not self._folder.exists():
            return {}
        minutes = shutil.disk_usage(self._folder).free / 1e6 / MB_A_MINUTE
        if minutes >= LONG_MEAL_MINUTES:
            return {}
        return {"disk": f"The disk has room for about {minutes:.0f} minutes. Free some space."}


def look_over(update: Update, range_m: tuple[float, float]) -> Findings:
    """What one frame shows to be wrong."""
    frame, findings = update.frame, _light(update.frame)
    if not frame.has_depth:
        return findings | ({} if update.dishes else {"dish": NO_DISH})
    mount = f"Mount the camera {range_m[0] * 100:.0f} to {range_m[1] * 100:.0f} cm from the plate."
    if update.fix is None or update.world_from_table is None:
        return findings | {"table": f"No table is in view, or it is too near or far. {mount}"}
    camera_from_world = np.linalg.inv(update.fix.world_from_camera)
    table_from_camera = np.linalg.inv(camera_from_world @ update.world_from_table)

    down = max(-table_from_camera[2, 2], 1e-3)
    tilt_deg, distance_m = math.degrees(math.acos(min(down, 1))), table_from_camera[2, 3] / down
    if tilt_deg > STEEPEST_TILT_DEG:
        findings["tilt"] = (
            f"The camera looks {tilt_deg:.0f} degrees from straight down. "
            "Raise it, and tilt it to 30 degrees or less."
        )
    elif not range_m[0] <= distance_m <= range_m[1]:
        side = "near" if distance_m < range_m[0] else "far"
        findings[side] = f"The table is too {side}, at {distance_m * 100:.0f} cm. {mount}"
    if (noise_m := _noise_m(frame, table_from_camera)) > MOST_NOISE_M:
        findings["noise"] = (
            f"The depth is noisy ({noise_m * 1000:.1f} mm). "
            "Move the camera closer, shut out sunlight, and use a matt table or mat."
        )
    if not update.dishes:
        findings["dish"] = NO_DISH
    for dish in update.dishes:
        findings |= _dish(frame, dish, camera_from_world @ dish.world_from_dish)
    return findings


def _light(frame: Frame) -> Findings:
    brightest = np.max([frame.colour[::8, ::8, channel] for channel in range(3)], axis=0)
    known = brightest[brightest > 0]
    if not known.size or np.percentile(known, 90) < DARK:
        return {"dark": "The picture is too dark to tell foods apart. Add light from above."}
    if (known >= GLARING).mean() > MOST_GLARE:
        return {"glare": "The picture is washed out. Dim the light, or shut out sunlight."}
    return {}


def _noise_m(frame: Frame, table_from_camera: Pose) -> float:
    height_m = transform(table_from_camera, sample_points(frame, 8)[0])[:, 2]
    return spread(height_m[np.abs(height_m) < ON_TABLE_M])


def _dish(frame: Frame, dish: DishState, camera_from_dish: Pose) -> Findings:
    layout = dish.snapshot.layout
    some, layers = np.flatnonzero(layout.inside)[::7], cell_centres_m(len(layout.inside))
    cells_m = np.column_stack([each.take(some) for each in (*layers, layout.floor_m)])
    points_m = transform(camera_from_dish, cells_m)
    pixels = np.rint(frame.pinhole.project(points_m[points_m[:, 2] > 0])).astype(int)
    inside = ((pixels >= 0) & (pixels < (frame.pinhole.width, frame.pinhole.height))).all(axis=1)
    column, row = pixels[inside].T
    coloured = frame.colour[row, column].any(axis=1)  # the colour camera's view is the narrower
    if coloured.sum() < LEAST_IN_VIEW * len(cells_m):
        return {"cut": "A dish is partly out of the picture. Move it inwards, or the camera back."}
    if len(row) and (holes := (frame.depth_m[row, column] == 0).mean()) > MOST_HOLES:
        return {
            "holes": f"{holes:.0%} of a dish has no depth. "
            "Use a matt, pale dish, and move lamps that it reflects."
        }
    return {}
