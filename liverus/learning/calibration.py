"""From a method's output to a probability, and from there to decisions."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from liverus.learning.table import equal_subject_weights

RULE_TARGET = 0.90
# Below this many subjects, a class's own tenth percentile says too little about the next subject.
MANY_SUBJECTS = 20
# Log-odds per SD of the margin. Calibration may flatten a useless method's output, but never reverse it.
MIN_SLOPE = 0.05


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float

    def probability(self, margin: np.ndarray) -> np.ndarray:
        return expit(self.slope * margin + self.intercept)


@dataclass(frozen=True)
class Cutoffs:
    """A score is positive from `decision` on, ruled out below `rule_out` and ruled in from `rule_in` on."""

    decision: float
    rule_out: float
    rule_in: float


def log_odds(probability: np.ndarray, limit: float = 1e-3) -> np.ndarray:
    clipped = np.clip(probability, limit, 1 - limit)
    return np.log(clipped / (1 - clipped))


def _logistic(
    margin: np.ndarray, targets: np.ndarray, weights: np.ndarray, min_slope: float | None
) -> Calibration:
    from scipy.optimize import minimize  # slow to import, and applying a model fits nothing

    centre, scale = margin.mean(), margin.std() if np.ptp(margin) > 1e-12 else 1.0
    standard, shares = (margin - centre) / scale, weights / weights.sum()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        z = line[0] * standard + line[1]
        residual = shares * (expit(z) - targets)
        return shares @ (np.logaddexp(0, z) - targets * z), np.array([residual @ standard, residual.sum()])

    slope, intercept = minimize(loss, [1, 0], jac=True, bounds=[(min_slope, None), (None, None)], tol=1e-12).x
    return Calibration(float(slope / scale), float(intercept - slope * centre / scale))


def fit_calibration(margin: np.ndarray, positive: np.ndarray, subject: np.ndarray) -> Calibration:
    """Platt's sigmoid. His softened targets count subjects here, so few subjects never give certainty."""
    positives, negatives = (len(np.unique(subject[members])) for members in (positive, ~positive))
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    return _logistic(margin, targets, equal_subject_weights(subject), MIN_SLOPE)


def calibration_slope(probability: np.ndarray, positive: np.ndarray) -> float:
    """1 is ideal and less is overconfident. Classes that do not overlap have no finite slope."""
    cases, controls = probability[positive], probability[~positive]
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        return math.nan
    return _logistic(log_odds(probability, 1e-9), positive.astype(float), np.ones(len(positive)), None).slope


def fit_cutoffs(score: np.ndarray, positive: np.ndarray, subject: np.ndarray) -> Cutoffs:
    """Youden's cut-off, and those for 90% sensitivity and 90% specificity."""
    levels = np.unique(score)
    cuts = np.concatenate([levels[:1], (levels[1:] + levels[:-1]) / 2, np.nextafter(levels[-1:], np.inf)])
    sensitivity = 1 - np.searchsorted(np.sort(score[positive]), cuts) / positive.sum()
    specificity = np.searchsorted(np.sort(score[~positive]), cuts) / (~positive).sum()
    youden = sensitivity + specificity
    best = cuts[youden >= youden.max() - 1e-12]
    decision = float(best[(len(best) - 1) // 2])
    rule_out = cuts[sensitivity >= RULE_TARGET - 1e-12].max()
    rule_in = cuts[specificity >= RULE_TARGET - 1e-12].min()
    rule_out = min(rule_out, decision, _prediction_bound(score, positive, subject, side=-1))
    rule_in = max(rule_in, decision, _prediction_bound(score, ~positive, subject, side=1))
    return Cutoffs(decision, float(rule_out), float(rule_in))


def _prediction_bound(score: np.ndarray, members: np.ndarray, subject: np.ndarray, side: int) -> float:
    """For a small class, the one-sided 90% bound of a new subject's score, by Student's t."""
    count = len(np.unique(subject[members]))
    if count >= MANY_SUBJECTS:
        return -side * math.inf
    spread = (score[members] if count > 1 else score).std(ddof=1)
    reach = stdtrit(max(count - 1, 1), RULE_TARGET) * math.sqrt(1 + 1 / count)
    return float(score[members].mean() + side * reach * spread)
