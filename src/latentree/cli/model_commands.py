"""The commands that fit and use models. Each imports its job only once it runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from latentree.cli import options as o
from latentree.cli import parsing
from latentree.cli.console import flag_name, reporting, say
from latentree.cli.invocation import command_line, fit_command_line
from latentree.errors import InputError, count_noun
from latentree.workflows.events import Fitted, ModelSaved
from latentree.workflows.settings import FitSpec, ReportSpec, RunSpec


def discover(
    data: o.Data,
    out: o.ModelOut = None,
    report: o.Report = None,
    support: o.Support = None,
    covariates: o.Covariates = None,
    outcomes: o.Outcomes = None,
    method: Annotated[
        o.Method,
        typer.Option(help="Rank moves by restricted likelihood (rl) or data completion (dc)."),
    ] = o.Method.rl,
    effort: Annotated[
        o.Effort, typer.Option(help="How hard to look for a better tree.")
    ] = o.Effort.normal,
    steps: Annotated[bool, typer.Option("--steps", help="Print the search's steps too.")] = False,
    *,
    column_flags: o.ColumnFlags,
    table_flags: o.TableFlags,
    run_flags: o.LongRunFlags,
    as_json: o.Json = False,
) -> None:
    """Learn a latent tree from a table, and print it."""
    with reporting() as console:
        from latentree.cli.model_output import describe_fit
        from latentree.workflows.discovery import jobs

        console.describe_fit = partial(describe_fit, as_json=as_json, steps=steps)
        jobs.discover(_fit_spec(discover, locals()), console, method.value, effort.value)
        if report:
            console.say(f"Wrote the report to {report}.")


def classes(
    data: o.Data,
    counts: Annotated[
        str,
        typer.Option(
            "--classes", metavar="N|A-B", help="A number of classes, or a range such as 1-6."
        ),
    ] = "1-6",
    starts: Annotated[int, typer.Option(metavar="N", help="Random starts for each model.")] = 100,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model with the lowest BIC.")
    ] = None,
    bootstrap: Annotated[
        int | None,
        typer.Option(metavar="N", help="Test each against one class fewer, with N replicates."),
    ] = None,
    report: o.Report = None,
    covariates: o.Covariates = None,
    outcomes: o.Outcomes = None,
    *,
    column_flags: o.ColumnFlags,
    table_flags: o.TableFlags,
    run_flags: o.LongRunFlags,
    as_json: o.Json = False,
) -> None:
    """Fit latent class models, and compare them."""
    with reporting() as console:
        from latentree.cli.model_output import describe_fit
        from latentree.model.regularity import MAX_STATES
        from latentree.workflows.discovery import jobs

        console.describe_fit = partial(describe_fit, as_json=as_json)
        sizes = parsing.class_counts(counts, MAX_STATES)
        jobs.classes(_fit_spec(classes, locals()), console, sizes, starts, bootstrap)
        if report:
            console.say(f"Wrote the report to {report}.")


def _fit_spec(command: Callable[..., None], given: dict[str, Any]) -> FitSpec:
    """From the arguments of `discover` or `classes`."""
    data, report = given["data"], given["report"]
    for name in ("support", "covariates", "outcomes"):
        if report is None and given.get(name) is not None:
            raise InputError(f"{flag_name(name)} adds to the report. Add --report FILE.")
    return FitSpec(
        given["table_flags"].source(data),
        given["column_flags"].coding(),
        given["run_flags"].spec(),
        given["out"],
        report and _report_spec(command, given, report, data.name),
        fit_command_line(command, given),
    )


def _report_spec(
    command: Callable[..., None], given: dict[str, Any], path: Path, title: str
) -> ReportSpec:
    covariates, outcomes = parsing.names(given["covariates"]), parsing.names(given["outcomes"])
    words = command_line(command, given)
    return ReportSpec(path, title, given.get("support"), covariates, outcomes, words)


def discover_command_line(
    columns: o.ColumnFlags, table: o.TableFlags, run: o.RunFlags, hidden: Sequence[str] = ()
) -> tuple[str, ...]:
    """The `discover` that repeats `jobs.default_tree`, for its record."""
    columns = replace(columns, ignore=[*(columns.ignore or ()), *hidden])
    return fit_command_line(discover, vars(columns) | vars(table) | vars(run))


def score(model: o.ModelFile, data: o.Data, flags: o.TableFlags, as_json: o.Json = False) -> None:
    """Print the log-likelihood and BIC of a table under a model."""
    with reporting() as console:
        from latentree.cli.model_output import describe_score
        from latentree.workflows.discovery import rows

        print(describe_score(rows.score(model, flags.source(data), console), as_json))


def assign(model: o.ModelFile, data: o.Data, out: o.RowsOut, flags: o.ReadingFlags) -> None:
    """Write the rows again, with their states and probabilities."""
    with reporting():
        from latentree.workflows.discovery import rows

        written = rows.assign(model, flags.source(data), out)
        say(f"Wrote {count_noun(written, 'row')} to {out}.")


def sample(
    model: o.ModelFile,
    rows: Annotated[int, typer.Option(metavar="N", help="How many rows to simulate.")],
    out: o.RowsOut,
    seed: o.Seed = 0,
) -> None:
    """Write simulated rows from a model."""
    with reporting():
        from latentree.workflows.discovery import rows as row_jobs

        row_jobs.sample(model, rows, out, seed)
        say(f"Wrote {count_noun(rows, 'simulated row')} to {out}.")


def report(
    model: o.ModelFile,
    data: o.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The report's title.")] = None,
    support: o.Support = None,
    covariates: o.Covariates = None,
    outcomes: o.Outcomes = None,
    categorical: o.Categorical = None,
    *,
    table_flags: o.TableFlags,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Write a report on a model and its table, as one HTML file."""
    with reporting() as console:
        from latentree.workflows.discovery import reports

        spec = _report_spec(report, locals(), out, title or data.name)
        run = RunSpec(threads=threads, time_limit=time_limit, scheduler=scheduler)
        source = table_flags.source(data)
        reports.report(model, source, spec, parsing.names(categorical), run, console)
        console.say(f"Wrote the report to {out}.")


def rename(
    model: o.ModelFile,
    latents: Annotated[
        list[str] | None, typer.Argument(metavar="[LATENT=NAME]...", help="Such as Y1=Trust.")
    ] = None,
    states: Annotated[
        list[str] | None,
        typer.Option(metavar="LATENT=A,B", help="A latent's states, in order. May be repeated."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model here, not over MODEL.")
    ] = None,
) -> None:
    """Give latents and their states names."""
    with reporting() as console:
        from latentree.cli.model_output import describe_fit
        from latentree.workflows.discovery import jobs

        if not latents and not states:
            raise InputError(
                "Give a name, such as Y1=Trust, or names for states: --states Y1=low,high."
            )
        lists = {name: parsing.split(own) for name, own in parsing.by_latent(states or []).items()}
        renamed = jobs.rename(model, parsing.by_latent(latents or []), lists, out or model)
        print(describe_fit(Fitted(renamed)), flush=True)
        console(ModelSaved(out or model))


def export(
    model: o.ModelFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .bif, .xml, .dot or .nwk.")],
) -> None:
    """Write a model as BIF, XMLBIF, Graphviz or Newick."""
    with reporting():
        from latentree.workflows.discovery import jobs

        jobs.export(model, out)
        say(f"Wrote {out}.")
