"""What a person can do to a meal in review, as `corrections.json` holds it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

LONGEST_S = 1_000_000
Seconds = Annotated[float, Meta(ge=0, le=LONGEST_S)]
Times = Annotated[list[Seconds], Meta(min_length=1, max_length=1000)]
Words = Annotated[str, Meta(max_length=200)]


class Signed(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    tag=str.lower,
    tag_field="edit",
):
    by: Words = ""
    why: Words = ""
    blind: bool = False  # made without seeing the participant or the condition


class Delete(Signed, frozen=True):
    """It was not eaten. The dish still lost the volume, which becomes unexplained."""

    bite_id: int


class Add(Signed, frozen=True):
    bite_id: int
    time_s: Seconds
    food_id: int
    volume_ml: Annotated[float, Meta(gt=0, le=1000)] | None = None


class Retime(Signed, frozen=True):
    bite_id: int
    time_s: Seconds


class Reassign(Signed, frozen=True):
    bite_id: int
    food_id: int


class Split(Signed, frozen=True):
    """It was a bite at each of these times. Their ids count up from `first_id`."""

    bite_id: int
    times_s: Times
    first_id: int


class Recode(Signed, frozen=True):
    """The same for all that was eaten of one food, at a coder's times."""

    food_id: int
    times_s: Times
    first_id: int


class Bound(Signed, frozen=True):
    """The meal's start and end. What went outside them was not eaten in it. The last one holds."""

    start_s: Seconds | None = None
    end_s: Seconds | None = None


class Rename(Signed, frozen=True):
    food_id: int
    name: Words


class Merge(Signed, frozen=True):
    food_id: int
    into_id: int


class Judge(Signed, frozen=True):
    """This share of a food on a tray was eaten, by a person's eye."""

    food_id: int
    share: Annotated[float, Meta(ge=0, le=1)]


class Accept(Signed, frozen=True):
    """The bite was looked at, and is right."""

    bite_id: int


class Tick(Signed, frozen=True):
    """An entry of `review` was looked into. It comes back if its wording or figures change."""

    text: Annotated[str, Meta(max_length=5000)]


Check = Accept | Tick  # these change no figure
Edit = Delete | Add | Retime | Reassign | Split | Recode | Bound | Rename | Merge | Judge | Check


class Corrections(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    format_version: Literal[1]
    edits: Annotated[list[Edit], Meta(max_length=10_000)]  # all of them, in order
    log: str = ""  # SHA-256 of the event log that they correct
    based_on: list[Edit] = []  # the edits already in force in the report that saved these
    saved_before: list[list[Edit]] = []  # by the same page, and perhaps applied since
