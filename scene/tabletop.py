"""The table and all its dishes, as they arrive, move and are cleared."""

from collections.abc import Sequence

import numpy as np

from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame, Pose, transform
from .dishes.profiles import Profile
from .dishes.sites import Claim
from .dishes.survey import Survey, survey
from .dishes.table_plane import find_table, is_same_plane
from .findings import AtMouth, Concern, Finding, Offered
from .lookout import EVERY_S, Lookout, Report
from .offers import Offers
from .place import Anchor
from .reception import Reception
from .segment.masks import Segmenter
from .track.dish import Dish
from .track.pantry import CARRIED_S
from .trips import Trips

SURVEY_FAILED = (
    "Something new on the table could not be made out, so its food is not measured. "
    "Look at the recording."
)


class Tabletop:
    def __init__(
        self,
        slam: Slam,
        segmenter: Segmenter | None,
        profiles: Sequence[Profile] = (),
        waits: bool = True,
    ) -> None:
        """With no segmenter, it finds the table and nothing on it. It only reads the `slam`."""
        self._slam, self._segmenter, self._profiles, self._waits = slam, segmenter, profiles, waits
        self._lookout = Lookout(self._survey, waits)
        self._reception = Reception(slam, segmenter, waits)
        self._places = self._reception.places
        self._table: Anchor | None = None
        self._table_holds_dishes = False  # until it does, it may be any plane
        self._origin, self._levelled_s = 0, -np.inf
        self._trips, self._offers, self._survey_failed = Trips(), Offers(), False
        self._last: tuple[Frame, Fix]  # observed; there is no dish before the first

    @property
    def world_from_table(self) -> Pose | None:
        return self._table and self._table.in_world(self._slam)

    @property
    def dishes(self) -> list[Dish]:
        """Those on the table."""
        return self._reception.dishes

    @property
    def foods_left(self) -> set[int]:
        """On any dish, cleared or not."""
        return {food_id for place in self._places for food_id in place.dish.food_ids}

    def observe(self, frame: Frame, fix: Fix) -> list[Finding]:
        findings: list[Finding] = []
        self._last = frame, fix
        if (origin := self._slam.origin_of(fix.keyframe_id)) != self._origin:
            findings += self._begin_afresh(origin, frame.time_s)
        self._table_holds_dishes |= bool(dishes := self.dishes)
        for place in self._places:
            if not place.cleared:
                findings += place.follow(frame, fix)
        if not all(dish.seated for dish in dishes):
            self._lookout.forget()
        self._level(frame, fix)
        if (world_from_table := self.world_from_table) is None or not self._segmenter:
            return findings
        table_from_world = np.linalg.inv(world_from_table)
        if time_s := self._trips.step(frame, table_from_world @ fix.world_from_camera):
            findings.append(AtMouth(time_s))
        touched = (dish.touched_m for dish in dishes if len(dish.hands.tip) and dish.seated)
        spot_m = next((transform(table_from_world, each) for each in touched), None)
        if time_s := self._offers.step(frame.time_s, self._trips.moving_m, spot_m):
            findings.append(Offered(time_s))
        return findings + self._look_out(frame, fix, table_from_world)

    def close(self, frame: Frame) -> list[Finding]:
        ends = (place.close(frame.time_s, self._places, *self._last) for place in self._places)
        return [found for end in ends for found in end]

    def _begin_afresh(self, origin: int, time_s: float) -> list[Finding]:
        """The camera is in a part of the map that is not joined to the last: look for all again."""
        self._origin, self._table, self._table_holds_dishes = origin, None, False
        lost = [place for place in self._places if not place.cleared]
        return [found for place in lost for found in place.lose(time_s)]

    def _level(self, frame: Frame, fix: Fix) -> None:
        if self._table_holds_dishes or frame.time_s - self._levelled_s < EVERY_S:
            return
        self._levelled_s, found, old = frame.time_s, find_table(frame), self.world_from_table
        if found is None or (
            old is not None
            and is_same_plane(found, np.linalg.inv(old) @ fix.world_from_camera, exactly=True)
        ):
            return
        world_from_table = fix.world_from_camera @ np.linalg.inv(found)
        self._table = Anchor.at(world_from_table, fix.keyframe_id, self._slam)
        self._lookout = Lookout(self._survey, self._waits)

    def _survey(self, frame: Frame, table_from_camera: Pose, known: Sequence[Claim]) -> Survey:
        assert self._segmenter
        return survey(frame, table_from_camera, self._segmenter, known, self._profiles)

    def _look_out(self, frame: Frame, fix: Fix, table_from_world: Pose) -> list[Finding]:
        known = []
        for dish in self.dishes:
            x_m, y_m = (table_from_world @ dish.world_from_dish)[:2, 3]
            known.append(Claim(x_m, y_m, dish.radius_m, dish.rimmed))
        away = any(frame.time_s - (p.left_s or -np.inf) < CARRIED_S for p in self._places)
        table_from_camera = table_from_world @ fix.world_from_camera
        findings: list[Finding] = []
        for found in self._lookout.step(frame, fix, table_from_camera, known, away or not known):
            findings += self._receive(found, frame, fix) if isinstance(found, Report) else [found]
        return findings

    def _receive(self, report: Report, frame: Frame, fix: Fix) -> list[Finding]:
        findings: list[Finding] = []
        if self._survey_failed != (failed := report.survey is None):
            findings.append(Concern("survey", report.frame.time_s, SURVEY_FAILED * failed))
        self._survey_failed = failed
        for sighting in report.survey.dishes if report.survey else ():
            if (found := self._reception.welcome(sighting, report, frame, fix)) is None:
                self._lookout.look_again()
            findings += found or []
        if failed:
            self._lookout.look_again()
        elif not (report.survey and report.survey.dishes):
            for ml in report.scraps_ml:
                findings += self._reception.doubt_about_a_scrap(ml, report.frame.time_s)
        return findings
