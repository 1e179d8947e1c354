"""Measure a meal, bite by bite, with a RealSense depth camera.

Each name is imported when it is first used, so that `mealscope --help` need not wait for numba.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .app.api import study, validate
    from .app.runner import run
    from .app.session import load_session
    from .app.settings import Settings
    from .app.tracker import Tracker
    from .app.trays.api import compare, measure
    from .files.errors import InputError
    from .stream.recording import open_recording

__all__ = [
    "InputError",
    "Settings",
    "Tracker",
    "compare",
    "load_session",
    "measure",
    "open_recording",
    "run",
    "study",
    "validate",
]

_MODULES = {
    "InputError": ".files.errors",
    "Settings": ".app.settings",
    "Tracker": ".app.tracker",
    "compare": ".app.trays.api",
    "load_session": ".app.session",
    "measure": ".app.trays.api",
    "open_recording": ".stream.recording",
    "run": ".app.runner",
    "study": ".app.api",
    "validate": ".app.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
