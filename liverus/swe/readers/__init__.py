"""From a file to its distinct elastograms."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from liverus.core.errors import LiverusError, Skipped, Status
from liverus.io.kinds import MAP_KINDS, kind_of
from liverus.io.screens import Screen, read_screens
from liverus.swe.decode import Shift
from liverus.swe.duplicates import CineRepeats
from liverus.swe.elastogram import Elastogram
from liverus.swe.profile import Profile
from liverus.swe.readers.maps import read_maps
from liverus.swe.readers.screens import Loaded, load_screen
from liverus.swe.settings import SweSettings


def load(
    path: Path,
    settings: SweSettings,
    profile: Profile | None = None,
    last_twin: Shift | None = None,
    confirmed: Profile | None = None,
) -> Iterator[Loaded]:
    """One item for each distinct elastogram, and always at least one. Refusals are yielded, never raised."""
    frame = -1
    try:
        if kind_of(path) in MAP_KINDS:
            items = _distinct(read_maps(path, settings))
        else:
            items = _from_screens(_screens(path), settings, profile or Profile(), last_twin, confirmed)
        for loaded in items:
            frame = loaded.frame
            yield loaded
    except LiverusError as error:
        yield Loaded(frame + 1, error=error)


def _distinct(maps: Iterator[Elastogram]) -> Iterator[Loaded]:
    seen = set()
    for elastogram in maps:
        if (fingerprint := elastogram.fingerprint()) not in seen:
            seen.add(fingerprint)
            yield Loaded(elastogram.frame, elastogram)


def _screens(path: Path) -> Iterator[Screen]:
    """A grey file holds no elastogram, but its first frame may print a result."""
    try:
        yield from read_screens(path)
    except Skipped:
        yield from islice(read_screens(path, grey=True), 1)


def _from_screens(
    screens: Iterator[Screen],
    settings: SweSettings,
    profile: Profile,
    last_twin: Shift | None,
    confirmed: Profile | None,
) -> Iterator[Loaded]:
    """A cine's B-mode frames are passed over, and a refusal or printed result counts at its first frame."""
    repeats = CineRepeats()
    reported: set[object] = set()
    skipped = last = None
    for screen in screens:
        # Only now, because most files have one frame.
        if last and last.screen and last.box:
            repeats.add(last.screen, last.box)
        last = None
        if repeats.has(screen):
            continue
        last = loaded = load_screen(screen, settings, profile, last_twin, confirmed)
        kind = loaded.printed or (loaded.error.status if loaded.error and not loaded.box else Status.OK)
        last_twin = loaded.twin or last_twin
        if kind is Status.SKIPPED:
            skipped = skipped or loaded
        elif kind is Status.OK or kind not in reported:
            reported.add(kind)
            yield loaded
    if skipped and not reported:
        yield skipped
