"""When a view no longer pins the camera as it did."""

from types import SimpleNamespace

import numpy as np
from mealscope.slam.dense.grip import Grip


def renewals_s(firmness):
    """An arm hides the food for the first two of every four seconds."""
    grip, found = Grip(), []
    for time_s in np.arange(400) / 10:
        weakest = firmness(time_s) * (0.05 if time_s % 4 < 2 else 1)
        if grip.has_faded(time_s, SimpleNamespace(information=np.diag([weakest, *[1e3] * 5]))):
            found.append(time_s)
    return found


def test_an_arm_that_comes_and_goes_calls_for_no_new_view():
    assert renewals_s(lambda _: 1) == []


def test_food_that_has_gone_does_but_never_while_the_arm_is_in_the_way():
    found = renewals_s(lambda time_s: 1 if time_s < 10 else 0.1)
    assert 10 < found[0] < 25 and all(time_s % 4 >= 2 for time_s in found)
