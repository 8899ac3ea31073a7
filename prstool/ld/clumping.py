"""Clumping: greedy loci around the smallest P values, as PLINK 1.9 forms them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.candidates import check_grid_size
from prstool.core.chromosomes import X
from prstool.core.parallel import in_parallel
from prstool.io.genotypes.samples import MALE
from prstool.kernels import calls
from prstool.ld.panel import CallPairs, Panel
from prstool.ld.source import LdSource, Pairs

LOG_ROUNDING = 1e-12


@dataclass(frozen=True)
class ClumpRule:
    p1: float
    p2: float
    r2: float
    kb: float


def at_most(log_p: Array, p: float) -> Array:
    return np.asarray(log_p <= np.log(p) + LOG_ROUNDING)


def threshold_grid(
    columns: pl.DataFrame, thresholds: tuple[float, ...], log_p: Array, scope: str | None
) -> pl.DataFrame:
    """A candidate for each column of weights and each threshold, keeping as many loci as have `log_p` within it."""
    check_grid_size(columns.height * len(thresholds), "--thresholds, or the values that they are crossed with")
    kept = pl.DataFrame({"p": np.array(thresholds, float), "LOCI": [at_most(log_p, p).sum() for p in thresholds]})
    grid = columns.with_columns(COLUMN=pl.int_range(pl.len())).join(kept, how="cross", maintain_order="left_right")
    return grid.with_columns(SCOPE=pl.lit(scope)) if scope else grid


def clump(variants: pl.DataFrame, ld: LdSource, rule: ClumpRule) -> Array:
    """Each variant's lead (perhaps itself), or -1. `variants` has CHR, POS, LOG_P and ROW, in order of position."""
    chromosome, position, log_p, rows = (variants[name].to_numpy() for name in ("CHR", "POS", "LOG_P", "ROW"))
    eligible = np.flatnonzero(at_most(log_p, max(rule.p1, rule.p2)))

    def clump_chromosome(part: slice) -> Array:
        among = eligible[part]
        order = np.argsort(log_p[among], kind="stable")
        leads = order[at_most(log_p[among][order], rule.p1)]
        place = position[among].astype(np.int64)
        reach = round(1000 * rule.kb) - 1  # PLINK's radius is exclusive
        windows = np.column_stack(
            [np.searchsorted(place, place - reach), np.searchsorted(place, place + reach, "right")]
        )
        lead_of = np.full(len(among), -1)
        pairs = ld.pairs(rows[among])
        if isinstance(ld, Panel) and isinstance(pairs, CallPairs):
            haploid = _males(ld, rows[among]) if chromosome[among[0]] == X else None
            everyone = (pairs.planes, pairs.totals, pairs.people)
            calls.clump(everyone, haploid or (pairs.planes, pairs.totals, 0), leads, windows[leads], rule.r2, lead_of)
        else:
            _clump_by_dosage(pairs, leads, windows, rule.r2, lead_of)
        return np.where(lead_of < 0, -1, among[lead_of])

    lead_of = np.full(len(rows), -1)
    parts = runs(chromosome[eligible])
    for part, leads in zip(parts, in_parallel(clump_chromosome, parts, "Clumping"), strict=True):
        lead_of[eligible[part]] = leads
    # As in PLINK, a variant at or above p2 can be barred from leading, yet is no member.
    is_lead = lead_of == np.arange(len(rows))
    return np.where(is_lead | (log_p < np.log(rule.p2) - LOG_ROUNDING), lead_of, -1)


def _males(panel: Panel, rows: Array) -> tuple[Array, Array, int] | None:
    males = np.flatnonzero(panel.genotypes.people["SEX"].to_numpy() == MALE)
    pairs = Panel(panel.genotypes.keep(males)).pairs(rows) if len(males) else None
    return (pairs.planes, pairs.totals, pairs.people) if isinstance(pairs, CallPairs) else None


def _clump_by_dosage(pairs: Pairs, leads: Array, windows: Array, r2: float, lead_of: Array) -> None:
    """Caches and dosages have no haplotypes, so the squared correlation stands in for their r²."""
    for turn, lead in enumerate(leads):
        if lead_of[lead] < 0:
            lead_of[lead] = lead
            start, stop = windows[lead]
            free = start + np.flatnonzero(lead_of[start:stop] < 0)
            lead_of[free[pairs.between(leads[turn : turn + 1], free)[0] ** 2 >= r2]] = lead
