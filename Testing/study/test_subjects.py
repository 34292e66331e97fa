from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from liverus.study.inputs import identity
from liverus.study.inputs.identity import Identity, identity_of
from liverus.study.inputs.sources import Source
from liverus.study.inputs.subjects import SubjectFrom, place


def file(folder, patient_id="", study="", name="", birth="", date="", sex="", **more):
    tags = more | {"PatientID": patient_id, "StudyInstanceUID": study, "PatientName": name}
    found = identity_of((tags | {"PatientBirthDate": birth, "StudyDate": date, "PatientSex": sex}).get)
    relative = f"{folder}/image".lstrip("/")
    return Source(Path("/input") / relative, relative, folder), found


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


def test_one_id_on_everybody_does_not_leave_one_man_and_one_woman():
    files = [file("", "4711", str(n), "Anonymous", date=f"202{n}0301", sex="MF"[n % 2]) for n in range(4)]
    assert len(set(subjects(*files, file("", "other", "9")))) == 5


def test_hundreds_of_named_people_under_one_id_all_stay_apart(monkeypatch):
    monkeypatch.setattr(identity, "HASH_ROUNDS", 1)
    files = [file("", "4711", str(n), f"Person^{n}", "19600304") for n in range(2000)]
    identity._hashed.cache_clear()
    assert len(set(subjects(*files))) == 2000


def test_names_divide_an_id_without_study_uids_too():
    assert len(set(subjects(file("", "P1", name="Roe^Ann"), file("", "P1", name="Poe^Ben")))) == 2


@pytest.mark.parametrize(("dates", "people"), [("0301 0302 0315", 3), ("0301 0601 0901", 1)])
def test_one_invented_name_is_a_follow_up_over_months_but_not_over_days(dates, people):
    files = [file("", "4711", date, "Liver^Study", date=f"2024{date}") for date in dates.split()]
    assert len(set(subjects(*files))) == people


def test_a_report_that_spells_the_name_another_way_divides_nobody():
    files = [file("", "P1", "1", "Roe^Ann", "19600304"), file("", "P1", "1", "Roe^Ann^B")]
    placements, divided = place(files, SubjectFrom.AUTO, "", unmeasured={1})
    assert [one.subject for one in placements] == ["P1", "P1"] and not divided


def test_pictures_of_two_days_in_one_folder_are_two_exams():
    dated = [Source(Path("/input/a/image"), "a/image", "a", date=day) for day in ("2024-03-01", "2025-03-01")]
    placements, _ = place([(source, Identity()) for source in dated], SubjectFrom.AUTO, "")
    assert [one.exam for one in placements] == ["a 2024-03-01", "a 2025-03-01"]


def test_two_sites_patients_with_one_number_are_two_people_unless_name_and_birth_date_vouch():
    def at_two_sites(**who):
        visits = ("north", "1", "20240101"), ("south", "2", "20250101")
        return [file(site, "001", uid, date=day, InstitutionName=site, **who) for site, uid, day in visits]

    assert len(set(subjects(*at_two_sites()))) == 2
    assert len(set(subjects(*at_two_sites(name="Patient^One")))) == 2
    assert subjects(*at_two_sites(name="Roe^Ann", birth="19600304")) == ["001", "001"]


def test_a_site_is_not_taken_for_a_persons_name():
    files = [file(site, label, site + label, InstitutionName=site) for site in "ns" for label in "12"]
    assert sorted(subject[:2] for subject in set(subjects(*files))) == ["1~", "1~", "2~", "2~"]


@pytest.mark.parametrize("other", ["", "Anonymous", "ST. MARY'S"])
def test_a_blank_or_respelled_institution_contradicts_nothing(other):
    first = file("a", "C7", "1", date="20240101", InstitutionName="St Marys")
    assert subjects(first, file("a", "C7", "2", date="20250101", InstitutionName=other)) == ["C7", "C7"]


@pytest.mark.parametrize("trait", [{"date": "20250607"}, {"StudyTime": "1415"}, {"PatientAge": "071Y"}])
def test_one_study_has_one_date_time_and_age_in_any_number_of_folders(trait):
    study = {"date": "20240101", "StudyTime": "090000", "PatientAge": "054Y"}
    assert subjects(file("a", "P", "1", **study), file("b", "P", "1", **study)) == ["P", "P"]
    assert subjects(file("a", "P", "1", **study), file("b", "P", "1", **study | trait)) == ["a", "b"]


def test_images_that_each_carry_their_own_study_time_stay_one_exam():
    assert subjects(*(file("a", "P", "1", StudyTime=f"090{minute}") for minute in range(4))) == ["P"] * 4


@pytest.mark.parametrize(("age", "people"), [("054Y", 1), ("056Y", 1), ("038Y", 2)])
def test_ages_must_fit_one_birthday(age, people):
    first = file("", "C7", "1", date="20240101", PatientAge="054Y")
    assert len(set(subjects(first, file("", "C7", "2", date="20250601", PatientAge=age)))) == people
