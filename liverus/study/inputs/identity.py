"""Whom a DICOM file says it belongs to, without keeping a name or a birth date."""

import datetime
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

# What anonymisers write for everybody. With a serial number ("ANON012") it is a real identifier.
PLACEHOLDER = re.compile(
    r"(anon(ym\w*?)?|unknown|none|null|na|removed|redacted|deidentified|deleted|withheld|hidden|blank|empty"
    r"|default|dummy|test|no|patient|subject|name|id|john|jane|doe)*(0*|x*|9{4,})"
)
HASH_ROUNDS = 10_000


@dataclass(frozen=True)
class Identity:
    """`person` is 32 bits of a slow hash of name, birth date and sex: enough to tell a cohort's people
    apart, too few to hold a name and a date. `named` and `born` say that those two looked real.
    `site` is such a hash of the institution, `time` the study's and `age` in years."""

    patient_id: str = ""
    study_uid: str = ""
    date: str = ""
    person: str = ""
    named: bool = False
    born: bool = False
    site: str = ""
    time: str = ""
    age: int | None = None

    @property
    def vouched(self) -> bool:
        """A real name with a real birth date is one person's, wherever they were scanned."""
        return self.named and self.born

    def renamed(self, rename: Callable[[str, str], str]) -> "Identity":
        """`rename` takes the kind of name and the name."""
        return replace(
            self,
            patient_id=rename("subject", self.patient_id),
            study_uid=rename("exam", self.study_uid),
            person=rename("person", self.person),
            site=rename("site", self.site),
        )


def ages_differ(identities: Iterable[Identity]) -> bool:
    """Whether the ages on their dates fit no one birthday. A real name and birth date outrank a typed age."""
    births = [int(one.date[:4]) - one.age for one in identities if one.date and one.age and not one.vouched]
    return bool(births) and max(births) - min(births) > 1


def letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def is_placeholder(text: str) -> bool:
    return PLACEHOLDER.fullmatch(letters_and_digits(text)[:64]) is not None


def identity_of(tag: Callable[[str], object]) -> Identity:
    """`tag` gives the value for a DICOM keyword."""

    def text(keyword: str) -> str:
        return str(tag(keyword) or "").strip()

    patient_id, birth = text("PatientID"), text("PatientBirthDate")
    name = letters_and_digits(text("PatientName"))
    site = "" if is_placeholder(text("InstitutionName")) else letters_and_digits(text("InstitutionName"))
    age = re.fullmatch(r"(\d{1,3})Y?", text("PatientAge"))
    return Identity(
        patient_id="" if is_placeholder(patient_id) else patient_id,
        study_uid=text("StudyInstanceUID"),
        date=iso_date(text("StudyDate") or text("ContentDate")),
        person=_hashed(f"{name}|{birth}|{text('PatientSex')}"),
        named=not is_placeholder(name) and name != letters_and_digits(patient_id),
        born=bool(iso_date(birth)) and not birth.endswith("0101"),
        site=site and _hashed(site),
        time=text("StudyTime").replace(":", "")[:4],
        age=int(age[1]) or None if age else None,
    )


@lru_cache
def _hashed(traits: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", traits.encode(errors="replace"), b"liverus", HASH_ROUNDS, 4).hex()


def iso_date(dicom_date: str) -> str:
    """Older files have dots in their dates."""
    try:
        return datetime.date.fromisoformat(dicom_date.replace(".", "")).isoformat()
    except ValueError:
        return ""
