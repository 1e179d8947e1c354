import numpy as np
from mealscope.scene.dishes.table_plane import table_among
from mealscope.sim.shapes import look_at
from mealscope.stream.frame import transform

TABLE_FROM_CAMERA = look_at((0, 0.3, 0.4), (0, 0, 0))


def test_a_table_is_found_among_a_few_points_of_which_half_are_clutter():
    rng = np.random.default_rng(0)
    on = rng.uniform((-0.25, -0.25, -0.001), (0.25, 0.2, 0.001), (60, 3))
    clutter = rng.uniform((-0.1, -0.1, 0.01), (0.1, 0.1, 0.08), (60, 3))
    found = table_among(transform(np.linalg.inv(TABLE_FROM_CAMERA), np.vstack([on, clutter])))
    np.testing.assert_allclose(found[2], TABLE_FROM_CAMERA[2], atol=0.004)


def test_scattered_points_or_none_are_no_table():
    scattered = np.random.default_rng(0).uniform((-0.3, -0.3, 0.3), (0.3, 0.3, 0.9), (80, 3))
    assert table_among(scattered) is None
    assert table_among(np.zeros((0, 3))) is None
