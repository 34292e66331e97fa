import pytest
from QUSLiverLib.dropped import LIKELY, POSSIBLE, confidence


@pytest.mark.parametrize(
    ("name", "head", "expected"),
    [
        ("SCAN.RF", b"", LIKELY),
        ("liver_rf.raw", b"", LIKELY),
        ("frames.mat", b"MATLAB 5.0 MAT-file", LIKELY),
        ("plus.mha", b"ObjectType = Image\nUltrasoundImageType = RF_IQ_LINE\n", LIKELY),
        ("transform.mat", b"\0\0\0\0", POSSIBLE),
        ("ct.nrrd", b"NRRD0004", POSSIBLE),
        ("image.dcm", b"", 0),
    ],
)
def test_only_rf_is_taken_from_slicers_own_readers(tmp_path, name, head, expected):
    (tmp_path / name).write_bytes(head)
    assert confidence(tmp_path / name) == expected
