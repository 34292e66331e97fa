import numpy as np
import pytest

from liverus.learning.methods import method_named
from liverus.learning.table import Table, vote
from support.cohorts import cohort_of, qus_items


@pytest.mark.parametrize(
    ("blocks", "fatty"),
    [
        ([[0.6, 0.6, 0.0], [0.6, 0.6, 0.0], [0.0, 0.0, 0.0]], True),  # against most lines and their mean
        ([[0.9, 0.4], [0.9, 0.4], [0.1, 0.1]], True),  # tied blocks go by their mean
        ([[0.6, 0.1], [0.6, 0.1], [0.9, 0.9]], False),
        ([[0.9, 0.9], [0.4, 0.4]], True),  # and so does a tied frame
        ([[0.6, 0.6], [0.1, 0.1]], False),
    ],
)
def test_lines_vote_for_blocks_and_blocks_for_frames(blocks, fatty):
    block = np.repeat(np.arange(len(blocks)), len(blocks[0]))
    assert vote(np.ravel(blocks), block, np.zeros_like(block)).tolist() == [fatty]


def test_frames_and_blocks_of_two_scans_stay_apart_and_subjects_weigh_alike():
    items, labels = qus_items(13, 2, "fat")
    table = Table.of(cohort_of("qus", [*items, items[0]], labels, [method_named("qus", "cnn")]), "cnn")
    assert (len(set(table.unit)), len(set(table.block))) == (14 * 2, 14 * 2 * 3)
    weights = table.balanced_weights()
    assert weights[table.positive].sum() == pytest.approx(weights[~table.positive].sum())
    assert weights[table.subject == 0].sum() == pytest.approx(weights[table.subject == 2].sum())
