"""A RealSense camera, live."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ...files.errors import InputError
from ..calibration import Calibration, Lens, is_depth_unit, rigid
from ..clocks import on_one_clock
from ..frame import Frame, Pinhole
from ..pictures import Picture, decode_raw, pair
from ..register import Registration
from ..ros.messages import lens
from ..timeline import Timeline
from .devices import RETIRED, Device, describe, find_device, reset_device, sdk

BEST_SIZE = (848, 480)  # the D400's most accurate depth for the least work, and its widest colour
FASTEST_FPS, SMOOTH_FPS = 30, 15
USB2_BYTES_PER_S = 25e6  # what USB 2 carries without dropping frames
COLOUR_FORMATS = ("rgb8", "bgr8", "yuyv")
SDK_QUEUE = 120  # frames that wait in the SDK while Python is held up: 4 s, in 240 MB
POLL_MS = 100
STALL_S = 1.0
RESTART_S = 3.0  # of silence; most cameras start in half of this
MOST_DOUBLINGS = 3  # of that wait, one for each try that fails: some cameras need over 10 s
TRIES_BEFORE_RESET = 2
THERMOMETER_S = 5.0
STALLED = "the camera stalled or was unplugged"


@dataclass(frozen=True)
class Lapse:
    """A span in which the camera gave nothing that can be trusted."""

    start_s: float
    end_s: float
    reason: str


class Camera:
    def __init__(self, serial: str | None = None, context: Any = None) -> None:
        self._rs = sdk()
        self._context = context or self._rs.context()
        handle = find_device(self._context, serial)
        self.device = describe(handle)
        sensor, depth, colour = _choose_mode(handle, self.device)
        self._modes = [
            (p.stream_type(), p.width(), p.height(), p.format(), p.fps()) for p in (depth, colour)
        ]
        self.fps: int = depth.fps()
        link = depth.get_extrinsics_to(colour)
        self.calibration = Calibration(
            _lens(depth),
            _lens(colour),
            sensor.get_option(self._rs.option.depth_units),
            rigid(np.reshape(link.rotation, (3, 3)).T, np.array(link.translation)),
        )
        self.temperature_c: float | None = None
        self._registration = Registration(self.calibration)
        self._newest_ms: dict[Any, float] = {}  # each stream's last stamp

    def __str__(self) -> str:
        pinhole = self.calibration.depth.pinhole
        name = f"{self.device.model} {self.device.serial}"
        return f"{name}, {pinhole.width}x{pinhole.height} at {self.fps} frames a second"

    def warm_up(self) -> None:
        """Compile now what the first frame needs."""
        depth, colour = self.calibration.depth.pinhole, self.calibration.colour.pinhole
        self._registration.frame(
            0.0,
            Picture(True, 0.0, partial(np.ones, (depth.height, depth.width), np.uint16)),
            Picture(False, 0.0, partial(np.ones, (colour.height, colour.width, 3), np.uint8)),
        )

    def frames(self, stop: threading.Event) -> Iterator[Frame | Lapse]:
        """Until told to stop, through stalls and unpluggings. Stamps are Unix time, and rise."""
        timeline, started_s, heard_s = Timeline(), None, 0.0
        for pictures in self._bursts(stop):
            resumed = started_s is not None
            for depth, colour in pair(on_one_clock(pictures, lambda _: None)):
                last_s, now_s = timeline.time_s, time.monotonic()
                time_s = timeline.advance(depth.stamp_s, now_s - heard_s, idle=resumed)
                if time_s is None:
                    continue
                if resumed:
                    yield Lapse(last_s, time_s, STALLED)
                elif timeline.jumped:
                    yield Lapse(last_s, time_s, "the camera's clock wrapped or jumped")
                elif time_s - last_s > STALL_S:
                    yield Lapse(last_s, time_s, "the computer could not keep up with the camera")
                started_s, heard_s, resumed = started_s or time.time(), now_s, False
                frame = self._registration.frame(time_s, depth, colour)
                yield replace(frame, stamp_s=round(started_s + time_s, 6))

    def _bursts(self, stop: threading.Event) -> Iterator[Iterator[Picture]]:
        """Each runs until a stream falls silent, which is the only sure sign of trouble."""
        queue = self._rs.frame_queue(SDK_QUEUE, keep_frames=True)
        try:
            pipeline = self._start(queue)
        except RuntimeError as error:
            raise InputError(
                f"The {self.device.model} would not start ({error}). Close any other program that "
                "uses it, such as the RealSense Viewer, or plug it in again."
            ) from error
        failed_tries = 0
        try:
            while not stop.is_set():
                doublings = min(failed_tries, MOST_DOUBLINGS) if pipeline else 0
                if first := self._next_of_both(queue, RESTART_S * 2**doublings, stop):
                    failed_tries = 0
                    yield self._burst(first[-2:], queue, pipeline, stop)
                elif not stop.is_set():
                    _stop(pipeline)
                    was_running, pipeline = pipeline is not None, None
                    failed_tries += was_running
                    with suppress(RuntimeError, InputError):  # it is unplugged
                        if was_running and failed_tries == TRIES_BEFORE_RESET:
                            # It is started after the next wait: sooner can crash the SDK.
                            reset_device(self._context, self.device.serial)
                        else:
                            pipeline = self._start(queue)
        finally:
            _stop(pipeline)

    def _burst(
        self, pictures: list[Picture], queue: Any, pipeline: Any, stop: threading.Event
    ) -> Iterator[Picture]:
        measured_s = -THERMOMETER_S
        while pictures:
            yield from pictures
            if time.monotonic() - measured_s > THERMOMETER_S:
                measured_s, self.temperature_c = time.monotonic(), self._temperature_c(pipeline)
            pictures = self._next_of_both(queue, STALL_S, stop)

    def _next_of_both(self, queue: Any, patience_s: float, stop: threading.Event) -> list[Picture]:
        """What comes until each stream has given a new picture; nothing if one does not.

        Patience is spent by polls and frames, not by the clock, so a busy computer is no stall.
        """
        pictures: list[Picture] = []
        while patience_s > 0:
            stopping = stop.is_set()  # what has already arrived is still wanted
            arrived, frame = queue.try_wait_for_frame(0 if stopping else POLL_MS)
            if arrived:
                pictures += self._new_pictures(frame)
                if len({picture.is_depth for picture in pictures}) == 2:
                    return pictures
            elif stopping:
                break
            patience_s -= 1 / self.fps if arrived else POLL_MS / 1000
        return []

    def _new_pictures(self, frame: Any) -> list[Picture]:
        """Depth first. The SDK fills a stalled stream's place with its last picture."""
        pictures, arrival_s = [], time.monotonic()
        for part in frame.as_frameset() if frame.is_frameset() else [frame]:
            stream = part.profile.stream_type()
            if self._newest_ms.get(stream) != part.timestamp:
                self._newest_ms[stream] = part.timestamp
                pictures.append(self._picture(part.as_video_frame(), arrival_s))
        return sorted(pictures, key=lambda picture: not picture.is_depth)

    def _picture(self, frame: Any, arrival_s: float) -> Picture:
        is_depth = frame.profile.stream_type() == self._rs.stream.depth
        # Copied, since the SDK has only a few buffers and stops when they are all held.
        rows = np.array(frame.get_data()).view(np.uint8).reshape(frame.height, -1)
        decode = partial(decode_raw, rows, frame.width, frame.profile.format().name, is_depth)
        # A camera that is reset or plugged in again goes back to its usual unit.
        unit_m = frame.as_depth_frame().get_units() if is_depth else 0
        own_unit_m = unit_m if is_depth_unit(unit_m) else None
        return Picture(is_depth, frame.timestamp / 1000, decode, own_unit_m, arrival_s)

    def _start(self, queue: Any) -> Any:
        rs = self._rs
        find_device(self._context, self.device.serial)  # with no camera, start() blocks for 15 s
        config, pipeline = rs.config(), rs.pipeline(self._context)
        config.enable_device(self.device.serial)
        for mode in self._modes:
            config.enable_stream(*mode)
        for sensor in pipeline.start(config, queue).get_device().query_sensors():
            if sensor.supports(rs.option.auto_exposure_priority):
                with suppress(RuntimeError):  # keep the frame rate in dim light, where allowed
                    sensor.set_option(rs.option.auto_exposure_priority, 0)
        return pipeline

    def _temperature_c(self, pipeline: Any) -> float | None:
        option = self._rs.option.asic_temperature
        with suppress(RuntimeError):
            for sensor in (
                pipeline.get_active_profile().get_device().query_sensors() if pipeline else []
            ):
                if sensor.supports(option):
                    return sensor.get_option(option)
        return None


