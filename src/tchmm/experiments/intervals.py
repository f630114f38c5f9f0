"""95% confidence intervals, and calibration error."""

import numpy as np

from tchmm.arrays import AnyArray, Floats

Z = 1.96


def share(name: str, outcomes: AnyArray) -> dict[str, float | None]:
    """The percentage of true outcomes as `name`, with Wilson's interval as `name_low` and `name_high`."""
    n = len(outcomes)
    if not n:
        return {name: None, f"{name}_low": None, f"{name}_high": None}
    p = float(np.mean(outcomes))
    centre, reach = (p * n + Z**2 / 2) / (n + Z**2), Z * (p * (1 - p) * n + Z**2 / 4) ** 0.5 / (n + Z**2)
    return {name: 100 * p, f"{name}_low": 100 * max(centre - reach, 0), f"{name}_high": 100 * min(centre + reach, 1)}


def rate(name: str, count: float, time: float) -> dict[str, float]:
    """Events in each unit of time as `name`, with the exact Poisson interval."""
    from scipy.special import gammaincinv

    low, high = float(gammaincinv(count, 0.025)) if count else 0.0, float(gammaincinv(count + 1, 0.975))
    return {name: count / time, f"{name}_low": low / time, f"{name}_high": high / time}


def paired_gain(name: str, differences: Floats) -> dict[str, float | None]:
    """The mean of (conditions, clips) differences in points. A clip counts once, however many conditions it is in."""
    if not differences.size:
        return share(name, differences)
    by_clip = 100 * differences.mean(axis=0)
    mean, reach = float(by_clip.mean()), Z * float(by_clip.std()) / max(len(by_clip) - 1, 1) ** 0.5
    return {name: mean, f"{name}_low": mean - reach, f"{name}_high": mean + reach}


def calibration_error(confidence: Floats, right: AnyArray) -> float:
    """The expected gap between confidence and accuracy, over ten equal bins."""
    bins = np.minimum(confidence * 10, 9).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
