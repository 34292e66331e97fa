"""From pixels, through the recogniser."""

import io

import numpy as np
import pytest
from PIL import Image

import liverus
from liverus.io.screens import Screen
from liverus.simulate.swe.print import PrintStyle
from liverus.swe.decode import decode
from liverus.swe.measure import measure
from liverus.swe.pictures import refusal_picture
from liverus.swe.printed import ocr
from liverus.swe.printed.box import print_in_box
from liverus.swe.printed.words import find_words
from liverus.swe.profile import Profile
from liverus.swe.scale import Scale
from liverus.swe.settings import SweSettings
from support.printing import loaded, printed, written

NO_TICKS = PrintStyle(steps=1, table="rows")


def values_of(rgb, **settings):
    return measure(loaded(rgb, **settings).elastogram, SweSettings()).values()


def test_scale_pixel_size_and_depth_come_from_the_print():
    screen = printed(PrintStyle(table="spaced"), operator="tissue", scale=(0, 60), jpeg_quality=80).screen
    values = values_of(screen.rgb)
    assert (values["scale"], values["scale_source"], values["pixel_source"]) == (
        "0:60kPa",
        "printed",
        "ruler",
    )
    assert values["pixel_mm"] == pytest.approx(screen.pixel_mm, rel=0.01)
    assert values["printed_kpa"] == pytest.approx(values["operator_mean_kpa"], rel=0.03)
    image = loaded(screen.rgb).elastogram
    in_circle = liverus.measure_stiffness(image, image.operator_circle)
    assert in_circle.roi_depth_mm == pytest.approx(values["printed_depth_mm"], abs=1)


def test_a_reversed_bar_in_metres_a_second():
    style = PrintStyle(reversed=True, decimals=1, bar_at_left=True)
    image = loaded(printed(style, scale=(0, 4), unit="m/s").screen.rgb).elastogram
    assert image.scale == "0:4m/s, linear in speed, reversed"


