"""The few choices that change a result. Each session stores its own."""

from msgspec import Struct

from ..scene.photos.scale import Scale, read_scale


class Settings(Struct, frozen=True):
    completion: str = "auto"  # "symmetry", "network" or "auto"
    weights: str | None = None  # a retrained completion network
    profiles: str | None = None  # a folder of scanned dishes
    menu: str | None = None
    model: str | None = None  # a folder written by `mealscope foods learn`
    head: str | None = None  # a retrained head, which tells food from all else
    plate_mm: float | None = None  # the scale of plain video: the largest round dish's diameter,
    coin_mm: float | None = None  # or a coin's,
    card: bool = False  # or a bank card

    @property
    def scale(self) -> Scale | None:
        return read_scale(self.plate_mm, self.coin_mm, self.card)
