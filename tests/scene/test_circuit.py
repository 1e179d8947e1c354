from types import SimpleNamespace

import numpy as np
from mealscope.scene.video.circuit import Circuit


def sight(time_s, handled):
    return SimpleNamespace(
        time_s=time_s,
        picture=SimpleNamespace(is_handled=handled),
        covered=lambda relief: np.full((4, 4), handled),
    )


def test_a_hand_that_came_just_before_the_last_carving_is_not_forgotten():
    circuit = Circuit()
    circuit.step(None, [sight(1, False), sight(2, True), sight(3, False)])
    assert circuit.unexplained_s == [2]
