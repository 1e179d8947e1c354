"""The list of a study's meals, in a review. It shows no result, which could sway the reviewer."""

from dataclasses import dataclass

from .page import render


@dataclass(frozen=True)
class Waiting:
    number: int  # from 0
    name: str
    review: list[str]
    bites: int
    accepted: int
    corrections: int
    error: str


def waiting_page(title: str, meals: list[Waiting]) -> bytes:
    return render("waiting.html", title=title, meals=meals, plots={})
