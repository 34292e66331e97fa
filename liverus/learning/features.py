"""What each method reads from one measured image or scan."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

Values = Mapping[str, Any]
Arrays = Mapping[str, np.ndarray]

WINDOW_SHAPE = (16, 16)
LINE_SAMPLES = 363
ENTROPY_BIN_KPA = 0.5
WINDOW_FEATURES = ("mean_kpa", "min_kpa", "max_kpa", "sd_kpa", "skewness", "excess_kurtosis", "entropy_bits")
PERCENTILES = (10, 25, 50, 75, 90)
PIXEL_FEATURES = (*WINDOW_FEATURES, *(f"percentile_{p}_kpa" for p in PERCENTILES), "iqr_over_median")
QUS_PARAMETERS = ("esd_um", "eac_db", "attenuation_slope_db_cm_mhz", "attenuation_midband_db_cm")
FIB4_COLUMNS = ("age_years", "ast_u_l", "alt_u_l", "platelets_10e9_l")


@dataclass(frozen=True)
class Rows:
    """`x` is (row, ...): one row for an image, one a frame for QUS parameters, one a line for RF."""

    x: np.ndarray
    frame: np.ndarray
    block: np.ndarray


@dataclass(frozen=True)
class Input:
    """`read` gives None where the item has no `needs`. `watch` gives, for each row of `x`, the quantities
    whose training range a model remembers."""

    needs: str
    shape: tuple[int, ...]
    read: Callable[[Values, Arrays], Rows | None]
    watch: Callable[[np.ndarray], dict[str, np.ndarray]]
    features: tuple[str, ...] = ()


def stiffness_statistics(kpa: np.ndarray) -> np.ndarray:
    """`WINDOW_FEATURES`, from population moments. A flat region has no skewness or kurtosis: we give 0."""
    kpa = kpa.astype(np.float64).ravel()
    mean, sd = kpa.mean(), kpa.std()
    standard = (kpa - mean) / sd if sd > 1e-9 * abs(mean) else np.zeros_like(kpa)
    squares = standard * standard
    kurtosis = np.mean(squares * squares) - 3 if squares.any() else 0.0
    shares = np.unique(np.floor(kpa / ENTROPY_BIN_KPA), return_counts=True)[1] / kpa.size
    entropy = -np.sum(shares * np.log2(shares))
    return np.array([mean, kpa.min(), kpa.max(), sd, np.mean(squares * standard), kurtosis, entropy])


def fib4(age_years: float, ast_u_l: float, alt_u_l: float, platelets_10e9_l: float) -> float:
    """Age x AST / (platelets x sqrt(ALT)), the index of Sterling et al., Hepatology 2006."""
    return age_years * ast_u_l / (platelets_10e9_l * math.sqrt(alt_u_l))


def _single(x: Any) -> Rows | None:
    row = np.asarray(x)[None]
    return Rows(row, np.zeros(1, int), np.zeros(1, int)) if np.isfinite(row).all() else None


def _numbers(values: Values, names: tuple[str, ...]) -> np.ndarray:
    return np.array([values.get(name) for name in names], dtype=float)  # None becomes NaN


def _stiffness(values: Values, arrays: Arrays) -> Rows | None:
    return _single(_numbers(values, ("mean_kpa",)))


def _fib4(values: Values, arrays: Arrays) -> Rows | None:
    return _single([fib4(*_numbers(values, FIB4_COLUMNS))])


def _window(values: Values, arrays: Arrays) -> Rows | None:
    window = arrays.get("window_kpa")
    return None if window is None else _single(window.astype(np.float32))


def _window_statistics(values: Values, arrays: Arrays) -> Rows | None:
    window = _window(values, arrays)
    return None if window is None else _single(stiffness_statistics(window.x))


def _pixel_statistics(values: Values, arrays: Arrays) -> Rows | None:
    from liverus.swe.elastogram import Elastogram

    elastogram = Elastogram.from_arrays(arrays)
    kpa = elastogram.kpa[elastogram.valid]
    percentiles = np.percentile(kpa, PERCENTILES) if kpa.size else np.zeros(len(PERCENTILES))
    _, lower, median, upper, _ = percentiles
    if median <= 0:
        return None
    return _single([*stiffness_statistics(kpa), *percentiles, (upper - lower) / median])


def _parameters(values: Values, arrays: Arrays) -> Rows | None:
    if any(f"frame_{name}" not in arrays for name in QUS_PARAMETERS):
        return None
    x = np.column_stack([arrays[f"frame_{name}"] for name in QUS_PARAMETERS]).astype(float)
    complete = np.isfinite(x).all(axis=1)
    frames = arrays["frame_index"][complete]
    return Rows(x[complete], frames, np.zeros_like(frames)) if complete.any() else None


def _lines(values: Values, arrays: Arrays) -> Rows | None:
    if not len(arrays.get("lines_rf", ())):
        return None
    return Rows(arrays["lines_rf"].astype(np.float32), arrays["lines_frame"], arrays["lines_block"])


def _decibels(x: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(x, 1e-300))


def _watch_columns(names: tuple[str, ...], x: np.ndarray) -> dict[str, np.ndarray]:
    watched = dict(zip(names, x.T, strict=True))
    if "mean_kpa" in watched:  # stiffness spans a factor of ten, so too low shows only as a ratio
        watched["log mean_kpa"] = _decibels(watched["mean_kpa"])
    return {name: v for name, v in watched.items() if name not in ("skewness", "excess_kurtosis")}


def _watch_window(x: np.ndarray) -> dict[str, np.ndarray]:
    statistics = np.column_stack([x.mean(axis=(1, 2), dtype=float), x.std(axis=(1, 2))])
    return _watch_columns(("mean_kpa", "sd_kpa"), statistics)


def _watch_lines(x: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "echo strength": _decibels(np.einsum("ij,ij->i", x, x, dtype=float) / x.shape[1]),
        "echo frequency": np.mean(np.diff(x > 0, axis=1), axis=1),  # zero crossings a sample
    }


def _tabular(needs: str, names: tuple[str, ...], read: Callable[[Values, Arrays], Rows | None]) -> Input:
    return Input(needs, (len(names),), read, partial(_watch_columns, names), names)


def with_columns(base: Input, columns: tuple[str, ...]) -> Input:
    """`base`, with the subject's values from the label sheet appended to every row."""
    needs = f"{base.needs} with {', '.join(columns)} in the sheet"
    return _tabular(needs, (*base.features, *columns), partial(_with_columns, base, columns))


def _with_columns(base: Input, columns: tuple[str, ...], values: Values, arrays: Arrays) -> Rows | None:
    rows, clinical = base.read(values, arrays), _numbers(values, columns)
    if rows is None or not np.isfinite(clinical).all():
        return None
    return Rows(np.hstack([rows.x, np.tile(clinical, (len(rows.x), 1))]), rows.frame, rows.block)


STIFFNESS = _tabular("mean stiffness", ("mean_kpa",), _stiffness)
WINDOW = Input("valid, unsaturated 16 x 16 window", WINDOW_SHAPE, _window, _watch_window)
WINDOW_STATISTICS = _tabular(WINDOW.needs, WINDOW_FEATURES, _window_statistics)
PIXEL_STATISTICS = _tabular("valid pixels", PIXEL_FEATURES, _pixel_statistics)
PARAMETERS = _tabular("frame with ESD, EAC and attenuation", QUS_PARAMETERS, _parameters)
LINES = Input("RF line wholly inside the ROI", (LINE_SAMPLES,), _lines, _watch_lines)
FIB4 = _tabular("complete age, AST, ALT and platelets in the sheet", ("fib_4",), _fib4)
