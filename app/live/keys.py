"""Key presses, without Enter and without taking Ctrl-C away."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

POLL_S = 0.05


@contextmanager
def on_keys(pressed: Callable[[str], None]) -> Iterator[None]:
    """Calls back from another thread. It does nothing unless a person is at the terminal."""
    if not _at_terminal():
        yield
        return
    done = threading.Event()
    listener = threading.Thread(target=_listen, args=(pressed, done), name="keys", daemon=True)
    listener.start()
    try:
        yield
    finally:
        done.set()
        listener.join()


if sys.platform == "win32":
    import msvcrt

    def _at_terminal() -> bool:
        return sys.stdin.isatty()

    def _listen(pressed: Callable[[str], None], done: threading.Event) -> None:
        while not done.wait(POLL_S):
            if keys := "".join(msvcrt.getwch() for _ in iter(msvcrt.kbhit, 0)):
                pressed(keys)

else:
    import select
    import termios
    import tty

    def _at_terminal() -> bool:
        try:  # a background job that touched the terminal would be stopped
            return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
        except (OSError, ValueError):
            return False

    def _listen(pressed: Callable[[str], None], done: threading.Event) -> None:
        terminal = sys.stdin.fileno()
        usual = termios.tcgetattr(terminal)
        tty.setcbreak(terminal)
        try:
            while not done.is_set():
                if select.select([terminal], [], [], POLL_S)[0]:
                    if not (keys := os.read(terminal, 16)):  # an arrow key is several bytes
                        return
                    pressed(keys.decode(errors="replace"))
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, usual)
