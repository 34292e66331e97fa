"""What a site knows about its scanner: which scale each printed legend stands for, and manual corrections."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from liverus.errors import LiverusError
from liverus.files import write_text
from liverus.swe.decode import Corrections
from liverus.swe.legend import Legend
from liverus.swe.scale import Scale

Size = tuple[int, int]


class NeedsScale(LiverusError):
    """The image decodes, but nobody has said what its colours mean."""


@dataclass(frozen=True)
class Entry:
    legend: Legend
    scale: Scale | None = None


@dataclass(frozen=True)
class Profile:
    """`scale` and `colormap` are for screens without a bar. Corrections go by a screen's (width, height)."""

    legends: tuple[Entry, ...] = ()
    scale: Scale | None = None
    colormap: str | None = None
    corrections: tuple[tuple[Size, Corrections], ...] = ()

    @classmethod
    def load(cls, path: Path) -> "Profile":
        from liverus.swe.profile_toml import read_profile

        return read_profile(path)

    def save(self, path: Path) -> None:
        write_text(path, self.to_toml())

    def to_toml(self) -> str:
        from liverus.swe.profile_toml import profile_text

        return profile_text(self)

    def entry_for(self, legend: Legend) -> Entry | None:
        """The very same legend if it is recorded, else one that matches; never a choice between scales."""
        same = [entry for entry in self.legends if entry.legend.id == legend.id]
        matching = same or [entry for entry in self.legends if entry.legend.matches(legend)]
        if len({entry.scale for entry in matching}) > 1:
            ids = " and ".join(entry.legend.id for entry in matching)
            raise NeedsScale(
                f"The legend matches {ids}, whose scales in the profile differ: correct the profile."
            )
        return matching[0] if matching else None

    def scale_for(self, legend: Legend | None) -> Scale | None:
        """None stands for a screen without a bar."""
        if legend is None:
            return self.scale
        entry = self.entry_for(legend)
        return entry.scale if entry else None

    def with_legend(self, legend: Legend, scale: Scale | None = None) -> "Profile":
        """Record a legend, or give a recorded one this scale. Without one, it keeps its own."""
        known = [entry.legend.matches(legend) for entry in self.legends]
        if not any(known):
            return replace(self, legends=(*self.legends, Entry(legend, scale)))
        pairs = zip(self.legends, known, strict=True)
        return replace(
            self, legends=tuple(Entry(e.legend, scale) if hit and scale else e for e, hit in pairs)
        )

    def corrections_for(self, screen_size: Size) -> Corrections | None:
        """Pixel positions mean nothing on a screen of another size."""
        return dict(self.corrections).get(screen_size)

    def with_corrections(self, screen_size: Size, corrections: Corrections | None) -> "Profile":
        others = tuple(pair for pair in self.corrections if pair[0] != screen_size)
        return replace(self, corrections=(*others, (screen_size, corrections)) if corrections else others)


@dataclass(frozen=True)
class LegendGroup:
    legend: Legend
    members: list[int]
    """Places in the sequence that was grouped."""


def group_legends(legends: Iterable[Legend | None]) -> list[LegendGroup]:
    """A run's legends by what they print, in order of first appearance. None is in no group."""
    groups: list[LegendGroup] = []
    by_id: dict[str, LegendGroup] = {}
    for place, legend in enumerate(legends):
        if legend is None:
            continue
        group = by_id.get(legend.id) or next((g for g in groups if g.legend.matches(legend)), None)
        if group is None:
            group = LegendGroup(legend, [])
            groups.append(group)
        by_id[legend.id] = group
        group.members.append(place)
    return groups
