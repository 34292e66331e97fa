from dataclasses import replace

import pytest

from liverus.learning import estimators, training


@pytest.fixture(autouse=True, scope="module")
def short_training():
    """The full schedules run in benchmarks.learning."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "WINDOW_SCHEDULE", replace(training.WINDOW_SCHEDULE, max_rounds=4))
        patch.setattr(training, "LINE_SCHEDULE", replace(training.LINE_SCHEDULE, max_rounds=1))
        patch.setattr(estimators, "TREES", estimators.TREES_A_STEP)
        yield
