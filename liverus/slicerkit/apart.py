"""Work in a process of its own, so that no library can take Slicer down. Tasks must import without Slicer."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from liverus.core.errors import LiverusError
from liverus.core.progress import Progress
from liverus.io.kinds import is_dicom
from liverus.io.screens import Screen, read_screens
from liverus.learning.options import Options
from liverus.slicerkit.messages import sentence
from liverus.study.review.session import open_results_of
from liverus.study.run.workers import Died, run_tasks

# A cine may begin with B-mode, so a few of its frames are tried.
FRAMES_TRIED = (0, 30, 10)


def apart(task: Callable[[Progress], Any], progress: Progress) -> Any:
    """What `task`, which must be importable, returns in a process of its own."""
    ((_, outcome),) = run_tasks(None, [partial(_attempt, task)], 1, progress)
    if isinstance(outcome, Died):
        raise LiverusError(
            "The process that did this work crashed or ran out of memory. Nothing was changed."
        )
    if isinstance(outcome, LiverusError):
        raise outcome
    return outcome


def _attempt(task: Callable[[Progress], Any], job: None, progress: Progress) -> Any:
    try:
        return task(progress)
    except LiverusError as error:
        return error
    except Exception as error:
        return LiverusError(sentence(error))


def must_be_read_apart(path: Path) -> bool:
    """In Slicer's process, DCMTK's JPEG-LS functions take the place of pydicom's own, which then crashes."""
    from pydicom.uid import JPEGLSTransferSyntaxes

    from liverus.io.dicom import shared_header

    with suppress(LiverusError, OSError):
        return (
            is_dicom(path)
            and shared_header(path)[0].file_meta.get("TransferSyntaxUID") in JPEGLSTransferSyntaxes
        )
    return False


def screen_at(path: Path, frame: int, progress: Progress) -> Screen | None:
    for screen in read_screens(path):
        progress(screen.frame, frame)
        if screen.frame == frame:
            return screen
    return None


def any_elastogram(paths: list[Path], progress: Progress) -> bool:
    from liverus.swe.decode import decode

    for path in paths:
        with suppress(LiverusError):
            for screen in islice(read_screens(path), *FRAMES_TRIED):
                with suppress(LiverusError):
                    return bool(decode(screen))
    return False


def evaluate(
    kind: str, folder: Path, sheet: Path, options: Options, out: Path, progress: Progress
) -> tuple[str, Path]:
    """The summary and the report."""
    from liverus.report.evaluation import describe_study, evaluate_results
    from liverus.report.html import REPORT_FILE

    study = evaluate_results(open_results_of(kind, folder), sheet, out, options, progress)
    return describe_study(study), out / REPORT_FILE


def train(
    kind: str, folder: Path, sheet: Path, options: Options, out: Path, progress: Progress
) -> tuple[str, None]:
    from liverus.report.evaluation import describe_training
    from liverus.study.cohort_study import train_results

    (method,) = options.methods
    training = train_results(open_results_of(kind, folder), sheet, method, out, options, progress)
    return f"{describe_training(training)}\nSaved as {out}", None
