from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy.io import loadmat, savemat
from scipy.signal import firwin, resample_poly

from liverus.cli import main
from liverus.core.errors import LiverusError, Skipped
from liverus.qus.geometry import Geometry, ProbeKind
from liverus.qus.readers import ScanHints, describe_file, open_scan, read_rf
from liverus.qus.scan import RFScan
from liverus.qus.scan.samples import remodulate
from support.rf_files import all_frames, baseband, centred, counts, matlab_73, ultrasonix
from support.rf_scenes import echoes_of, speckle

RF = counts(lines=40)
HINTS = ScanHints(40, "linear", 0.3, axes="samples,lines,frames")


def hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["scan/echo"] = values


WRITERS = {
    "a.npy": np.save,
    "a.npz": lambda path, values: np.savez_compressed(path, echo=values, depth=np.arange(400)),
    "a.mat": lambda path, values: savemat(path, {"echo": values, "note": "text"}, do_compression=True),
    "struct.mat": lambda path, values: savemat(path, {"scan": {"echo": values, "gain": 3}}),
    "v73.mat": lambda path, values: matlab_73(path, echo=values),
    "a.h5": hdf5,
}


def saved(folder, values, name="a.npy"):
    WRITERS[name](folder / name, values)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_every_container(tmp_path, name):
    path = saved(tmp_path, RF.T, name)
    assert describe_file(path)["shape"] == "400 x 40 x 3"
    assert np.allclose(all_frames(open_scan(path, HINTS)), centred(RF), atol=0.01)


@pytest.mark.parametrize("slab_frames", [0, 2, 9])
def test_frames_that_share_chunks_are_read_in_any_order(tmp_path, monkeypatch, slab_frames):
    rf = counts(frames=7, lines=40)
    monkeypatch.setattr("liverus.qus.readers.formats.arrays.SLAB_BYTES", slab_frames * rf[0].nbytes)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("echo", data=rf.T[None], chunks=(1, 100, 16, 3), compression="gzip")
    for path in (tmp_path / "a.h5", saved(tmp_path, np.ascontiguousarray(rf.T))):
        scan = open_scan(path, HINTS)
        for index in (6, 0, 1, 2, 3, 5, 4):
            assert np.allclose(scan.frame(index).rf, centred(rf)[index], atol=0.01)


def test_matlab_4_with_one_frame(tmp_path):
    savemat(tmp_path / "a.mat", {"echo": RF[0].T.astype(float)}, format="4")
    assert np.allclose(all_frames(open_scan(tmp_path / "a.mat", HINTS)), centred(RF[:1]), atol=0.01)


@pytest.mark.parametrize("scale", [1e-25, 1e30, np.int32(20_000)])
def test_extreme_amplitudes_keep_their_ratio_and_their_squares(tmp_path, scale):
    powers = []
    for factor in (1, 7):
        scan = open_scan(saved(tmp_path, RF.T * scale * factor), HINTS)
        assert 0 < np.mean(scan.frame(0).rf ** 4) < np.inf
        powers.append(float(np.mean(scan.frame(0).rf ** 2)) * scan.amplitude_unit**2)
    assert powers[1] / powers[0] == pytest.approx(49, rel=1e-4)


@pytest.mark.parametrize("name", ["a.npy", "a.mat"])
def test_complex_arrays_are_iq(tmp_path, name):
    scan = open_scan(
        saved(tmp_path, baseband(RF).T, name), replace(HINTS, sampling_mhz=10, demodulation_mhz=5)
    )
    assert np.abs(all_frames(scan) - RF[..., ::2])[..., 40:-40].max() < 60


