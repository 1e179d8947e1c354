"""`capture.npz`: a still as `measure` saw it, so that `compare` need not have its pictures."""

import io
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from ...files.atomic import replace_file
from ...files.errors import InputError
from .relief import Relief
from .result import Still, StillFood

CAPTURE = "capture.npz"
LARGEST_MB = 200  # unpacked; a tray of six dishes takes 10


class Contents(msgspec.Struct, frozen=True):
    format_version: Literal[1]
    foods: list[StillFood]
    rims: int
    reliefs: int


def save_still(still: Still, folder: Path) -> None:
    contents = Contents(1, still.foods, len(still.rims_px), len(still.reliefs))
    arrays: dict[str, Any] = {"colour": still.colour, "labels": still.labels}
    arrays["contents"] = np.frombuffer(msgspec.json.encode(contents, enc_hook=_plain), np.uint8)
    arrays |= {f"rim-{index}": rim for index, rim in enumerate(still.rims_px)}
    for index, relief in enumerate(still.reliefs):
        arrays |= {f"{name}-{index}": layer for name, layer in vars(relief).items()}
    np.savez_compressed(packed := io.BytesIO(), **arrays)
    replace_file(folder / CAPTURE, packed.getvalue())


def load_still(folder: Path) -> Still:
    path = folder / CAPTURE
    try:
        with np.load(path) as file:
            if sum(each.file_size for each in file.zip.infolist()) > LARGEST_MB * 1e6:
                raise ValueError(f"it unpacks to over {LARGEST_MB} MB")
            contents = msgspec.json.decode(file["contents"].tobytes(), type=Contents)
            reliefs = [
                Relief(*(_unpacked(file[f"{each.name}-{index}"]) for each in fields(Relief)))
                for index in range(contents.reliefs)
            ]
            rims_px = [file[f"rim-{index}"] for index in range(contents.rims)]
            return Still(file["colour"], file["labels"], contents.foods, rims_px, reliefs)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is missing, damaged or of a later version. Measure the picture again, or give "
            "the picture itself."
        ) from error


def _plain(value: np.generic) -> object:
    return value.item()


def _unpacked(array: np.ndarray) -> Any:
    return array if array.ndim else array.item()
