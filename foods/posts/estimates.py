"""Shares, correlations and medians, each with its 95% interval. Posts count as independent."""

import numpy as np
from scipy.special import bdtrik

Z = 1.959964
ENDS = np.array([[-Z], [Z]])
Estimates = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, and their intervals' two ends


def shares(counts: np.ndarray, totals: np.ndarray | int) -> Estimates:
    """With Wilson's interval. NaN for a share of nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        share = counts / totals
        middle = (counts + Z**2 / 2) / (totals + Z**2)
        reach = Z * np.sqrt(counts * (1 - share) + Z**2 / 4) / (totals + Z**2)
    return share, np.maximum(middle - reach, 0), np.minimum(middle + reach, 1)


def correlations(both: np.ndarray, first: np.ndarray, second: np.ndarray, total: int) -> Estimates:
    """Pearson's r of two yes-or-no columns, from their counts. NaN if one never varies.

    Fisher's usual interval is for normal data: for two rare tags that go together it holds the
    truth less than half of the time. This one spans two others, each good where the other is not.
    """
    r = _phi(both / total, first / total, second / total)
    # Part of a post in each cell keeps an empty one from passing for certainty. More than a
    # quarter would draw the first interval away from a strong correlation.
    cells = np.array([both, first - both, second - both, total - first - second + both])
    ends = np.concatenate([[r], _by_delta_method(cells + 0.25), _by_odds_ratio(cells + 0.5)])
    return r, ends.min(0), ends.max(0)


def median(values: np.ndarray) -> tuple[float, float | None, float | None]:
    """The interval lies between two of the values, whatever their law. It takes six."""
    ordered, middle = np.sort(values), float(np.median(values))
    if len(values) < 6:
        return middle, None, None
    outside = int(bdtrik(0.025, len(values), 0.5))
    return middle, float(ordered[outside]), float(ordered[-1 - outside])


def _by_delta_method(cells: np.ndarray) -> np.ndarray:
    """From phi's own variance, on Fisher's scale. Too narrow where the two hardly ever meet."""
    both, p, q = _margins(cells)
    phi = _phi(both, p, q)
    skew_p, skew_q = ((1 - 2 * each) / np.sqrt(each * (1 - each)) for each in (p, q))
    variance = 1 - phi**2 + (phi + phi**3 / 2) * skew_p * skew_q
    variance -= 0.75 * phi**2 * (skew_p**2 + skew_q**2)
    return np.tanh(np.arctanh(phi) + ENDS * np.sqrt(variance / cells.sum(0)) / (1 - phi**2))


def _by_odds_ratio(cells: np.ndarray) -> np.ndarray:
    """Woolf's interval, as phi at the same margins. Too narrow where those decide phi."""
    _, p, q = _margins(cells)
    odds = cells[0] * cells[3] / (cells[1] * cells[2]) * np.exp(ENDS * np.sqrt((1 / cells).sum(0)))
    s = 1 + (p + q) * (odds - 1)
    return _phi(2 * odds * p * q / (s + np.sqrt(s**2 - 4 * odds * (odds - 1) * p * q)), p, q)


def _margins(cells: np.ndarray) -> np.ndarray:
    """The shares of posts with both, with the first, and with the second."""
    return np.array([cells[0], cells[0] + cells[1], cells[0] + cells[2]]) / cells.sum(0)


def _phi(both: np.ndarray, p: np.ndarray, q: np.ndarray) -> np.ndarray:
    spread = np.sqrt(p * (1 - p) * q * (1 - q))
    return np.clip((both - p * q) / np.where(spread > 0, spread, np.nan), -1, 1)
