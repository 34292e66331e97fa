"""One method's input for many subjects, and the way from rows up to images or frames and subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from liverus.learning.cohort import Cohort
from liverus.learning.features import Rows


@dataclass(frozen=True)
class Table:
    """Every array has one entry a row. A unit is an image or a frame; `unit` and `block` are unique in the
    table. `subject` and `sample` index the cohort's, and `target` and `positive` are the subject's label."""

    x: np.ndarray
    block: np.ndarray
    unit: np.ndarray
    frame: np.ndarray
    sample: np.ndarray
    subject: np.ndarray
    target: np.ndarray
    positive: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, method: str) -> "Table":
        place = {subject: index for index, subject in enumerate(cohort.subjects)}
        used = [index for index, sample in enumerate(cohort.samples) if method in sample.rows]
        rows = [cohort.samples[index].rows[method] for index in used]
        subjects = [place[cohort.samples[index].subject] for index in used]
        return cls._join(rows, used, subjects, cohort.targets, cohort.positive)

    @classmethod
    def unlabelled(cls, rows: Rows) -> "Table":
        return cls._join([rows], [0], [0], np.array([np.nan]), np.array([False]))

    @classmethod
    def _join(
        cls,
        rows: Sequence[Rows],
        samples: Sequence[int],
        subjects: Sequence[int],
        targets: np.ndarray,
        positive: np.ndarray,
    ) -> "Table":
        lengths = [len(part.x) for part in rows]
        sample, subject = np.repeat(samples, lengths), np.repeat(subjects, lengths)
        frame = np.concatenate([part.frame for part in rows]).astype(int)
        unit = _numbered(sample, frame)
        block = _numbered(unit, np.concatenate([part.block for part in rows]))
        x = np.concatenate([part.x for part in rows])
        return cls(x, block, unit, frame, sample, subject, targets[subject], positive[subject])

    def take(self, chosen: np.ndarray) -> "Table":
        return Table(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def of_subjects(self, subjects: np.ndarray) -> "Table":
        return self.take(np.isin(self.subject, subjects))

    def labelled_subjects(self) -> tuple[np.ndarray, np.ndarray]:
        """The subjects that occur, and whether each is positive."""
        subjects, first = np.unique(self.subject, return_index=True)
        return subjects, self.positive[first]

    def balanced_weights(self) -> np.ndarray:
        """Weights with mean 1 under which the classes count alike, and the subjects within a class too."""
        weights = equal_subject_weights(self.subject)
        for members in (self.positive, ~self.positive):
            weights[members] *= 0.5 * len(weights) / weights[members].sum()
        return weights


def _numbered(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    return np.unique(np.column_stack([outer, inner]), axis=0, return_inverse=True)[1].ravel()


def equal_subject_weights(subject: np.ndarray) -> np.ndarray:
    return 1 / np.bincount(subject)[subject]


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """In the order of the sorted groups, as are `group_medians` and `group_firsts`."""
    index = np.unique(groups, return_inverse=True)[1]
    return np.bincount(index, values) / np.bincount(index)


def group_medians(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.array([np.median(values[groups == group]) for group in np.unique(groups)])


def group_firsts(groups: np.ndarray) -> np.ndarray:
    """The index of each group's first member."""
    return np.unique(groups, return_index=True)[1]


def vote(probability: np.ndarray, block: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Each frame's decision: lines vote for a block and blocks for a frame. Ties go by mean probability."""

    def majority(ballots: np.ndarray, constituency: np.ndarray, mean_probability: np.ndarray) -> np.ndarray:
        share = group_means(ballots.astype(float), constituency)
        return np.where(share == 0.5, mean_probability > 0.5, share > 0.5)

    blocks = majority(probability > 0.5, block, group_means(probability, block))
    return majority(blocks, unit[group_firsts(block)], group_means(probability, unit))
