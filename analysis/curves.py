"""Cumulative intake curves: Kissileff's quadratic and Thomas's logistic ODE. Time is in minutes."""

from dataclasses import dataclass

import numpy as np

MAX_CEILING = 3.0  # a fitted Emax further than this above the total is an extrapolation, not a fit


@dataclass(frozen=True)
class Fit:
    parameters: tuple[float, float, float]  # a, b, c; or theta, r, Emax
    r2: float
    rmse: float


def quadratic(t_min: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    return a + b * t_min + c * t_min**2


def logistic(t_min: np.ndarray, theta: float, r: float, emax: float) -> np.ndarray:
    """Emax (e^kt - 1) / (e^kt + Emax r / theta), in a form that holds at k = 0 too."""
    k = r + theta / emax
    rise_min = -np.expm1(-k * t_min) / k if k else t_min
    return theta * rise_min / (1 - r * rise_min)


def fit_quadratic(t_min: np.ndarray, eaten: np.ndarray) -> Fit:
    a, b, c = np.linalg.lstsq(np.vander(t_min, 3, increasing=True), eaten)[0]
    return _fit((a, b, c), quadratic(t_min, a, b, c), eaten)


def fit_logistic(t_min: np.ndarray, eaten: np.ndarray, emax: float) -> Fit | None:
    """Fit theta and r with Emax held, as bitemodelr does."""
    return _fit_logistic(t_min, eaten, [eaten[-1] / t_min[-1], 1 / t_min[-1]], emax)


def fit_free_logistic(t_min: np.ndarray, eaten: np.ndarray, start: Fit) -> Fit | None:
    """Fit Emax too, which takes a meal that levels off."""
    fit = _fit_logistic(t_min, eaten, list(start.parameters))
    return fit if fit and 0 < fit.parameters[2] < MAX_CEILING * eaten[-1] else None


def _fit_logistic(
    t_min: np.ndarray, eaten: np.ndarray, start: list[float], *held: float
) -> Fit | None:
    from scipy.optimize import leastsq  # a tenth of the cost of least_squares on so few points

    def residuals(free: np.ndarray) -> np.ndarray:
        return logistic(t_min, *free, *held) - eaten

    with np.errstate(all="ignore"):
        free, *_, status = leastsq(residuals, start, full_output=True, maxfev=200)
        theta, r, emax = *free, *held
        fitted = logistic(t_min, theta, r, emax)
    if status not in (1, 2, 3, 4) or theta <= 0 or not np.isfinite(fitted).all():
        return None
    return _fit((theta, r, emax), fitted, eaten)


def _fit(parameters: tuple[float, float, float], fitted: np.ndarray, eaten: np.ndarray) -> Fit:
    error = float(np.mean((fitted - eaten) ** 2))
    return Fit(parameters, 1 - error / float(np.var(eaten)), error**0.5)
