"""A RealSense that exists only in the SDK, so that the real pipeline runs with no camera."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from ..stream.calibration import Calibration, Lens
from ..stream.frame import Frame
from ..stream.realsense.devices import Device, sdk

D435 = Device("Intel RealSense D435", "000000000435", "3.2", "5.16.0.1")
Mode = tuple[int, int, int]  # width, height and frames a second


class SoftwareCamera:
    """Give `context` to the code under test. Frames go through the first mode of each stream."""

    def __init__(
        self,
        calibration: Calibration,
        fps: int = 30,
        device: Device = D435,
        colour_format: str = "rgb8",
        more_modes: Sequence[Mode] = (),
        context: Any = None,
    ) -> None:
        self._rs = rs = sdk()
        self.calibration, self._colour_format, self._count = calibration, colour_format, 0
        self.handle = rs.software_device()
        info = rs.camera_info
        self.handle.register_info(info.name, device.model)
        self.handle.register_info(info.serial_number, device.serial)
        self.handle.register_info(info.usb_type_descriptor, device.usb)
        self.handle.register_info(info.firmware_version, device.firmware)

        stereo = self.handle.add_sensor("Stereo Module")
        has_own_colour = "D405" not in device.model
        self.sensors = [stereo, self.handle.add_sensor("RGB Camera") if has_own_colour else stereo]
        self.sensors[0].add_read_only_option(rs.option.depth_units, calibration.depth_unit_m)
        self.sensors[0].add_read_only_option(rs.option.stereo_baseline, 50)
        self.sensors[0].add_read_only_option(rs.option.asic_temperature, 30)
        depths = self._offer(0, "z16", calibration.depth, fps, more_modes)
        colours = self._offer(1, colour_format, calibration.colour, fps, more_modes)
        link = rs.extrinsics()
        link.rotation = calibration.colour_from_depth[:3, :3].ravel("F").tolist()
        link.translation = calibration.colour_from_depth[:3, 3].tolist()
        for depth in depths:
            for colour in colours:
                depth.register_extrinsics_to(colour, link)
        self.profiles = depths[0], colours[0]
        self.context = context or rs.context()
        self.plug_in()

    @property
    def streaming(self) -> bool:
        return all(sensor.get_active_streams() for sensor in self.sensors)

    @property
    def plugged_in(self) -> bool:
        return len(self.context.query_devices()) > 0

    def plug_in(self) -> None:
        # A context holds a device only while the list that announced it is alive.
        self._announced = announced = []
        self.context.set_devices_changed_callback(lambda e: announced.append(e.get_new_devices()))
        self.handle.add_to(self.context)

    def unplug(self) -> None:
        """It leaves the context once no pipeline holds it. Until then, just stop sending."""
        self._announced.clear()

    def send(self, frame: Frame, clock_s: float) -> None:
        """For a calibration whose colour and depth share their pixels."""
        units = np.rint(frame.depth_m / np.float32(self.calibration.depth_unit_m))
        self.send_raw(np.where(units < 2**16, units, 0).astype(np.uint16), frame.colour, clock_s)

    def send_raw(
        self,
        depth: np.ndarray | None,
        rgb: np.ndarray | None,
        clock_s: float,
        unit_m: float | None = None,
    ) -> None:
        conversion = {"bgr8": cv2.COLOR_RGB2BGR, "yuyv": cv2.COLOR_RGB2YUV_YUY2}
        if rgb is not None and self._colour_format in conversion:
            rgb = cv2.cvtColor(rgb, conversion[self._colour_format])
        self._count += 1
        for sensor, profile, pixels in zip(self.sensors, self.profiles, (depth, rgb), strict=True):
            if pixels is not None:
                pixels, out = np.ascontiguousarray(pixels), self._rs.software_video_frame()
                out.pixels, out.profile, out.frame_number = pixels, profile, self._count
                out.stride, out.bpp = pixels.strides[:2]
                out.timestamp, out.domain = clock_s * 1000, self._rs.timestamp_domain.hardware_clock
                out.depth_units = unit_m or self.calibration.depth_unit_m
                sensor.on_video_frame(out)

    def _offer(
        self, index: int, form: str, lens: Lens, fps: int, more: Sequence[Mode]
    ) -> list[Any]:
        rs, own, sensor, profiles = self._rs, lens.pinhole, self.sensors[index], []
        sensor.set_metadata(rs.frame_metadata_value.actual_fps, 1000 * fps)
        for width, height, rate in [(own.width, own.height, fps), *more]:
            optics, stream, zoom = rs.intrinsics(), rs.video_stream(), height / own.height
            optics.width, optics.height = stream.width, stream.height = width, height
            optics.fx, optics.fy = own.fx * zoom, own.fy * zoom
            optics.ppx, optics.ppy = own.cx + (width - own.width) / 2, own.cy * zoom
            optics.model = (rs.distortion.brown_conrady, rs.distortion.inverse_brown_conrady)[index]
            optics.coeffs = list(lens.distortion)
            stream.type, stream.uid = (rs.stream.depth, rs.stream.color)[index], index + 1
            stream.fmt, stream.bpp = getattr(rs.format, form), 3 if form in ("rgb8", "bgr8") else 2
            stream.fps, stream.intrinsics = rate, optics
            profiles.append(sensor.add_video_stream(stream, not profiles).as_video_stream_profile())
        return profiles
