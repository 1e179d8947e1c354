import numpy as np
import pytest
from mealscope.scene.grid.surface import cell_centres_m
from mealscope.sim.families import HELD_OUT, TRAINED, mound, spoon_out, tumble
from mealscope.sim.shapes import ellipsoid


@pytest.mark.parametrize("family", dict.fromkeys(TRAINED + HELD_OUT), ids=lambda f: f.__name__)
def test_a_family_gives_varied_closed_pieces_that_fit_a_plate(family):
    pieces = [family(np.random.default_rng(seed)) for seed in range(5)]
    for piece in pieces:
        edges = np.dstack([piece.faces, np.roll(piece.faces, 1, axis=1)]).reshape(-1, 2)
        assert set(map(tuple, edges)) == set(map(tuple, edges[:, ::-1]))
        assert 0.2 < piece.volume_ml < 600
        assert np.ptp(piece.vertices_m, axis=0).max() < 0.25
    assert len({round(piece.volume_ml, 3) for piece in pieces}) == 5
    assert family(np.random.default_rng(0)).volume_ml == pieces[0].volume_ml


def test_no_benchmark_family_is_trained_on():
    assert not set(TRAINED) & set(HELD_OUT)


@pytest.mark.parametrize("seed", range(4))
def test_a_dropped_piece_comes_to_rest_on_its_broad_side(seed):
    upright = ellipsoid((0.008, 0.02, 0.03))
    fallen = tumble(upright, np.random.default_rng(seed))
    assert np.ptp(fallen.vertices_m[:, 2]) < 0.02
    assert fallen.volume_ml == pytest.approx(upright.volume_ml)


def test_a_spoon_only_takes_away():
    rng, grid = np.random.default_rng(0), cell_centres_m(64)
    served_m = mound(rng, *grid, 0.045)
    left_m = spoon_out(rng, *grid, served_m, 3)
    assert ((left_m >= 0) & (left_m <= served_m)).all()
    assert left_m.sum() < 0.95 * served_m.sum()
