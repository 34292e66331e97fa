"""`liverus swe measure`, for Python."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from liverus.core.progress import Progress, silent
from liverus.study.export import export
from liverus.study.inputs.sources import without_aids
from liverus.study.models import keep_model, load_model, model_of
from liverus.study.results import Results
from liverus.study.run.batch import Batch, BatchOptions, open_batch
from liverus.study.swe_job import SweJob
from liverus.study.swe_legends import PROFILE_FILE, confirmed_legends, legends_seen, settle, starting_profile
from liverus.swe.profile import Profile
from liverus.swe.scale import Scale
from liverus.swe.settings import SweSettings


def measure_swe(
    inputs: Sequence[Path | str],
    out: Path | str,
    settings: SweSettings | None = None,
    options: BatchOptions | None = None,
    profile: Path | None = None,
    legend_scales: Mapping[str, Scale] | None = None,
    report: Callable[[Results], None] | None = None,
    progress: Progress = silent,
) -> Results:
    """Measure what is new or changed, and write the tables and the `report`.

    `legend_scales` answers an earlier run's `facts["unscaled_legends"]`. New scales go into `profile`.
    """
    settings, options = settings or SweSettings(), options or BatchOptions()
    mask = settings.roi if isinstance(settings.roi, Path) else None
    sources, model = without_aids(options.sources(inputs), [mask], inputs), load_model(options.model, "swe")
    with open_batch(out, "swe", sources, options) as batch:
        job = SweJob(
            settings, starting_profile(batch.folder, profile, settings.scale, legend_scales or {}), model
        )
        batch.measure(job, progress)
        seen = legends_seen(batch)
        confirmed, waiting = confirmed_legends(seen)
        if waiting:
            for location in waiting:
                batch.store.confirm_file(location, "", "")
            batch.measure(replace(job, confirmed=confirmed), progress)
            seen = legends_seen(batch)
        settled = settle(batch, seen, job.profile, settings.scale)
        recorded = settled.profile
        if profile and (settings.colormap or settings.scanner) and settings.scale and not recorded.scale:
            recorded = replace(recorded, scale=settings.scale, colormap=settings.colormap)
        if recorded is not job.profile:
            _carry_over(batch, job, job := SweJob(settings, recorded, model))
        if profile and (not profile.exists() or _adds_to(Profile.load(profile), recorded)):
            recorded.save(profile)
        recorded.save(batch.folder / PROFILE_FILE)
        shown = json.loads(settings.to_json()) | keep_model(model, batch.folder)
        if mask:
            shown["roi"] = batch.names.hide("file", mask.name)
        shown["legends"] = {entry.legend.id: str(entry.scale) for entry in recorded.legends}
        batch.finish(
            job, {"settings": shown, "unscaled_legends": settled.unscaled}, settled.refusals, progress
        )
        return export(Results(batch.folder, options.key), report)


def swe_settings_of(results: Results) -> SweSettings:
    """The run's settings, but for a mask, which its items already hold."""
    stored = {name: v for name, v in results.facts["settings"].items() if name not in ("model", "legends")}
    stored["roi"] = stored["roi"] if isinstance(stored["roi"], dict) else None
    return SweSettings.from_json(json.dumps(stored))


def swe_job_of(results: Results) -> SweJob:
    return SweJob(swe_settings_of(results), model=model_of(results))


def _carry_over(batch: Batch, old: SweJob, new: SweJob) -> None:
    """Recording the scale that was just used changes no result, so the next run need not measure again."""
    for location, stored in batch.store.files().items():
        source = batch.sources.get(location)
        if source and stored.recipe == old.recipe(source):
            batch.store.confirm_file(location, stored.stamp, new.recipe(source))


def _adds_to(saved: Profile, recorded: Profile) -> bool:
    """Saving drops the user's comments, so it needs a reason."""
    scaled = replace(saved, legends=tuple(entry for entry in saved.legends if entry.scale))
    return scaled.to_toml() != recorded.to_toml()
