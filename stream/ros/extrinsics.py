"""The ROS driver's extrinsics, which do not always describe its pictures."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ...files.errors import InputError
from ..calibration import BASELINES_M, Calibration, Lens, quarter_turns
from ..edges import CLEARLY, Edges
from ..pictures import Damaged, Source, pair
from ..register import Registration

BASELINE_SLACK_M = 0.004
SAMPLES, SAMPLE_EVERY = 6, 15  # frames
INVERTED = "The driver stated the depth-to-colour extrinsics backwards, so they were inverted."
TURNED = "The driver turned the pictures and not the extrinsics, so they were turned to match."


def put_right(source: Source) -> Source:
    """Drivers 4.0.1 to 4.51.1 invert them, and the rotation filter leaves them unturned."""
    stated = source.calibration
    shift_m = stated.colour_from_depth[:3, 3]
    if np.linalg.norm(shift_m) < BASELINE_SLACK_M:
        return source
    if any(abs(shift_m[0] + baseline_m) < BASELINE_SLACK_M for baseline_m in BASELINES_M):
        inverse = replace(stated, colour_from_depth=np.linalg.inv(stated.colour_from_depth))
        return replace(source, calibration=inverse, notes=(INVERTED,))

    samples = list(islice(_edges(source), SAMPLES))

    def fit(calibration: Calibration) -> float:
        return sum(edges.fit(calibration) for edges in samples)

    if stated.depth.pinhole.width > stated.depth.pinhole.height:
        half = _turned(stated, 2)
        # A turn that keeps the picture's size may not reach camera_info either.
        lenses = {"depth": _upside_down(stated.depth), "colour": _upside_down(stated.colour)}
        best = max(half, replace(half, **lenses), key=fit)
        if fit(best) <= CLEARLY * fit(stated):
            return source
    else:
        other, best = sorted((_turned(stated, 1), _turned(stated, 3)), key=fit)
        if abs(shift_m[1]) > abs(shift_m[0]):  # they were turned with the pictures
            return source
        if fit(best) <= CLEARLY * fit(other):
            raise InputError(
                "The pictures were turned on their side, and do not show which way. "
                "Record with the driver's rotation_filter off."
            )
    return replace(source, calibration=best, notes=(TURNED,))


def _edges(source: Source) -> Iterator[Edges]:
    registration = Registration(source.calibration)
    pairs = ((depth, colour) for depth, colour in pair(source.pictures(lambda _: None)) if colour)
    for depth, colour in islice(pairs, 0, 2 * SAMPLES * SAMPLE_EVERY, SAMPLE_EVERY):
        with suppress(Damaged):
            pictures = registration.depth_m(depth), registration.colour(colour)
            yield Edges(*pictures, source.calibration.colour.pinhole.fx)


def _turned(calibration: Calibration, quarters: int) -> Calibration:
    turn = quarter_turns(quarters)
    return replace(calibration, colour_from_depth=turn @ calibration.colour_from_depth @ turn.T)


def _upside_down(lens: Lens) -> Lens:
    k1, k2, p1, p2, *rest = lens.distortion
    return Lens(lens.pinhole.turned(2), (k1, k2, -p1, -p2, *rest))
