"""What `tray.json` holds: the findings of one still or two, for which a ledger has no place."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..intake.events import Volume

Fraction = Annotated[float, Meta(ge=0, le=1)]


class Share(Struct, frozen=True):
    """Of what was served, with its 95% interval."""

    value: Fraction
    low: Fraction
    high: Fraction


class Helping(Struct, frozen=True, omit_defaults=True):
    """One served food."""

    food_id: int
    size: Annotated[float, Meta(ge=0)]  # in the tray's `sized_by`
    method: str = ""  # how its volume was measured
    dish: str = ""  # the scanned dish that it lies on
    eaten: Share | None = None
    unexplained: Fraction = 0.0  # missing, and not counted as eaten
    left: Volume | None = None


class Tray(Struct, frozen=True):
    format_version: Literal[1]
    compared: bool  # a single still says only what was served
    sized_by: Literal["volume", "area", "weight"]
    helpings: list[Helping]
    named: bool = False  # names were looked for
