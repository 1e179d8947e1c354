"""What the ledger cannot settle, in words: when, about how much, and what to do."""

from collections.abc import Iterator, Sequence

from ..scene.findings import FASTEST_ML_PER_S, OutOfSight
from ..scene.segment.verdict import MORSEL_ML
from ..scene.track.hands import TRIP_S
from ..scene.track.servings import UNKNOWN_THING
from .events import Account, Doubt, Gap, Transfer
from .handling import MOUTHFUL_ML, NETTED, NO_HAND, NOT_PUT_BACK, SUNK
from .ledger import Ledger, total_of

MATTERING_SHARE = 0.04  # of the eaten total: its usual error
MOST_AIR = 0.5  # of a heap: loose grains are packed to about 0.55
WEIGH = "Weigh what is left, or look at the recording and correct the bites."


def of_food_out_of_sight(span: OutOfSight, ledger: Ledger) -> Iterator[Gap | Doubt]:
    """A food that is seen again has been measured again, so its absence is only a gap."""
    start_s, end_s, food_id = round(span.start_s, 3), round(span.end_s, 3), span.food_id
    if food_id not in ledger.foods:
        return
    yield Gap(start_s, end_s, f"food {food_id} was out of sight", food_id)
    topic = f"unseen {food_id}"
    if span.seen_again or not span.hidden_ml:
        yield from [Doubt(end_s, topic, "")] * (topic in ledger.doubts)
        return
    could_ml = MOUTHFUL_ML * span.visits if span.visits else FASTEST_ML_PER_S * (end_s - start_s)
    ml = min(could_ml, span.hidden_ml)
    text = f"Food {food_id} was not seen again, and up to {ml:.0f} mL more may have gone. {WEIGH}"
    yield Doubt(start_s, topic, text, more_ml=round(ml, 1), food_id=food_id)


def at_the_end(ledger: Ledger) -> Iterator[Doubt]:
    """What left its dish, and may not have been eaten or may not have been food."""
    for food_id, served in ledger.foods.items():
        if served.doubt == UNKNOWN_THING and (ml := ledger.balance(food_id).eaten.ml) > 0:
            text = f"If food {food_id} is not food, delete its {ml:.0f} mL of bites."
            yield Doubt(served.time_s, f"unknown {food_id}", text, 0.0, ml, food_id)
        yield from _unexplained_loss(food_id, ledger)
        yield from _pressed_out(food_id, ledger)
    for each in ledger.transfers.values():
        if each.source is Account.UNEXPLAINED and (ml := _eaten_again_ml(each, ledger)) > MORSEL_ML:
            text = f"Food {each.food_id} grew by {ml:.0f} mL for no reason. Check its later bites."
            yield Doubt(each.time_s, f"transfer {each.id}", text, 0.0, ml, each.food_id)
        what = f"{each.volume.ml:.0f} mL of food {each.food_id}"
        if each.target is Account.HAND:
            text = f"{what} was taken and was still in hand at the end. If it was eaten, add it."
            yield Doubt(
                each.time_s, f"transfer {each.id}", text, each.volume.high_ml, 0.0, each.food_id
            )
        elif each.doubt == NETTED:
            text = f"About {what} was added, and may have been bitten before it was seen. {WEIGH}"
            yield Doubt(each.time_s, f"transfer {each.id}", text, MOUTHFUL_ML, 0.0, each.food_id)
        elif each.target is Account.EATEN and each.doubt.startswith(NOT_PUT_BACK):
            text = f"{what} was taken and not put back. It counts as eaten: check that it was."
            yield Doubt(each.time_s, f"transfer {each.id}", text, 0.0, each.volume.ml, each.food_id)


def offered(times_s: Sequence[float], ledger: Ledger) -> Iterator[Doubt]:
    """What was eaten, unless it was handed to someone else."""
    for each in ledger.eaten:
        if any(abs(each.time_s - time_s) < TRIP_S for time_s in times_s):
            ml = each.volume.ml
            text = (
                f"{ml:.0f} mL of food {each.food_id} was taken away from the diner, and counts as "
                "eaten. If it was given away, delete it."
            )
            yield Doubt(each.time_s, f"offered {each.id}", text, 0.0, ml, each.food_id)


def _unexplained_loss(food_id: int, ledger: Ledger) -> Iterator[Doubt]:
    """What went with no hand seen, or may have gone unobserved, may well have been eaten."""
    odd = [
        (1 if each.source is Account.DISH else -1, each)
        for each in ledger.transfers.values()
        if each.food_id == food_id
        and Account.UNEXPLAINED in (each.source, each.target)
        and (each.doubt == NO_HAND or each.unobserved_s)
    ]
    lost, eaten_ml = total_of(odd), sum(each.volume.ml for each in ledger.eaten)
    if lost.ml > max(MORSEL_ML, MATTERING_SHARE * eaten_ml):
        text = f"Food {food_id} lost about {lost.ml:.0f} mL with no bite seen. {WEIGH}"
        time_s = max(odd, key=lambda pair: pair[0] * pair[1].volume.ml)[1].time_s
        yield Doubt(time_s, f"unexplained {food_id}", text, lost.high_ml, 0.0, food_id)


def _pressed_out(food_id: int, ledger: Ledger) -> Iterator[Doubt]:
    """A soft food slumps just so after a spoonful, so it counts as eaten."""
    sunk = [each for each in ledger.eaten if each.food_id == food_id and each.doubt == SUNK]
    balance = ledger.balance(food_id)
    air_ml = MOST_AIR * (balance.served.ml + balance.added.ml)
    if (ml := min(sum(each.volume.ml for each in sunk), air_ml)) > MORSEL_ML:
        text = (
            f"Food {food_id} sank all over. If it was pressed, up to {ml:.0f} mL of what counts as "
            "eaten was air. Give its weights before and after."
        )
        yield Doubt(sunk[0].time_s, f"pressed {food_id}", text, 0.0, round(ml, 1), food_id)


def _eaten_again_ml(gain: Transfer, ledger: Ledger) -> float:
    """A food that was wrongly seen to grow shrinks again, and that passes for eating."""
    later = [t for t in ledger.eaten if t.food_id == gain.food_id and t.time_s > gain.time_s]
    net_ml = -ledger.balance(gain.food_id).unexplained.ml
    return min(gain.volume.ml, net_ml, sum(each.volume.ml for each in later))
