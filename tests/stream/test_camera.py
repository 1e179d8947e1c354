"""The SDK's own pipeline, on a software device."""

import sys
import threading
import time

import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.sim.software_camera import D435, SoftwareCamera
from mealscope.stream.realsense import camera as module
from mealscope.stream.realsense.camera import Camera, Lapse
from mealscope.stream.realsense.devices import Device, list_devices

rs = pytest.importorskip("pyrealsense2")

USB3 = [(1280, 720, 30), (848, 480, 60), (848, 480, 30), (848, 480, 15), (640, 480, 30)]
USB2 = [(1280, 720, 6), (848, 480, 10), (640, 480, 30), (640, 480, 15), (480, 270, 60)]


def test_cameras_are_listed_and_chosen_by_serial(rig):
    first = SoftwareCamera(rig)
    other = Device("Intel RealSense D415", "415", "2.1", "5.12")
    _second = SoftwareCamera(rig, device=other, context=first.context)
    assert set(list_devices(first.context)) == {D435, other}
    assert Camera("415", first.context).device == other
    with pytest.raises(InputError, match="Choose one with --serial"):
        Camera(None, first.context)
    with pytest.raises(InputError, match="No camera has the serial '7'"):
        Camera("7", first.context)


def test_with_no_camera_the_likely_causes_are_named():
    with pytest.raises(InputError, match=r"No RealSense camera.*cable.*udev.*L515"):
        Camera(None, rs.context({"device-mask": int(rs.product_line.sw_only)}))


def test_with_no_sdk_it_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(InputError, match="Replay works"):
        list_devices()


@pytest.mark.parametrize(
    ("usb", "modes", "best"), [("3.2", USB3, (848, 480, 30)), ("2.1", USB2, (640, 480, 15))]
)
def test_the_mode_suits_the_cable(rig, usb, modes, best):
    device = SoftwareCamera(rig, 6, Device("Intel RealSense D455", "1", usb, "5"), more_modes=modes)
    camera = Camera("1", device.context)
    for lens in (camera.calibration.depth, camera.calibration.colour):
        assert (lens.pinhole.width, lens.pinhole.height, camera.fps) == best


def test_a_d405_gets_one_size_and_rate_for_both_streams(rig):
    modes = [(640, 480, 30), (424, 240, 30)]
    device = SoftwareCamera(rig, 6, Device("RealSense D405", "1", "2.1", "5"), more_modes=modes)
    found = Camera("1", device.context).calibration
    assert found.depth.pinhole.width == found.colour.pinhole.width == 424


class Listener:
    """Sends numbered frames, and collects what the camera makes of them."""

    def __init__(self, device):
        self.device, self.camera = device, Camera(D435.serial, device.context)
        self.camera.warm_up()
        self.items, self.stop, self.sent = [], threading.Event(), 0
        self.thread = threading.Thread(target=self._listen, daemon=True)
        self.thread.start()

    def _listen(self):
        for item in self.camera.frames(self.stop):
            self.items.append(item)

    @property
    def frames(self):
        return [item for item in self.items if not isinstance(item, Lapse)]

    def send(self, count, clock_s, units_a_mm=1):
        """Each is repeated until it arrives, since the pipeline may be starting."""
        for i in range(count):
            self.sent += 1
            depth = np.full((48, 64), (500 + self.sent) * units_a_mm, np.uint16)
            colour = np.full((60, 80, 3), (10 * self.sent, 99, 200), np.uint8)
            deadline_s = time.monotonic() + 60
            while len(self.frames) < self.sent:
                assert time.monotonic() < deadline_s
                self.device.send_raw(depth, colour, clock_s + i / 30, 0.001 / units_a_mm)
                time.sleep(0.03)

    def finish(self):
        self.stop.set()
        self.thread.join()
        assert not self.device.streaming
        numbers = [round(frame.depth_m[24, 32] * 1000) - 500 for frame in self.frames]
        assert numbers == list(range(1, self.sent + 1))
        return [item for item in self.items if isinstance(item, Lapse)]


@pytest.fixture
def patient(monkeypatch):
    """A busy machine is not a stall."""
    monkeypatch.setattr(module, "STALL_S", 60)
    monkeypatch.setattr(module, "RESTART_S", 60)


