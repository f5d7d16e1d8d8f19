"""What a user of the command can do about a notice or an error, by its code."""

REMEDIES = {
    "left_out": "To use one all the same, name it in --keep.",
    "single_answer_or_blank": "If a blank means not ticked, name the column in --keep.",
    "binned": "Set their number with --bins, or keep every value with --categorical.",
    "possible_missing_code": "If one stands for no answer, name it in --missing.",
    "merged_spellings": "To keep them, use --keep-case.",
    "missing_marks": "To keep as an answer, use --keep-na.",
    "encoding": "Name its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8.",
    "sheet": "To choose a sheet, use --sheet.",
    "no_sheets": "Leave out --sheet.",
    "no_text_column": "Name one with --text.",
    "not_a_model": "Give a file that discover --out or classes --out wrote.",
    "lost_scheduler": "With --checkpoint, a run goes on from where it was.",
    "weights_absent": "Give them with --weights.",
    "weights_as_counts": "If they come from a survey's design, use --weight-kind sampling.",
    "few_starts": "Raise --starts.",
    "auxiliary_in_model": "Fit again without them (--ignore).",
    "dates": "Turn them into numbers, such as days since the first, or name it in --categorical.",
    "text_among_numbers": "Name that in --missing, or the column in --categorical.",
    "weight_kind_unclear": "If each counts identical respondents, add --weight-kind frequency. "
    "If they scale a sample to a population, add --weight-kind sampling.",
    "model_file_misnamed": "For other formats see `latentree export`, and for HTML --report.",
    "themes_on_new_rows": "Run latentree assign.",
}
