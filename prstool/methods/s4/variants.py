"""The table that S4 works on: the meta-analysis's variants with their qualities, scores and genetic distances."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.io.annotations.functional import read_functional_scores
from prstool.io.annotations.genetic_map import read_genetic_map
from prstool.ld.distances import genetic_positions
from prstool.ld.meta import Meta
from prstool.methods.s4.quality import with_quality
from prstool.methods.s4.settings import SelectSettings


def described_variants(meta: Meta, target: int, information: float, settings: SelectSettings) -> pl.DataFrame:
    """Those on the chromosomes to fit, with their INDEX in `meta`, the target's A1_FREQ, QUALITY, Q, U, F and CM."""
    frequency = meta.panel_frequencies(target)
    variants = meta.variants.with_columns(
        INDEX=np.arange(meta.variants.height),
        A1_FREQ=np.where(np.isnan(frequency), meta.variants["FREQ"].to_numpy(), frequency),
        QUALITY=meta.average("QUALITY"),
        F=_functional_scores(meta.variants["ID"], settings.functional),
    )
    fitted = {code for study in meta.studies for code in study.variants["CHR"].unique()}
    variants = with_quality(variants.filter(pl.col("CHR").is_in(fitted)), information)
    return variants.with_columns(CM=_distances(meta, variants, settings.genetic_map))


def _functional_scores(ids: pl.Series, path: str | None) -> Array:
    if path is None:
        return np.ones(len(ids))
    scores = ids.to_frame().join(read_functional_scores(path), on="ID", how="left", maintain_order="left")["F"]
    if scores.count() == 0:
        raise DataError(path, "it scores none of the variants", f"Use the LD panel's ids, such as {ids[0]}")
    log.info(f"{path}: scores for {scores.count():,} of {len(ids):,} variants; the others get 1")
    return scores.fill_null(1.0).to_numpy()


def _distances(meta: Meta, variants: pl.DataFrame, path: str | None) -> Array:
    """For each chromosome, from the first of these that has it: the map, each panel, and 1 cM per Mb."""
    maps = {path: read_genetic_map(path)} if path else {}
    maps |= {study.ld.name: study.ld.variants for study in meta.studies}
    distances, sources = genetic_positions(variants, maps)
    for source, chromosomes in sources.items():
        if path and source != path:
            log.warning(f"{path} has no distances for chromosome {', '.join(map(str, chromosomes))}; using {source}")
    log.info(f"Genetic distances: {', '.join(sources)}")
    return distances