def test_a_printed_value_corroborates_end_labels_and_a_wrong_one_does_not():
    assert loaded(printed(NO_TICKS, operator="tissue").screen.rgb).trusted == Scale(0, 40)
    assert loaded(printed(NO_TICKS).screen.rgb).error.reason.facts["offered"] == "0:40kPa"
    shown = printed(NO_TICKS, operator="tissue", scale=(0, 180), kpa=60)
    left, top, right, bottom = map(round, shown.top_label)
    rgb = shown.screen.rgb.copy()
    rgb[top - 1 : bottom + 1, left - 2 : left + (right - left) // 3] = 0  # Now it reads 80.
    reason = loaded(rgb).error.reason
    assert reason.code == "needs_scale" and "offered" not in reason.facts


def test_a_given_or_recorded_scale_that_contradicts_the_print_is_refused_naming_both():
    rgb = printed().screen.rgb
    wrong = Profile().with_legend(loaded(rgb).legend, Scale(0, 80))
    for refused in (loaded(rgb, scale=Scale(0, 80)), loaded(rgb, wrong)):
        assert refused.error.reason.code == "wrong_scale"
        assert "0:40kPa" in str(refused.error) and "0:80kPa" in str(refused.error)
    assert loaded(rgb, scale=Scale(0, 80), read_print=False).elastogram.scale_source == "given"
    assert values_of(rgb, shear_modulus=True)["mean_kpa"] == pytest.approx(36, rel=0.03)


@pytest.mark.parametrize(("bias", "status"), [(1.12, "ok"), (1.25, "rejected")])
def test_a_decode_far_from_the_print_is_rejected(bias, status):
    image = loaded(printed(PrintStyle(table="tagged", bias=bias), operator="tissue").screen.rgb).elastogram
    measured = measure(image, SweSettings())
    assert measured.printed_difference_percent == pytest.approx(100 / bias - 100, abs=2)
    assert measured.status == status


def test_an_attenuation_map_is_no_stiffness_whatever_the_scale_but_its_number_is_kept():
    rgb = printed(PrintStyle(steps=1, ends=("0.0", "1.5"), unit="dB/cm/MHz", bar_at_left=True)).screen.rgb
    refused = loaded(written(rgb, (640, 560, "ATI 0.63 dB/cm/MHz")), scale=Scale(0, 40))
    assert (refused.error.status, refused.error.reason.facts["mode"]) == ("skipped", "attenuation")
    assert (refused.printed.attenuation_db_cm_mhz, refused.printed.kpa) == (0.63, None)


def test_one_changed_digit_is_read_anew_and_nothing_else_is(monkeypatch):
    rgb, calls = printed().screen.rgb, []
    first, second = (written(rgb, (600, 560, "Mean"), (680, 560, f"12.{digit} kPa")) for digit in "68")
    assert loaded(first).elastogram.printed.kpa == 12.6
    recognise = ocr.recognise
    monkeypatch.setattr(ocr, "recognise", lambda strokes: calls.append(1) or recognise(strokes))
    assert (loaded(second).elastogram.printed.kpa, len(calls)) == (12.8, 1)


def test_without_the_recogniser_a_given_scale_works(monkeypatch):
    monkeypatch.setattr(ocr, "available", lambda: False)
    monkeypatch.setattr(ocr, "recognise", None)
    assert loaded(printed().screen.rgb).error.reason.code == "needs_scale"
    assert values_of(printed().screen.rgb, scale=Scale(0, 40))["mean_kpa"] == pytest.approx(12, rel=0.03)


def test_a_broken_recogniser_is_named(monkeypatch):
    monkeypatch.setattr(ocr, "MODEL", "rapidocr/absent.onnx")
    with pytest.raises(liverus.LiverusError, match="--ignore-print"):
        ocr._model.__wrapped__()


def test_a_name_typed_over_the_box_is_in_no_picture_and_no_map():
    screen = printed().screen
    x, y = screen.crop[1].start + 60, screen.crop[0].start + 80
    rgb = written(screen.rgb, (x, y, "MUSTERMANN"), size=14)
    result = loaded(rgb)
    image = result.elastogram
    name = np.s_[y + 4 - image.rect.y : y + 13 - image.rect.y, x + 2 - image.rect.x : x + 85 - image.rect.x]
    assert np.ptp(image.picture[name]) == 0 and image.annotations[name].all()
    shown = Image.open(io.BytesIO(refusal_picture(rgb, result.found))).resize(screen.spec.size)
    assert np.asarray(shown)[y : y + 16, x : x + 90].min(axis=2).max() < 130
    assert not [
        word for word in find_words(np.asarray(shown)) if word.rect.width > 3 * word.height and word.text
    ]


def test_the_real_samsung_screen(real_data):
    image = liverus.read_elastogram(real_data / "swe/samsung-liver.jpg")
    values = liverus.measure_stiffness(image).values()
    assert (values["scale"], values["printed_kpa"], values["printed_sd_kpa"]) == ("0:40kPa", 10.66, 2.44)
    assert (image.operator_circle.x, image.operator_circle.y) == pytest.approx((933, 450), abs=1)
    assert 10 / image.pixel_mm == pytest.approx(56, abs=0.5) and image.surface_y == pytest.approx(180, abs=2)
    assert 0 < values["printed_difference_percent"] < 10
    assert values["reliability"] > 0.6


@pytest.mark.parametrize(
    ("name", "scale", "pixels_per_cm"),
    [("others/supersonic-muscle.png", "0:150kPa", 102), ("supersonic-mach30-muscle.png", "0:300kPa", 57)],
)
def test_the_real_supersonic_screens(real_data, name, scale, pixels_per_cm):
    image = liverus.read_elastogram(real_data / "swe" / name)
    assert (image.scale, 10 / image.pixel_mm) == (scale, pytest.approx(pixels_per_cm, abs=1))


def refusal(path, *scale):
    with pytest.raises(liverus.LiverusError) as refused:
        liverus.read_elastogram(path, *scale)
    return refused.value.reason


def test_the_real_screens_that_settle_less(real_data):
    folder = real_data / "swe"
    assert refusal(folder / "siemens-muscle.png").facts["offered"] == "0.5:10m/s"
    assert liverus.read_elastogram(folder / "siemens-muscle.png", linear_in="speed").range_kpa == (0.75, 300)
    assert refusal(folder / "others/strain.png", "0:40kPa").facts["mode"] == "strain"
    assert "offered" not in refusal(folder / "others/canon-breast.png").facts
    assert refusal(folder / "others/canon-liver-photo.png").facts["printed_kpa"] == 4.9


def test_pieces_of_the_outline_are_not_taken_for_print():
    rgb = printed(size=(1400, 1050), kpa=20, seed=1).screen.rgb
    decoded = decode(Screen(rgb))
    x, y = decoded.rect.x + 70, decoded.rect.y + 80
    rgb = written(rgb, (x, y, "Mean 20.1"), size=18)
    words, _ = print_in_box(rgb, decode(Screen(rgb)))
    assert [word.compact for word in words] == ["mean20.1"]
