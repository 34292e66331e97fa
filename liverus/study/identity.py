"""Whom a DICOM file says it belongs to, without keeping a name or a birth date."""

import datetime
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

# What anonymisers write for everybody. With a serial number ("ANON012") it is a real identifier.
PLACEHOLDER = re.compile(
    r"(anon(ym\w*?)?|unknown|none|null|na|removed|redacted|deidentified|deleted|withheld|hidden|blank|empty"
    r"|default|dummy|test|no|patient|subject|name|id|john|jane|doe)*(0*|x*|9{4,})"
)


@dataclass(frozen=True)
class Identity:
    """`person` is 16 bits of a hash of name, birth date and sex: enough to tell two people apart, too few
    to recover either. `named` says that these were real enough to vouch for the ID."""

    patient_id: str = ""
    study_uid: str = ""
    date: str = ""
    person: str = ""
    named: bool = False

    def with_ids(self, patient: Callable[[str], str], study: Callable[[str], str]) -> "Identity":
        return replace(self, patient_id=patient(self.patient_id), study_uid=study(self.study_uid))


def letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def is_placeholder(text: str) -> bool:
    return PLACEHOLDER.fullmatch(letters_and_digits(text)[:64]) is not None


def identity_of(header: Any) -> Identity:
    def text(keyword: str) -> str:
        return str(header.get(keyword) or "").strip()

    patient_id, birth = text("PatientID"), text("PatientBirthDate")
    name = letters_and_digits(text("PatientName"))
    real_name = not is_placeholder(name) and name != letters_and_digits(patient_id)
    real_birth = bool(birth) and not birth.endswith("0101")
    traits = f"{name}|{birth}|{text('PatientSex')}"
    return Identity(
        patient_id="" if is_placeholder(patient_id) else patient_id,
        study_uid=text("StudyInstanceUID"),
        date=iso_date(text("StudyDate") or text("ContentDate")),
        person=hashlib.sha256(traits.encode(errors="replace")).hexdigest()[:4],
        named=real_name or real_birth,
    )


def iso_date(dicom_date: str) -> str:
    try:
        return datetime.date.fromisoformat(dicom_date).isoformat()
    except ValueError:
        return ""