@pytest.mark.parametrize("colour_format", ["rgb8", "yuyv"])
def test_frames_come_registered_and_in_unix_time(rig, colour_format, patient):
    listener = Listener(SoftwareCamera(rig, colour_format=colour_format))
    listener.send(5, 100)
    assert listener.finish() == []
    found = listener.camera.calibration
    np.testing.assert_allclose(found.colour_from_depth, rig.colour_from_depth, atol=1e-6)
    assert found.colour == rig.colour and listener.camera.temperature_c == 30
    last = listener.frames[-1]
    assert last.colour[24, 32].tolist() == pytest.approx([50, 99, 200], abs=3)
    assert last.time_s == pytest.approx(4 / 30, abs=1e-5) and abs(last.stamp_s - time.time()) < 600


@pytest.mark.parametrize("clock_s", [0.0, 1.7e9], ids=["wraps", "jumps"])
def test_a_clock_that_wraps_or_jumps_is_marked(rig, clock_s, patient):
    listener = Listener(SoftwareCamera(rig))
    listener.send(4, 4294.8)
    listener.send(4, clock_s)
    (lapse,) = listener.finish()
    assert "clock" in lapse.reason
    assert [f.time_s for f in listener.frames] == pytest.approx(np.arange(8) / 30, abs=1e-4)


def test_an_unplugged_camera_resumes_with_the_time_that_passed(rig, monkeypatch):
    monkeypatch.setattr(module, "RESTART_S", 0.5)
    device = SoftwareCamera(rig)
    listener = Listener(device)
    listener.send(3, 100)
    device.unplug()
    while device.plugged_in:
        time.sleep(0.05)
    time.sleep(0.7)  # it finds no camera at least once
    device.plug_in()
    listener.send(3, 2)  # its clock starts again
    before, after = listener.frames[2:4]
    assert Lapse(before.time_s, after.time_s, module.STALLED) in listener.finish()
    assert after.time_s - before.time_s > 2


def test_a_depth_unit_that_changes_is_followed(rig, patient):
    listener = Listener(SoftwareCamera(rig))
    listener.send(2, 100)
    listener.send(2, 100.1, units_a_mm=10)
    assert listener.finish() == []


@pytest.fixture
def starts(monkeypatch):
    """When each try to start the camera ended."""
    times_s, start = [], Camera._start

    def timed(camera, queue):
        pipeline = start(camera, queue)
        times_s.append(time.monotonic())
        return pipeline

    monkeypatch.setattr(Camera, "_start", timed)
    return times_s


DEPTH, COLOUR = np.full((48, 64), 700, np.uint16), np.full((60, 80, 3), 99, np.uint8)


def stream_until(done, send):
    for count in range(1500):
        if done():
            return
        send(200 + count / 30)
        time.sleep(1 / 30)
    pytest.fail("it never happened")


@pytest.mark.parametrize("alive", [(DEPTH, None), (None, COLOUR)], ids=["depth", "colour"])
def test_a_camera_with_one_stream_left_is_restarted(rig, alive, starts, monkeypatch):
    monkeypatch.setattr(module, "RESTART_S", 0.5)
    listener = Listener(device := SoftwareCamera(rig))
    listener.send(3, 199.9)
    tries = len(starts)
    stream_until(lambda: len(starts) > tries, lambda clock_s: device.send_raw(*alive, clock_s))
    listener.send(3, 2)
    assert module.STALLED in [lapse.reason for lapse in listener.finish()]
    assert all(frame.colour.any() for frame in listener.frames)


def test_a_slow_camera_gets_longer_on_each_try_and_one_reset(rig, starts, monkeypatch):
    resets = []
    monkeypatch.setattr(module, "RESTART_S", 0.2)
    monkeypatch.setattr(module, "reset_device", lambda *_: resets.append(len(starts)))
    listener = Listener(device := SoftwareCamera(rig))

    def send_once_awake(clock_s):
        if starts and time.monotonic() - starts[-1] > 1.1:
            device.send_raw(DEPTH, COLOUR, clock_s)

    stream_until(lambda: listener.frames, send_once_awake)
    listener.stop.set()
    listener.thread.join()
    assert resets == [2] and len(starts) in (3, 4)


def test_streams_on_two_clocks_are_paired(rig, patient):
    listener = Listener(device := SoftwareCamera(rig))

    def send(clock_s):
        device.send_raw(DEPTH, None, clock_s)
        device.send_raw(None, COLOUR, clock_s + 1.7e9)

    stream_until(lambda: len(listener.frames) > 8, send)
    listener.stop.set()
    listener.thread.join()
    assert all(frame.colour.any() for frame in listener.frames[:8])
