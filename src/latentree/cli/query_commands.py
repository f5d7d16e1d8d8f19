"""The commands that ask a model about each row of a file."""

import json
from typing import TYPE_CHECKING

from latentree.cli import flags
from latentree.cli.console import Console
from latentree.cli.flags import DATA, JSON, REQUIRED, Flag
from latentree.cli.invocation import Arguments, command
from latentree.cli.model_commands import CHOICE, MODEL, ROWS_OUT
from latentree.errors import InputError, count_noun
from latentree.workflows.settings import RunSpec

if TYPE_CHECKING:
    from latentree.analysis.queries.prediction import Accuracy

DEFAULT_DRAWS = 20
TESTED_ON = {
    "other rows": "These figures are held-out ones if the model was fitted to none of these rows.",
    "folds of the fitted rows": "The model was fitted to these rows, so the figures are from "
    "5-fold cross-validation of its tables. Its shape was chosen on all the rows, which still "
    "flatters them a little.",
    "the fitted rows": "These seem to be the rows that the model was fitted to, so the figures are "
    "not held-out ones, and flatter it. For those, predict other rows.",
}


@command(
    MODEL,
    DATA,
    Flag(
        "--column NAME", str, "The column, or latent, to predict. DATA need not have it.", REQUIRED
    ),
    ROWS_OUT,
    CHOICE,
    *flags.READING,
    JSON,
)
def predict(args: Arguments, console: Console) -> None:
    """Predict one column from the others, and print how well that goes."""
    from latentree.workflows.discovery import queries

    name, rows, accuracy = queries.predict(
        args.model, args.source(args.data), args.column, args.out, args.classes
    )
    if args.json:
        print(json.dumps({"column": name, "rows": 0} | (accuracy._asdict() if accuracy else {})))
    elif accuracy:
        print(_describe_accuracy(name, accuracy))
    console.say(f"Wrote {count_noun(rows, 'row')} to {args.out}.")


def _describe_accuracy(name: str, own: "Accuracy") -> str:
    rows = count_noun(own.rows, "weighted row" if own.weighted else "row")
    lines = [f"Predicted {name!r} from the other columns, and checked against {rows}."]
    if own.accuracy is not None:
        lines.append(
            f"Accuracy {own.accuracy:.1%}. Baseline {own.baseline_accuracy:.1%}, by always "
            f"answering {own.baseline_answer!r}."
        )
    if own.rmse is not None and own.baseline_rmse is not None and own.baseline_mean is not None:
        rmse, baseline, mean = map(_figure, (own.rmse, own.baseline_rmse, own.baseline_mean))
        lines.append(f"Root mean squared error {rmse}. Baseline {baseline}, by the mean of {mean}.")
    return "\n".join([*lines, TESTED_ON[own.tested_on]])


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


@command(
    MODEL,
    DATA,
    ROWS_OUT,
    Flag("--how", ("likeliest", "mean", "draw"), "What to put in a cell. [default: likeliest]"),
    Flag("--draws N", int, "Write N filled copies, for multiple imputation in R, Stata or SPSS."),
    CHOICE,
    flags.SEED,
    flags.LIMITS[0],
    *flags.READING,
)
def impute(args: Arguments, console: Console) -> None:
    """Write the rows again, with their missing answers filled in and marked."""
    from latentree.workflows.discovery import queries

    how = args.how or ("likeliest" if args.draws is None else "draw")
    if how != "draw" and args.draws is not None:
        raise InputError(f"--how {how} gives one filled table. Leave out either it or --draws.")
    draws = DEFAULT_DRAWS if args.draws is None else args.draws
    done = queries.impute(
        args.model,
        args.source(args.data),
        args.out,
        how,
        draws,
        args.spec(RunSpec),
        console,
        args.classes,
    )
    cells, columns = count_noun(done.cells, "cell"), count_noun(len(done.columns), "column")
    console.say(
        f"Filled {cells} in {columns}, and marked them in columns that end in _imputed."
        if done.cells
        else "The model's columns have no missing answer to fill."
    )
    copies = f" with their gaps, and then {count_noun(draws, 'draw')} of them," * (how == "draw")
    console.say(f"Wrote {count_noun(done.rows, 'row')}{copies} to {args.out}.")
    if copies and (advice := done.how_to_read(str(args.out))):
        console.say(advice)


COMMANDS = predict, impute
