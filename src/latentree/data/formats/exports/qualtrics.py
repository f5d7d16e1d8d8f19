"""Recognise an export from Qualtrics: its further header rows, and its own columns."""

import re
from collections.abc import Sequence

# Names in lower case, without punctuation, which differs between the CSV and SPSS exports.
_DATES_AND_NUMBERS = {"startdate", "enddate", "recordeddate", "progress", "durationinseconds"}
_DISTINCTIVE = {
    *("responseid", "responseset", "ipaddress", "recordeddate", "durationinseconds"),
    *("recipientlastname", "recipientfirstname", "recipientemail"),
    *("externalreference", "externaldatareference", "distributionchannel", "userlanguage"),
    *("locationlatitude", "locationlongitude", "locationaccuracy"),
}
_OWN = _DATES_AND_NUMBERS | _DISTINCTIVE | {"status", "finished"}
# Timers, browser details, display orders and checks for fraud.
_ADDED = re.compile(
    r".+_(First.Click|Last.Click|Page.Submit|Click.Count|Operating.System|DO(_.+)?)"
    r"|.+_(Browser|Version|Resolution)|DO-(Q|BR|BL)-.+"
    r"|Q_(Recaptcha|RelevantID|BallotBox|TotalDuration|Duplicate|DataPolicy|URL|TerminateFlag).*"
)
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_legacy(header: Sequence[str], below: Sequence[str]) -> bool:
    """The oldest form calls its own columns V1 to V10, and names them in the second row."""
    return header[0] == "V1" and _plain(below[0]) == "responseid"


def further_header_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """How many of the first two rows hold question texts and import ids."""
    for count, row in enumerate(rows, 1):
        if any(map(_IMPORT_ID.match, row)):
            return count
    if not rows:
        return 0
    names = list(map(_plain, header))
    measured = [
        cell for name, cell in zip(names, rows[0], strict=True) if name in _DATES_AND_NUMBERS
    ]
    worded = all(len(cell) > 4 and not re.search(r"\d", cell) for cell in measured)
    named = not _DISTINCTIVE.isdisjoint(names) or list(map(_plain, measured)) == [
        name for name in names if name in _DATES_AND_NUMBERS
    ]
    return int(_is_legacy(header, rows[0]) or (len(measured) > 1 and worded and named))


def bookkeeping(header: Sequence[str], questions: Sequence[str], is_export: bool) -> list[str]:
    """The columns that Qualtrics adds to the answers. Their names alone may show an export."""
    if not is_export and len(_DISTINCTIVE.intersection(map(_plain, header))) < 3:
        return []
    numbered = {f"V{n}" for n in range(1, 11)} if _is_legacy(header, questions) else set()
    return [n for n in header if _plain(n) in _OWN or n in numbered or _ADDED.fullmatch(n)]
