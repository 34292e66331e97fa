"""What the cells of a label sheet mean."""

import re
import unicodedata
from collections.abc import Sequence

from liverus.errors import LiverusError
from liverus.study.sheets import Row

NO_VALUE = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null"}
NO_VALUE |= {"missing", "unknown", "pending"}
WORDS = {"no": 0, "n": 0, "false": 0, "yes": 1, "y": 1, "true": 1, "male": 0, "m": 0, "female": 1, "f": 1}
# What is possible in the column's unit. Anything else is a slip, a code for "missing" or another unit.
LIMITS = {
    "lipid_percent": (0.0, 100.0),
    "hydroxyproline_mg_g": (0.0, 100.0),
    "age_years": (0.0, 120.0),
    "ast_u_l": (1.0, 50_000.0),
    "alt_u_l": (1.0, 50_000.0),
    "platelets_10e9_l": (1.0, 3000.0),
}
STAGE = re.compile(r"(?:stage|metavir)? ?f? ?([0-4](?:[.,]0+)?|1[abc])")
NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?) ?(%)?", re.ASCII)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def read_column(rows: Sequence[Row], column: str) -> dict[int, float]:
    """The column's values by row number, without the empty cells."""
    texts = {row.number: _plain(row.cells.get(column, "")) for row in rows}
    texts = {number: text for number, text in texts.items() if text not in NO_VALUE}
    if column == "fibrosis_stage":
        return {number: _stage(number, text) for number, text in texts.items()}
    if column not in LIMITS and all(text in WORDS for text in texts.values()):
        return {number: float(WORDS[text]) for number, text in texts.items()}
    decimal_marks = {m for text in texts.values() if not THOUSANDS.fullmatch(text) for m in ".," if m in text}
    values = {number: _number(number, column, text, decimal_marks) for number, text in texts.items()}
    if column == "lipid_percent":
        _refuse_fractions(texts, values)
    return values


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").casefold().split())


def _unreadable(number: int, column: str, text: str, advice: str) -> LiverusError:
    return LiverusError(f"Row {number} of the sheet has {text[:30]!r} for {column}: {advice}.")


def _stage(number: int, text: str) -> float:
    match = STAGE.fullmatch(text)
    if not match:
        raise _unreadable(number, "fibrosis_stage", text, "give one stage from F0 to F4, or leave it empty")
    return float(match[1][0])


def _number(number: int, column: str, text: str, decimal_marks: set[str]) -> float:
    match = NUMBER.fullmatch(text)
    if not match or (match[2] and column in LIMITS and column != "lipid_percent"):
        raise _unreadable(number, column, text, "give one plain number, or leave it empty")
    digits = match[1]
    low, high = LIMITS.get(column, (-1e30, 1e30))
    if THOUSANDS.fullmatch(digits) and float(re.sub("[.,]", "", digits)) <= high:
        mark = digits[-4]
        if (decimal_marks or {"."}) != {mark}:
            raise _unreadable(
                number, column, text, f"{mark!r} could mark decimals or thousands, so write it another way"
            )
    value = float(digits.replace(",", "."))
    if not low <= value <= high:
        raise _unreadable(number, column, text, f"it must lie between {low:g} and {high:g}")
    return value


def _refuse_fractions(texts: dict[int, str], values: dict[int, float]) -> None:
    """A spreadsheet keeps 12% as 0.12, and writes it so wherever the cell has lost its format."""
    bare = [number for number, text in texts.items() if "%" not in text and values[number] > 0]
    small = [number for number in bare if values[number] < 1]
    if small and (small == bare or any("%" in text for text in texts.values())):
        raise _unreadable(
            small[0],
            "lipid_percent",
            texts[small[0]],
            "it could be a fraction, so give it as a percentage with a % sign",
        )
