"""An app's files, whether in a folder or still in the ZIP archive that it shared."""

import zipfile
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, TypeVar

import msgspec

from ...files.errors import InputError
from ..pictures import MAX_RECORD_BYTES, Damaged

Kind = TypeVar("Kind")
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
AGAIN = "Export it from the app again."


class Export:
    def __init__(self, source: Path | zipfile.ZipFile, paths: dict[str, str]) -> None:
        self._source, self._paths = source, paths

    @property
    def names(self) -> Iterable[str]:
        return self._paths.keys()

    def within(self, folder: str) -> "Export":
        """`folder` ends in a slash, or is empty."""
        inner = {n.removeprefix(folder): p for n, p in self._paths.items() if n.startswith(folder)}
        return Export(self._source, inner)

    def open(self, name: str) -> IO[bytes]:
        if name not in self._paths:
            raise Damaged(f"{name} is missing")
        if isinstance(self._source, Path):
            return (self._source / self._paths[name]).open("rb")
        return self._source.open(self._paths[name])

    def read(self, name: str) -> bytes:
        try:
            with self.open(name) as file:
                blocks = iter(lambda: file.read(2**20), b"")
                data = b"".join(islice(blocks, MAX_RECORD_BYTES // 2**20))
                if file.read(1):
                    raise Damaged(f"{name} is over {MAX_RECORD_BYTES >> 20} MB")
                return data
        except (*ZIP_DAMAGE, ValueError) as error:
            raise Damaged(f"{name} is damaged in its archive") from error

    def read_json(self, name: str, kind: type[Kind]) -> Kind:
        """Only the fields that `kind` names are taken, so a location never is."""
        try:
            return msgspec.json.decode(self.read(name), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise Damaged(f"{name} is damaged or incomplete") from error


def open_export(path: Path) -> Export | None:
    """None if it is neither a folder nor an archive."""
    if path.is_dir():
        # Deep enough for depth/0.png in the folder that unzipping wraps round an export.
        files = (file for pattern in ("*", "*/*", "*/*/*") for file in path.glob(pattern))
        return Export(path, _visible(file.relative_to(path).as_posix() for file in files))
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return None
    try:
        archive = zipfile.ZipFile(path)
    except (*ZIP_DAMAGE, ValueError) as error:
        raise InputError("The archive is cut short or damaged. Copy it again.") from error
    return Export(archive, _visible(archive.namelist()))


def _visible(paths: Iterable[str]) -> dict[str, str]:
    """Without the shadow that macOS gives each file."""
    names = {path.replace("\\", "/"): path for path in paths}
    return {name: path for name, path in names.items() if not PurePosixPath(name).match("._*")}
