import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liverus.core.errors import LiverusError
from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.swe.decode import decode
from liverus.swe.decode.detect import labels
from liverus.swe.decode.scanners import load_scanner
from support.painted_screens import SHIFTS, paint


def fill_in(decoded):
    return np.isfinite(decoded.position).sum() / (decoded.box & ~decoded.annotations).sum()


def assert_true_to(painted, decoded, tolerance=0.02):
    truth = painted.position[decoded.rect.slices]
    both = np.isfinite(truth + decoded.position)
    assert decoded.position[both].mean() == pytest.approx(truth[both].mean(), rel=tolerance)
    assert fill_in(decoded) == pytest.approx(painted.fill, abs=0.03)


@settings(max_examples=15)
@given(
    position=st.floats(0.17, 0.85),
    opacity=st.floats(0.4, 0.95) | st.just(1.0),
    fill=st.floats(0.6, 1),
    twin=st.sampled_from(list(SHIFTS)),
    bar=st.sampled_from(["left", "right", "level"]),
    box=st.sampled_from(["fan", "rectangle", "steered"]),
    colormap=st.sampled_from(["jet", "spectrum"]),
    jpeg=st.sampled_from([None, 85]),
    seed=st.integers(0, 999),
)
def test_any_layout_gives_the_painted_values(**style):
    painted = paint(**style)
    decoded = decode(painted.screen)
    assert_true_to(painted, decoded, 0.03)
    assert decoded.opacity == pytest.approx(style["opacity"], abs=0.04)
    assert decoded.layout.twin == SHIFTS[style["twin"]]
    assert decoded.operator_circle is None


@pytest.mark.parametrize("twin", ["below", "none"])
@pytest.mark.parametrize("opacity", [0.4, 0.7, 1])
def test_dark_blue_is_read_by_its_depth_of_colour(twin, opacity):
    painted = paint(position=0.075, opacity=opacity, twin=twin)
    decoded = decode(painted.screen)
    assert_true_to(painted, decoded)
    assert any("estimated" in note for note in decoded.notes) == (twin == "none" and opacity < 1)


@pytest.mark.parametrize("bar", ["right", "none"])
@pytest.mark.parametrize("position", [0.1, 0.25, 0.5])
def test_opacity_that_falls_with_brightness_is_not_taken_for_a_tone_curve(position, bar):
    painted = paint(position=position, fall=0.0009, bar=bar)
    assert_true_to(painted, decode(painted.screen, scanner=load_scanner("samsung")), 0.015)


@pytest.mark.parametrize("tint", [(0, 0, 8), (14, 0, -22)])
def test_tinted_bmode_is_neither_colour_nor_bias(tint):
    painted = paint(position=0.09, opacity=0.4, fill=0.75, tint=tint)
    assert_true_to(painted, decode(painted.screen))


@pytest.mark.parametrize("holes", ["deep", "side"])
@pytest.mark.parametrize(
    "style",
    [{}, {"dotted": True, "twin": "none"}, {"box": "steered", "line": (255, 220, 0), "jpeg": 85}],
    ids=["fan", "dotted", "yellow"],
)
def test_the_drawn_outline_is_found_far_from_the_colour(holes, style):
    painted = paint(fill=0.35, holes=holes, **style)
    decoded = decode(painted.screen)
    assert decoded.box.sum() == pytest.approx(painted.box.sum(), rel=0.03)
    assert_true_to(painted, decoded)


@pytest.mark.parametrize("holes", ["scattered", "deep"])
@pytest.mark.parametrize("grain", [0, 0.8])
def test_harsh_speckle_is_neither_a_mark_nor_a_line(holes, grain):
    painted = paint(fill=0.6, holes=holes, speckle=75, grain=grain, gain=1.2, line=(255, 255, 255))
    decoded = decode(painted.screen)
    assert_true_to(painted, decoded)
    assert decoded.layout.twin == SHIFTS["below"]


def test_without_a_drawn_outline_the_colour_gives_it():
    painted = paint(fill=0.7, line=None)
    assert_true_to(painted, decode(painted.screen))


@pytest.mark.parametrize("box", ["fan", "rectangle"])
def test_a_half_filled_box_with_no_outline_does_not_look_full(box):
    with pytest.raises(LiverusError, match="outline"):
        decode(paint(fill=0.5, holes="deep", line=None, box=box, twin="none").screen)


def test_without_a_drawn_outline_the_files_region_gives_it():
    painted = paint(fill=0.5, holes="deep", box="rectangle", line=None)
    regions = Rect(110, 60, 400, 300), Rect.around(painted.box)
    assert_true_to(painted, decode(Screen(painted.screen.rgb, regions=regions)))


@pytest.mark.parametrize("position", [0.2, 0.6])
def test_a_reliability_panel_is_not_read_as_stiffness(position):
    painted = paint(position=position, twin="left", reliability=True, fill=0.8)
    assert_true_to(painted, decode(painted.screen))


@pytest.mark.parametrize("dotted", [False, True])
@pytest.mark.parametrize("ink", [(255, 255, 255), (255, 255, 0)])
@pytest.mark.parametrize("jpeg", [None, 80])
def test_the_operators_circle_is_found_and_left_out(dotted, ink, jpeg):
    painted = paint(circle=ink, dotted=dotted, jpeg=jpeg, cv=0.03)
    decoded = decode(painted.screen)
    circle = decoded.operator_circle
    assert (circle.x, circle.y, circle.radius) == pytest.approx(painted.circle, abs=0.6)
    assert np.nanmax(decoded.position[circle.mask(decoded.rect)]) < 0.31
    assert fill_in(decoded) > 0.98


def test_only_the_bars_end_is_saturated():
    painted = paint(position=0.95)
    decoded = decode(painted.screen)
    truth = painted.position[decoded.rect.slices]
    assert decoded.saturated[(truth == 1) & ~decoded.annotations].mean() > 0.98
    assert not decoded.saturated[truth < 0.94].any()


def test_a_bar_wins_over_the_colormap():
    painted = paint(colormap="spectrum", position=0.5)
    assert_true_to(painted, decode(painted.screen, "jet"))


@pytest.mark.parametrize("style", [{}, {"labels": ("60 kPa", "0")}, {"twin": "left", "bar": "level"}])
def test_an_earlier_screen_changes_nothing(style):
    screen = paint(seed=1, **style).screen
    labels._legend_in.cache_clear()
    alone = decode(screen)
    labels._legend_in.cache_clear()
    hinted = decode(screen, last_twin=decode(paint().screen).layout.twin)
    np.testing.assert_array_equal(alone.position, hinted.position)
    assert (alone.rect, alone.legend.id) == (hinted.rect, hinted.legend.id)


@given(st.integers(0, 9999), st.integers(1, 260), st.integers(1, 260), st.sampled_from([1, 4, 16, 40]))
def test_random_blocks_of_colour_are_refused(seed, height, width, block):
    blocks = np.random.default_rng(seed).integers(
        0, 256, (height // block + 1, width // block + 1, 3), np.uint8
    )
    with pytest.raises(LiverusError):
        decode(Screen(blocks.repeat(block, 0).repeat(block, 1)[:height, :width]))