def _stop(pipeline: Any) -> None:
    if pipeline:
        with suppress(RuntimeError):  # it has been unplugged
            pipeline.stop()


def _choose_mode(handle: Any, device: Device) -> tuple[Any, Any, Any]:
    """The depth sensor, and the best pair of depth and colour profiles that the cable carries."""
    offered = [
        (sensor, profile.as_video_stream_profile())
        for sensor in handle.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.is_video_stream_profile()
    ]
    depths = [(sensor, p) for sensor, p in offered if p.format().name == "z16"]
    colours = [
        (sensor, p)
        for sensor, p in offered
        if p.stream_type().name == "color" and p.format().name in COLOUR_FORMATS
    ]

    def misfit(profile: Any) -> float:
        return float(
            np.abs(np.log(np.divide((profile.width(), profile.height()), BEST_SIZE))).sum()
        )

    def badness(mode: tuple[Any, Any, Any]) -> tuple[float, ...]:
        _, depth, colour = mode
        load = sum(2 * p.width() * p.height() * p.fps() for p in (depth, colour))
        return (
            max(load - USB2_BYTES_PER_S, 0) if device.on_usb2 else 0,
            not SMOOTH_FPS <= depth.fps() <= FASTEST_FPS,
            depth.fps() != colour.fps(),
            misfit(depth),
            misfit(colour),
            abs(depth.fps() - FASTEST_FPS),
            COLOUR_FORMATS.index(colour.format().name),
        )

    def timing(profile: Any) -> tuple[int, int, int]:
        return profile.width(), profile.height(), profile.fps()

    modes = [
        (sensor, depth, colour)
        for (sensor, depth), (colour_sensor, colour) in product(depths, colours)
        if sensor is not colour_sensor or timing(depth) == timing(colour)  # a D405 has one imager
    ]
    if not modes:
        raise InputError(
            f"The {device.model} does not offer both depth and colour. "
            f"Use a D400 camera that has both, or a D555. {RETIRED}"
        )
    return min(modes, key=badness)


def _lens(profile: Any) -> Lens:
    stated = profile.get_intrinsics()
    pinhole = Pinhole(stated.width, stated.height, stated.fx, stated.fy, stated.ppx, stated.ppy)
    return lens(pinhole, stated.model.name, stated.coeffs)
