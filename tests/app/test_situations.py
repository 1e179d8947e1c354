"""The tracker at a real table: what it reports in each simulated situation, against the truth."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pytest
from mealscope.analysis.meal import Meal as Measured
from mealscope.analysis.quality import assess
from mealscope.app.setup_check import SetupCheck
from mealscope.app.tracker import Tracker
from mealscope.intake.events import Account, Ended
from mealscope.intake.ledger import Ledger
from mealscope.scene import tabletop
from mealscope.scene.segment.backbone import Backbone
from mealscope.sim.everyday import HABITS, draw
from mealscope.sim.meal import Meal, simulate
from mealscope.stream.frame import transform
from scipy.optimize import linear_sum_assignment

SIZE, FPS, WORN_FPS = (320, 240), 8, 12
SLACK_S = 1.0  # a bite's time may lie this far outside its span, from the dish to the mouth
PLACE_M = 0.025  # a food's centre is found to within this
NOTHING_ML = 2.0  # less than the smallest bite


def served(ml):
    return pytest.approx(ml, rel=0.12, abs=3)


def eaten(ml):
    return pytest.approx(ml, rel=0.1, abs=NOTHING_ML)


@dataclass(frozen=True)
class Report:
    meal: Meal
    ledger: Ledger

    @property
    def truth(self):
        return self.meal.truth

    @property
    def ids(self):
        """Each true food's id in the ledger, by where and when it was first seen."""
        found, true = list(self.ledger.foods.values()), self.truth.foods
        assert len(found) == len(true), f"{found} is not {[food.name for food in true]}"
        centres_m = np.array([food.centre_m for food in found])
        centres_m = transform(self.meal.world_from_camera(0), centres_m)
        apart_m = np.array([np.linalg.norm(centres_m - food.centre_m, axis=1) for food in true])
        apart_s = np.array([[abs(a.first_seen_s - b.time_s) for b in found] for a in true])
        rows, columns = linear_sum_assignment(apart_m + 0.01 * apart_s)
        assert apart_m[rows, columns].max() < PLACE_M
        return {true[i].name: found[j].food_id for i, j in zip(rows, columns, strict=True)}

    @property
    def eaten_ml(self):
        return sum(each.volume.ml for each in self.ledger.eaten)

    @property
    def review(self):
        return assess(self.ledger, Measured.of(self.ledger)).review

    def check_interval(self):
        """The truth is within the interval of the eaten total, as doubts have widened it."""
        total = Measured.of(self.ledger).eaten("ml")
        assert total.low < self.truth.eaten_ml < total.high, self.review

    def balance(self, name):
        return self.ledger.balance(self.ids[name])

    def dish_id(self, name):
        return self.ledger.foods[self.ids[name]].dish_id

    def changes(self, change):
        return [each for each in self.ledger.dishes if each.change == change]

    def check_foods(self):
        """Each food is one row, with the right volume in each of its accounts."""
        for food in self.truth.foods:
            balance = self.balance(food.name)
            assert balance.served.ml == served(food.served_ml), food.name
            assert balance.added.ml == eaten(food.added_ml), food.name
            assert balance.eaten.ml == eaten(food.eaten_ml), food.name
            assert abs(balance.in_hand.ml) < NOTHING_ML, food.name
            assert abs(balance.unexplained.ml) < NOTHING_ML, food.name

    def check_bites(self, error_ml=2.0):
        """Every bite is found, at its time, from its food, and there is no other."""
        assert len(self.ledger.bites) == len(self.truth.bites), self.ledger.bites
        for found, true in zip(self.ledger.bites, self.truth.bites, strict=True):
            assert true.start_s - SLACK_S <= found.time_s <= true.end_s + SLACK_S
            assert found.food_id in [self.ids[name] for name in true.food.split("+")]
            assert found.volume.ml == pytest.approx(true.volume_ml, rel=0.15, abs=error_ml)

    def check(self):
        self.check_foods()
        self.check_bites()


@pytest.fixture(scope="module", autouse=True)
def shared_looks():
    """Half of the meals open on the same picture, and the backbone need look at it only once."""
    features = Backbone.features

    @lru_cache(maxsize=24)
    def look(backbone, pixels, shape):
        return features(backbone, np.frombuffer(pixels, np.uint8).reshape(shape))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backbone, "features", lambda own, rgb: look(own, rgb.tobytes(), rgb.shape))
        yield


def track(name, size=SIZE, fps=FPS):
    return follow(simulate(name, seed=1, size=size, fps=fps))


