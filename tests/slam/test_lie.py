import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.slam import lie
from numpy.testing import assert_allclose
from scipy.linalg import expm

law = settings(max_examples=60, deadline=None, derandomize=True)
vectors = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array)
angles = st.one_of(st.floats(0, 3.1), st.floats(0, 1e-3), st.floats(3.1, np.pi))
axes = vectors.filter(lambda v: np.linalg.norm(v) > 0.1).map(lambda v: v / np.linalg.norm(v))
twists = st.builds(lambda shift, axis, angle: np.r_[3 * shift, axis * angle], vectors, axes, angles)
poses = twists.map(lie.exp)


@law
@given(twists)
def test_exp_is_the_matrix_exponential(twist):
    generator = np.zeros((4, 4))
    generator[:3, :3], generator[:3, 3] = lie.hat(twist[3:]), twist[:3]
    assert_allclose(lie.exp(twist), expm(generator), atol=1e-9)


@law
@given(poses)
def test_exp_undoes_log_even_at_a_half_turn(pose):
    assert_allclose(lie.exp(lie.log(pose)), pose, atol=1e-8)


@law
@given(twists)
def test_log_undoes_exp_below_a_half_turn(twist):
    assert_allclose(lie.log(lie.exp(0.99 * twist)), 0.99 * twist, atol=1e-8)


@law
@given(twists)
def test_the_inverse_is_the_opposite_twist(twist):
    assert_allclose(lie.inverse(lie.exp(twist)), lie.exp(-twist), atol=1e-9)


@law
@given(poses, twists)
def test_the_adjoint_carries_a_twist_across_a_pose(pose, twist):
    assert_allclose(lie.exp(lie.adjoint(pose) @ twist) @ pose, pose @ lie.exp(twist), atol=1e-8)
