"""The RealSense cameras that are plugged in."""

from dataclasses import dataclass
from typing import Any

from ...files.errors import InputError

RETIRED = (
    "The SDK no longer knows the L515 or SR300: record with RealSense Viewer 2.54 or older, and "
    "replay the file."
)
NO_CAMERA = (
    "No RealSense camera was found. Likely causes: a cable that only charges, a hub without power, "
    "missing udev rules on Linux, or a container or virtual machine without the USB device. "
    f"{RETIRED}"
)


@dataclass(frozen=True)
class Device:
    model: str
    serial: str
    usb: str  # the version that the cable and port agreed on, such as "3.2"
    firmware: str

    @property
    def on_usb2(self) -> bool:
        return self.usb.startswith("2")


def sdk() -> Any:
    try:
        import pyrealsense2
    except ModuleNotFoundError:
        raise InputError(
            "Cameras need pyrealsense2, which is not installed; it has wheels for x86 Linux and "
            "Windows only. Record on one of those. Replay works here."
        ) from None
    return pyrealsense2


def list_devices(context: Any = None) -> list[Device]:
    return [describe(handle) for handle in _handles(context or sdk().context())]


def describe(handle: Any) -> Device:
    info = sdk().camera_info
    fields = info.name, info.serial_number, info.usb_type_descriptor, info.firmware_version
    return Device(*(handle.get_info(f) if handle.supports(f) else "unknown" for f in fields))


def find_device(context: Any, serial: str | None) -> Any:
    """The SDK's handle for the camera with this serial, or for the only one."""
    handles = {describe(handle).serial: handle for handle in _handles(context)}
    serials = ", ".join(handles)
    if serial is None and len(handles) > 1:
        raise InputError(f"Several cameras are plugged in. Choose one with --serial: {serials}.")
    if serial is not None and serial not in handles:
        raise InputError(f"No camera has the serial {serial!r}. Plugged in: {serials}.")
    return handles[serial or serials]


def reset_device(context: Any, serial: str) -> None:
    """As if it were plugged in again. It is gone for a second or two."""
    find_device(context, serial).hardware_reset()


def _handles(context: Any) -> list[Any]:
    try:
        handles = list(context.query_devices())
    except RuntimeError as error:
        raise InputError(
            f"A camera is plugged in but cannot be opened ({error}). Close other programs that "
            "use it, and on Linux install the udev rules."
        ) from error
    if not handles:
        raise InputError(NO_CAMERA)
    return handles
