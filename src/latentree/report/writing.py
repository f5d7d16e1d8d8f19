"""Write a report, in the kind of file that its name ends in, and its figures."""

from pathlib import Path
from typing import Any

from latentree.analysis.study import Study
from latentree.analysis.topics import has_many_topics
from latentree.data.limits import MAX_PAIRED_COLUMNS
from latentree.errors import InputError, notify, quote_list
from latentree.model.model import Model
from latentree.report.contents import prepare
from latentree.report.destinations import check_folder, check_report
from latentree.report.page import write_page
from latentree.report.sections import RELATED
from latentree.runtime.files import PathLike


def write_report(
    study: Study, path: PathLike | None, figures: PathLike | None = None, **parts: Any
) -> list[Path]:
    """Returns the files in the folder of `figures`. `parts` are the settings of `prepare`.

    The office formats are slow to import, and a page needs none of them.
    """
    ending = None if path is None else check_report(path)
    if figures is not None:
        check_folder(figures)
    is_page = ending not in (".xlsx", ".docx") and figures is None
    contents = prepare(study, overview=_is_overview(study.model, is_page, parts), **parts)
    if path is not None:
        if ending == ".xlsx":
            from latentree.report.office.workbook import write_workbook as write
        elif ending == ".docx":
            from latentree.report.office.document import write_document as write
        else:
            write = write_page
        write(contents, path)
    if figures is None:
        return []
    from latentree.report.office.figures import save_figures

    return save_figures(contents, figures)


def _is_overview(model: Model, is_page: bool, parts: dict[str, Any]) -> bool:
    """A page on very many latents shows them as topics, unless it is given tables for each."""
    asked = [name for name in (*RELATED, "support", "invariance") if parts.get(name) is not None]
    asked += ["predictors"] * bool(model.predictors)
    if len(model.columns) <= MAX_PAIRED_COLUMNS:
        return has_many_topics(model) and is_page and not asked
    limit = f"A report on over {MAX_PAIRED_COLUMNS:,} columns"
    if not is_page:
        raise InputError(f"{limit} can only be a web page (.html), without separate figures.")
    if asked:
        notify(f"{limit} leaves out {quote_list(asked)}.", code="report_part_failed")
    return True
