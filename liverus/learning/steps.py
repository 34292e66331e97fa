"""What each step of the SWE paper's pipeline gains. Each comparison is between the same patients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from liverus.learning.cohort import MIN_SUBJECTS_PER_CLASS
from liverus.learning.evaluation import Evaluation
from liverus.learning.folds import smaller_class
from liverus.learning.resampling import Comparison, Estimate, Resampler, compare
from liverus.learning.table import group_medians


@dataclass(frozen=True)
class Reading:
    """One image's stiffness, whether or not the fill-in gate accepted it. `automatic` describes its ROI."""

    subject: str
    accepted: bool
    kpa: float
    operator_kpa: float = math.nan
    automatic: bool = True


@dataclass(frozen=True)
class Arm:
    name: str
    images: int
    auroc: Estimate
    replicates: np.ndarray


@dataclass(frozen=True)
class Step:
    question: str
    subjects: int
    before: Arm
    after: Arm

    @property
    def gain(self) -> Comparison:
        return compare(self.after.replicates, self.before.replicates)


def paper_steps(evaluation: Evaluation, readings: Sequence[Reading]) -> list[Step]:
    cohort = evaluation.cohort
    place = {name: index for index, name in enumerate(cohort.subjects)}
    readings = [r for r in readings if r.subject in place]
    subject = np.array([place[reading.subject] for reading in readings])
    accepted, measured, operator, automatic = (
        np.array([getattr(reading, name) for reading in readings])
        for name in ("accepted", "kpa", "operator_kpa", "automatic")
    )

    def arm(name: str, kpa: np.ndarray, used: np.ndarray, one_image: bool, resampler: Resampler) -> Arm:
        owners = np.unique(subject[used], return_inverse=True)[1]
        if one_image:
            replicates = resampler.auroc(kpa[used], owners, one_each=True)
        else:
            replicates = resampler.auroc(group_medians(kpa[used], owners), np.unique(owners))
        return Arm(name, int(used.sum()), resampler.auroc_estimate(replicates, owners), replicates)

    resampler, everything, count = evaluation.resampler, np.ones(len(readings), bool), len(place)
    median_all = arm("median of all images", measured, everything, False, resampler)
    median = arm("median of accepted images", measured, accepted, False, resampler)
    one_any = arm("any one image", measured, everything, True, resampler)
    one = arm("one accepted image", measured, accepted, True, resampler)
    steps = [
        Step("Fill-in gate, whole exam", count, median_all, median),
        Step("Fill-in gate, one image", count, one_any, one),
        Step("One image for the exam, without the gate", count, median_all, one_any),
        Step("One image for the exam, with the gate", count, median, one),
    ]
    both = accepted & automatic & np.isfinite(operator)
    positive = cohort.positive[np.unique(subject[both])]
    if smaller_class(positive) >= MIN_SUBJECTS_PER_CLASS:
        among = Resampler(positive, evaluation.options.seed)
        for scope, one_image in (("whole exam", False), ("one image", True)):
            by_hand = arm("operator's ROI", operator, both, one_image, among)
            by_rule = arm("automatic ROI", measured, both, one_image, among)
            steps.append(Step(f"Automatic ROI, {scope}", len(positive), by_hand, by_rule))
    for name, result in evaluation.results.items():
        if not result.method.measured:
            scores = result.units.scores
            replicates = resampler.auroc(scores.score, scores.subject, result.units.stratum, one_each=True)
            estimate = resampler.auroc_estimate(replicates, scores.subject)
            classified = Arm(f"{name} on one accepted image", len(scores.score), estimate, replicates)
            steps.append(Step(f"One image and a classifier: {name}", count, median_all, classified))
    return steps
