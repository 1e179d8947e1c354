"""A ward's page: who ate too little, and which foods come back."""

from urllib.parse import quote

from ...analysis.tables import Record
from ...analysis.ward import HALF
from .page import render


def ward_page(title: str, tables: dict[str, list[Record]]) -> bytes:
    days = sorted(tables["days"], key=lambda day: day.get("eaten_share", -1))
    trays_of: dict[tuple[str, str], list[Record]] = {}
    for tray in tables["trays"]:
        trays_of.setdefault((tray["participant"], tray["day"]), []).append(tray)
    return render(
        "ward.html",
        title=title,
        trays=tables["trays"],
        trays_of=trays_of,
        days=days,
        waste=tables["waste"],
        half=HALF,
        plots={},
        quote=quote,
    )
