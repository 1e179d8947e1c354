"""Any recording, as frames."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from .errors import InputError
from .frame import Frame, Pinhole


class Recording:
    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, []
        self.lists = [
            [x.split() for x in (path / n).read_text().splitlines() if x and x[0] != "#"]
            for n in ("depth.txt", "rgb.txt")
        ]

    def __len__(self) -> int:
        return len(self.lists[0])

    def __iter__(self) -> Iterator[Frame]:
        j = json.loads((self.path / "intrinsic.json").read_text())
        m = j["intrinsic_matrix"]
        pinhole = Pinhole(j["width"], j["height"], m[0], m[4], m[6], m[7])
        stamps = np.array([float(t) for t, _ in self.lists[1]])
        for t, name in self.lists[0]:
            k = int(np.abs(stamps - float(t)).argmin())
            depth = cv2.imread(str(self.path / name), cv2.IMREAD_UNCHANGED)
            colour = cv2.imread(str(self.path / self.lists[1][k][1]), cv2.IMREAD_COLOR_RGB)
            depth_m = depth * np.float32(1 / j["depth_scale"])
            time_s = float(t) - float(self.lists[0][0][0])
            yield Frame(time_s, float(t), depth_m, colour, pinhole, float(stamps[k]) - float(t))


def open_recording(path: Path | str) -> Recording:
    if not (Path(path) / "depth.txt").exists():
        raise InputError(f"{path} is not a recording.")
    return Recording(Path(path))
