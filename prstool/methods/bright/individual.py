"""BRIGHTi: the fit from individuals' genotypes, with cross-validation."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from prstool.core import resources
from prstool.core.arrays import Array
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.errors import DataError
from prstool.core.parallel import in_parallel
from prstool.core.progress import log, progress_bar
from prstool.core.variants import all_dropped
from prstool.evaluate.people.guards import outcome_of
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import assign_folds, families
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.people.ids import people_fingerprint
from prstool.io.people.phenotypes import Phenotypes
from prstool.ld.filters import panel_variants
from prstool.ld.panel import Panel
from prstool.ld.settings import StudySettings
from prstool.methods.bright.design import Design
from prstool.methods.bright.glm import Fit, Fold, converge
from prstool.methods.bright.grid import eta_grid, grid_table, lambda_grid, report_unfitted
from prstool.methods.bright.penalty import EXCLUDING_LAMBDA, Sparse, group_columns
from prstool.methods.bright.priors import (
    Columns,
    Prior,
    align_priors,
    fitted_count,
    fitted_mix,
    given_mix,
    gwas_behind,
    mixed_prior,
    report_mix,
)
from prstool.methods.bright.settings import BrightiSettings

LAMBDA_SPAN = (4.0, 1.0)
FEWEST_PER_FOLD = 2


def fit_brighti(
    genotypes: Genotypes,
    phenotypes: Phenotypes,
    priors: Mapping[str, Prior] | None = None,
    settings: BrightiSettings | None = None,
    groups: pl.DataFrame | None = None,
    filters: StudySettings | None = None,
) -> Candidates:
    """Fit the grid of η and λ to the people of `phenotypes`. `groups` has ID, GROUP and perhaps MULTIPLIER."""
    settings, filters = settings or BrightiSettings(), filters or StudySettings()
    outcome, unit = _in_units(outcome_of(phenotypes))
    sets = training_sets(phenotypes, settings)
    panel = Panel(genotypes.keep(phenotypes.rows))
    variants, dropped = panel_variants(panel, filters)
    dropped = dropped.with_columns(pl.col("REASON").str.replace("LD panel", "training people"))
    if groups is not None:
        variants = variants.with_columns(group_columns(variants, groups, panel.name))
    log.info(f"{panel.name}: {variants.height:,} variants of {panel.size:,} people; a {outcome.family} trait")
    design = Design(panel.genotypes, variants)
    columns = align_priors(priors or {}, panel, filters, settings, linear=outcome.family == "gaussian")
    # Standardised priors are per SD of the trait itself, and the fit is per SD of what the covariates leave.
    spread = float(np.std(outcome.trait, ddof=1)) if outcome.family == "gaussian" else 1.0
    scores = spread * design.prior_scores(columns, unit * spread) if columns else np.empty((len(outcome), 0))
    folds = [_fold(design, outcome, training, columns, scores, settings) for training in sets]
    kappas = report_mix(columns, folds[0].mix) if settings.rescale else {}
    prior = spread * mixed_prior(columns, folds[0].mix, variants, unit * spread) if folds[0].mix.any() else None
    fit = _fit_grid(design, outcome, unit, folds, prior, settings)
    report_unfitted(fit.table, "Raise --max-sweeps")
    return replace(
        fit,
        facts={"kappa": kappas, "family": outcome.family, "trained_on": people_fingerprint(phenotypes.people)},
        dropped=all_dropped([phenotypes.dropped, dropped, *(column.dropped for column in columns)]),
        fitted_on=gwas_behind(columns),
    )


def _in_units(outcome: Outcome) -> tuple[Outcome, float]:
    """The trait in the units of the fit, and their size: for a quantitative trait, its SD given the covariates."""
    if outcome.family != "gaussian":
        return outcome, 1.0
    left = outcome.residualise(outcome.trait)
    unit = float(np.sqrt(left @ left / (len(outcome) - outcome.basis.shape[1])))
    return replace(outcome, trait=outcome.trait / unit), unit


def training_sets(phenotypes: Phenotypes, settings: BrightiSettings) -> list[Array]:
    """Everyone, and then those outside each fold."""
    outcome, people = outcome_of(phenotypes), len(phenotypes)
    binary, cases = outcome.family == "bernoulli", int(outcome.trait.sum())
    if (fewest := min(cases, people - cases) if binary else people) < FEWEST_PER_FOLD * settings.folds:
        cause = f"{fewest} {'cases or controls' if binary else 'people'} are too few for {settings.folds} folds"
        raise DataError(phenotypes.source, cause, "Give fewer --folds, or 0 to choose by AIC")
    fold = assign_folds(families(phenotypes.people), outcome, max(settings.folds, 1), settings.seed)
    return [np.ones(people, bool), *(fold != number for number in range(settings.folds))]


def _fold(
    design: Design, outcome: Outcome, training: Array, priors: list[Columns], scores: Array, settings: BrightiSettings
) -> Fold:
    """Redo on the training people all that the trait informs: the covariates' fits, and the prior's mix and slope."""
    own, basis = outcome.among(training), outcome.basis
    baseline = basis @ own.fit(basis[training])[0]
    mix = given_mix(priors)
    if priors and settings.rescale:
        left = own.residualise(scores[training])
        mix = fitted_mix(priors, left.T @ left, left.T @ (own.trait - own.moments(baseline[training])[0]), settings)
        if mix.any():
            score = scores @ mix / np.linalg.norm(left @ mix)
            mix *= max(own.fit(np.column_stack([score, basis])[training])[0][0], 0) / np.linalg.norm(left @ mix)
    offset = scores @ mix
    prior = offset + basis @ own.fit(basis[training], offset[training])[0]
    return Fold(training, design.scales(np.flatnonzero(training)), baseline, prior, mix)


def _fit_grid(
    design: Design, outcome: Outcome, unit: float, folds: list[Fold], prior: Array | None, settings: BrightiSettings
) -> Candidates:
    etas, lambdas = eta_grid(settings, prior is not None), _lambdas(design, outcome, folds[0], settings)
    table = grid_table({"eta": etas, "lambda": lambdas}, prior is not None)
    paths = [[Fit(design, outcome, fold, eta, settings) for fold in folds] for eta in etas]
    scalings = fitted_count(folds[0].mix, settings)
    fits = [fit for path in paths for fit in path]
    batches = [fits[start :: resources.threads()] for start in range(min(resources.threads(), len(fits)))]
    cells: dict[tuple[int, int], tuple[Sparse, dict[str, float]]] = {}
    with progress_bar.get()("Fitting", len(lambdas)) as advance:
        for step, lam in enumerate(lambdas):
            list(in_parallel(partial(converge, design, lam=lam, most_sweeps=settings.max_sweeps), batches, "Sweeping"))
            for place, path in enumerate(paths):
                failed = sum(fit.failed for fit in path)
                beta = np.zeros(len(design.rows)) if failed else design.terms.to_variants(path[0].beta)
                predictors = [fit.fold.baseline if failed else fit.predictor for fit in path]
                freedom = (np.count_nonzero(beta) + etas[place] * scalings) / (1 + etas[place])
                cells[place, step] = _cell(design, outcome, unit, folds, beta, predictors, freedom, failed)
            advance()
    if prior is not None:
        predictors = [fold.prior for fold in folds]
        cells[len(etas), 0] = _cell(design, outcome, unit, folds, prior, predictors, scalings, 0)
    weights, rows = zip(*(cells[key] for key in sorted(cells)), strict=True)
    table = table.hstack(pl.DataFrame(rows))
    return Candidates("brighti", design.variants.select(MODEL_COLUMNS), csr_array(vstack(weights).T), table)


def _cell(
    design: Design,
    outcome: Outcome,
    unit: float,
    folds: list[Fold],
    beta: Array,
    predictors: list[Array],
    freedom: float,
    failed: int,
) -> tuple[Sparse, dict[str, float]]:
    """A model's per-allele weights and its criteria, which are against the real trait and never ỹ."""
    weights = unit * beta / design.sd
    deviances = [outcome.deviances(predictor) for predictor in predictors]
    row = {
        "NONZERO": int(np.count_nonzero(beta)),
        "AIC": float(deviances[0].sum() + 2 * freedom),
        "UNFITTED": failed,
        "INTERCEPT": float(unit * predictors[0].mean() - weights @ (2 * design.variants["A1_FREQ"].to_numpy())),
    }
    if len(folds) > 1:
        held_out = [deviance[~fold.training] for deviance, fold in zip(deviances, folds, strict=True)]
        row["CV_DEVIANCE"] = float(np.concatenate(held_out).mean())
    return csr_array(weights[None].astype(np.float32)), row


def _lambdas(design: Design, outcome: Outcome, everyone: Fold, settings: BrightiSettings) -> Array:
    largest, predictor = 0.0, everyone.baseline
    if (design.terms.multipliers == 0).any():
        unpenalised = Fit(design, outcome, everyone, 0, settings)
        converge(design, [unpenalised], EXCLUDING_LAMBDA, settings.max_sweeps)
        predictor = unpenalised.predictor
    residual = outcome.trait - outcome.moments(predictor)[0]
    if settings.starts_at_lambda_max:
        largest = design.terms.largest_lambda(design.gradient(residual), settings.alpha)
    return lambda_grid(settings, largest, float(np.linalg.norm(residual)) / len(outcome), LAMBDA_SPAN)
