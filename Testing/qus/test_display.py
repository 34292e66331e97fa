import numpy as np
import pytest
from scipy import ndimage

from liverus.qus.display import ScanConverter, bmode, envelope, interpolator
from liverus.qus.geometry import Geometry, ProbeKind
from liverus.qus.scan import Frame

GEOMETRIES = [
    Geometry(ProbeKind.LINEAR, 128, 1300, 20e6, 3.0, line_spacing_mm=0.3),
    Geometry(ProbeKind.CONVEX, 128, 1600, 20e6, 0.0, 0.48, 0.008, 60.0),
    Geometry(ProbeKind.PHASED, 128, 1600, 20e6, angle_step_rad=0.012),
]
each_probe = pytest.mark.parametrize("geometry", GEOMETRIES, ids=lambda geometry: geometry.kind)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (7, 4)])
def test_interpolation_is_bilinear_and_holds_the_edges(shape):
    rng = np.random.default_rng(0)
    values, points = rng.normal(size=shape), tuple(rng.uniform(-2, 9, (2, 300)))
    expected = ndimage.map_coordinates(values, points, order=1, mode="nearest")
    assert interpolator(points, shape)(values) == pytest.approx(expected, abs=1e-5)


def point_target(geometry, x_mm, z_mm):
    """By time of flight and distance from each beam, without the geometry's own mapping."""
    line = np.arange(geometry.lines)[:, None] - (geometry.lines - 1) / 2
    angle = line * geometry.angle_step_rad
    start_x = (
        geometry.radius_mm * np.sin(angle) if geometry.angle_step_rad else line * geometry.line_spacing_mm
    )
    dx, dz = x_mm - start_x, z_mm - geometry.radius_mm * (np.cos(angle) - 1)
    along, across = dx * np.sin(angle) + dz * np.cos(angle), dx * np.cos(angle) - dz * np.sin(angle)
    late_us = np.arange(geometry.samples) / 20 + 2 * (geometry.first_depth_mm - along) / 1.54
    return (
        1000 * np.exp(-((across / 0.6) ** 2) - (late_us / 0.4) ** 2) * np.cos(8 * np.pi * late_us)
    ).astype("f4")


def places(converter):
    rows, columns = np.indices(converter.shape) * converter.pixel_mm
    return converter.origin_mm[0] + columns, converter.origin_mm[1] + rows


@each_probe
@pytest.mark.parametrize("target", [(0, 10), (-15, 30), (12, 45)])
def test_point_targets_show_where_they_are(geometry, target):
    converter = ScanConverter(geometry)
    rf = point_target(geometry, *target)
    spot = converter.to_display(envelope(rf)) > 400
    assert converter.picture(Frame(rf))[spot].min() > 240
    assert [axis[spot].mean() for axis in places(converter)] == pytest.approx(target, abs=0.15)


@each_probe
def test_a_circle_drawn_round_a_target_selects_its_echo_and_comes_back(geometry):
    converter = ScanConverter(geometry)
    x, z = places(converter)
    drawn = np.hypot(x + 11, z - 30) < 3
    mask = converter.to_beam(drawn)
    inside, beside = (point_target(geometry, x_mm, 30) ** 2 for x_mm in (-11, -5))
    assert inside[mask].sum() > 0.999 * inside.sum()
    assert beside[mask].sum() < 0.001 * beside.sum()
    wrong = converter.to_display(mask) ^ drawn
    assert np.all(np.abs(np.hypot(x + 11, z - 30)[wrong] - 3) < 0.3)


@each_probe
def test_the_whole_scan_fits_the_display_and_maps_back_whole(geometry):
    converter = ScanConverter(geometry)
    assert converter.to_beam(converter.inside).all()
    depths = geometry.depths_mm()
    area = geometry.lines * geometry.line_spacing_at(depths).sum() * geometry.sample_spacing_mm
    assert converter.inside.sum() * converter.pixel_mm**2 == pytest.approx(area, rel=0.01)
    assert ndimage.label(converter.inside)[1] == 1


def test_maps_have_no_value_outside_and_codes_are_not_blended():
    converter = ScanConverter(GEOMETRIES[1])
    codes = np.tile(np.uint8([[2], [8]]), (64, 1600))
    assert np.array_equal(np.isnan(converter.to_display(codes.astype(float))), ~converter.inside)
    assert set(np.unique(converter.to_display(codes))) == {0, 2, 8}


def test_an_empty_frame_is_black():
    assert not bmode(Frame(np.zeros((8, 64), np.float32))).any()
