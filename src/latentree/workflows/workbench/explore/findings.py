"""What a model has found, and what it leaves unexplained."""

from latentree.analysis.descriptions import MIN_TELLING, defining_columns
from latentree.analysis.summary import design_text, row_count
from latentree.model.information import edge_information, strongest_first
from latentree.report.contents import unexplained_pairs
from latentree.report.sections import independent_parts, unrelated_columns
from latentree.report.tables.table import number_text, p_text
from latentree.workflows.workbench.drafts import OfVersion, fit_notices
from latentree.workflows.workbench.explore.subject import Reply, subject_of
from latentree.workflows.workbench.project import Project

MAX_UNASKED = 5_000_000  # cells. Past this, residuals and standard errors wait to be asked for


def findings(project: Project, request: OfVersion) -> Reply:
    """From the model alone. The latents that explain most come first."""
    subject = subject_of(project, request.version)
    model, tree, record = subject.model, subject.model.tree, subject.model.record
    assert record is not None

    def strength(latent: int) -> float:
        return sum(edge_information(tree, own) for own in strongest_first(tree, latent))

    def outline(latent: int) -> Reply:
        bits = defining_columns(model, latent) if tree.states[latent] > 1 else {}
        telling = [own for own in bits if bits[own] >= MIN_TELLING * max(bits.values())]
        return {
            "name": model.nodes[latent].name,
            "place": latent - tree.columns,
            "sizes": tree.marginal(latent).tolist(),
            "defining": [subject.column(model.columns[own].name) for own in telling],
        }

    compared = model.comparison
    rival = record.best_classes_bic
    return {
        "version": request.version,
        "isClasses": model.is_classes,
        "hasPredictors": bool(model.predictors),
        "isLarge": record.rows * tree.columns > MAX_UNASKED,
        "latents": [outline(own) for own in sorted(tree.latents, key=strength, reverse=True)],
        "columns": [
            {"name": own.name, "latent": model.nodes[tree.parent[node]].name}
            for node, own in enumerate(model.columns)
        ],
        "rows": row_count(record.rows),
        "design": design_text(record),
        "parts": independent_parts(model),
        "unrelated": list(map(subject.column, unrelated_columns(model))),
        "cutShort": record.cut_short,
        "converged": record.converged,
        "range": [[row["classes"], row["bic"]] for row in compared.table] if compared else [],
        "classes": rival
        and {
            "count": record.best_classes,
            "lead": rival - model.bic,
            "brief": record.brief_classes,
        },
        "notices": fit_notices(project, request.version),
    }


def read_rows(project: Project, request: OfVersion) -> int:
    """Read the table ahead of the first click that needs it. Gives its number of distinct rows."""
    return len(subject_of(project, request.version).study.rows)


def pairs(project: Project, request: OfVersion) -> Reply:
    subject = subject_of(project, request.version)
    found = unexplained_pairs(subject.study.pair_residuals, [])
    return {
        "pairs": found["pairs"],
        "misfits": found["misfits"],
        "worst": [
            {
                "columns": [subject.column(row.first), subject.column(row.second)],
                "residual": number_text(row.residual, 1),
                "p": p_text(row.p),
            }
            for row in found["residuals"]
            if row.p < found["level"]
        ],
    }
