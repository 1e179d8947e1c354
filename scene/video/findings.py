"""Findings that come with their amounts, since their foods need no completion."""

from dataclasses import dataclass

from ..findings import Change, Serving


@dataclass(frozen=True, kw_only=True)
class PlainServing(Serving):
    ml: float | None  # None with no scale, and then the doubt says why
    sd_ml: float


@dataclass(frozen=True)
class Amount:
    """Of a food that came to a dish; negative if it left."""

    food_id: int
    ml: float
    noise_ml: float
    shared_sd: float  # as a share: the error that it has in common with all of that food


@dataclass(frozen=True, kw_only=True)
class PlainChange(Change):
    amounts: list[Amount]
    scaled: bool  # or else they only rank the foods, and tell a bite from a crumb
