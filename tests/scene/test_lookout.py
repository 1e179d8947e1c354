"""When a survey is called for, and when a hand is at the mouth, on a table seen from above."""

import threading

import numpy as np
import pytest
from mealscope.scene.bystanders import Bystanders
from mealscope.scene.dishes.plan import PLAN_CELLS, draw_plan
from mealscope.scene.dishes.sites import Claim
from mealscope.scene.findings import Concern
from mealscope.scene.lookout import SURVEY_S, Lookout
from mealscope.scene.trips import Trips
from mealscope.slam.fix import Fix
from mealscope.stream.frame import Frame, Pinhole
from mealscope.stream.worker import Worker

FPS, CAMERA_M = 6, 0.6
LENS = Pinhole(160, 120, 160, 160, 79.5, 59.5)
TABLE_FROM_CAMERA = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, CAMERA_M], [0, 0, 0, 1]])


def frame(time_s, height_m, column=80, grey=200):
    """A block of this height, at this column of the picture."""
    depth_m = np.full((120, 160), CAMERA_M, np.float32)
    depth_m[48:72, column - 12 : column + 12] -= height_m
    return Frame(time_s, time_s, depth_m, np.full((120, 160, 3), grey, np.uint8), LENS)


def reports(show, seconds=6, known=(), surveyor=lambda *_: "a survey", again=False):
    lookout, found = Lookout(surveyor), {}
    for time_s in np.arange(seconds * FPS) / FPS:
        fix = Fix(np.eye(4), 0, True)
        for report in lookout.step(show(time_s), fix, TABLE_FROM_CAMERA, known, eager=False):
            found[time_s] = report
            if again:
                lookout.look_again()
    return found


def test_what_comes_to_rest_is_surveyed_once_and_reported_a_fixed_time_later():
    ((time_s, report),) = reports(lambda s: frame(s, 0.03 * (s >= 1))).items()
    assert report.survey == "a survey" and 1 < report.frame.time_s < 2
    assert 0 <= time_s - report.frame.time_s - SURVEY_S < 1 / FPS


def test_what_is_too_low_for_one_plan_is_surveyed_once_it_has_lain_for_a_while():
    (report,) = reports(lambda s: frame(s, 0.006 * (s >= 3)), 14).values()
    assert report.scraps_ml == [pytest.approx(0.006 * 0.09**2 * 1e6, rel=0.15)]


def test_a_fork_that_comes_and_goes_is_no_scrap():
    assert not reports(lambda s: frame(s, 0.03 * (s >= 3 and round(s * FPS) % 6 == 0)), 10)


@pytest.mark.parametrize(
    ("show", "known"),
    [
        pytest.param(lambda s: frame(s, 0), (), id="a bare table"),
        pytest.param(lambda s: frame(s, 0.03), [Claim(0, 0, 0.07, True)], id="a known dish"),
        pytest.param(lambda s: frame(s, 0.03, 30 + 30 * (round(s * FPS) % 4)), (), id="moving"),
        pytest.param(lambda s: frame(s, 0.25), (), id="too high"),
        pytest.param(lambda s: frame(s, 0.03, grey=0), (), id="with no colour yet"),
    ],
)
def test_nothing_else_is_surveyed(show, known):
    assert not reports(show, 3, known)


def test_a_survey_that_fails_is_reported_and_can_be_tried_again():
    answers = iter([lambda: 1 / 0, lambda: "a survey"])
    found = reports(lambda s: frame(s, 0.03), 4, surveyor=lambda *_: next(answers)(), again=True)
    assert [each.survey for each in found.values()] == [None, "a survey"]


def test_what_reaches_in_from_beyond_the_picture_is_surveyed_only_if_it_lingers():
    def arm(until_s):
        return reports(lambda s: frame(s, 0.03 * (1 < s < until_s), column=12), seconds=9)

    assert not arm(until_s=4) and len(arm(until_s=9)) == 1


@pytest.mark.parametrize("hand", [True, False])
def test_a_thing_that_gets_smaller_is_a_doubt_only_if_a_hand_came(hand):
    """The hand takes it away, and brings it back."""

    def show(time_s):
        seen = frame(time_s, (0.1 if time_s < 3.4 else 0) if hand and 2.7 < time_s < 4 else 0.04)
        seen.depth_m[48:72, 68:76] += 0.04 * (time_s >= 4)
        return seen

    doubts = [each for each in reports(show).values() if isinstance(each, Concern)]
    assert ["not measured" in each.text for each in doubts] == [True] * hand


def test_the_table_that_shows_under_a_raised_thing_is_no_loss():
    things, everywhere = Bystanders(), np.ones((PLAN_CELLS, PLAN_CELLS), bool)
    seen = frame(0, 0.04)
    first_m = draw_plan(seen, TABLE_FROM_CAMERA)
    things.add(first_m > 0.02, first_m, np.stack([first_m - 0.006, first_m + 0.006]))
    things.check(seen, TABLE_FROM_CAMERA, first_m + 0.05, everywhere, ~everywhere)  # a hand comes
    less = frame(1, 0.04)
    less.depth_m[53:67, 73:87] += 0.04
    plan = draw_plan(less, TABLE_FROM_CAMERA), everywhere, ~everywhere
    assert not things.check(seen, TABLE_FROM_CAMERA, *plan)
    assert things.check(less, TABLE_FROM_CAMERA, *plan)


def test_a_late_answer_holds_up_no_live_frame():
    worker, answered = Worker(1.0, waits=False), threading.Event()
    worker.start(0.0, answered.wait)
    assert not list(worker.due(5.0))
    answered.set()
    assert list(worker.due(np.inf)) == [True]


def trips(height_m, seconds=10):
    counter = Trips()
    found = (
        counter.step(frame(time_s, height_m(time_s)), TABLE_FROM_CAMERA)
        for time_s in np.arange(seconds * FPS) / FPS
    )
    return [time_s for time_s in found if time_s is not None]


def swinging(low_m, high_m):
    """It is highest at 1.5 s, and every 3 s from then."""
    return lambda time_s: low_m + (high_m - low_m) * (1 - abs(time_s % 3 / 1.5 - 1))


def test_each_rise_to_the_mouth_is_a_trip_at_the_time_of_its_peak():
    assert trips(swinging(0.1, 0.34)) == pytest.approx([1.5, 4.5, 7.5])


def test_a_hand_that_stays_low_and_a_head_that_nods_make_no_trip():
    assert trips(swinging(0.02, 0.22)) == trips(swinging(0.3, 0.34)) == []
