"""Folders in the TUM RGB-D layout, with Open3D's intrinsic.json."""

import json
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from .frame import Frame


def write_tum(frames: Iterable[Frame], folder: Path, depth_scale: int = 5000) -> None:
    """`depth_scale` is units a metre. Depth past the reach of 16 bits is written as unknown."""
    lists = {"rgb": ["# timestamp filename"], "depth": ["# timestamp filename"]}
    for kind in lists:
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for frame in frames:
        depth = np.rint(frame.depth_m * depth_scale)
        depth = np.where(depth < 2**16, depth, 0).astype(np.uint16)
        for kind, suffix, stamp_s, pixels in (
            ("depth", "png", frame.stamp_s, depth),
            ("rgb", "jpg", frame.stamp_s + frame.colour_lag_s, frame.colour[..., ::-1]),
        ):
            name = f"{kind}/{stamp_s:.6f}.{suffix}"
            cv2.imencode(f".{suffix}", pixels)[1].tofile(folder / name)
            lists[kind].append(f"{stamp_s:.6f} {name}")
        if len(lists["depth"]) == 2:
            intrinsics = {
                "width": frame.pinhole.width,
                "height": frame.pinhole.height,
                "intrinsic_matrix": frame.pinhole.matrix.ravel("F").tolist(),
                "depth_scale": depth_scale,
            }
            (folder / "intrinsic.json").write_text(json.dumps(intrinsics, indent=1))
    for kind, lines in lists.items():
        (folder / f"{kind}.txt").write_text("\n".join(lines) + "\n")
