from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from liverus.study.identity import identity_of
from liverus.study.sources import Source
from liverus.study.subjects import SubjectFrom, place


def file(folder, patient_id="", study="", name="", birth="", date=""):
    tags = {"PatientID": patient_id, "StudyInstanceUID": study, "PatientName": name}
    identity = identity_of(tags | {"PatientBirthDate": birth, "StudyDate": date})
    relative = f"{folder}/image".lstrip("/")
    return Source(Path("/input") / relative, relative, folder), identity


def subjects(*files, rule=SubjectFrom.AUTO, fallback=""):
    return [placement.subject for placement in place(files, rule, fallback)[0]]


def test_the_id_outranks_the_folder_and_the_folder_the_option():
    assert subjects(file("a", "P1", "1"), file("b"), file(""), fallback="given") == ["P1", "b", "given"]


def test_a_patient_in_several_folders_is_one_subject_with_an_exam_for_each_study():
    files = [file(folder, "P1", study, "Roe^Ann", "19600304") for folder, study in ("a1", "b1", "c2")]
    placements, divided = place(files, SubjectFrom.AUTO, "")
    assert [(one.subject, one.exam) for one in placements] == [("P1", "1"), ("P1", "1"), ("P1", "2")]
    assert not divided


@pytest.mark.parametrize("shared", ["", "ANON", "Anonymized", "anonymous patient", "000000", "N/A", "XXXX"])
def test_an_anonymisers_id_yields_to_the_folder(shared):
    assert subjects(file("a", shared, "1"), file("b", shared, "2")) == ["a", "b"]


@pytest.mark.parametrize("real", ["ANON012", "0007", "Patient 3", "ID1"])
def test_a_numbered_id_is_real(real):
    assert subjects(file("a", real, "1")) == [real]


def test_one_id_on_everybody_is_divided_unless_the_user_vouches_for_it():
    files = [file(folder, "4711", study, date=f"2024010{study}") for folder, study in ("a1", "b2", "c3")]
    assert subjects(*files) == ["a", "b", "c"]
    assert place(files, SubjectFrom.AUTO, "")[1] == ["4711"]
    assert subjects(*files, rule=SubjectFrom.ID) == ["4711"] * 3


def test_an_export_without_ids_is_not_one_person_called_dicom():
    assert len(set(subjects(*(file("DICOM", "", str(study)) for study in range(4))))) == 4


def test_a_coded_patients_follow_up_stays_together():
    assert subjects(file("", "C7", "1", date="20240101"), file("", "C7", "2", date="20250101")) == ["C7"] * 2


def test_a_divided_subject_keeps_its_name_when_others_join():
    two = [file("", "P1", "1", "Roe^Ann"), file("", "P1", "2", "Poe^Ben")]
    assert subjects(file("", "P1", "0", "Abe^Cy"), *two)[1:] == subjects(*two)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "a", "b"]),
            st.sampled_from(["", "ANON", "P1", "a"]),
            st.sampled_from(["Roe^Ann", "Poe^Ben", "Abe^Cy"]),
        ),
        max_size=8,
    )
)
def test_people_with_different_names_never_share_a_subject(people):
    files = [file(folder, patient_id, f"1.{n}", name) for n, (folder, patient_id, name) in enumerate(people)]
    names = {}
    for subject, (_, _, name) in zip(subjects(*files), people, strict=True):
        assert not subject or names.setdefault(subject, name) == name
