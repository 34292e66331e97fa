"""How well a set of scores did."""

import math
from dataclasses import dataclass

import numpy as np

from liverus.learning.calibration import calibration_slope
from liverus.learning.classifier import Scores
from liverus.learning.resampling import Estimate, Resampler


@dataclass(frozen=True)
class Metrics:
    """`auroc` compares within folds, `auroc_pooled` across them too. The rule-out figures count a subject
    as positive unless it was ruled out, and the rule-in figures only if it was ruled in."""

    n: int
    subjects: int
    auroc: Estimate
    auroc_pooled: float
    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    rule_out_sensitivity: Estimate
    rule_out_specificity: Estimate
    rule_in_sensitivity: Estimate
    rule_in_specificity: Estimate
    undecided_share: float
    brier: float
    calibration_slope: float
    mean_probability: float
    prevalence: float


def plain_auroc(score: np.ndarray, positive: np.ndarray) -> float:
    cases, controls = score[positive], np.sort(score[~positive])
    if not len(cases) or not len(controls):
        return math.nan
    below = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(below.mean() / 2 / len(controls))


def measure(scores: Scores, auroc_replicates: np.ndarray, resampler: Resampler) -> Metrics:
    positive = scores.positive

    def share(hit: np.ndarray, among: np.ndarray) -> Estimate:
        return resampler.share(hit[among], scores.subject[among])

    return Metrics(
        n=len(np.unique(np.column_stack([scores.sample, scores.frame]), axis=0)),
        subjects=len(np.unique(scores.subject)),
        auroc=resampler.auroc_estimate(auroc_replicates, scores.subject),
        auroc_pooled=plain_auroc(scores.score, positive),
        accuracy=resampler.share(scores.decision == positive, scores.subject),
        sensitivity=share(scores.decision, positive),
        specificity=share(~scores.decision, ~positive),
        rule_out_sensitivity=share(scores.zone >= 0, positive),
        rule_out_specificity=share(scores.zone < 0, ~positive),
        rule_in_sensitivity=share(scores.zone > 0, positive),
        rule_in_specificity=share(scores.zone <= 0, ~positive),
        undecided_share=float(np.mean(scores.zone == 0)),
        brier=float(np.mean((scores.probability - positive) ** 2)),
        calibration_slope=calibration_slope(scores.probability, positive),
        mean_probability=float(scores.probability.mean()),
        prevalence=float(positive.mean()),
    )


def roc_curve(score: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, from (0, 0) to (1, 1)."""
    cuts = np.append(np.inf, np.unique(score)[::-1])
    false, true = (
        1 - np.searchsorted(np.sort(s), cuts) / len(s) for s in (score[~positive], score[positive])
    )
    return false, true


def mean_roc_curve(
    score: np.ndarray, positive: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The folds' curves averaged by their numbers of pairs, so that its area is the within-fold AUROC."""
    grid = np.linspace(1e-9, 1, 1001)
    folds = [fold == number for number in np.unique(fold)]
    curves = [np.interp(grid, *roc_curve(score[members], positive[members])) for members in folds]
    pairs = [positive[members].sum() * (~positive[members]).sum() for members in folds]
    return np.append(0, grid), np.append(0, np.average(curves, axis=0, weights=pairs))


def reliability_curve(probability: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predicted and observed shares of positives in two to ten groups, by rising probability."""
    groups = np.array_split(np.argsort(probability), int(np.clip(len(positive) // 10, 2, 10)))
    return np.array([probability[g].mean() for g in groups]), np.array([positive[g].mean() for g in groups])


def explained_variance(truth: np.ndarray, estimate: np.ndarray) -> float:
    """r^2, which is negative for estimates that are worse than the mean."""
    return float(1 - np.sum((truth - estimate) ** 2) / np.sum((truth - truth.mean()) ** 2))
