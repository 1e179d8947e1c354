"""The rows of a manifest that are trays, with a picture before and one after."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ...analysis.weights import ROW_SUSPECTS
from ...files.errors import InputError
from ...files.row import DECIMAL, Row
from ...scene.photos.scale import Scale, read_scale
from ..session import About
from ..settings import Settings

LEAST_NEED = {"need_kcal": 100, "need_protein_g": 5}  # less is a need for each kg of the body
MOST_KCAL = 6000  # more is in kJ


@dataclass(frozen=True)
class Pair:
    before: tuple[Path, ...]  # with its depth, if that is a file of its own
    after: tuple[Path, ...]
    scale: Scale | None
    focal_px: float | None
    depth_scale: float | None

    def measure(self, out: Path, settings: Settings, served: list[str], about: About) -> None:
        from ..stills.capture import capture_of
        from ..trays.sessions import compare_into

        if not self.after:
            raise InputError("It has no second picture. Take one, or fill in after.")
        options = self.scale, self.focal_px, self.depth_scale
        before = capture_of(self.before, *options) if self.before else None
        compare_into(out, before, capture_of(self.after, *options), settings, served, about=about)


def pair_in(row: Row, path_in: Callable[[Row, str], Path | None]) -> Pair | None:
    if not (side := next(filter(row.text, ("after", "before")), None)):
        return None
    if row.text("recording") or DECIMAL.fullmatch(row.text(side)):
        remedy = next(iter(ROW_SUSPECTS.values()))
        raise row.error(
            side,
            "it is not understood, and could change the result. It names a tray's picture, in a "
            f"row with no recording. If it is a weight: {remedy}, or put 'note' in front.",
        )

    def paths(side: str) -> tuple[Path, ...]:
        colour, depth = path_in(row, side), path_in(row, f"{side}_depth")
        return () if not colour else (colour, depth) if depth else (colour,)

    lens = row.number("focal_px", "px"), row.number("depth_scale")
    return Pair(paths("before"), paths("after"), scale_in(row), *lens)


def scale_in(row: Row) -> Scale | None:
    sizes_mm = row.number("plate_mm", "mm"), row.number("coin_mm", "mm")
    try:
        return read_scale(*sizes_mm, card=False)
    except InputError as error:
        raise row.error("coin_mm" if sizes_mm[0] is None else "plate_mm", str(error)) from None


def needs_in(row: Row) -> dict[str, float | None]:
    # Nobody needs 1.8 kcal, so in 1,800 or 1.800 the mark parts thousands.
    in_thousands = replace(row, marks=frozenset(), thousands=frozenset(".,"))
    needs = {
        "need_kcal": in_thousands.number("need_kcal", "kcal"),
        "need_protein_g": row.number("need_protein_g", "g"),
    }
    for column, need in needs.items():
        if need is not None and not LEAST_NEED[column] <= need <= MOST_KCAL:
            raise row.error(
                column, f"{need:g} is no need for a whole day. Give it in kcal, or in g."
            )
    return needs
