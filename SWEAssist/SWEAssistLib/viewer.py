"""Showing an exam, and editing the region of one of its images."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from liverus.core.errors import LiverusError, UsageError
from liverus.core.progress import Progress
from liverus.core.work import Runner, Work, at_once
from liverus.io.screens import Screen
from liverus.slicerkit.apart import apart, must_be_read_apart, screen_at
from liverus.slicerkit.logic import ModuleLogic
from liverus.slicerkit.nodes import fill_table
from liverus.study.inputs.contents import sha256_of
from liverus.study.results import Results
from liverus.study.results.record import Item, Record, plain_values
from liverus.study.review.session import row_id
from liverus.study.run.job import with_prediction
from liverus.study.swe_job import region_of, shape_of
from liverus.study.swe_run import swe_settings_of
from liverus.swe.elastogram import Elastogram
from liverus.swe.measure import measure
from liverus.swe.quantities import OF_IMAGE
from liverus.swe.shapes import Circle
from SWEAssistLib.canvas import Canvas, Region

KEPT_IMAGES = 100
# A smaller file is read before anyone would notice.
QUICK_BYTES, QUICK_FRAMES = 16 << 20, 4
PREDICTED = ("probability", "decision", "model_zone", "model_flags", "model_refusal")


def exam_id(record: Record) -> tuple[str, str]:
    """Files without a subject are listed together, but form no exam."""
    return (record.subject, record.exam) if record.subject else ("", "")


class ExamViewer:
    """`screen` is the shown image's whole screen, if its file is at hand."""

    def __init__(self, logic: ModuleLogic) -> None:
        self._logic, self._session = logic, logic.session
        self.canvas = Canvas(logic.state, self._drawn)
        self.run_edits: Runner = at_once
        self.run_reads: Runner = at_once
        self.showings = 0
        self._stored = lru_cache(KEPT_IMAGES)(self._read_stored)
        self.release()

    @property
    def picture(self) -> Any:
        return self.canvas.screen

    def release(self) -> None:
        self.canvas.release()
        self._stored.cache_clear()
        self._on_canvas: object = None
        self.screen: Screen | None = None

    def rows(self) -> list[Record]:
        """The current exam's files, with any region that is still being drawn or saved."""
        current, session = self._session.current, self._session
        members = [one for one in session.records if current and exam_id(one) == exam_id(current)]
        if not self._logic.model_is_in_tables:
            members = [
                replace(one, values=self._judged(one, one.values)) if one.values else one for one in members
            ]
        return [session.as_drawn(one) for one in members]

    def redraw(self, region: Region, run: Runner = at_once) -> None:
        """Measure the current image in a Circle or a bool mask of the whole screen, and save that."""
        self._preview(region)
        self._session.redraw(shape_of(region), run)

    def display(self) -> None:
        if not self.canvas.handles.held:
            self._session.drop_drafts()
        if (record := self._session.current) is None:
            self.release()
            self.canvas.clear()
            return self._logic.state.remove("Table")
        if self._on_canvas != row_id(record) or not self.canvas.is_complete:
            self._on_canvas = row_id(record)
            self._read_screen(record)
        else:
            self._draw_region(record)
        self._fill_table()

    def _fill_table(self) -> None:
        """The exam's rows of images.csv, with NaN for no value."""
        rows = self.rows()
        columns: dict[str, Any] = {
            name: [str(getattr(row, name)) for row in rows] for name in ("file", "status")
        }
        for name in OF_IMAGE:
            columns[name] = np.array([row.values.get(name) for row in rows], float)
        fill_table(self._logic.state.node("Table", "vtkMRMLTableNode", "SWE images"), columns)

    def _read_stored(self, item: int) -> tuple[dict[str, np.ndarray], Elastogram | None]:
        """A screen that only prints its result has no elastogram."""
        record = next(record for record in self._session.records if record.item == item)
        arrays = self._session.require_results().arrays(record)
        return arrays, Elastogram.from_arrays(arrays) if arrays else None

    def _judged(self, record: Record, values: dict) -> dict:
        """`values` with the verdict of the model that is applied now."""
        values = {name: value for name, value in values.items() if name not in PREDICTED}
        item = Item(record.status, values=values, acquisition=record.acquisition)
        arrays = self._stored(record.item)[0]
        return with_prediction(item, arrays, self._logic.model).values if arrays else values

    def _read_screen(self, record: Record) -> None:
        results = self._session.require_results()

        def arrived(screen: Screen | None) -> None:
            current = self._session.current
            if current and row_id(current) == row_id(record) and not self.canvas.handles.held:
                self.screen, self.showings = screen, self.showings + 1
                self.canvas.show(current, self._stored(current.item)[1] if current.values else None, screen)
                self._draw_region(current)

        work = Work("Reading", lambda progress: _screen_of(results, record, progress), arrived)
        path = results.source_path(record)
        small = path and path.stat().st_size < QUICK_BYTES and (record.frame or 0) < QUICK_FRAMES
        if path is None or (small and not must_be_read_apart(path)):
            at_once(work)
        else:
            arrived(None)
            self.run_reads(replace(work, always=self._logic.changed))

    def _draw_region(self, record: Record) -> None:
        if draft := self._session.draft_of(record):
            self.canvas.draw(draft.region, self._session.as_drawn(record))
        elif record.values and (elastogram := self._stored(record.item)[1]):
            shape = self._session.shape()
            self.canvas.draw(region_of(shape) if shape else self._measured_region(record, elastogram), record)

    def _measured_region(self, record: Record, elastogram: Elastogram) -> Region:
        """A mask is known only where it lies on the elastogram."""
        arrays = self._stored(record.item)[0]
        if "roi_mask" not in arrays:
            return Circle(*(record.values[name] for name in ("roi_x", "roi_y", "roi_radius_px")))
        mask = np.zeros(elastogram.screen_size[::-1], bool)
        mask[elastogram.rect.slices] = arrays["roi_mask"]
        return mask

    def _preview(self, region: Region) -> None:
        session, record = self._session, self._session.require_measured()
        if (elastogram := self._stored(record.item)[1]) is None:
            raise UsageError("This screen only prints its result, so it has no region to edit.")
        measured = measure(elastogram, swe_settings_of(session.require_results()), region)
        values = self._judged(record, record.values | plain_values(measured.values()))
        session.preview(region, Item(measured.status, measured.refusal, values=values))
        self._logic.changed()

    def _drawn(self, region: Region, done: bool) -> None:
        if done:
            self.redraw(region, self.run_edits)
        else:
            self.canvas.draw(region)
            self._preview(region)


def _screen_of(results: Results, record: Record, progress: Progress) -> Screen | None:
    """None if the file is gone, holds no screen, or is no longer the one that was measured."""
    path = results.source_path(record)
    with results.store() as store:
        _, sha256 = store.origin(record.item)
    with suppress(LiverusError, OSError):
        if path and sha256 and sha256_of([path]) == sha256:
            read = partial(screen_at, path, record.frame or 0)
            return apart(read, progress) if must_be_read_apart(path) else read(progress)
    return None
