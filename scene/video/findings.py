"""Findings that come with their amounts, since their foods need no completion."""

from dataclasses import dataclass

from ..findings import Change, Serving


@dataclass(frozen=True, kw_only=True)
class PlainServing(Serving):
    ml: float
    sd_ml: float
    carved: bool  # or else it is guessed from one view
    scaled: bool  # or else the amounts are in no unit, and the doubt says why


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
