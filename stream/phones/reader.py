"""Which app made an export."""

import re
from pathlib import Path

from ...files.errors import InputError
from ..pictures import Damaged, Source
from .export import AGAIN, open_export
from .record3d import read_record3d
from .scanner_app import read_scanner_app
from .stray import read_stray

READERS = {  # by a file that only this app writes, with the export's folder as the group
    r"(.*/|)frame_\d+\.json": read_scanner_app,
    r"(.*/|)odometry\.csv": read_stray,
    r"(.*/|)(?:rgbd/\d+\.depth|depth/\d+\.exr)": read_record3d,
}


def read_phone(path: Path) -> Source | None:
    """None if it is no phone's."""
    if not (export := open_export(path)):
        return None
    found = {
        (marker[1], read)
        for pattern, read in READERS.items()
        for marker in map(re.compile(pattern).fullmatch, export.names)
        if marker
    }
    if len(found) > 1:
        raise InputError(f"It holds {len(found)} captures. Give the folder of one of them.")
    if not found:
        if path.is_dir():
            return None
        raise InputError(
            "The archive holds no LiDAR capture. Export it as All Data from 3D Scanner App, or as "
            ".r3d from Record3D. Unpack any other recording first."
        )
    folder, read = found.pop()
    try:
        return read(export.within(folder))
    except Damaged as error:
        raise InputError(f"{error}. {AGAIN}") from error
