"""Failures that the user can mend, each as one line."""

import errno
import re

from ...files.errors import InputError
from ...files.extras import EXTRAS, how_to_install

DEBIAN_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libidn2.so.0": "libidn2-0",
    "libudev.so.1": "libudev1",
    "libusb-1.0.so.0": "libusb-1.0-0",
}

MORE_MEMORY = "Close other programs, and try again."
REMEDIES = {
    errno.ENOSPC: "Free some space, or give --out a folder on another disk.",
    errno.EDQUOT: "Free some space, or give --out a folder on another disk.",
    errno.EACCES: "Check its permissions, or choose another place.",
    errno.EPERM: "Check its permissions, or choose another place.",
    errno.EIO: "The disk or its connection failed. Check it, and try again.",
    errno.ENOMEM: MORE_MEMORY,
    errno.EROFS: "Choose a place that you can write to.",
}


def explain(error: Exception) -> str | None:
    """The cause and the remedy; None for a fault of ours, which keeps its traceback."""
    missing = re.search(r"([\w.+-]+\.so[\d.]*): cannot open shared object file", str(error))
    match error:
        case InputError():
            return str(error)
        case MemoryError():
            return f"The computer ran out of memory. {MORE_MEMORY}"
        case ModuleNotFoundError(name="pycolmap"):
            return (
                "Plain video needs pycolmap, which is not installed. It has wheels for Windows, "
                "Apple silicon and x86 Linux only: replay the video on one of those."
            )
        case ModuleNotFoundError(name=str(name)) if name in EXTRAS:
            return f"This needs {name}, which is not installed. {how_to_install(EXTRAS[name])}"
        case ImportError() | OSError() if missing:
            package = DEBIAN_PACKAGES.get(missing[1])
            remedy = f"sudo apt install {package}" if package else f"apt-file search {missing[1]}"
            return f"The system library {missing[1]} is missing. On Debian or Ubuntu: {remedy}"
        case UnicodeEncodeError(encoding="utf-8"):  # bytes of a file's name or of an argument
            name = error.object[max(error.start - 30, 0) : error.end + 30]
            return f"The name in {name!a} is not valid UTF-8. Rename it, or type it again."
        case OSError() if error.strerror:
            place = f"{error.filename}: " if error.filename else ""
            return f"{place}{error.strerror}. {REMEDIES.get(error.errno or 0, '')}".strip()
    return None
