"""Whether an arm draws back from the food or stretches on, from points along it."""

import numpy as np
import pytest
from mealscope.scene.offers import Offers

FOOD_M = np.zeros(3)


def arm(hand_y_m, shoulder_y_m=-0.4):
    return np.linspace((0, shoulder_y_m, 0.15), (0, hand_y_m, 0.1), 60)


def offers(*phases):
    """After a touch at 1 s, each phase holds for half a second."""
    watcher, phases = Offers(), [(arm(0.0), FOOD_M), *phases, *[(arm(-0.3), None)] * 4]
    found = (watcher.step(1 + index / 2, *phase) for index, phase in enumerate(phases))
    return [time_s for time_s in found if time_s]


def test_an_arm_that_stretches_on_offers_what_it_took():
    assert offers((arm(0.3), None)) == [1.0]


@pytest.mark.parametrize(
    "phases",
    [
        pytest.param([(arm(0.05), None)], id="it lifts the fork and draws back"),
        pytest.param([(np.vstack([arm(0.0), arm(0.15, 0.6)]), None)], id="another sits opposite"),
        pytest.param([(arm(0.3), None), (arm(0.3), np.array([0, 0.3, 0]))], id="a second dish"),
        pytest.param([(arm(0.3), FOOD_M), (arm(0.3), None)], id="the other hand hovers beyond"),
    ],
)
def test_other_movements_offer_nothing(phases):
    assert offers(*phases) == []
