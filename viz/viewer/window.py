"""Rerun's viewer, as a process of its own that follows a growing .rrd file.

Nothing waits for it: if it freezes, only the thread that feeds it stops.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

POLL_S = 0.05  # well under the time between two pictures
PATIENCE_S = 10.0  # at the end, for a viewer that is still starting or catching up
THREADS = 3  # reading the pipe occupies one, and on two cores Rerun would start only that one
NICENESS = 10  # the analysis has first call on the processor
# Rerun has no flag for this, only a saved setting.
NO_UPDATE_CHECK = '{"app": "(app_options:(check_for_updates_on_startup:false))"}'


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform != "linux" or any(os.environ.get(name) for name in names)


def launch(arguments: Sequence[str], port: int | str = "auto") -> subprocess.Popen[bytes]:
    """Start a viewer that talks to nobody. It outlives us, and our Ctrl-C does not reach it."""
    # Its settings are kept apart, so the user's own Rerun stays as she set it.
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mealscope" / "viewer"
    data = home / "Library" / "Application Support" if sys.platform == "darwin" else home
    (data / "rerun").mkdir(parents=True, exist_ok=True)
    (data / "rerun" / "app.ron").write_text(NO_UPDATE_CHECK)
    private = {"HOME" if sys.platform == "darwin" else "XDG_DATA_HOME": str(home)}
    environment = os.environ | private | {"CI": "true"}  # Rerun sends no analytics from CI
    environment.pop("FORCE_RERUN_ANALYTICS", None)
    options = ["--bind", "127.0.0.1", "--port", str(port), "--hide-welcome-screen"]
    options += ["--memory-limit", "25%", "--threads", str(THREADS)]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "rerun_cli", *options, *arguments],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
        creationflags=subprocess.CREATE_NEW_PROCESS_GROUP if sys.platform == "win32" else 0,
    )
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):  # we are nicer than that already
            os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
    return process


class Window:
    def __init__(self, rrd: Path, say: Callable[[str], None]) -> None:
        self._rrd, self._say = rrd, say
        self._whole = threading.Event()
        self._feeder = threading.Thread(target=self._feed, name="viewer feed", daemon=True)
        self._feeder.start()

    def close(self) -> None:
        """Call this once the file is whole. The window stays open."""
        self._whole.set()
        self._feeder.join(PATIENCE_S)

    def _feed(self) -> None:
        try:
            pipe = launch(["-"]).stdin
            assert pipe is not None
            with self._rrd.open("rb") as file, contextlib.closing(pipe):
                while True:
                    whole = self._whole.is_set()
                    if data := file.read(1 << 20):
                        pipe.write(data)
                        pipe.flush()
                    elif whole:
                        return
                    else:
                        self._whole.wait(POLL_S)
        except OSError:
            self._say(
                "The viewer was closed, or could not start. The measuring goes on; "
                f"to see it later: mealscope view {self._rrd.parent}"
            )
