"""An ordinary camera that is plugged in, by OpenCV."""

import threading
from collections.abc import Iterator
from time import perf_counter

import cv2

from ..files.errors import InputError
from .frame import Frame

SIZE = 1280, 720  # is asked for; a camera gives the nearest that it has


class Webcam:
    def __init__(self, number: int) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it says nothing useful
        self._number, self._capture = number, cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise InputError(
                f"There is no webcam {number}, or it is in use. Try another number, from 0, and "
                "allow this terminal to use the camera."
            )
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, SIZE[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, SIZE[1])

    def __str__(self) -> str:
        return f"webcam {self._number}"

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        """On the computer's clock, since few webcams have one of their own."""
        first_s = None
        try:
            while not stop.is_set():
                sound, bgr = self._capture.read()
                if not sound:
                    raise InputError(f"The {self} has stopped. Check its cable.")
                now_s = perf_counter()
                first_s = first_s or now_s
                time_s = round(now_s - first_s, 6)
                yield Frame.plain(time_s, time_s, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        finally:
            self._capture.release()
