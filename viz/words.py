"""Events and volumes in words, the same in the terminal and the viewer."""

from ..analysis.quality import clock
from ..analysis.tables import Record
from ..intake.events import (
    UNSIZED,
    Account,
    DishChanged,
    Doubt,
    Event,
    Gap,
    Marker,
    Mixed,
    Named,
    Served,
    Transfer,
    Volume,
    Withdrawn,
)
from ..intake.ledger import Ledger

REVISION_ML = 0.5  # a smaller revision is within a bite's own error: logged, and not announced

OUTCOMES = {
    Account.EATEN: "eaten",
    Account.HAND: "taken in hand",
    Account.DISH: "put back",
    Account.DISCARDED: "discarded",
    Account.UNEXPLAINED: "unexplained",
    Account.KITCHEN: "taken away",
}


def amount(volume: Volume) -> str:
    if volume == UNSIZED:
        return "size unknown"
    return f"{volume.ml:z.1f} mL ({volume.low_ml:z.1f} to {volume.high_ml:z.1f})"


def weight_and_energy(summary: Record) -> str:
    """What a menu made of the meal's volume, or for which foods it could make nothing."""
    if summary["eaten_g"] is None:
        foods = [food for food in summary["foods"] if food["eaten_ml"] and food["eaten_g"] is None]
        names = ", ".join(food["name"] or f"food {food['food_id']}" for food in foods)
        remedy = "Each needs a name that has a density in the menu: rename it in the report."
        return names and f"No grams for {names}, so none for the meal. {remedy}"
    amounts = [
        f"{value:.0f} {unit} ({summary[f'eaten_low_{unit}']:.0f} to "
        f"{summary[f'eaten_high_{unit}']:.0f})"
        for unit in ("g", "kcal")
        if (value := summary[f"eaten_{unit}"])  # with nothing eaten, a doubt has no weight
    ]
    return f"By the menu, that is {' and '.join(amounts)}." if amounts else ""


def food_name(ledger: Ledger, food_id: int) -> str:
    named = ledger.names.get(food_id)
    return named.name if named and named.name else f"food {food_id}"


def describe(event: Event, ledger: Ledger) -> str:
    """What an event adds to a ledger that does not hold it yet; empty if that is not news."""
    match event:
        case Served() if event.food_id not in ledger.foods:
            text = f"{food_name(ledger, event.food_id)} served"
            text += f": {amount(event.volume)}" if event.sized else ""
            return _with_doubt(text, event.doubt)
        case Transfer():
            return _describe_transfer(event, ledger)
        case Withdrawn() if event.id in ledger.transfers:
            transfer = ledger.transfers[event.id]
            return f"withdrawn: {_headline(transfer, ledger)} at {clock(transfer.time_s)}"
        case Named() if event.name and event.name != food_name(ledger, event.food_id):
            return f"food {event.food_id} looks like {event.name}"
        case DishChanged():
            return f"dish {event.dish_id} {event.change}"
        case Mixed():
            return "mixed: " + ", ".join(food_name(ledger, each) for each in event.food_ids)
        case Doubt() if event.text and event.topic not in ledger.doubts:
            return f"check: {event.text}"
        case Gap() if not event.food_id:
            return f"nothing seen until {clock(event.end_s)}: {event.reason}"
        case Marker():
            return f"marker: {event.text}"
    return ""


def _describe_transfer(transfer: Transfer, ledger: Ledger) -> str:
    text = _headline(transfer, ledger)
    text += f": {amount(transfer.volume)}" if ledger.foods[transfer.food_id].sized else ""
    if earlier := ledger.transfers.get(transfer.id):
        alike = _headline(earlier, ledger) == _headline(transfer, ledger)
        if alike and abs(earlier.volume.ml - transfer.volume.ml) < REVISION_ML:
            return ""
        text = f"revised: {text}"
    if transfer.unobserved_s:
        start_s, end_s = transfer.unobserved_s
        text += f", unobserved between {clock(start_s)} and {clock(end_s)}"
    if transfer.shared:
        text += ", an even share of several bites"
    return _with_doubt(text, transfer.doubt)


def _headline(transfer: Transfer, ledger: Ledger) -> str:
    name = food_name(ledger, transfer.food_id)
    if transfer.bite and transfer.target is Account.EATEN:
        return f"bite of {name}"
    if transfer.source is Account.KITCHEN:
        return f"{name} added"
    if transfer.source is Account.UNEXPLAINED:
        return f"{name} gained, unexplained"
    return f"{name} {OUTCOMES[transfer.target]}"


def _with_doubt(text: str, doubt: str) -> str:
    return f"{text}; check: {doubt}" if doubt else text
