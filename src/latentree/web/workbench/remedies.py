"""What a user of the workbench can do about a notice or an error, by its code."""

from latentree.remedies import Remedy

_DESIGN = "{} in Weights and design, under Fit."

REMEDIES: dict[str, Remedy] = {
    "left_out": "To use one all the same, put it in the model under Columns.",
    "possible_missing_code": "If one stands for no answer, treat it as missing under Columns.",
    "unclear_order": "Put them in order, or make the column nominal, under Columns.",
    "unclear_weights": _DESIGN.format("To weight by it, choose it"),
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
    "design_unused": _DESIGN.format("To allow for them, choose them"),
    "weights_unused": _DESIGN.format("To apply them, choose them"),
}