def follow(meal):
    setup = SetupCheck()
    with Tracker() as tracker:
        for frame in meal.frames():
            setup.findings(tracker.step(frame))
        tracker.finish()
    for event in [*setup.doubts(), Ended(frame.time_s, len(meal), len(meal))]:
        tracker.ledger.enter(event)
    return Report(meal, tracker.ledger)


def test_a_plain_meal_is_right_and_has_nothing_to_review():
    report = track("quick")
    report.check()
    report.check_interval()
    assert report.review == []


def test_one_failed_survey_does_not_end_the_meal(monkeypatch):
    failures, survey = [np.linalg.LinAlgError("a freak picture")], tabletop.survey

    def fail_once(*arguments):
        if failures:
            raise failures.pop()
        return survey(*arguments)

    monkeypatch.setattr(tabletop, "survey", fail_once)
    report = track("late")
    report.check()
    assert not failures and report.review == []


def test_a_meal_that_is_under_way_says_so():
    report = track("under_way")
    assert any("under way" in each for each in report.review), report.review
    report.check_interval()
    assert report.ledger.bites[-1].volume.ml == eaten(report.truth.bites[-1].volume_ml)


def test_an_empty_dish_is_seen_and_holds_no_food():
    report = track("empty")
    assert len(report.changes("arrived")) == 1
    assert not report.ledger.foods
    assert not report.ledger.transfers


def test_a_dish_is_measured_once_it_has_arrived():
    report = track("arriving")
    report.check()
    (found,), (true,) = report.changes("arrived"), report.truth.dish_changes
    assert true.start_s < found.time_s < true.end_s + 3


def test_a_dish_that_is_lifted_and_put_back_is_the_same_dish_with_the_same_food():
    report = track("lifted")
    report.check()
    assert len({each.dish_id for each in report.ledger.dishes}) == 1
    assert report.ledger.dishes[-1].change != "cleared"


def test_a_dish_that_is_slid_is_the_same_dish_with_the_same_food():
    report = track("slid")
    report.check()
    assert len({each.dish_id for each in report.ledger.dishes}) == 1
    assert report.ledger.dishes[-1].change in ("moved", "returned")


def test_leftovers_on_a_cleared_dish_are_left_and_not_eaten():
    report = track("cleared")
    report.check()
    assert report.ledger.dishes[-1].change == "cleared"
    for food in report.truth.foods:
        assert report.balance(food.name).left.ml == served(food.left_ml)


def test_each_course_is_a_dish_of_its_own():
    report = track("courses")
    report.check()
    assert report.dish_id("tomato") != report.dish_id("rice") == report.dish_id("peas")
    assert [each.dish_id for each in report.changes("cleared")] == [report.dish_id("tomato")]


@pytest.mark.parametrize("name", ["board", "tray", "white"])
def test_food_is_measured_wherever_it_lies(name):
    track(name).check()


def test_a_dish_cut_off_by_the_pictures_edge_is_listed_for_review():
    report = track("cut_off")
    assert any("picture" in each for each in report.review), report.review
    report.check_interval()


def test_food_laid_on_the_table_is_not_eaten():
    report = track("laid_aside")
    report.check()
    assert report.balance("potato").left.ml == served(report.truth.food("potato").left_ml)


def test_food_carried_to_another_dish_keeps_its_identity():
    report = track("carried", size=(400, 300))
    report.check()
    assert report.ledger.bites[0].dish_id == report.dish_id("peas") != report.dish_id("potato")


def test_two_diners_have_a_ledger_each():
    report = track("two_diners", size=(480, 360))
    report.check_foods()
    assert report.dish_id("beans") != report.dish_id("mash")
    for name in ("beans", "mash"):
        found = [bite for bite in report.ledger.bites if bite.dish_id == report.dish_id(name)]
        true = [bite for bite in report.truth.bites if bite.food == name]
        assert [bite.food_id for bite in found] == [report.ids[name]] * len(true)


@pytest.mark.parametrize("name", ["stirred", "cut", "pushed", "pushed_under"])
def test_food_that_is_moved_about_keeps_its_id_and_is_not_eaten(name):
    report = track(name)
    report.check()
    assert not report.ledger.mixtures


def test_foods_mixed_beyond_telling_apart_are_reported_as_mixed():
    report = track("mixed")
    assert [set(each.food_ids) for each in report.ledger.mixtures] == [set(report.ids.values())]
    report.check_bites()
    assert sum(report.balance(name).added.ml for name in report.ids) == eaten(0)