@pytest.mark.parametrize(("samples", "factor"), [(5, 2), (64, 3), (101, 2)])
def test_iq_is_interpolated_as_scipy_does(samples, factor):
    iq = np.random.default_rng(0).normal(size=(4, samples, 2)).astype(np.float32)
    geometry = Geometry(ProbeKind.LINEAR, 4, factor * samples, 20e6, line_spacing_mm=0.3)
    taps = firwin(48 * factor + 1, 1 / factor, window=("kaiser", 7.0))
    fine = resample_poly(iq @ (1, 1j), factor, 1, axis=1, window=taps)
    expected = fine * np.exp(2j * np.pi * 0.23 * np.arange(geometry.samples))
    assert remodulate(iq, geometry, 0.23 * 20e6) == pytest.approx(expected.real, abs=1e-5)


def test_iq_with_the_other_sign_of_q_is_noticed(tmp_path):
    rf = np.hstack(
        [speckle(shape=(40, 1024), cycles_a_sample=mhz / 40, noise_db=-60) for mhz in (5.4, 5, 4.6)]
    )
    hints = ScanHints(10, "linear", 0.3, demodulation_mhz=5, axes="lines,samples")
    expected = all_frames(open_scan(saved(tmp_path, baseband(rf)), hints))
    path = saved(tmp_path, baseband(rf).conj())
    with pytest.raises(LiverusError, match="--q-sign"):
        open_scan(path, hints)
    assert np.allclose(all_frames(open_scan(path, replace(hints, q_sign=-1))), expected, atol=0.01)


def test_one_of_several_arrays_must_be_named(tmp_path):
    np.savez(tmp_path / "a.npz", liver=RF.T, phantom=-RF.T)
    with pytest.raises(LiverusError, match="2 arrays"):
        open_scan(tmp_path / "a.npz", HINTS)
    scan = open_scan(tmp_path / "a.npz", replace(HINTS, variable="phantom"))
    assert np.allclose(all_frames(scan), -centred(RF), atol=0.01)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (RF[0], "order of the axes"),
        (np.abs(RF.T), "envelope"),
        (np.where(RF.max() == RF.T, np.nan, RF.T), "not finite"),
        (np.zeros((2, 70_000, 8), np.int8).swapaxes(0, 1).swapaxes(1, 2), "limits"),
        (np.arange(5000), "no numeric array"),
        (np.array([{"a": 1}], object), "damaged"),
    ],
)
def test_arrays_that_are_not_rf(tmp_path, values, cause):
    with pytest.raises(LiverusError, match=cause):
        all_frames(open_scan(saved(tmp_path, values), HINTS))


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("echo", (60_000, 4000, 1000), "f8", chunks=(64, 64, 1))
    with pytest.raises(LiverusError, match="limits"):
        open_scan(tmp_path / "a.h5", HINTS)


def test_real_files(real_data):
    scan = open_scan(real_data / "rf/loose/Im0_with_tstart_level_1.mat", HINTS)
    assert scan.geometry.shape == (250, 2283)
    assert np.all(np.mean(scan.frame(0).rf[:, 500:1200] ** 2, axis=1) > 1)
    assert 1e-23 < np.abs(scan.frame(0).rf).max() * scan.amplitude_unit < 1e-20
    with pytest.raises(Skipped, match="channel data"):
        open_scan(real_data / "rf/loose/PWI_disk.mat", HINTS)


def test_info_prints_what_a_loose_array_lacks(tmp_path, capsys):
    np.save(tmp_path / "a.npy", RF)
    assert main(["qus", "info", str(tmp_path / "a.npy")]) == 0
    assert "--axes; --sampling-mhz" in capsys.readouterr().out


