"""Filters of layers, against SciPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from mealscope.scene.grid.layers import grow, islands, shrink, spikes, wider_than
from mealscope.scene.grid.surface import CELL_M
from scipy import ndimage

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40), fill=st.booleans())
radii = st.integers(0, 25)
lawful = settings(derandomize=True, deadline=None, database=None)


@lawful
@given(masks, radii)
def test_to_grow_is_to_dilate_by_a_disc(mask, cells):
    near = ndimage.distance_transform_edt(~mask) ** 2 < cells * (cells + 1) + 0.5
    assert (grow(mask, cells * CELL_M) == (near & mask.any())).all()


@lawful
@given(masks, radii)
def test_the_wide_parts_of_a_mask_lie_between_its_core_and_itself(mask, cells):
    wide = wider_than(mask, (2 * cells + 1) * CELL_M)
    assert (shrink(mask, cells * CELL_M) <= wide).all() and (wide <= mask).all()


@lawful
@given(masks)
def test_islands_part_a_mask(mask):
    parts = islands(mask)
    assert len(parts) == ndimage.label(mask)[1] and (sum(parts) == mask).all()


def test_a_floating_speck_is_a_spike_and_a_thin_wall_is_not():
    height_m = 0.07 * np.eye(40)
    height_m[5, 30] = 0.07
    assert np.argwhere(spikes(height_m)).tolist() == [[5, 30]]
