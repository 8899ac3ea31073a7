"""Clump and threshold: the marginal effects of the leads whose P is within a threshold."""

import numpy as np
import polars as pl

from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.progress import log
from prstool.core.variants import all_dropped
from prstool.io.annotations.clumps import clumps_table
from prstool.ld.clumping import ClumpRule, clump, threshold_grid
from prstool.ld.meta import meta_analyse
from prstool.ld.union import Studies, by_population, fingerprints_of
from prstool.methods.threshold.settings import ClumpSettings


def fit_clump(studies: Studies, settings: ClumpSettings | None = None) -> tuple[Candidates, pl.DataFrame]:
    """Candidates, and the table of clumps. Several studies are meta-analysed, and clumped with each one's LD."""
    settings = settings or ClumpSettings()
    named = by_population(studies)
    rule = ClumpRule(settings.p1, settings.p2, settings.r2, settings.kb)
    meta = meta_analyse(list(named.values()))
    leads = np.zeros((meta.variants.height, len(named)), bool)
    tables = []
    for index, (population, study) in enumerate(named.items()):
        pooled = meta.with_ld_of(index) if len(named) > 1 else study
        lead_of = clump(pooled.variants, pooled.ld, rule)
        tables.append(clumps_table(pooled.variants, lead_of, population if len(named) > 1 else None))
        log.info(f"{tables[-1].height:,} clumps with the LD of {study.ld.name}")
        leading = np.zeros(study.ld.variants.height, bool)
        leading[pooled.column("ROW")[lead_of == np.arange(len(lead_of))]] = True
        leads[:, index] = (meta.rows[index] >= 0) & leading[study.genome["ROW"].to_numpy()[meta.rows[index]]]
    used = np.asarray(leads.any(axis=1))
    variants = meta.variants.filter(used).with_columns(A1_FREQ="FREQ", LEAD=True)
    log_p = variants["LOG_P"].to_numpy()
    columns = pl.DataFrame({"ld": [population or "panel" for population in named]})
    candidates = Candidates(
        method="clump",
        variants=variants.select(*MODEL_COLUMNS, "LEAD"),
        weights=(leads[used] * variants["BETA"].to_numpy()[:, None]).astype(np.float32),
        table=threshold_grid(columns, settings.thresholds, log_p, "both" if len(named) > 1 else None),
        ranks=log_p[:, None],
        summed=("LOCI",),
        fitted_on=fingerprints_of(meta.studies),
        dropped=all_dropped(study.dropped for study in named.values()),
    )
    return candidates, pl.concat(tables)