def test_a_second_helping_is_added_to_its_food():
    track("seconds").check()


def test_a_new_food_is_a_new_row_from_when_it_is_served():
    report = track("new_food")
    report.check()
    found_s = report.ledger.foods[report.ids["beans"]].time_s
    assert found_s == pytest.approx(report.truth.food("beans").first_seen_s, abs=2.5)


@pytest.mark.parametrize(
    "name", ["cutlery", "small_thing", "napkin", "wooden", "resting_hand", "cup"]
)
def test_what_is_not_food_is_not_served_added_or_eaten(name):
    track(name).check()


def test_a_hand_that_hovers_until_the_end_is_a_gap_and_widens_the_total():
    report = track("hovering")
    report.check_interval()
    assert report.ids["rice"] in [gap.food_id for gap in report.ledger.gaps]
    assert report.review


def test_a_piece_bitten_out_of_sight_gives_a_total_and_no_bite():
    report = track("in_hand")
    report.check_foods()
    assert not report.ledger.bites


def test_a_piece_bitten_in_sight_gives_a_shared_bite_for_each_trip_to_the_mouth():
    report = track("in_hand_seen", size=(480, 360))
    report.check_foods()
    assert [bite.shared for bite in report.ledger.bites] == [True] * len(report.truth.bites)
    for found, true in zip(report.ledger.bites, report.truth.bites, strict=True):
        assert found.time_s == pytest.approx(true.end_s, abs=SLACK_S)


def test_a_roll_that_never_comes_back_is_eaten_with_a_doubt_and_is_no_bite():
    report = track("roll_taken")
    assert report.eaten_ml == eaten(report.truth.eaten_ml)
    report.check_interval()
    assert not report.ledger.bites
    assert any("not put back" in each for each in report.review), report.review


def test_what_goes_from_a_lifted_bowl_is_eaten_and_the_rest_is_not_served_again():
    report = track("lifted_bowl")
    assert report.balance("porridge").added.ml == eaten(0)
    assert report.eaten_ml == eaten(report.truth.eaten_ml)
    report.check_interval()
    assert all(bite.shared for bite in report.ledger.bites[1:])


@pytest.mark.parametrize("name", ["bone", "peel"])
def test_a_scrap_put_back_is_not_eaten(name):
    report = track(name)
    (food,) = report.truth.foods
    balance = report.balance(food.name)
    assert balance.eaten.ml == served(food.eaten_ml)
    assert balance.added.ml == eaten(0)
    assert balance.left.ml + balance.discarded.ml == pytest.approx(food.discarded_ml, rel=0.3)


def test_spoonfuls_of_soup_come_from_its_level():
    report = track("soup")
    report.check_bites()
    assert report.eaten_ml == eaten(report.truth.eaten_ml)
    volume = report.balance("soup").served  # its floor is never seen, so only the interval counts
    assert volume.low_ml < report.truth.served_ml < volume.high_ml


@pytest.mark.parametrize(("name", "fps"), [("tub", FPS), ("worn_tub", WORN_FPS)])
def test_spoonfuls_from_a_steep_tub_count_and_do_not_move_it(name, fps):
    report = track(name, fps=fps)
    assert [each.change for each in report.ledger.dishes] == ["arrived"]
    report.check_bites()
    assert report.eaten_ml == eaten(report.truth.eaten_ml)


def test_a_steep_tub_that_is_lifted_and_eaten_from_is_known_again_by_its_rim():
    report = track("lifted_tub")
    assert len(report.ledger.foods) == 1
    assert report.eaten_ml == eaten(report.truth.eaten_ml)


def test_a_bowl_that_is_eaten_from_out_of_sight_until_the_end_is_listed_for_review():
    report = track("bowl_kept", size=(240, 180), fps=4)
    assert any("not seen again" in each for each in report.review), report.review
    report.check_interval()


@pytest.mark.parametrize("name", ["sliced", "hidden_end", "far_slices"])
def test_a_bite_that_hardly_shows_on_its_piece_is_found(name):
    report = track(name)
    assert len(report.ledger.bites) == len(report.truth.bites)
    report.check_interval()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tower", "14 cm"),
        ("bone_on_the_table", "bone"),
        ("buried", "only pushed"),
        ("flattened", "pressed"),
        ("given_away", "given away"),
    ],
)
def test_what_cannot_be_measured_is_listed_for_review_and_widens_the_total(name, words):
    report = track(name)
    assert any(words in each for each in report.review), report.review
    report.check_interval()


