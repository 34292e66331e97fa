"""Recognising a subject again, without keeping who it is."""

import hashlib
import re
import unicodedata

HASH_ROUNDS = 10_000  # Record numbers are short, so a quick hash would give way to trying them all.


def loose_id(subject: str) -> str:
    """What remains of an ID after a spreadsheet or a typist: no letter case, no leading zeros, no '.0'."""
    plain = " ".join(unicodedata.normalize("NFKC", subject).casefold().split()).removeprefix("'")
    number = re.fullmatch(r"0*(\d+)(?:[.,]0)?", plain)
    return number[1] if number else plain


def hash_subject(subject: str, salt: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", loose_id(subject).encode(), salt.encode(), HASH_ROUNDS, 12).hex()


def hash_data(fingerprint: str, salt: str) -> str:
    return hashlib.sha256((salt + fingerprint).encode()).hexdigest()[:24]
