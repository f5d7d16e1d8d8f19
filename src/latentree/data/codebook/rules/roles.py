"""Columns that are no answers: identifiers, dates, weights and the numbers of clusters."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum

import numpy as np

from latentree.data.codebook.rules import free_text
from latentree.data.codebook.rules.order import is_scale_point
from latentree.data.codebook.rules.words import any_word, heading_words
from latentree.data.codebook.tally import Tally
from latentree.data.metadata import Role
from latentree.data.scales import MANY_VALUES, SCALE_POINTS

SAMPLE = 200  # answers by which dates are told
FEW_KINDS = 5  # so few numbers under "site" may be kinds of site
SHORT_HEADING = 4  # words. A longer heading is a question, and "ID" in it is only a word
MIN_WORDS, WORDS_SHARE = 100, 0.95  # columns, and their share of all, that make a table of words


class Reason(StrEnum):
    """Why a column is left out."""

    EMPTY = "empty"
    CONSTANT = "constant"
    BOX = "box"  # one answer and blanks
    RECORD = "record"
    COPY = "copy"
    IDENTIFIER = "identifier"
    CLUSTER = "cluster"
    DESIGN = "design"
    DATE = "date"
    WEIGHT = "weight"
    PERSONAL = "personal"
    TEXT = "text"


_DECLARED = {
    Role.RECORD: Reason.RECORD,
    Role.ID: Reason.IDENTIFIER,
    Role.DATE: Reason.DATE,
    Role.COPY: Reason.COPY,
    Role.WEIGHT: Reason.WEIGHT,
}
_PERSON = "case|resp|respondent|response|user|record|person|subj|subject|participant|patient|row"
_PERSON += "|student|customer|employee|member|sample|obs|entry|submission|session|worker|uu|gu"
_SITE = "site|clust|interviewer|enumerator|village|clinic|cent(re|er)|sampl(e|ing) ?point"
# Alone, these may head a count or a kind.
_CLUSTER = f"{_SITE}|school|sch|cluster|household|house|hh|hospital|classroom|teacher|family|fam"
_CLUSTER += "|firm|store|ea|district|team|ward|block|tract|community|facility|branch"
_NUMBER = "id|no|nr|num|number|code"
_ID = re.compile(
    rf"^(id|uuid|seqn)\b|\b(id|uuid|key|serial|seqn|identifier)( \d+)?$"
    rf"|^({_PERSON}|id|serial|p|s|u)? ?({_NUMBER})$|^({_PERSON}|ref|reference|index|idx|lfdn|pidp)$"
    r"|^(unnamed|column) \d+$|^$"
)
_KEY = re.compile(
    rf"\w*(id|key|nr|nummer)|(\w+ ){{1,2}}({_NUMBER}|ref)"
)  # if no two rows share one
_CLUSTER_ID = re.compile(
    rf"^({_CLUSTER}) ?({_NUMBER})$|^(id ?)({_CLUSTER})$|^clusters?$|^class ?id$"
)
_DESIGN = re.compile(r" ?(\w{0,4} ?psu|strat(a|um)|sdmvstra|[pv]strat|(st|ve|var)str|verep)( id)?")
_AMOUNT = any_word(
    r"scores?|income|salary|wages?|earnings|pay|revenue|turnover|sales|price|cost|spend\w*|amount"
    r"|value|total|balance|assets|wealth|budget|profit|population|gdp|count|age|size|area|views"
    r"|distance|weight|height|points|steps|duration|usd|eur|gbp|umsatz|einkommen"
    r"|\w*paid|bid|aid|fees?|rent|fluid|acid"
)
_WEIGHT = re.compile(
    r"\b(survey|sampling|sample|design|final|person|household|post ?strat\w*|raking|raked|pop\w*"
    r"|analysis|base|national) (weights?|wt)\b|^\w{0,6}(wgt|wght)\w{0,6}\b|\b(wgt|wght)\b"
    r"|^(p|d|a|an|pw|s|fin|final|per|hh|samp)(weight|wt)\b|^wt(int|mec|ss|fa|finl|saf|dr)\w*"
    r"|^(weight|wt) ((w|wave) \d+|pop\w*|final|survey|sample|design|ps)\b"
)
_WEIGHT_WORD = "weights?|weighting|wts?|ipw|gewicht(ung)?|poids|peso|weging|vikt|vekt"
_MAYBE_WEIGHT = any_word(rf"{_WEIGHT_WORD}|\w*(wts?|weights?)|^w$|gewicht\w*|pond\w*")
_MONTH = r"(jan|ene|gen|f[eé][bv]|m[aä]r|mrt|a[bpv]r|ma[giy]|mei|ju[inl]|giu|lug|aug|ago|ao[uû]"
_MONTH += r"|se[pt]|o[cktu]t|nov|d[eéi][cz])[^\W\d]{0,7}\.?"
_DAY = r"([0-2]?\d|3[01])"
_DATE = re.compile(
    r"(?:\d\d?:[\d:]+,? )?([^\W\d]{3,10},? )?"
    rf"((19|20)\d\d([-/.])[01]?\d\4{_DAY}|{_DAY}([-/.]) ?{_DAY}\7 ?(\d\d){{1,2}}"
    rf"|{_DAY}(st|nd|rd|th|\.)?( de | of |[ /-])?{_MONTH},?( de |[ /-])?(\d\d){{1,2}}"
    rf"|{_MONTH} {_DAY}(st|nd|rd|th)?,? (\d\d:.* )?\d{{4}}"
    rf"|\d{{4}}\D ?[01]?\d\D ?{_DAY}[^\x00-\x7f])"
    r"(,?[ t]\D{0,3}\d\d?[:.]\d\d.*)?",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(
    rf"{_DAY}[ -]{_MONTH}|{_MONTH}[ -]\d{{1,4}}|(19|20)\d\d-[01]\d|[0-3]\d/[0-3]\d", re.IGNORECASE
)
_WHEN = any_word(r"date|datetime|(start|end|int|birth|submit)date|datum|fecha|dob|timestamp")
_CLOCK = re.compile(r"(interview |int ?)?(start|str|end|submit\w*) ?time")


def reason_to_leave_out(name: str, label: str, tally: Tally, declared: str | None) -> Reason | None:
    """`label` is its question text, and `declared` the role that the file gives it."""
    if not len(tally):
        return Reason.EMPTY
    if declared in _DECLARED:
        return _DECLARED[Role(declared)]
    heading = heading_words(name)
    if free_text.is_personal(name, label, tally):
        return Reason.PERSONAL
    if _is_date(heading, tally):
        return Reason.DATE
    if len(tally) == 1:
        is_written = declared == Role.TEXT or (tally.filled <= 1 < tally.total and tally.texts)
        return Reason.TEXT if is_written else Reason.BOX if tally.blanks else Reason.CONSTANT
    if reason := _numbers_rows(heading, tally):
        return reason
    if tally.is_numeric:
        return Reason.WEIGHT if is_weight(name, label, tally) else None
    if not free_text.is_free_text(name, label, tally, declared == Role.TEXT):
        return None
    is_unique = len(tally) >= 0.95 * tally.filled and len(tally) > SCALE_POINTS
    has_spaces = any(" " in text for text in tally.texts)
    return Reason.IDENTIFIER if is_unique and not has_spaces else Reason.TEXT


def word_columns(tallies: Mapping[str, Tally]) -> set[str]:
    """In a table of words in documents, "weight" and "strata" are words too, and 99 is a count."""

    def is_seldom(tally: Tally) -> bool:
        is_count = tally.is_numeric and tally.is_whole and not tally.texts and not tally.blanks
        return is_count and tally.numbers[0] == 0 and 2 * tally.number_counts[0] > tally.total

    varied = {name: tally for name, tally in tallies.items() if len(tally) > 1}
    words = {name for name, tally in varied.items() if is_seldom(tally)}
    return words if len(words) >= max(MIN_WORDS, WORDS_SHARE * len(varied)) else set()


def _is_date(heading: str, tally: Tally) -> bool:
    if not tally.is_numeric:
        sample = list(tally.texts)[:SAMPLE]
        # Excel turns bands such as 1-5 into 5-Jan, so a few of those are no dates.
        is_open = len(tally) > SCALE_POINTS or _WHEN.search(heading)
        forms = (_DATE, _DAY_AND_MONTH) if is_open else (_DATE,)
        dates = sum(any(form.fullmatch(text[:60]) for form in forms) for text in sample)
        return 5 * dates >= 4 * len(sample) or (2 * dates >= len(sample) > 2)
    numbers = tally.numbers
    if tally.is_whole and numbers[0] > 19_000_000 and numbers[-1] < 21_000_000:  # 20240301
        months, days = numbers // 100 % 100, numbers % 100
        return bool(np.all((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)))
    # Days or seconds since some start, or the hours at which interviews began.
    return bool((_WHEN.search(heading) and numbers[0] > 10_000) or _CLOCK.fullmatch(heading))


def _numbers_rows(heading: str, tally: Tally) -> Reason | None:
    """Whether it numbers the respondents, or the clusters that they were drawn in."""
    if tally.is_numeric and not tally.is_whole:
        return None
    distinct, is_amount = len(tally), bool(_AMOUNT.search(heading))
    is_named = bool(_ID.search(heading)) and heading.count(" ") < SHORT_HEADING
    is_named &= not is_amount or heading.endswith(" id")
    # In a short table of counts, a column with a different answer in each row is no identifier.
    is_short = distinct <= MANY_VALUES and not is_named
    is_unique = distinct >= 0.95 * (tally.filled if is_short else tally.rows)
    if is_named and is_unique and distinct > 2 and 2 * tally.rows > tally.size:
        return Reason.IDENTIFIER
    if _KEY.fullmatch(heading) and not is_amount and distinct == tally.size > 2 * MANY_VALUES:
        return Reason.IDENTIFIER
    if _is_cluster(heading, tally):
        return Reason.DESIGN if _DESIGN.fullmatch(heading) else Reason.CLUSTER
    is_vague = re.fullmatch(r"(column|unnamed) \d+|index|num(ber)?", heading)
    if is_named and distinct > MANY_VALUES and not is_vague:
        return Reason.CLUSTER if tally.is_numeric or heading.endswith("id") else None
    if not tally.is_numeric or len(numbers := tally.numbers) <= SCALE_POINTS:
        return None
    low, span = numbers[0], numbers[-1] - numbers[0]
    gap = span / (len(numbers) - 1)
    if is_amount or (distinct <= MANY_VALUES and gap > 1):
        return None
    is_narrow = low >= 10_000 and 100 * span < low  # amounts differ by more than 1%
    if not is_unique:
        return Reason.CLUSTER if is_narrow and distinct > MANY_VALUES else None
    is_long = low >= 1e11 and int(np.log10(low)) == int(np.log10(numbers[-1]))
    return Reason.IDENTIFIER if gap <= 2 or is_long or is_narrow else None


def _is_cluster(heading: str, tally: Tally) -> bool:
    if _CLUSTER_ID.search(heading) or _DESIGN.fullmatch(heading):
        return not all(map(is_scale_point, tally.texts)) or not tally.texts
    if not (tally.is_numeric and re.fullmatch(_CLUSTER, heading)) or tally.numbers[0] < 1:
        return False
    most = FEW_KINDS if re.fullmatch(_SITE, heading) else 1.5 * MANY_VALUES
    return bool(len(tally) > most or tally.numbers[0] >= 100)


def is_weight(name: str, label: str, tally: Tally) -> bool | None:
    """Whether it holds sampling weights, and not those of bodies. None where it may be either."""
    numbers, headings = tally.numbers, [heading_words(name), heading_words(label)]
    headings = [own for own in headings if own.count(" ") < SHORT_HEADING + 2]
    if tally.texts or len(numbers) < 2 or numbers[0] < 0:
        return False
    is_scale = tally.is_whole and numbers[-1] <= 10
    is_named = any(map(_WEIGHT.search, headings))
    if is_scale or not (is_named or any(map(_MAYBE_WEIGHT.search, headings))):
        return None if is_named else False
    mean = np.average(numbers, weights=tally.number_counts)
    spread = np.sqrt(np.average((numbers - mean) ** 2, weights=tally.number_counts))
    if is_named:  # the "final weight" of a diet varies little
        is_body = 2 < mean < 500 and spread < mean / 4
        if is_body and headings[0] in ("wgt", "wght"):
            return False
        return None if is_body and re.match("(final|person|base) weight", headings[0]) else True
    is_bare = bool(re.fullmatch(rf"({_WEIGHT_WORD}|w)( \d+)?", headings[0]))
    error = min(2 * spread / np.sqrt(tally.filled), 0.1)  # weights average 1 in the whole sample
    if abs(mean - 1) < 0.05 + error or (is_bare and 0.5 <= mean <= 2):
        return True
    # Weights that scale to a population vary more than bodies do.
    return (
        None
        if is_bare and headings[0] != "w" and spread > mean * 0.4 and tally.rows > MANY_VALUES
        else False
    )


def is_body_weight(name: str, tally: Tally, names: Iterable[str]) -> bool:
    """Children's weights vary as much as sampling weights do. But "wgt" is one beside "hgt"."""
    if (heading := heading_words(name)) not in ("wgt", "wght"):
        return False
    mean = np.average(tally.numbers, weights=tally.number_counts)
    return bool(2 < mean < 500) and f"h{heading[1:]}" in map(heading_words, names)


def may_count_rows(name: str, tally: Tally) -> bool:
    """Whether it may say how many respondents each row stands for."""
    is_named = re.fullmatch(
        r"freq|frequency|counts?|n|cases|weights?|wt|anzahl", heading_words(name)
    )
    return bool(is_named) and tally.is_whole and not tally.texts and not tally.blanks
