"""One handling of food, from the hand's coming to its putting back what is left.

What went where follows from the net amount alone, however often it was stirred, cut or pushed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..scene.track.hands import TRIP_GAP_S, TRIP_S, Visit, merged
from .audit import CERTAIN_SD
from .events import Account, Transfer, Volume
from .movement import MOUTHFUL_ML, Movement

SMALLEST_BITE_ML = 1.4
LIKELY_SD = 1.4  # enough for a piece that was taken away and back, since most are bitten
LARGEST_BITE_ML = 40.0  # and more than a mouthful is first held in hand
HELD_S = 20.0  # what has not come back by then counts as eaten, until it does
PUT_BACK_S, SPOON_BACK_S = 180.0, 3.0
ONE_BITE_S = 6.0  # a piece that was away for longer may have been bitten more than once
NEGLIGIBLE_ML = 0.3
# Standard deviations, as shares of food that was measured twice: stirred, bitten, and as it was.
RESHAPED_SD, BITTEN_SD, RETURNED_SD = 0.15, 0.1, 0.012
NO_HAND, REARRANGED = "no hand or utensil was seen", "rearranged, within the error"
ONE_TRIP = "eaten away from the dish: it may have been more than one bite"
SUNK = "the heap sank all over, so it may only have been pressed"
NETTED = "a hand came again before the helping was seen"
NOT_PUT_BACK = "more than a mouthful was taken and not put back"


@dataclass(frozen=True)
class Now:
    time_s: float
    closing: bool  # the meal is over
    mouth_s: Sequence[float]  # when a hand was seen at the mouth


@dataclass
class Handling:
    taking: list[Movement]
    returning: list[Movement] = field(default_factory=list)

    @property
    def end_s(self) -> float:
        return max(_span(each).end_s for each in self.taking)

    def absorb(self, movement: Movement) -> bool:
        """Take in a movement that was made during the same visit."""
        back_s = max((_span(each).end_s for each in self.returning), default=math.inf)
        if movement.ml < 0 and _span(movement).end_s > back_s + TRIP_GAP_S:
            return False  # it is taken again, by a hand that never went far
        for part in (self.taking, self.returning):
            if any(_together(movement, each) for each in part):
                part.append(movement)
                return True
        return False

    def takes_back(self, other: "Handling") -> bool:
        """Whether another handling only brought back some of what this one took."""
        food_id = other.main_food_id
        ml, sd_ml = _net([each for each in self.taking + self.returning if each.food_id == food_id])
        back_ml, back_sd_ml = _net(other.taking)
        slack_ml = CERTAIN_SD * math.hypot(sd_ml, back_sd_ml)
        # A spoonful of a heap that has had time to reach the mouth does not come back to the heap.
        spoonful = -ml < MOUTHFUL_ML and not any(each.solid for each in self.taking)
        same_dish = other.taking[0].dish_id == self.taking[0].dish_id
        limit_s = SPOON_BACK_S if spoonful and same_dish else PUT_BACK_S
        in_time = 0 < other.end_s - self.end_s < limit_s
        # What comes out larger for being cut or pushed about was not brought back.
        brought = _is_real(back_ml, back_sd_ml) and back_ml > 2 * _turnover_ml(other.taking)
        return in_time and brought and back_ml < -ml + slack_ml and ml < 0

    @property
    def main_food_id(self) -> int:
        nets = self._nets(self.taking)
        return max(nets, key=lambda food_id: abs(nets[food_id][0]))

    def transfers(self, now: Now) -> list[Transfer]:
        """Where the food went, as far as is known by now. Their ids are still to be given."""
        movements = self.taking + self.returning
        main, nets = self.main_food_id, self._nets(movements)
        rearranged = not _is_real(*_net(movements))
        # What is too little to tell of a neighbouring food is an error in the border between them.
        minor = [food_id for food_id, net in nets.items() if rearranged or not _is_real(*net)]
        folded = [each for each in movements if each.food_id == main or each.food_id in minor]
        transfers = self._explain(main, *_net(folded), now)
        for food_id in nets.keys() - {main, *minor}:
            beside = self._explain(food_id, *nets[food_id], now)
            one_mouthful = any(each.bite for each in transfers)
            if one_mouthful and all(each.target is Account.EATEN for each in beside):
                alone = sum(each.bite for each in transfers) == 1  # its id is still to be given
                beside = [
                    replace(each, bite=False, shared=False, part_of=int(alone)) for each in beside
                ]
            transfers += beside
        for each in movements:
            if each.remains:
                volume = Volume.around(*_net([each]))
                moved = self._moved(each.food_id, Account.DISH, Account.DISCARDED, volume)
                transfers.append(replace(moved, doubt="taken to be a bone or peel, put back"))
        return transfers

    def _explain(self, food_id: int, ml: float, sd_ml: float, now: Now) -> list[Transfer]:
        if abs(ml) < NEGLIGIBLE_ML:
            return []
        volume = Volume.around(abs(ml), sd_ml)
        causes = [each.cause for each in self.taking]
        handled = any(cause.visits or cause.unobserved_s for cause in causes)
        turnover_ml = _turnover_ml(self.taking)
        nibbled = ml < 0 and not self.returning and turnover_ml < -ml / 2
        # A helping is brought, not scraped together from what is there.
        real = _is_real(ml, sd_ml) and not 0 < ml < turnover_ml / 2
        real |= bool(self.returning) and -ml > max(SMALLEST_BITE_ML, LIKELY_SD * sd_ml)
        real |= -ml > SMALLEST_BITE_ML and all(each.seen for each in self.taking)
        if not (handled and (nibbled or real)):
            doubt = REARRANGED if handled else NO_HAND
            moved = self._moved(food_id, *unexplained(-ml), volume)
            return [replace(moved, doubt=doubt)]
        gradual = all(each.gradual for each in self.taking)
        if ml > 0 and gradual:
            doubt = "more is left than was booked"
            return [replace(self._moved(food_id, *unexplained(-ml), volume), doubt=doubt)]
        if ml > 0:
            helping = self._moved(food_id, Account.KITCHEN, Account.DISH, volume)
            return [replace(helping, doubt=NETTED * (len(self._trips()) > 1))]
        eaten = self._moved(food_id, Account.DISH, Account.EATEN, volume)
        if sum(each.ml for each in self.taking if each.sunk and each.food_id == food_id) < ml / 2:
            eaten = replace(eaten, doubt=SUNK)
        if not real or gradual:
            return [eaten]
        if eaten.unobserved_s:
            return _away(eaten, now, *eaten.unobserved_s) or [eaten]
        return self._bites(eaten, turnover_ml, now)

    def _bites(self, eaten: Transfer, turnover_ml: float, now: Now) -> list[Transfer]:
        volume, trips = eaten.volume, self._trips()
        trips = trips[-max(int(volume.ml / SMALLEST_BITE_ML), 1) :]
        if self.returning:
            back_s = min(_span(each).start_s for each in self.returning)
            if back_s - self.end_s > ONE_BITE_S or volume.ml > LARGEST_BITE_ML:
                doubt = "eaten in the hand, out of sight: only the total was measured"
                unsplit = replace(eaten, unobserved_s=(eaten.time_s, round(back_s, 3)), doubt=doubt)
                return _away(eaten, now, self.end_s, back_s) or [unsplit]
            doubt = "" if _is_real(volume.ml, volume.sd_ml) else "it may have been put back whole"
            return [replace(eaten, bite=True, doubt=doubt, rest_sd_ml=self._rest_sd_ml(eaten))]
        if volume.ml > MOUTHFUL_ML * len(trips):
            several = volume.ml > LARGEST_BITE_ML * len(trips)
            if now.time_s - self.end_s < HELD_S and (several or not now.closing):
                return [replace(eaten, target=Account.HAND)]
            large = "a very large bite" * (volume.low_ml > MOUTHFUL_ML * len(trips))
            eaten = replace(eaten, doubt=NOT_PUT_BACK if several else eaten.doubt or large)
            if several:
                until_s = min(now.time_s, self.end_s + HELD_S)
                return _away(eaten, now, self.end_s, until_s) or [eaten]
        if len(trips) == 1:
            pushed = "more was pushed about than taken" if turnover_ml > volume.ml else ""
            doubt = eaten.doubt or pushed
            return [replace(eaten, bite=True, doubt=doubt, rest_sd_ml=self._rest_sd_ml(eaten))]
        return _shared(eaten, [trip.end_s for trip in trips], "quick bites")

    def _rest_sd_ml(self, eaten: Transfer) -> float:
        """The error in what is left of a piece. The next bite has it too, the other way round."""
        if not all(each.solid for each in self.taking):
            return 0.0
        errors_ml = [each.noise_ml for each in self.returning] or [self.taking[-1].far_side_ml]
        rest_ml = math.hypot(_returned_sd_ml(self.taking + self.returning), *errors_ml)
        return round(min(rest_ml, eaten.own_sd_ml), 3)

    def _moved(self, food_id: int, source: Account, target: Account, volume: Volume) -> Transfer:
        unobserved_s = None if self._trips() else self.taking[0].cause.unobserved_s
        dish_id, time_s = self.taking[0].dish_id, round(self.end_s, 3)
        common_ml = min(_shape_sd(self.taking + self.returning) * volume.ml, volume.sd_ml)
        transfer = Transfer(time_s, 0, food_id, dish_id, source, target, volume)
        return replace(transfer, unobserved_s=unobserved_s, common_sd_ml=round(common_ml, 3))

    def _trips(self) -> list[Visit]:
        losses = [each for each in self.taking if each.ml < 0 and each.cause.visits]
        return merged(visit for each in losses or self.taking for visit in each.cause.visits)

    @staticmethod
    def _nets(movements: list[Movement]) -> dict[int, tuple[float, float]]:
        food_ids = dict.fromkeys(each.food_id for each in movements)
        return {i: _net([each for each in movements if each.food_id == i]) for i in food_ids}


def _away(eaten: Transfer, now: Now, start_s: float, end_s: float) -> list[Transfer]:
    """Food eaten away from its dish, as a bite for each trip to the mouth, if enough were seen."""
    times_s = [time_s for time_s in now.mouth_s if start_s < time_s < end_s]
    if eaten.volume.ml > LARGEST_BITE_ML * len(times_s):
        return []
    return _shared(replace(eaten, unobserved_s=None), times_s, "bites away from the dish")


def _shared(eaten: Transfer, times_s: list[float], kind: str) -> list[Transfer]:
    """Even shares, whose errors add up to that of the whole."""
    count, common_ml = len(times_s), eaten.common_sd_ml / len(times_s)
    own_ml = eaten.own_sd_ml / math.sqrt(count)
    volume = Volume.around(eaten.volume.ml / count, math.hypot(own_ml, common_ml))
    words = f"one of {count} {kind}: only their total was measured" if count > 1 else ONE_TRIP
    doubt = eaten.doubt or words
    share = replace(eaten, volume=volume, common_sd_ml=round(common_ml, 3), doubt=doubt)
    return [replace(share, time_s=round(s, 3), bite=True, shared=count > 1) for s in times_s]


def unexplained(missing_ml: float) -> tuple[Account, Account]:
    """The source and target for food that is missing from a dish or, if negative, extra on it."""
    dish, other = Account.DISH, Account.UNEXPLAINED
    return (dish, other) if missing_ml > 0 else (other, dish)


def _net(movements: list[Movement]) -> tuple[float, float]:
    """The sum and its standard deviation."""
    ml, noise_ml = sum(each.ml for each in movements), (each.noise_ml for each in movements)
    reshaped_ml = RESHAPED_SD * sum(each.turnover_ml for each in movements)
    return ml, math.hypot(
        _shape_sd(movements) * ml, reshaped_ml, _returned_sd_ml(movements), *noise_ml
    )


def _turnover_ml(movements: list[Movement]) -> float:
    """What only changed its place, within one movement or from one to another."""
    return sum(each.turnover_ml for each in movements) + _back_ml(movements)


def _back_ml(movements: list[Movement]) -> float:
    """What one movement took and another brought."""
    return (sum(abs(each.ml) for each in movements) - abs(sum(each.ml for each in movements))) / 2


def _returned_sd_ml(movements: list[Movement]) -> float:
    """The more of a piece is bitten off, the newer the shape of what comes back."""
    ml, back_ml = abs(sum(each.ml for each in movements)), _back_ml(movements)
    return math.hypot(RETURNED_SD, BITTEN_SD * ml / max(back_ml + ml, NEGLIGIBLE_ML)) * back_ml


def _shape_sd(movements: list[Movement]) -> float:
    gross_ml = sum(abs(each.ml) for each in movements)
    return sum(each.shape_sd * abs(each.ml) for each in movements) / max(gross_ml, 1e-9)


def _is_real(ml: float, sd_ml: float) -> bool:
    return abs(ml) > max(SMALLEST_BITE_ML, CERTAIN_SD * sd_ml)


def _span(movement: Movement) -> Visit:
    cause = movement.cause
    if cause.visits:
        return Visit(cause.visits[0].start_s, cause.visits[-1].end_s)
    return Visit(*(cause.unobserved_s or (cause.time_s, cause.time_s)))


def _together(one: Movement, other: Movement) -> bool:
    a, b = _span(one), _span(other)
    alike = one.dish_id == other.dish_id and bool(one.cause.visits) == bool(other.cause.visits)
    apart_s = max(a.start_s, b.start_s) - min(a.end_s, b.end_s)
    # What is stirred back never left, and what is gone again at once was the fork.
    gap_s = TRIP_S if one.ml * other.ml < 0 else TRIP_GAP_S
    return alike and one.gradual == other.gradual and apart_s < gap_s
