"""What `tray.json` holds: the findings of one still or two, for which a ledger has no place."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from ..intake.events import Volume
from ..intake.ledger import total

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


def pooled(parts: list[Helping], sizes: list[float]) -> Helping:
    """Several as one. Errors add in quadrature, and what is unexplained adds whole."""
    size, pairs = sum(sizes), zip(sizes, parts, strict=True)
    known = [
        (own / size, part.eaten, part.unexplained) for own, part in pairs if part.eaten and own
    ]
    if len(parts) == 1 or not known:
        return replace(parts[0], size=size)
    value = sum(weight * share.value for weight, share, _ in known)
    held = sum(weight * unexplained for weight, _, unexplained in known)
    below = math.hypot(*(weight * (share.value - share.low) for weight, share, _ in known))
    above = math.hypot(*(w * (share.high - share.value - more) for w, share, more in known))
    eaten = Share(min(value, 1.0), max(value - below, 0.0), min(value + held + above, 1.0))
    lefts = [(1, part.left) for part in parts if part.left]
    left = total(lefts) if len(lefts) == len(parts) else None
    return replace(parts[0], size=size, eaten=eaten, unexplained=held, left=left)
