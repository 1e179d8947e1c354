"""Where one dish is: followed while it stands on the table, and searched for once it has gone."""

from dataclasses import dataclass

import numpy as np

from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame, Pose
from .findings import FASTEST_ML_PER_S, Concern, Finding, Whereabouts
from .lookout import EVERY_S
from .scales import FINGER_M, LINGER_S, SOME
from .track.changes import difference
from .track.dish import Dish
from .track.hands import RESTING_S
from .track.judge import Judge

ABANDONED_S = 30.0  # nobody records an empty table for longer, unless the diner has the dish
PUSHED_M = 0.12  # how far around to search for a dish that has gone


@dataclass(frozen=True)
class Anchor:
    """A pose that hangs from a keyframe, so that a closed loop moves it rigidly."""

    keyframe_id: int
    keyframe_from_here: Pose

    @classmethod
    def at(cls, world_from_here: Pose, keyframe_id: int, slam: Slam) -> "Anchor":
        return cls(
            keyframe_id, np.linalg.inv(slam.world_from_keyframe(keyframe_id)) @ world_from_here
        )

    def in_world(self, slam: Slam) -> Pose:
        return slam.world_from_keyframe(self.keyframe_id) @ self.keyframe_from_here


class Place:
    def __init__(self, dish: Dish, judge: Judge, fix: Fix, slam: Slam) -> None:
        """`fix` is of the frame in which the dish was sighted."""
        self.dish, self.judge, self._slam = dish, judge, slam
        self.left_s: float | None = None  # when the dish was last here, if it has gone
        self.vacated = False  # its place has since been seen empty
        self.cleared, self.arrived_s = False, dish.map.time_s
        self._hang(fix)
        self._announced = self._anchor  # where it was last said to be
        self._announced_s = self._searched_s = -np.inf

    def follow(self, frame: Frame, fix: Fix) -> list[Finding]:
        dish, guess = self.dish, self._guess(fix)
        if self.left_s is None:
            time_to_judge = dish.observe(frame, guess, fix.still)
            self._hang(fix)
            if not dish.seated:
                self.left_s = frame.time_s
            if time_to_judge:
                changed = difference(dish.map)
                if dish.has_slipped(frame, changed) or self._has_slid():
                    return self.found(frame, fix, "moved")
                return self.judge.judge(frame, changed)
        elif frame.time_s - self._searched_s >= EVERY_S and dish.in_picture(frame, guess):
            self._searched_s = frame.time_s
            self.vacated |= dish.compare(frame, guess)[1] > SOME
            if dish.find(frame, guess, PUSHED_M):
                return self.found(frame, fix, "moved")
            if frame.time_s - self.left_s > LINGER_S:
                return self.clear()
        return []

    def found(self, frame: Frame, fix: Fix, change: str) -> list[Finding]:
        same_move = change == "moved" and frame.time_s - self._announced_s < RESTING_S
        self._hang(fix)
        self.left_s, self._announced = None, self._anchor
        self.cleared = self.vacated = False
        self._announced_s = frame.time_s if change == "moved" else -np.inf
        found = Whereabouts(self.dish.id, self.dish.world_from_dish, frame.time_s, change)
        return [] if same_move else [found]

    def clear(self) -> list[Finding]:
        dish, self.cleared, left_s = self.dish, True, self.left_s or 0.0
        cleared = Whereabouts(dish.id, dish.world_from_dish, left_s, "cleared")
        return [*self.judge.close(left_s, None), cleared]

    def lose(self, time_s: float) -> list[Finding]:
        """It may still be there, but the camera can no longer tell where that is."""
        self.left_s, self.cleared = self.left_s or self.dish.map.time_s, True
        return self.judge.close(time_s, None)

    def close(self, time_s: float, places: "list[Place]", frame: Frame, fix: Fix) -> list[Finding]:
        """The meal ends, with all of these places. The table was last seen in this frame."""
        dish = self.dish
        if self.left_s is None:
            return self.judge.close(time_s, dish.last_frame)
        findings = [] if self.cleared else self.clear()
        there, gone = dish.compare(frame, self._guess(fix))
        away_s, back = time_s - self.left_s, there > SOME > gone  # too late to be measured
        # What goes on its dish counts as left. That is in doubt if no other dish took over: a new
        # one, or, if it has really gone, one that was there before.
        succeeded = any(
            other.dish.map.time_s > self.left_s + LINGER_S
            and (other.arrived_s > self.left_s - LINGER_S or not back)
            for other in places
        )
        patience_s = ABANDONED_S if self.vacated and not back else LINGER_S
        if succeeded or not dish.food_ids or away_s < patience_s:
            return findings
        ml = min(dish.snapshot.rough_ml(dish.map.layout.food > 0), away_s * FASTEST_ML_PER_S)
        text = (
            f"Dish {dish.id} was not seen again, with {away_s:.0f} s still to go. Its food counts "
            f"as left. If it was eaten from, add up to {ml:.0f} mL."
        )
        return [*findings, Concern(f"gone {dish.id}", self.left_s, text, more_ml=round(ml))]

    def _guess(self, fix: Fix) -> Pose:
        """Dish from camera, if the dish is where it last was."""
        return np.linalg.inv(self._anchor.in_world(self._slam)) @ fix.world_from_camera

    def _has_slid(self) -> bool:
        shift = np.linalg.inv(self._announced.in_world(self._slam)) @ self.dish.world_from_dish
        return self.dish.moved_m(shift) > FINGER_M

    def _hang(self, fix: Fix) -> None:
        camera_from_dish = np.linalg.inv(self.dish.placement.dish_from_camera)
        self.dish.world_from_dish = fix.world_from_camera @ camera_from_dish
        self._anchor = Anchor.at(self.dish.world_from_dish, fix.keyframe_id, self._slam)
