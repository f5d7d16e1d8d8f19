"""What was decided about the columns, said once for all those that it concerns."""

from collections.abc import Mapping

from latentree.errors import notify, quote_list

# Each decision's code and message, in the order in which they are given.
_NOTICES = {
    "shared": ("shared_label", "Codes that have the same label were read as one answer in {}."),
    "anchors": (
        "possible_missing_code",
        "Labelled values among the measurements were read as numbers in {}.",
    ),
    "bookkeeping": ("left_out", "Left out as Qualtrics' own records, not answers: {}."),
    "identifier": ("left_out", "Left out as identifiers: {}."),
    "text": ("left_out", "Left out as free text, with too many different answers: {}."),
    "constant": ("left_out", "Left out as constant, with a single answer: {}."),
    "box": ("single_answer_or_blank", "Left out, with a single answer or a blank: {}."),
    "ticked": ("tick_box", "A blank counts as an answer, not ticked, in {}."),
    "absent": (
        "unused_missing_code",
        "No cell holds the missing codes given for {}. Check their spelling.",
    ),
    "empty": ("no_answers", "Left out, with no answers at all: {}."),
    "binned": ("binned", "Cut into quantile bins: {}."),
    "mixed": (
        "possible_missing_code",
        "Text among the numbers was kept as answers of its own in {}.",
    ),
    "case": ("merged_spellings", "Merged spellings that differ only in case or typography in {}."),
}


def report_decisions(decided: Mapping[str, list[str]]) -> None:
    """`decided` holds the columns' names, by decision."""
    for decision, (code, message) in _NOTICES.items():
        if columns := decided.get(decision):
            notify(message.format(quote_list(columns, 12)), code=code, columns=columns)
