"""The QUS paper's plots: curves by class, the regressions and the first canonical dimension."""

from typing import Any

import numpy as np

from liverus.learning.features import QUS_PARAMETERS
from liverus.report.charts import chart
from liverus.report.page import Html
from liverus.study.cohort_relation import ASSAYS, Relations

LABELS = {
    "esd_um": "ESD (\N{MICRO SIGN}m)",
    "eac_db": "EAC (dB)",
    "attenuation_slope_db_cm_mhz": "Attenuation slope (dB/cm/MHz)",
    "attenuation_midband_db_cm": "Mid-band fit (dB/cm)",
    "attenuation_db_cm_mhz": "Attenuation coefficient (dB/cm/MHz)",
    "bsc_db": "BSC (dB)",
    "nakagami_m": "Nakagami m",
    "lipid_percent": "Lipid (%)",
    "hydroxyproline_mg_g": "Hydroxyproline (mg/g)",
}
LOW, HIGH, UNKNOWN = "#0072b2", "#e69f00", "#8a94a0"
MOST_POINT_LABELS = 80


def _classes(relations: Relations) -> list[tuple[np.ndarray, str, str]]:
    lipid, task = relations.columns["lipid_percent"], relations.task
    classes = [
        (lipid < task.threshold, LOW, task.class_name(False)),
        (lipid >= task.threshold, HIGH, task.class_name(True)),
        (np.isnan(lipid), UNKNOWN, "lipid unknown"),
    ]
    return [entry for entry in classes if entry[0].any()]


def curves_chart(relations: Relations) -> Html:
    def draw(figure: Any) -> None:
        names = {"attenuation_db_cm": "Attenuation (dB/cm)", "bsc_db": "BSC (dB re 1/(cm sr))"}
        mhz = relations.curves["mhz"]
        for axes, (name, label) in zip(figure.subplots(1, 2), names.items(), strict=True):
            for members, colour, title in _classes(relations):
                curves = relations.curves[name][members]
                curves = curves[np.isfinite(curves).all(axis=1)]
                if len(curves) > 1:
                    mean, sd = curves.mean(axis=0), curves.std(axis=0, ddof=1)
                    axes.plot(mhz, mean, color=colour, label=f"{title} (n = {len(curves)})")
                    axes.fill_between(mhz, mean - sd, mean + sd, color=colour, alpha=0.18, linewidth=0)
            axes.set(xlabel="Frequency (MHz)", ylabel=label)
            if axes.lines:
                axes.legend(title="Mean and SD over subjects", alignment="left")

    return chart("Attenuation and backscatter by class", draw, (9.0, 3.4))


def scatter_chart(relations: Relations, assay: str) -> Html:
    def draw(figure: Any) -> None:
        for axes, name in zip(figure.subplots(1, len(QUS_PARAMETERS)), QUS_PARAMETERS, strict=True):
            for members, colour, _ in _classes(relations):
                points = (relations.columns[column][members] for column in (assay, name))
                axes.plot(*points, "o", color=colour, markersize=3.5)
            axes.set(xlabel=LABELS[assay], ylabel=LABELS[name])

    return chart(f"Each parameter against {LABELS[assay]}", draw, (11.0, 2.7))


def assays_chart(relations: Relations) -> Html:
    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for members, colour, title in _classes(relations):
            points = (relations.columns[assay][members] for assay in ASSAYS)
            axes.plot(*points, "o", color=colour, markersize=4, label=title)
        axes.set(xlabel=LABELS[ASSAYS[0]], ylabel=LABELS[ASSAYS[1]])
        axes.legend()

    return chart("The two assays", draw, (4.6, 3.8))


def regression_chart(relations: Relations, assay: str) -> Html:
    fit = relations.regressions[assay]

    def draw(figure: Any) -> None:
        axes, order, places = figure.subplots(), np.argsort(fit.truth), np.arange(1, len(fit.truth) + 1)
        axes.bar(places - 0.2, fit.truth[order], 0.4, color=LOW, label="assay")
        axes.bar(places + 0.2, fit.fitted[order], 0.4, color=HIGH, label="fitted")
        axes.plot(places + 0.2, fit.left_out[order], "k.", markersize=4, label="fitted without this subject")
        axes.set(xlabel="Subjects, by rising assay", ylabel=LABELS[assay])
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend(loc="upper left")

    return chart(f"Regression of {LABELS[assay]}", draw, (6.0, 3.0))


def canonical_chart(relations: Relations, x: np.ndarray, y: np.ndarray) -> Html:
    complete = relations.having(*QUS_PARAMETERS, *ASSAYS)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for members, colour, title in _classes(relations):
            if (own := members[complete]).any():
                axes.plot(x[own], y[own], "o", color=colour, markersize=4, label=title)
        if len(x) <= MOST_POINT_LABELS:
            for *point, lipid in zip(x, y, relations.columns["lipid_percent"][complete], strict=True):
                axes.annotate(f"{lipid:.1f}", point, (3, 2), textcoords="offset points", fontsize=6.5)
        axes.set(xlabel="Combined QUS parameters", ylabel="Combined assays")
        axes.legend()

    return chart("First canonical dimension, with each subject's lipid percentage", draw, (5.2, 3.8))
