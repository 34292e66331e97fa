"""The twin: a second panel with the same speckle as the one under the overlay."""

import numpy as np
from scipy import fft

from liverus.core.region import Rect
from liverus.swe.decode.colour import FAINTEST_COLOUR, Tint, planes
from liverus.swe.decode.filters import grow, local_mean, sample_indices

Shift = tuple[float, float]
_SAME_SPECKLE = 0.55  # Correlation; unrelated speckle stays under 0.3.
_MARGIN = 36  # Pixels of tissue around the colour that are compared.
_LONGEST_SIDE = 280  # Pixels of the shrunken screen, in which speckle still shows.
_FEWEST_SAMPLES = 100  # Pixels, below which chance can reach that correlation.
_STRONGEST_STEP = 25  # Levels. Steps are cut to this, so that print and lines do not outweigh speckle.


def find_twin(rgb: np.ndarray, patch: Rect, tint: Tint, last: Shift | None = None) -> Shift | None:
    """The shift (x, y) from the patch to its copy, to a fraction of a pixel.

    `last` is an earlier screen's. Speckle repeats at one shift only, so finding it there spares the search.
    """
    area = patch.grown(_MARGIN).clipped(rgb.shape)
    step = max(area.shape) // _LONGEST_SIDE + 1
    colour = planes(rgb[area.slices][::step, ::step])
    plain = ~grow(tint.colourfulness(colour) > FAINTEST_COLOUR, 2 if step == 1 else 1)
    # Compare differences down the columns: they keep speckle and lose the shading that all tissue shares.
    rows, columns = np.divmod(sample_indices(plain[:-3] & (colour[1, :-3] > 4), 700), plain.shape[1])
    if rows.size < _FEWEST_SAMPLES:
        return None
    rows, columns = step * rows + area.y, step * columns + area.x
    factor = max(round(max(rgb.shape[:2]) / _LONGEST_SIDE), 1)
    shift = last and _exact_shift(rgb, rows, columns, (round(last[0]), round(last[1])), 2)
    if shift and shift == last:
        return shift
    for rough in _rough_shifts(rgb, area, patch, factor):
        if shift := _exact_shift(rgb, rows, columns, rough, factor // 2 + 2):
            return shift
    return None


def twin_planes(rgb: np.ndarray, rect: Rect, shift: Shift) -> np.ndarray:
    """The twin of `rect`, interpolated."""
    (x, right), (y, down) = divmod(shift[0], 1), divmod(shift[1], 1)
    if not right and not down:
        return planes(rgb, rect.shifted(int(x), int(y)))
    colour = planes(rgb, Rect(rect.x + int(x), rect.y + int(y), rect.width + 1, rect.height + 1))
    colour = colour.astype(np.float32)
    colour = colour[:, :-1] + down * np.diff(colour, axis=1) if down else colour[:, :-1]
    return colour[:, :, :-1] + right * np.diff(colour, axis=2) if right else colour[:, :, :-1]


def _rough_shifts(rgb: np.ndarray, area: Rect, patch: Rect, factor: int) -> list[tuple[int, int]]:
    """The best peaks of the correlation between the area's texture and that of the shrunken screen."""
    height, width = rgb.shape[0] // factor, rgb.shape[1] // factor
    green = rgb[: height * factor, : width * factor, 1]
    rows = green.reshape(height, factor, -1).sum(axis=1, dtype=np.uint16)
    small = np.add.reduce([rows[:, start::factor] for start in range(factor)], dtype=np.float32) * (
        2 / factor
    )
    texture = (small - local_mean(small, 1)).clip(-4 * factor, 4 * factor)
    top, left = area.y // factor, area.x // factor
    template = texture[top : area.bottom // factor, left : area.right // factor]
    size = [fft.next_fast_len(side, real=True) for side in texture.shape]
    match = fft.irfft2(fft.rfft2(texture, size) * fft.rfft2(template, size).conj(), size)
    dy, dx = np.arange(size[0]), np.arange(size[1])
    dy, dx = (  # An area that reaches past the top or left edge wraps round.
        (np.where(index > len(index) - _MARGIN // factor - 2, index - len(index), index) - start) * factor
        for index, start in ((dy, top), (dx, left))
    )
    match[np.ix_(np.abs(dy) < max(patch.height, _MARGIN), np.abs(dx) < max(patch.width, _MARGIN))] = 0
    # Panels nearly always share their rows or their columns.
    match[dy == 0] *= 1.5
    match[:, dx == 0] *= 1.5
    shifts = []
    for _ in range(3):
        row, column = divmod(int(match.argmax()), size[1])
        if match[row, column] <= 0:
            break
        shifts.append((int(dx[column]), int(dy[row])))
        match[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0
    return shifts


def _exact_shift(
    rgb: np.ndarray, rows: np.ndarray, columns: np.ndarray, rough: tuple[int, int], reach: int
) -> Shift | None:
    (height, width), y, x = rgb.shape[:2], rows + rough[1], columns + rough[0]
    seen = (y >= reach) & (y < height - reach - 3) & (x >= reach) & (x < width - reach)
    if 2 * np.count_nonzero(seen) < seen.size:
        return None

    def steps(places: np.ndarray, reach: int) -> np.ndarray:
        """(row, column, place): in green, over three rows, around each of these pixels."""
        window = np.arange(-reach, reach + 4)[:, None] * width + np.arange(-reach, reach + 1)
        levels = rgb.take(3 * window[..., None] + (3 * places[seen] + 1)).astype(np.float32)
        return (levels[3:] - levels[:-3]).clip(-_STRONGEST_STEP, _STRONGEST_STEP)

    own, other = steps(rows * width + columns, 0).ravel(), steps(y * width + x, reach)
    match = other @ own / np.sqrt(np.vecdot(other, other) * (own @ own) + 1)
    row, column = divmod(int(match.argmax()), match.shape[1])
    if match[row, column] < _SAME_SPECKLE:
        return None
    dx, dy = rough[0] - reach + _peak(match[row], column), rough[1] - reach + _peak(match[:, column], row)
    return round(dx, 2) if abs(dx) > 0.3 else 0.0, round(dy, 2) if abs(dy) > 0.3 else 0.0


def _peak(values: np.ndarray, index: int) -> float:
    """The top of the parabola through three values; the whole pixel if it is nearly that."""
    if not 0 < index < values.size - 1:
        return float(index)
    before, at, after = values[index - 1 : index + 2].tolist()
    fraction = (after - before) / (2 * max(2 * at - before - after, 1e-6))
    return index + (fraction if abs(fraction) > 0.15 else 0.0)
