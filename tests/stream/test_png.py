import cv2
import numpy as np
import pytest
from mealscope.stream.png import decode_grey_16

rng = np.random.default_rng(0)
DEPTH = np.vstack([rng.integers(2**16, size=(20, 37)), rng.integers(250, 260, (20, 37))]).astype(
    "u2"
)


@pytest.mark.parametrize(
    "kind", ["FILTER_NONE", "FILTER_SUB", "FILTER_UP", "FILTER_AVG", "FILTER_PAETH", "ALL_FILTERS"]
)
def test_each_filter_is_undone(kind):
    options = [cv2.IMWRITE_PNG_FILTER, getattr(cv2, f"IMWRITE_PNG_{kind}")]
    data = cv2.imencode(".png", DEPTH, options)[1].tobytes()
    np.testing.assert_array_equal(decode_grey_16(data, DEPTH.size), DEPTH)


def test_what_is_damaged_too_large_or_of_another_kind_is_left_alone():
    data = cv2.imencode(".png", DEPTH)[1].tobytes()
    assert decode_grey_16(data, DEPTH.size - 1) is None
    assert decode_grey_16(cv2.imencode(".png", DEPTH.astype("u1"))[1].tobytes(), 10**6) is None
    for at in range(0, len(data) - 17, 7):
        assert decode_grey_16(data[:at], 10**6) is None
        flipped = decode_grey_16(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :], 10**6)
        assert flipped is None or np.array_equal(flipped, DEPTH)
