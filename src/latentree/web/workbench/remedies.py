"""What a user of the workbench can do about a notice or an error, by its code."""

from latentree.remedies import Remedy

_COLUMNS = "Change that under Columns."

REMEDIES: dict[str, Remedy] = {
    "left_out": _COLUMNS,
    **dict.fromkeys(
        ("unclear_na", "unclear_code", "unclear_list"),
        "To settle it, click the column under Columns.",
    ),
    "ambiguous_decimals": "Under Columns, give the decimal mark in how the file is read.",
    "text_for_numbers": "First rename each word as a number, or treat it as missing.",
    "not_a_codebook": "Start from the one that you can download under Columns.",
    "no_measurements": "To take columns as normal, give them the scale Measurement under Columns.",
    "local_dependence": "To allow for it, add a direct effect under Fit, or fit a tree.",
    "pouch_too_large": "Drop one, or merge answers under Columns.",
    "edge_of_range": "Fit a wider range.",
    "few_starts": "Fit again with more starts.",
    "auxiliary_in_model": "Leave them out under Columns, and fit again.",
    "straight_line": "To give each answer an effect of its own, make it nominal under Columns.",
    "design_unused": "For standard errors and a BIC that allow for them, choose them under Fit.",
    "weights_unused": "To apply them, choose them under Fit.",
}
