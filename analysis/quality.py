"""How far a session's figures can be trusted, and what a person should look at."""

from dataclasses import dataclass

from ..intake.events import LITTLE_SEEN, ONE_VIEW, Account, Gap
from ..intake.ledger import Ledger
from .meal import Meal

# Each of these is enough to move the amount eaten by more than its usual error.
MIN_SEEN_SHARE = 0.95
MAX_UNEXPLAINED_SHARE = 0.05  # of all that was served
MIN_UNEXPLAINED_ML = 3.0  # less than a small bite is noise


@dataclass(frozen=True)
class Quality:
    dish_seen: bool
    ended_cleanly: bool
    recorded_s: float
    seen_share: float | None
    unexplained_ml: float | None  # each food's, without its sign
    unobserved_ml: float | None
    flagged_bites: int
    shared_bites: int
    review: list[str]


def assess(ledger: Ledger, meal: Meal) -> Quality:
    entries = [*ledger.foods.values(), *ledger.transfers.values(), *ledger.dishes, *ledger.markers]
    times_s = [each.time_s for each in entries] + [gap.end_s for gap in ledger.gaps]
    recorded_s = max([*times_s, ledger.ended.time_s if ledger.ended else 0.0])
    blind = [gap for gap in ledger.gaps if not gap.food_id]
    seen_share = 1 - _unseen_s(blind) / recorded_s if recorded_s else None
    balances = [food.balance for food in meal.foods.values() if food.balance]
    unexplained_ml = sum(abs(each.unexplained.ml) for each in balances)
    served_ml = sum(each.served.ml + each.added.ml for each in balances)
    unobserved = [each.amounts.get("ml") for each in meal.portions if each.unobserved_s]
    unobserved_ml = sum(each.value for each in unobserved if each)
    flagged = sum(bool(bite.doubt) for bite in meal.bites)
    dish_seen = bool(ledger.dishes or ledger.foods)

    review = []
    if not meal.foods:
        review.append("No food was seen on any dish." if dish_seen else "No dish was seen.")
    if not ledger.ended:
        review.append("The session did not end cleanly, so the meal may be cut short.")
    if seen_share is not None and seen_share < MIN_SEEN_SHARE:
        longest = max(blind, key=lambda gap: gap.end_s - gap.time_s)
        review.append(
            f"{1 - seen_share:.0%} of the recording was not seen, the longest stretch from "
            f"{clock(longest.time_s)} to {clock(longest.end_s)}. Check that nothing was served "
            "and eaten within it."
        )
    if unobserved_ml > MIN_UNEXPLAINED_ML:
        spans_s = [each.unobserved_s for each in meal.portions if each.unobserved_s]
        review.append(
            f"{unobserved_ml:.0f} mL went unseen between {clock(min(spans_s)[0])} and "
            f"{clock(max(spans_s)[1])}, so its bites are not known. Split it if you can code them."
        )
    if unexplained_ml > max(MAX_UNEXPLAINED_SHARE * served_ml, MIN_UNEXPLAINED_ML):
        odd = [t for t in ledger.transfers.values() if Account.UNEXPLAINED in (t.source, t.target)]
        when = f", most of it at {clock(max(odd, key=lambda t: t.volume.ml).time_s)}" if odd else ""
        review.append(f"{unexplained_ml:.0f} mL is unexplained{when}. If it was eaten, add it.")
    for food in meal.foods.values():
        if food.balance and food.balance.left.high_ml < -MIN_UNEXPLAINED_ML:
            review.append(f"More of {food.label} went than was served. Check its bites.")
        if food.doubt not in ("", LITTLE_SEEN, ONE_VIEW) and food.balance:  # in its interval
            served = food.balance.served
            review.append(
                f"At {clock(food.first_seen_s or 0)}, {food.label} came to {served.ml:.0f} mL "
                f"({served.low_ml:.0f} to {served.high_ml:.0f}), but {food.doubt}. Check its "
                "picture, and give its weight if you have it."
            )
    review += [f"At {clock(each.time_s)}: {each.text}" for each in ledger.doubts.values()]
    if flagged:
        first = next(bite for bite in meal.bites if bite.doubt)
        review.append(
            f"{flagged} of {len(meal.bites)} bites flagged, the first at {clock(first.time_s)}. "
            "Look at their pictures, and delete or keep each."
        )
    if mixed := [food.label for food in meal.foods.values() if food.mixed_with]:
        review.append(f"Mixed, so only their sum is sure: {', '.join(mixed)}.")
    return Quality(
        dish_seen=dish_seen,
        ended_cleanly=ledger.ended is not None,
        recorded_s=recorded_s,
        seen_share=seen_share,
        unexplained_ml=float(unexplained_ml) if balances else None,
        unobserved_ml=float(unobserved_ml) if balances else None,
        flagged_bites=flagged,
        shared_bites=sum(bite.shared for bite in meal.bites),
        review=review,
    )


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes}:{seconds:02}"


def _unseen_s(gaps: list[Gap]) -> float:
    """The length of the gaps, which may overlap."""
    unseen_s = reached_s = 0.0
    for gap in sorted(gaps, key=lambda each: each.time_s):
        unseen_s += max(gap.end_s - max(gap.time_s, reached_s), 0.0)
        reached_s = max(reached_s, gap.end_s)
    return unseen_s
