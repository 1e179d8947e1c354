import numpy as np
import pytest
from mealscope.completion.training.observe import Rig, glance, snapshot_of
from mealscope.completion.training.scenes import Scene
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE


@pytest.fixture
def plate():
    return Scene(72, PLATE)


@pytest.fixture
def see():
    """A scene's snapshot, from evenly spaced directions, through an ordinary camera."""

    def snapshot(scene, views=1, tilt_deg=35, holes=0.0):
        rng = np.random.default_rng(0)
        rig = Rig(Sensor(drift_m=0), 615, 0.5, 4, smoothing_px=0, swollen=False, holes=holes)
        headings = 0.4 + np.arange(views) * 2 * np.pi / views
        glances = [glance(rng, scene, rig, tilt_deg, heading) for heading in headings]
        return snapshot_of(rng, scene, glances, rough=False)

    return snapshot