def test_a_spoon_that_keeps_going_to_a_bowl_that_looks_empty_widens_the_total_by_its_spoonfuls():
    report = track("clear_broth")
    assert any("broth" in each for each in report.review), report.review
    assert Measured.of(report.ledger).eaten("ml").high > report.truth.eaten_ml + 4 * 10


def test_a_forkful_that_falls_on_the_table_is_not_eaten():
    report = track("spilt")
    assert report.eaten_ml == eaten(report.truth.eaten_ml)
    assert report.review == []


def test_a_compartment_that_is_lost_as_its_tray_slides_is_not_taken_for_cleared(monkeypatch):
    for habit, share in {"slide": 0.3, "hover": 0.25, "poke": 0.3, "seconds": 0.5}.items():
        monkeypatch.setitem(HABITS, habit, share)
    drawn = draw(41013)
    assert (drawn.dish, drawn.habits) == ("tray", ("hover", "slide"))
    follow(drawn.meal).check_interval()


def test_a_tub_that_comes_back_too_late_to_be_measured_is_not_taken_for_cleared():
    report = follow(draw(12127).meal)
    assert report.review
    report.check_interval()


def test_small_spoonfuls_of_soup_are_not_one_bite():
    report = track("sips")
    assert report.eaten_ml == eaten(report.truth.eaten_ml)
    report.check_bites()


def test_bites_of_two_or_three_millilitres_are_found():
    report = track("small_bites")
    report.check_foods()
    report.check_bites(error_ml=1.0)


def test_trips_of_the_fork_tell_apart_bites_with_no_rest_between():
    report = track("hurried", fps=15)
    report.check_foods()
    report.check_bites(error_ml=3.0)


def test_nibbles_below_the_noise_add_up():
    report = track("nibbles")
    report.check_foods()
    assert len(report.ledger.bites) <= len(report.truth.bites)


@pytest.mark.parametrize("name", ["knocked", "relit", "noisy", "glossy", "wet"])
def test_trouble_with_the_picture_causes_no_bite_and_hides_none(name):
    track(name).check()


def test_drifting_depth_eats_nothing():
    report = track("drifting")
    report.check()
    assert report.eaten_ml == 0


def test_a_covered_lens_is_a_gap():
    report = track("covered")
    report.check()
    first, second = report.truth.bites
    assert any(first.end_s < gap.time_s < gap.end_s < second.start_s for gap in report.ledger.gaps)


def test_a_bite_taken_while_the_camera_looks_away_counts_and_is_marked_unobserved():
    report = track("glance", fps=WORN_FPS)
    report.check_foods()
    (hidden,) = [each for each in report.ledger.eaten if each.unobserved_s]
    assert hidden.food_id == report.ids["rice"]
    assert hidden.unobserved_s[0] <= report.truth.bites[0].start_s <= hidden.unobserved_s[1]


def test_a_worn_camera_and_a_messy_eater():
    report = track("worn_messy", fps=WORN_FPS)
    report.check()
    assert not any(each.source is Account.KITCHEN for each in report.ledger.transfers.values())
    report.check_interval()


def test_a_tray_that_is_seen_whole_and_by_its_compartments_is_served_once():
    drawn = draw(2066)
    assert drawn.dish == "tray" and "slide" in drawn.habits
    report = follow(drawn.meal)
    assert len(report.ledger.foods) == 2
    assert report.eaten_ml == eaten(report.truth.eaten_ml)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(7010, id="wet yoghurt that looks like a patterned plate"),
        pytest.param(7021, id="a bowl that is put back just before the end"),
        pytest.param(9073, id="a glossy piece that is taken before its top has had depth"),
        pytest.param(8032, id="a drumstick that is put back with its bitten end turned away"),
        pytest.param(8013, id="a piece bitten on the bare table"),
        pytest.param(12024, id="stirred stew that the model does not know for food"),
        pytest.param(12098, id="a fork with no depth, whose hand stays far off"),
        pytest.param(12125, id="a poke that would drag the map over the bare table"),
        pytest.param(14060, id="a full, steep bowl that is slid too slowly to be seen to go"),
        pytest.param(14061, id="broccoli that shares a row with peas"),
        pytest.param(19084, id="soup whose fall is booked under a hovering hand"),
    ],
)
def test_a_drawn_meal_is_served_and_eaten_rightly(seed):
    report = follow(draw(seed).meal)
    report.check_interval()
    served_ml = sum(each.volume.ml for each in report.ledger.foods.values())
    assert served_ml == pytest.approx(report.truth.served_ml, rel=0.2)
