"""The methods section of a paper: every sentence follows from this model and this report."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from latentree.analysis.banner.table import THREE_STEP
from latentree.errors import count_noun
from latentree.model.leaves.family import COUNTS, NOMINAL, ORDINAL
from latentree.model.model import Model
from latentree.report.contents import Contents
from latentree.report.office.references import WORKS
from latentree.report.tables.table import number_text
from latentree.report.tables.words import listed
from latentree.version import __version__

SCORING = {"rl": "restricted likelihood", "dc": "data completion"}


def methods(contents: Contents) -> tuple[list[str], list[tuple[str, str, str]]]:
    """Its paragraphs, and the entries of the works that they cite."""
    own = _Methods(contents)
    parts = (
        (*own.model(), *own.leaves(), *own.missing_cells(), *own.predictors()),
        (*own.estimation(), *own.design(), *own.checks()),
        (*own.other_columns(), *own.comparisons()),
    )
    paragraphs = [" ".join(sentences) for sentences in parts if sentences]
    return paragraphs, [work.entry for key, work in WORKS.items() if key in own.cited]


def _leaf(model: Model, node: int) -> str:
    family, measure = model.tree.family(node), model.columns[node].measure
    if node in model.tree.lead:
        return "normal" + " after a fitted log transformation" * bool(measure and measure.bend)
    if family.kind in COUNTS:
        return f"counts ({family})"
    if measure or model.columns[node].cuts:
        return "measurements in " + ("bins" if family.kind == NOMINAL else "ordered bins")
    if family.kind == ORDINAL:
        return "ordinal (adjacent-category logit)"
    return "binary" if len(model.columns[node].states) == 2 else "nominal"


class _Methods:
    """Each method gives sentences."""

    def __init__(self, contents: Contents) -> None:
        self.cited, self._contents = set[str](), contents
        self._model, self._record, self._study = contents.model, contents.record, contents.study
        self._noun, self._nouns = (
            ("class", "classes") if self._model.is_classes else ("state", "states")
        )
        self._has_errors = any(row.se > 0 for own in contents.sections for row in own.sizes)
        record = self._record
        # An interview leaves a record with neither starts nor a search, or logs its last refit.
        self._is_steered = record is not None and (
            not (record.method or record.starts or record.edits)
            or any(step.action == "refit" for step in record.steps)
        )

    def _cite(self, *keys: str, lead: str = "") -> str:
        self.cited.update(keys)
        return f"({lead}{'; '.join(WORKS[key].citation for key in keys)})"

    def model(self) -> Iterator[str]:
        model, record, total = self._model, self._record, self._study.rows.total
        columns = count_noun(len(model.columns), "indicator")
        if model.is_classes:
            classes = count_noun(len(model.latents[0].states), "class")
            kind = f"A latent class model {self._cite('classes')} with {classes}"
        else:
            kind = f"A latent tree model {self._cite('trees')}"
        software = f"latentree {(record and record.software) or __version__}"
        if record is None:
            yield (
                f"{kind} of {columns} was read from a file that does not say how it was fitted, "
                f"and evaluated on {total:,.0f} cases with {software}."
            )
        else:
            yield f"{kind} was fitted to {columns} and {record.rows:,.0f} cases, with {software}."
            if not self._study.own_rows:
                yield (
                    f"Its sizes and profiles are those of that fit. All else is of {total:,.0f} "
                    "cases that are not the same, or are not weighted the same."
                )
        if not model.is_classes:
            counts = sorted(len(own.sizes) for own in self._contents.sections)
            if not counts:
                yield "It treats all indicators as independent."
            else:
                states = " to ".join(map(str, dict.fromkeys((counts[0], counts[-1]))))
                latents = count_noun(len(counts), "categorical latent variable")
                yield f"It has {latents}, with {states} states{' each' * (len(counts) > 1)}."

    def leaves(self) -> Iterator[str]:
        model, tree = self._model, self._model.tree
        kinds = Counter(_leaf(model, node) for node in range(tree.columns)).most_common()
        if len(kinds) == 1:
            yield f"The indicators were modelled as {kinds[0][0]}."
        else:
            counts = listed(f"{count:,} as {kind}" for kind, count in kinds)
            yield f"The indicators were modelled in different ways: {counts}."
        pouches = [own.pouch for own in tree.normals.values()]
        if varying := {own.varying for own in pouches}:
            how = "differ between" if True in varying else "are equal across"
            yield (
                f"{'Some' if len(varying) > 1 else 'The'} normal variances {how} the {self._nouns}."
            )
        if joint := [own for own in pouches if len(own.columns) > 1]:
            sets = "; ".join(
                listed(model.columns[n].name for n in own.columns) for own in joint[:6]
            )
            rest = f"; and {count_noun(len(joint) - 6, 'further set')}" * (len(joint) > 6)
            yield f"These may covary within a {self._noun} {self._cite('pouches')}: {sets}{rest}."
        if pairs := [pair for own in self._contents.sections for pair in own.direct]:
            named = listed((f"{pair.first} with {pair.second}" for pair in pairs), 8)
            yield f"Direct effects {self._cite('direct')} link {named}."
        lead = (
            "Otherwise the indicators"
            if joint or pairs
            else "The indicators"
            if pouches
            else "They"
        )
        given = f"the {self._noun}" if model.is_classes else "the latent variables"
        yield f"{lead} are taken as independent given {given}."

    def missing_cells(self) -> Iterator[str]:
        rows, record = self._study.rows, self._record
        if record and record.answered:
            share = 1 - float(np.mean(record.answered)) / record.rows
        elif record and not self._study.own_rows:
            return
        else:
            gaps = [
                rows.weights @ (own >= n) for own, n in zip(rows.codes, rows.states, strict=True)
            ]
            share = float(np.mean(gaps)) / rows.total
        if share < 1e-8:
            yield "No answer of these cases was missing."
        else:
            figure = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
            yield (
                f"Missing answers ({figure} of all) were handled by full-information maximum "
                f"likelihood, which takes them as missing at random {self._cite('missing')}."
            )

    def predictors(self) -> Iterator[str]:
        model = self._model
        if names := [own.name for own in model.predictors if own.name != model.group]:
            yield (
                f"The {self._nouns} were regressed on {listed(names)} by a multinomial logit, in "
                f"one step with the model {self._cite('predictors')}."
            )
        if model.group:
            yield (
                f"Each group of {model.group} had its own sizes of the {self._nouns}, and all "
                f"shared one measurement model {self._cite('groups')}."
            )
        if model.predictors:
            yield "Any case that lacked one of these variables was left out."

    def estimation(self) -> Iterator[str]:
        record = self._record
        if record is None:
            return
        bic = f"the Bayesian information criterion {self._cite('bic', lead='BIC; ')}"
        if self._is_steered:
            yield f"The model was shaped by an analyst's judgements, and its fit measured by {bic}."
            return
        pseudo = "pseudo-" * (not self._study.design.is_simple and self._study.own_rows)
        fitted = (
            f"Parameters were estimated by {pseudo}maximum likelihood, with an accelerated EM "
            f"algorithm {self._cite('em')}"
        )
        if record.starts:
            yield (
                f"{fitted} from {count_noun(record.starts, 'set')} of starting values, of which "
                f"{record.starts_at_best:,} reached the best log-likelihood."
            )
        else:
            yield f"{fitted}."
        if self._model.is_classes:
            yield from self._choice_of_classes(bic)
        else:
            yield from self._search(bic)
        if record.cut_short:
            yield f"The run was cut short by {record.cut_short}, so a better model may exist."
        elif not record.converged:
            yield "The estimation stopped before it converged."

    def _choice_of_classes(self, bic: str) -> Iterator[str]:
        fits, own = self._contents.classes, len(self._model.latents[0].states)
        if len(fits) < 2:
            yield (
                "The number of classes was specified by the analyst, and fit was measured by "
                f"{bic}."
            )
            return
        counts, best = [row.classes for row in fits], min(fits, key=lambda row: row.bic).classes
        is_run = len(counts) > 2 and counts[-1] - counts[0] == len(counts) - 1
        span = f"{counts[0]} to {counts[-1]}" if is_run else listed(map(str, counts), 30)
        if "starts" in fits[0]._fields:
            yield (
                f"Models with {span} classes were compared by {bic}, which was lowest with {best}."
            )
            if best != own:
                yield f"The model with {own} was chosen instead."
        else:
            yield (
                "The number of classes was specified by the analyst. In a briefer search of "
                f"{span} classes, {bic} was lowest with {best}."
            )
        if replicates := max(getattr(row, "replicates", 0) for row in fits):
            yield (
                "Models were also tested against those with a class fewer by the bootstrap "
                f"likelihood ratio test {self._cite('bootstrap test')}, with up to "
                f"{replicates:,.0f} replicates."
            )

    def _search(self, bic: str) -> Iterator[str]:
        contents, record = self._contents, self._record
        assert record is not None
        search = record.method and (
            f"the EAST search {self._cite('east')}, which minimises {bic} and here scored its "
            f"moves by {SCORING.get(str(record.method), record.method)}"
        )
        if contents.shapes:
            given, found = (number_text(row.bic, 1) for row in contents.shapes)
            is_same = record.searched and record.searched.same
            end = "the same shape" if is_same else f"a BIC of {found}, against {given}"
            yield (
                f"The tree's shape was specified by the analyst. For comparison, {search}, "
                f"reached {end}."
            )
        elif record.edits:
            edits = count_noun(record.edits, "edit")
            yield (
                f"The tree's shape and the numbers of states came from {search}, and from {edits} "
                "by the analyst."
                if record.method
                else f"The analyst specified the tree's shape, and its fit was measured by {bic}."
            )
        else:
            yield f"The tree's shape and the numbers of states were found by {search}."
            if any("bridged islands" in step.detail + step.action for step in record.steps):
                yield f"It started from bridged islands {self._cite('islands')}."
            if self._model.predictors:
                yield "The predictors were added after the search."
        if contents.classes and self._study.own_rows:
            best = min(contents.classes, key=lambda row: row.bic)
            yield (
                f"The tree's BIC is {number_text(contents.fit.bic, 1)}, against "
                f"{number_text(best.bic, 1)} for the best latent class model that was found"
                f"{' in a brief search' * contents.brief} ({count_noun(best.classes, 'class')})."
            )

    def design(self) -> Iterator[str]:
        design, effect, sizes = (
            self._study.design,
            self._study.design_effect,
            self._study.design.sizes,
        )
        if self._record and self._record.weight_kind == "frequency" and not design.sampled:
            yield "Rows were counted by their frequency weights."
        if design.is_simple:
            if self._has_errors:
                yield (
                    "Standard errors come from the observed information "
                    f"{self._cite('information')}."
                )
        else:
            parts = (
                "sampling weights" * design.sampled,
                f"{sizes['strata']:,} strata" if sizes["strata"] else "",
                count_noun(sizes["psus"], "primary sampling unit") if sizes["psus"] else "",
            )
            yield (
                "Standard errors and tests allow for "
                f"{listed(filter(None, parts)) or 'the design'}, by linearisation "
                f"{self._cite('linearisation')} with {design.df:,.0f} degrees of freedom."
            )
        if effect > 1:
            yield (
                "In information criteria, the log-likelihood and the sample size were divided by a "
                f"mean design effect of {effect:.2f} {self._cite('design bic', lead='see ')}."
            )
        if self._has_errors:
            shape = "number of classes" if self._model.is_classes else "tree's shape"
            yield f"The errors take the {shape} as given."

    def checks(self) -> Iterator[str]:
        contents = self._contents
        if np.isfinite(contents.fit.entropy):
            yield f"Relative entropy {self._cite('entropy')} was {contents.fit.entropy:.2f}."
        if contents.pairs:
            yield (
                f"Of {count_noun(contents.pairs, 'pair')} of indicators, "
                f"{contents.misfits or 'none'} showed local dependence in a score test "
                f"{self._cite('residuals')}, at 5% with Bonferroni's correction."
            )
        if contents.support:
            replicates = count_noun(
                min(row.replicates for row in contents.support), "bootstrap sample"
            )
            yield (
                f"Support for the branches is from searches of {replicates} "
                f"{self._cite('support')}."
            )

    def other_columns(self) -> Iterator[str]:
        sections = self._contents.sections
        covariates = [r[0] for own in sections for r in own.covariates.values() if r[0].covariate]
        outcomes = [r[0] for own in sections for r in (own.outcomes or own.pairwise).values()]
        lines = [r[0] for own in sections for q in own.banner.values() for r in q.values()]
        uses = {
            "covariates": [r.covariate for r in covariates],
            "distal outcomes": [row.outcome for row in outcomes],
            "further variables of the banner table": [
                r.column for r in lines if r.method == THREE_STEP
            ],
        }
        if found := [
            f"{use} ({listed(dict.fromkeys(names))})" for use, names in uses.items() if names
        ]:
            yield (
                f"The {self._nouns} were related to {listed(found)} by the bias-corrected "
                f"three-step method {self._cite('bch', 'three-step', lead='BCH; ')}, with modal "
                "assignment, on the cases that answered them."
            )
            if self._study.own_rows and self._has_errors:
                cited = self._cite("three-step errors")
                yield f"Standard errors allow for the uncertainty of the first step {cited}."
        if covariates:
            yield "The covariates entered one multinomial logistic regression."
        if outcomes and outcomes[0].adjusted_for:
            yield f"Outcomes were adjusted for {outcomes[0].adjusted_for}."
        if any(own.pairwise for own in sections) or (lines and self._contents.is_banner_chosen):
            yield (
                f"Tests between pairs of {self._nouns} were corrected for their number "
                f"{self._cite('holm')}."
            )

    def comparisons(self) -> Iterator[str]:
        contents = self._contents
        if groups := [rows[0].column for own in contents.sections for rows in own.groups.values()]:
            yield (
                f"Sizes in each group of {groups[0]} were estimated with the measurement model "
                f"held fixed {self._cite('two-step')}, and compared by a corrected chi-squared "
                f"test {self._cite('rao-scott')}."
            )
        if contents.invariance:
            design = (
                ""
                if self._study.design.is_simple
                else f", corrected for the design {self._cite('rao-scott')}"
            )
            yield (
                f"Measurement invariance across {contents.invariance[0]} was tested by the "
                f"likelihood ratio of multiple-group models {self._cite('groups')}{design}."
            )
