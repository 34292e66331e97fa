import pydicom
import pytest

from liverus.io.dicom import read_header, value_of


@pytest.mark.parametrize("implicit", [False, True])
def test_the_same_bytes_are_read_in_each_files_own_character_set(tmp_path, implicit):
    for number, (characters, name) in enumerate([("ISO_IR 100", "é"), ("ISO_IR 144", "щ"), (None, "e")]):
        written = pydicom.Dataset()
        if characters:
            written.SpecificCharacterSet = characters
        written.Modality, written.PatientName, written.PatientID, written.Rows = "US", name, "", 7
        written.save_as(path := tmp_path / f"{number}.dcm", implicit_vr=implicit)
        header, other = read_header(path)[0], read_header(path)[0]
        assert value_of(header, "PatientName") == name
        for keyword in ("Modality", "PatientID", "Rows", "PatientSex"):
            assert value_of(header, keyword) == other.get(keyword) == value_of(other, keyword)
