"""The thing of known size that gives a photo its scale."""

from dataclasses import dataclass
from typing import Literal

from ...files.errors import InputError

CARD_MM = 85.6, 53.98  # ISO/IEC 7810 ID-1
DIAMETERS_MM = {"plate": (60, 500), "coin": (12, 60)}  # a size in cm or inches falls below these

Thing = Literal["plate", "coin", "card"]


@dataclass(frozen=True)
class Scale:
    thing: Thing
    mm: float  # the outer diameter, or a card's length


def read_scale(plate_mm: float | None, coin_mm: float | None, card: bool) -> Scale | None:
    sizes: dict[Thing, float | None] = {"plate": plate_mm, "coin": coin_mm}
    given = [Scale(thing, mm) for thing, mm in sizes.items() if mm is not None]
    given += [Scale("card", CARD_MM[0])] * card
    if len(given) > 1:
        raise InputError("Give only one of --plate-mm, --coin-mm and --card.")
    for scale in given:
        least, most = DIAMETERS_MM.get(scale.thing, (scale.mm, scale.mm))
        if not least <= scale.mm <= most:
            raise InputError(
                f"No {scale.thing} is {scale.mm:g} mm across. "
                f"Give its outer diameter in millimetres, from {least} to {most}."
            )
    return given[0] if given else None
