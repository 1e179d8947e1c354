"""Sharing out what the camera saw go between the times that a person gives."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ..intake.events import UNSIZED, Transfer, Volume
from ..intake.ledger import total_of


def groups(
    eaten: Sequence[Transfer], times_s: Sequence[float]
) -> list[tuple[list[Transfer], list[int]]]:
    """Each portion goes with the nearest time, and each time with the nearest portion.

    A bite that both have thus keeps its own size. Times are given by their index.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts, ends = np.array([each.unobserved_s or (each.time_s,) * 2 for each in eaten]).T
    times = np.array(times_s)[:, None]
    away_s = np.abs(times - times.clip(starts, ends))
    nearest = np.concatenate([len(times) + away_s.argmin(1), away_s.argmin(0)])
    nodes = np.arange(len(nearest))
    links = coo_array((np.ones(len(nodes)), (nodes, nearest)), shape=(len(nodes), len(nodes)))
    count, labels = connected_components(links, directed=False)
    of_times, of_portions = labels[: len(times)], labels[len(times) :]
    return [
        (
            [eaten[at] for at in np.flatnonzero(of_portions == label).tolist()],
            np.flatnonzero(of_times == label).tolist(),
        )
        for label in range(count)
    ]


def even_share(eaten: Sequence[Transfer], count: int) -> Transfer:
    """One of `count` bites that add up to these portions, and whose errors add up to theirs."""
    whole = total_of((1, each) for each in eaten)
    common_sd_ml = sum(each.common_sd_ml for each in eaten)
    own_ml2 = max(whole.sd_ml**2 - common_sd_ml**2, 0.0)
    ml, reach_ml = whole.ml / count, 1.96 * math.sqrt(own_ml2 / count + (common_sd_ml / count) ** 2)
    return replace(
        eaten[0],
        volume=Volume(ml, max(ml - reach_ml, 0.0), ml + reach_ml) if whole != UNSIZED else whole,
        bite=True,
        shared=count > 1 or any(each.shared for each in eaten),
        unobserved_s=None,
        doubt="",
        part_of=0,
        common_sd_ml=common_sd_ml / count,
        rest_sd_ml=0.0,
    )
