"""Agreement with a reference: of bites in time, and of amounts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

from .comparison import mean

TOLERANCES_S = (1, 2, 5, 10)
ROUNDING_S = 1e-6
MIN_ICC_PAIRS = 3

Span = tuple[float, float]  # a coded bite; the two are equal for a point event
Pairs = list[tuple[int, int]]  # the index of a bite that was found, and of its coded bite


@dataclass(frozen=True)
class Detection:
    found: int
    coded: int
    matched: int

    @property
    def precision(self) -> float | None:
        return self.matched / self.found if self.found else None

    @property
    def recall(self) -> float | None:
        return self.matched / self.coded if self.coded else None

    @property
    def f1(self) -> float | None:
        return 2 * self.matched / (self.found + self.coded) if self.found + self.coded else None


@dataclass(frozen=True)
class Agreement:
    """Of measured less reference. `low` and `high` bound a 95% confidence interval."""

    n: int
    bias: float
    bias_low: float | None
    bias_high: float | None
    mean_absolute_error: float
    lower_limit: float | None = None  # Bland and Altman's
    upper_limit: float | None = None
    icc: float | None = None
    icc_low: float | None = None
    icc_high: float | None = None


@dataclass(frozen=True)
class Proportion:
    """Whether the error grows with the amount, with 95% confidence intervals."""

    bias_percent: float | None = None  # the mean error, as a share of each reference
    bias_percent_low: float | None = None
    bias_percent_high: float | None = None
    slope: float | None = None  # of the error on the mean of the two, as Bland and Altman fit it
    slope_low: float | None = None
    slope_high: float | None = None
    slope_p: float | None = None


def match(times_s: Sequence[float], spans_s: Sequence[Span], tolerance_s: float) -> Pairs:
    """As many one-to-one pairs as can be made, and of those the nearest."""
    from scipy.optimize import linear_sum_assignment

    if not times_s or not spans_s:
        return []
    times, (starts, ends) = np.array(times_s)[:, None], np.array(spans_s).T
    near = (times >= starts - tolerance_s - ROUNDING_S) & (times <= ends + tolerance_s + ROUNDING_S)
    away_s = np.abs(times - times.clip(starts, ends)) + 1e-3 * np.abs(times - starts)
    found, coded = linear_sum_assignment(np.where(near, away_s, 1 + away_s[near].sum()))
    return [(int(a), int(b)) for a, b in zip(found, coded, strict=True) if near[a, b]]


def detections(times_s: Sequence[float], spans_s: Sequence[Span]) -> dict[str, Detection]:
    """By each rule: near the coded bite's start or, where intervals were coded, inside one."""
    starts_s = [(start, start) for start, _ in spans_s]
    pairs = {f"within {each} s": match(times_s, starts_s, each) for each in TOLERANCES_S}
    if any(start < end for start, end in spans_s):
        pairs["inside the interval"] = match(times_s, spans_s, 0.0)
    return {rule: Detection(len(times_s), len(spans_s), len(own)) for rule, own in pairs.items()}


def likeliest_lag_s(times_s: Sequence[float], spans_s: Sequence[Span]) -> float | None:
    """The shift of the coded bites that brings most of them within the smallest tolerance."""
    lags_s = np.sort(np.subtract.outer(times_s, [start for start, _ in spans_s]), axis=None)
    if not len(lags_s):
        return None
    ends = np.searchsorted(lags_s, lags_s + 2 * TOLERANCES_S[0], side="right")
    first = int(np.argmax(ends - np.arange(len(lags_s))))
    return float(np.median(lags_s[first : ends[first]]))


def agreement(measured: Sequence[float], reference: Sequence[float]) -> Agreement:
    errors = np.subtract(measured, reference, dtype=float)
    bias = mean(errors.tolist())
    assert bias, "there must be a pair"
    reach = 1.96 * float(errors.std(ddof=1)) if len(errors) > 1 else None
    limits = (None, None) if reach is None else (bias.value - reach, bias.value + reach)
    correlation = icc(np.column_stack([measured, reference]).astype(float))
    error = float(np.abs(errors).mean())
    return Agreement(len(errors), bias.value, bias.low, bias.high, error, *limits, *correlation)


def proportion(measured: Sequence[float], reference: Sequence[float]) -> Proportion:
    errors, means = np.subtract(measured, reference, dtype=float), np.add(measured, reference) / 2
    percent = mean((100 * errors / reference).tolist()) if min(reference) > 0 else None
    shares = (percent.value, percent.low, percent.high) if percent else (None, None, None)
    if (freedom := len(errors) - 2) < 1 or np.ptp(means) < 1e-9:
        return Proportion(*shares)
    x, y = means - means.mean(), errors - errors.mean()
    slope = float(x @ y / (x @ x))
    sd = float(np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)))
    reach = float(stdtrit(freedom, 0.975)) * sd
    p = float(2 * stdtr(freedom, -abs(slope) / sd)) if sd else None
    return Proportion(*shares, slope, slope - reach, slope + reach, p)


def icc(ratings: np.ndarray) -> tuple[float | None, float | None, float | None]:
    """ICC(2,1) of targets (rows) by raters, with Shrout and Fleiss's 95% interval."""
    n, k = ratings.shape
    if n < MIN_ICC_PAIRS or not np.ptp(ratings.mean(1)):
        return None, None, None
    targets, raters = k * ratings.mean(1).var(ddof=1), n * ratings.mean(0).var(ddof=1)
    residuals = ratings - ratings.mean(1, keepdims=True) - ratings.mean(0) + ratings.mean()
    error = (residuals**2).sum() / ((n - 1) * (k - 1))
    value = float((targets - error) / (targets + (k - 1) * error + k * (raters - error) / n))
    if value > 1 - 1e-12:
        return value, None, None
    a, b = k * value * raters, (n * (1 + (k - 1) * value) - k * value) * error
    freedom = (k - 1) * (n - 1) * (a + b) ** 2 / ((n - 1) * a**2 + b**2)
    upper, lower = fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)
    rest = k * raters + (k * n - k - n) * error
    low = n * (targets - upper * error) / (upper * rest + n * targets)
    high = n * (lower * targets - error) / (rest + n * lower * targets)
    return (value, float(low), float(high)) if np.isfinite(low + high) else (value, None, None)