def test_the_fingerprint_is_of_the_samples_alone(tmp_path):
    facts = {"sampling_mhz": 40, "probe": "linear", "line_spacing_mm": 0.3}
    np.save(tmp_path / "a.npy", RF.T)
    np.savez(tmp_path / "a.npz", echo=RF.T.astype(float))
    scans = [
        RFScan.from_array(RF, axes="frames,lines,samples", **facts),
        *(read_rf(f"{tmp_path}/{name}", axes="samples,lines,frames", **facts) for name in ("a.npy", "a.npz")),
        read_rf(ultrasonix(tmp_path / "a.rf", RF)),
        read_rf(ultrasonix(tmp_path / "b.rf", RF, probe=7, tagged=True)),
    ]
    other = RFScan.from_array(RF[::-1], axes="frames,lines,samples", **facts)
    assert len({scan.fingerprint() for scan in scans} - {other.fingerprint()}) == 1
    assert other.fingerprint() != scans[0].fingerprint()
    assert np.array_equal(all_frames(scans[0]), all_frames(scans[3]))


def from_lines(rf, sampling_mhz=40, **more):
    return RFScan.from_array(
        rf, axes="lines,samples", sampling_mhz=sampling_mhz, probe="linear", line_spacing_mm=0.3, **more
    )


def test_a_swing_of_the_baseline_is_removed():
    rf = speckle()
    lines, samples = np.indices(rf.shape)
    swing = 8 * rf.std() * (1 + lines / 500) * np.exp(-samples / 900) * np.sin(samples / 90)
    error = from_lines(rf + swing).frame(0).rf - rf
    assert error[:, 60:-60].std() < 0.02 * rf.std()
    assert not any("swing" in note for note in from_lines(rf + 100).notes)


def test_the_real_swing_leaves_echoes_that_oscillate(real_data):
    facts = {"sampling_mhz": 30, "probe": "convex", "radius_mm": 30, "sector_deg": 70}
    rf = read_rf(real_data / "rf/more/interson.npy", axes="samples,lines", **facts).frame(0).rf
    assert np.abs(rf[:, 400:500].mean()) < 0.05 * rf[:, 400:500].std()


@pytest.mark.parametrize(("elements", "pitch_mm", "half_width_mm"), [(128, 0.3, 2), (64, 0.3, 8)])
def test_bare_channel_data_is_told_by_its_arcs(elements, pitch_mm, half_width_mm):
    random = np.random.default_rng(0)
    x, z = random.uniform(-half_width_mm, half_width_mm, 2000), random.uniform(8, 35, 2000)
    back = np.hypot(pitch_mm * (np.arange(elements)[:, None] - elements / 2) - x, z)
    arrivals = np.zeros((elements, 3000))
    where = np.arange(elements)[:, None], np.round((z + back) * 40 / 1.54).astype(int)
    np.add.at(arrivals, where, random.standard_normal(2000) * (z / back) ** 6)
    with pytest.raises(Skipped, match="channel data"):
        from_lines(echoes_of(arrivals, beam_lines=0))
    assert from_lines(echoes_of(arrivals, beam_lines=0), beamformed="yes").frames == 1


@pytest.mark.parametrize("beam_lines", [0, 0.5, 3])
def test_beamformed_lines_are_no_channel_data_however_little_they_overlap(beam_lines):
    assert all(from_lines(speckle(seed=seed, beam_lines=beam_lines)).frames == 1 for seed in range(3))


def test_real_channel_data_without_its_name(real_data):
    with pytest.raises(Skipped, match="channel data"):
        from_lines(loadmat(real_data / "rf/loose/PWI_disk.mat")["RF"][..., 0].T, 6.67)


@pytest.mark.parametrize("more", [[], ["--variable", "Doe_Jane"]])
def test_no_name_of_an_array_reaches_pseudonymised_results(tmp_path, more):
    (scans := tmp_path / "scans").mkdir()
    savemat(scans / "two.mat", {"Doe_Jane": RF.T, "Doe_John": RF.T})
    with h5py.File(scans / "one.h5", "w") as file:
        file["Doe/Jim"] = RF.T
    options = ["--out", str(tmp_path / "out"), "--pseudonymise", "--jobs", "1", *more]
    assert main(["qus", "measure", str(scans), *options]) == 1
    assert not any(b"Doe" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    assert describe_file(scans / "two.mat")["arrays"] == ["Doe_Jane", "Doe_John"]
