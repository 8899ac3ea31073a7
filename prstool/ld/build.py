"""Making an LD cache from a panel of genotypes, or from one of PRS-CS."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array, labels_of, longest, runs
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.genotypes.formats import genotype_files
from prstool.io.paths import expand, fingerprint
from prstool.io.people.ids import people_fingerprint
from prstool.ld.agreement import warn_of_mixed_panel
from prstool.ld.block_check import check_blocks
from prstool.ld.blocks import crossing_ld, cut_blocks, ld_blocks
from prstool.ld.cache import write_cache
from prstool.ld.filters import panel_variants
from prstool.ld.panel import Panel
from prstool.ld.prscs import PrscsPanel
from prstool.ld.settings import BlockSettings, VariantSettings
from prstool.ld.source import LdSource


def build_cache(
    path: Path, genotypes: Genotypes, filters: VariantSettings, settings: BlockSettings, build: str | None = None
) -> pl.DataFrame:
    """Write the cache of a panel, and return the record of the variants left out."""
    panel = Panel(genotypes)
    variants, dropped = panel_variants(panel, filters)
    warn_of_mixed_panel(variants, panel)
    check_blocks(panel, variants, settings)
    given = settings.blocks and fingerprint(expand(settings.blocks))
    about = {
        "build": build,
        "sample": people_fingerprint(genotypes.people),
        "panel": _origin(panel, genotype_files(panel.name)),
        "parameters": {"maf": filters.maf, "max_block": settings.max_block, "blocks": given},
    }
    _store(path, panel, variants, ld_blocks(panel, variants, settings), about, cell_bytes=12)
    return dropped


def import_cache(
    path: Path, panel: PrscsPanel, filters: VariantSettings, max_block: int, build: str | None = None
) -> pl.DataFrame:
    """As `build_cache`, for a panel of PRS-CS. Its own blocks are cut only where they are too large."""
    variants, dropped = panel_variants(panel, filters)
    rows = variants["ROW"].to_numpy()
    given = runs(panel.stored_blocks(rows))
    blocks = cut_blocks(variants, lambda part, reach: crossing_ld(panel, rows[part], reach), max_block, given)
    about = {
        "build": build,
        "sample": Path(panel.name).resolve().name,
        "imported": _origin(panel, panel.files.values()),
        "parameters": {"maf": filters.maf, "max_block": max_block, "blocks": "PRS-CS"},
    }
    _store(path, panel, variants, blocks, about, cell_bytes=48)
    return dropped


def _origin(ld: LdSource, files: Iterable[Path]) -> dict[str, str]:
    return {"path": str(Path(ld.name).absolute()), "fingerprint": fingerprint(files)}


def _store(
    path: Path, ld: LdSource, variants: pl.DataFrame, blocks: list[slice], about: dict[str, Any], cell_bytes: int
) -> None:
    """`cell_bytes` is the memory that computing one correlation of a block takes."""
    rows, largest = variants["ROW"].to_numpy(), longest(blocks)
    log.info(f"{len(rows):,} variants of {ld.size:,} people in {len(blocks):,} blocks of up to {largest:,}")

    def correlations(block: slice) -> Array:
        return ld.pairs(rows[block]).matrix(dtype=np.float32)

    matrices = in_parallel(correlations, blocks, "Computing LD", cell_bytes * largest**2)
    write_cache(path, variants.with_columns(BLOCK=labels_of(blocks)), matrices, {"people": ld.size, **about})
