"""What the page may ask of a project, by name.

Each is a function of the project and a request, whose type is that of its second argument. It
returns what msgspec can write as JSON, with NumPy's arrays too, or a `Download`.
"""

from collections.abc import Callable
from typing import Any

from latentree.workflows.workbench import drafts, fits
from latentree.workflows.workbench.columns import cells, changes, listing
from latentree.workflows.workbench.edit import picture, refits
from latentree.workflows.workbench.explore import beliefs, crossing, findings, latents, rows
from latentree.workflows.workbench.handover import making, shelf
from latentree.workflows.workbench.steer import interviews

Part = Callable[..., Any]

# Asked for by address. They run in the server's threads, and change nothing.
VIEWS: dict[str, Part] = {
    "columns": listing.columns,
    "column-answers": listing.answers,
    "file-cells": cells.cells,
    "encodings": cells.encodings,
    "codebook": changes.download,
    "class-range": drafts.class_range,
    "tree": picture.tree_drawing,
    "handover-choices": making.choices,
    "handout": shelf.download,
    "table-file": shelf.table,
    "steer-choices": interviews.choices,
    "findings": findings.findings,
    "read-rows": findings.read_rows,
    "unexplained-pairs": findings.pairs,
    "profiles": latents.profiles,
    "column-profile": latents.column,
    "assignment": latents.assignment,
    "predictor-effects": latents.predictors,
    "state-rows": rows.rows,
    "cross-choices": crossing.choices,
    "prepare-cross": crossing.prepare,
    "cross": crossing.cross,
    "questions": beliefs.questions,
    "beliefs": beliefs.beliefs,
}

# Posted. They run there too, so they are quick.
ACTS: dict[str, Part] = {
    "edit-columns": changes.edit,
    "read-table": changes.reread,
    "load-codebook": changes.load,
    "undo-columns": changes.undo,
    "redo-columns": changes.redo,
    "undo": drafts.undo,
    "redo": drafts.redo,
    "name-draft": drafts.name,
    "remove-draft": drafts.remove,
    "choose": drafts.choose,
    "name": latents.name,
    "edit": refits.edit,
    "forget-fit": fits.forget,
    "remove-handout": shelf.remove,
    "remove-interview": interviews.remove,
}

# Posted, and run in a child process. Their third argument is a listener.
JOBS: dict[str, Part] = {
    "fit": fits.fit,
    "resume-fit": fits.resume,
    "long-edit": refits.long_edit,
    "search-on": refits.search_on,
    "hand-over": making.make,
    "start-interview": interviews.start,
    "take-model": interviews.take_model,
    "take-table": interviews.take_table,
}
