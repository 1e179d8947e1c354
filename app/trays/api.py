"""`measure` and `compare`, as Python programs call them."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ...files.errors import InputError
from ...scene.photos.scale import read_scale
from ..session import Session
from ..settings import Settings
from ..stills.capture import Capture, capture_of
from .sessions import compare_into, measure_into

AnyPath = str | PathLike[str]
Source = AnyPath | Sequence[AnyPath]


def measure(
    source: Source,
    out: AnyPath,
    settings: Settings | None = None,
    *,
    plate_mm: float | None = None,
    coin_mm: float | None = None,
    card: bool = False,
    focal_px: float | None = None,
    depth_scale: float | None = None,
    name_foods: bool | None = None,
) -> Session:
    """As `mealscope measure`: what was served, in a new session.

    `source` is one path or a list: photos of one helping, or a colour picture and its depth.
    """
    settings = settings or Settings()
    scale = read_scale(plate_mm, coin_mm, card) or settings.scale
    capture = Capture(_paths(source), scale, focal_px, depth_scale)
    return measure_into(Path(out), capture, settings, name_foods)


def compare(
    before: Source | None,
    after: Source,
    out: AnyPath,
    settings: Settings | None = None,
    *,
    served: Sequence[str] = (),
    plate_mm: float | None = None,
    coin_mm: float | None = None,
    card: bool = False,
    focal_px: float | None = None,
    depth_scale: float | None = None,
    name_foods: bool | None = None,
) -> Session:
    """As `mealscope compare`: what was served, left and eaten, in a new session.

    Each capture is what `measure` takes, or a folder that it wrote. If `before` is None, the menu's
    standard portions of the `served` foods stand in for it.
    """
    served = [served] if isinstance(served, str) else served
    if before is not None and served:
        raise InputError("The foods served stand in for the first picture. Give one or the other.")
    settings = settings or Settings()
    options = read_scale(plate_mm, coin_mm, card) or settings.scale, focal_px, depth_scale
    first = None if before is None else capture_of(_paths(before), *options)
    second = capture_of(_paths(after), *options)
    return compare_into(Path(out), first, second, settings, served, name_foods)


def _paths(source: Source) -> tuple[Path, ...]:
    if not (paths := [source] if isinstance(source, str | PathLike) else source):
        raise InputError("No picture is given. Give a photo, a recording or a snapshot.")
    return tuple(map(Path, paths))
