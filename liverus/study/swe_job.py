"""Measuring one elastography file."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from liverus.core.errors import Status
from liverus.core.progress import Progress
from liverus.io.volumes import data_files
from liverus.learning.model import Model
from liverus.study.inputs.contents import FileHashes
from liverus.study.inputs.sources import Source
from liverus.study.results.database import pack, unpack
from liverus.study.results.edits import Shape
from liverus.study.results.record import ARRAYS, LEGEND, PICTURE, Item, Record, plain_values
from liverus.study.run.job import recipe_of, with_prediction
from liverus.swe.decode import Shift
from liverus.swe.duplicates import frame_signature
from liverus.swe.elastogram import Elastogram
from liverus.swe.measure import DEEPEST_MM, RoiFlag, measure, value_columns
from liverus.swe.measure.gates import unreliable
from liverus.swe.pictures import box_picture, refusal_picture
from liverus.swe.printed import ocr
from liverus.swe.profile import Profile
from liverus.swe.readers import Loaded, load
from liverus.swe.settings import SweSettings
from liverus.swe.shapes import Circle

LEGEND_READING = "legend.json"


@dataclass
class SweJob:
    settings: SweSettings
    profile: Profile = field(default_factory=Profile)
    model: Model | None = None
    confirmed: Profile | None = None
    """Legends that some screens of the run corroborate. It only settles what would else be asked."""
    _hashes: FileHashes = field(default_factory=FileHashes)
    _last_twin: Shift | None = None

    def files_of(self, source: Source) -> list[Path]:
        return [source.path, *data_files(source.path)]

    def recipe(self, source: Source) -> str:
        mask = source.mask or self.settings.roi
        return recipe_of(
            "swe", self.model, self._common_recipe, self._hashes.of(mask) if isinstance(mask, Path) else mask
        )

    def measure(self, source: Source, progress: Progress) -> list[Item]:
        items = []
        for loaded in load(source.path, self.settings, self.profile, self._last_twin, self.confirmed):
            self._last_twin = loaded.twin or self._last_twin
            if loaded.elastogram:
                settings = replace(self.settings, roi=source.mask) if source.mask else self.settings
                item = self._item(loaded.elastogram, settings)
            else:
                item = _undecoded(loaded)
            item.attachments.update(self._legend_of(loaded))
            items.append(item)
        return items

    def redraw(self, source: Source, arrays: bytes, shape: Shape, progress: Progress) -> Item:
        return self._item(Elastogram.from_arrays(unpack(arrays)), self.settings, region_of(shape))

    @cached_property
    def _common_recipe(self) -> str:
        settings = replace(self.settings, roi=None).to_json()
        return recipe_of("swe", None, settings, self.profile.to_toml(), ocr.available())

    def _legend_of(self, loaded: Loaded) -> dict[str, bytes]:
        """The run has to settle the scale of every legend that neither its ticks nor the profile did."""
        trusted, offered = loaded.trusted and loaded.trusted.fields(), loaded.labels.offered
        if not loaded.legend or (loaded.elastogram and self.profile.legends and not trusted):
            return {}
        reading = {LEGEND_READING: json.dumps({"trusted": trusted, "offered": offered}).encode()}
        return reading if loaded.labels.scale else reading | {LEGEND: loaded.legend.to_png()}

    def _item(
        self, elastogram: Elastogram, settings: SweSettings, roi: Circle | np.ndarray | None = None
    ) -> Item:
        measured = measure(elastogram, settings, roi)
        arrays = elastogram.to_arrays()
        if measured.window_kpa is not None:
            arrays["window_kpa"] = measured.window_kpa
        if measured.roi_circle is None:
            arrays["roi_mask"] = measured.roi_mask
        fingerprint = elastogram.fingerprint()
        item = Item(
            status=measured.status,
            refusal=measured.refusal,
            frame=elastogram.frame,
            values=plain_values(measured.values() | {"fingerprint": fingerprint}),
            acquisition=elastogram.acquisition,
            fingerprint=fingerprint,
            signature=frame_signature(elastogram),
            annotated=elastogram.operator_circle is not None,
            attachments={ARRAYS: pack(arrays, compress="roi_mask" in arrays), PICTURE: box_picture(measured)},
        )
        return with_prediction(item, arrays, self.model)


def _undecoded(loaded: Loaded) -> Item:
    """A refusal with its picture, or the number that the screen prints in place of colours."""
    assert loaded.error
    item, screen, printed = Item.refused(loaded.error, loaded.frame), loaded.screen, loaded.printed
    if screen is None:
        return item
    item = replace(item, attachments={PICTURE: refusal_picture(screen.rgb, loaded.found)})
    if printed is None:
        return item
    # Below the header, which an anonymiser may blank.
    fingerprint = hashlib.sha256(screen.rgb[len(screen.rgb) // 5 :].tobytes()).hexdigest()[:32]
    values = dict.fromkeys(value_columns()) | printed.values() | {"fingerprint": fingerprint}
    item = replace(item, values=values, acquisition=screen.acquisition, fingerprint=fingerprint)
    if not printed.kpa:
        return item
    values["stiffness_source"] = "printed"
    values["notes"] = f"This is the scanner's printed value. No colours were decoded: {loaded.error}"
    values["flags"] = RoiFlag.TOO_DEEP.value if (printed.depth_mm or 0) > DEEPEST_MM else ""
    refusal = unreliable(printed.reliability, Elastogram.least_reliability)
    return replace(item, status=Status.REJECTED if refusal else Status.OK, refusal=refusal)


def shape_of(region: Circle | np.ndarray) -> Shape:
    """A circle or a mask of the whole screen, as an edit stores it."""
    if isinstance(region, Circle):
        return {"circle": np.array([region.x, region.y, region.radius], float)}
    return {"mask": np.asarray(region) != 0}


def region_of(shape: Shape) -> Circle | np.ndarray:
    return Circle(*shape["circle"].tolist()) if "circle" in shape else shape["mask"]


def stored_roi(record: Record, arrays: Mapping[str, np.ndarray], elastogram: Elastogram) -> np.ndarray:
    """The record's ROI over its elastogram, holes included."""
    if "roi_mask" in arrays:
        return arrays["roi_mask"]
    return Circle(*(record.values[name] for name in ("roi_x", "roi_y", "roi_radius_px"))).mask(
        elastogram.rect
    )
