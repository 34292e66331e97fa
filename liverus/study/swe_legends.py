"""Tying scales to the legends of a run. Where legends differ, the user decides, never the majority."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from liverus.core.errors import Reason, UsageError
from liverus.io.files import replacing
from liverus.study.results.record import LEGEND
from liverus.study.results.store import reason_of
from liverus.study.run.batch import Batch
from liverus.study.swe_job import LEGEND_READING
from liverus.swe.legend import Legend
from liverus.swe.profile import Profile, group_legends
from liverus.swe.readers.scales import question, same_labels
from liverus.swe.scale import Scale, Unit
from liverus.swe.settings import NEEDS_SCALE

PROFILE_FILE = "profile.toml"
LEGENDS_FOLDER = "legends"


@dataclass(frozen=True)
class Settlement:
    """`refusals` are reasons by item. `unscaled` counts the images of each legend that needs a scale."""

    profile: Profile
    refusals: dict[int, Reason] = field(default_factory=dict)
    unscaled: dict[str, int] = field(default_factory=dict)


def legend_path(folder: Path, legend_id: str) -> Path:
    return folder / LEGENDS_FOLDER / f"{legend_id}.png"


def starting_profile(
    folder: Path, named: Path | None, scale: Scale | None, answers: Mapping[str, Scale]
) -> Profile:
    """The named profile or the folder's own, with the user's `answers` about the legends last shown."""
    path = named or folder / PROFILE_FILE
    if named and not named.exists() and not (scale or answers):
        raise UsageError(f"There is no profile {named}: check the name, or give --scale to start it.")
    profile = Profile.load(path) if path.exists() else Profile()
    profile = replace(profile, legends=tuple(entry for entry in profile.legends if entry.scale))
    recorded = {entry.scale for entry in profile.legends}
    if scale and recorded and scale not in recorded and not answers:
        if named or len(recorded) > 1:
            raise UsageError(
                f"The profile's legends have other scales than {scale}: leave --scale out, "
                "or correct a legend with --legend ID=SCALE."
            )
        # The folder's one scale came from --scale, so a new --scale starts again.
        profile = replace(profile, legends=())
    known = {entry.legend.id: entry.legend for entry in profile.legends}
    known |= {png.stem: Legend.from_png(png.read_bytes()) for png in (folder / LEGENDS_FOLDER).glob("*.png")}
    for legend_id, answer in answers.items():
        if legend_id not in known:
            raise UsageError(f"These results have no legend {legend_id}: run without --legend to see theirs.")
        profile = profile.with_legend(known[legend_id], answer)
    return profile


@dataclass(frozen=True)
class Seen:
    """One image's legend, with no `png` if its ticks settle it. `asking`: the image has no scale yet."""

    location: str
    item: int
    png: bytes
    trusted: Scale | None
    offered: str
    asking: bool


def legends_seen(batch: Batch) -> list[Seen]:
    seen = []
    pngs: dict[bytes, bytes] = {}
    for location in batch.sources:
        for item in batch.store.outlines(location):
            if reading := batch.store.attachment(item["id"], LEGEND_READING):
                read, png = json.loads(reading), batch.store.attachment(item["id"], LEGEND) or b""
                trusted = read["trusted"] and Scale.from_fields(read["trusted"])
                asking = reason_of(item).code == NEEDS_SCALE
                seen.append(
                    Seen(location, item["id"], pngs.setdefault(png, png), trusted, read["offered"], asking)
                )
    return seen


def _by_legend(seen: list[Seen]) -> list[tuple[Legend, list[Seen]]]:
    legend_of = lru_cache(maxsize=16)(Legend.from_png)
    groups = group_legends(legend_of(one.png) if one.png else None for one in seen)
    return [(group.legend, [seen[member] for member in group.members]) for group in groups]


def confirmed_legends(seen: list[Seen]) -> tuple[Profile, list[str]]:
    """Legends that a printed value corroborates on some images, and the files of their other images."""
    confirmed, locations = Profile(), []
    seen = [one for one in seen if one.png]
    for legend, images in _by_legend(seen) if len({bool(one.trusted) for one in seen}) > 1 else ():
        scales = {one.trusted for one in images if one.trusted}
        others = [one.location for one in images if not one.trusted]
        if len(scales) == 1 and others:
            confirmed = confirmed.with_legend(legend, scales.pop())
            locations += others
    return confirmed, locations


def settle(batch: Batch, seen: list[Seen], profile: Profile, scale: Scale | None) -> Settlement:
    """Record the run's one legend with `scale`, or refuse the images whose legend has no scale."""
    groups = _by_legend(seen)
    only_one = len(groups) == 1 and all(one.png for one in seen) and not profile.legends
    if scale and only_one:
        agreed = all(same_labels(scale, one.trusted) for one in seen if one.trusted)
        return Settlement(profile.with_legend(groups[0][0], scale) if agreed else profile)
    unread = [(legend, left) for legend, images in groups if (left := [o for o in images if not o.trusted])]
    in_speed = [legend for legend, images in unread if images[0].offered.endswith(Unit.M_S)]
    refusals: dict[int, Reason] = {}
    unscaled = {}
    for legend, images in unread:
        # --linear-in answers for a legend in m/s only if there is no other that it might be meant for.
        needs_no_id = only_one or (in_speed == [legend] and not scale and not profile.legends)
        if not (
            waiting := [one.item for one in images if one.asking or not (needs_no_id or profile.legends)]
        ):
            continue
        path = legend_path(batch.folder, legend.id)
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(legend.to_png())
        offers = {one.offered for one in images}
        offered = offers.pop() if len(offers) == 1 else ""
        option = "--scale " if needs_no_id else f"--legend {legend.id}="
        reason = question(legend, offered, option, f"{LEGENDS_FOLDER}/{path.name}").reason
        if scale:
            reason = replace(
                reason, cause=f"The legends differ, so the given scale is not used. {reason.cause}"
            )
        refusals |= dict.fromkeys(waiting, reason)
        unscaled[legend.id] = len(waiting)
    return Settlement(profile, refusals, unscaled)
