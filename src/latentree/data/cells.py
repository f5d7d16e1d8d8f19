"""What one cell says, however it is spelled."""

import math
import re
import unicodedata
from datetime import datetime
from decimal import Decimal

# ASCII digits only, and an exponent short enough to stay finite.
NUMBER = re.compile(r"[+-]?([0-9]{1,60}\.?[0-9]{0,60}|\.[0-9]{1,60})([eE][+-]?[0-9]{1,2})?")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
# Full-width figures, as East Asian keyboards type them, and the typeset minus.
_FULL_WIDTH = {ord(sign) + 0xFEE0: sign for sign in "0123456789+-.,"} | {0x2212: "-"}
_DIGITS_AND_MARKS = re.compile(r"[+-]?[0-9.,]+")
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
# How spreadsheets write a formula that failed, and statistics packages a missing cell.
# "None" and "N/A" are answers that people give.
ERRORS = frozenset(
    {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"}
    | {"#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA", "#ERROR!"}
)
MISSING_MARKS = ERRORS | {"NA", "NaN", "nan", "<NA>", "NULL", "."}


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def ascii_number(text: str) -> str:
    """A number in ASCII. Other text stays as it is."""
    if text.isascii():
        return text
    plain = text.translate(_FULL_WIDTH)
    return plain if _DIGITS_AND_MARKS.fullmatch(plain) else text


def fold_answer(label: str) -> str:
    """What is left of an answer without its letter case, typography or closing full stop."""
    text = " ".join(unicodedata.normalize("NFKC", label).translate(_TYPOGRAPHY).casefold().split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def parse_number(text: str) -> float:
    """The number that the text spells, or NaN."""
    return float(text) if NUMBER.fullmatch(text) else math.nan


def label_of(value: object) -> str:
    """One spelling for each answer: 1, 1.0 and "01" are all "1"."""
    text = ascii_number(clean_text(str(value)))
    if isinstance(value, datetime):
        return text.removesuffix(" 00:00:00")
    number = parse_number(text)
    if math.isnan(number):
        return text
    return str(int(Decimal(text))) if number.is_integer() else repr(number)


def natural_key(label: str) -> tuple[bool, float, list[tuple[str, int]], str]:
    """Numbers by size, then text alphabetically, with "item 2" before "item 10"."""
    number = parse_number(label)
    if not math.isnan(number):
        return False, number, [], label
    parts = re.findall(r"([^0-9]*)([0-9]{0,18})", label.casefold())
    return True, 0.0, [(text, int(digits or -1)) for text, digits in parts], label


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.lstrip("'").startswith(FORMULA_SIGNS) and not NUMBER.fullmatch(text)
    return f"'{text}" if risky else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and escape_formula(text[1:]) == text else text
