from pathlib import Path
from typing import Annotated

import typer

from prstool.cli.shared import Out
from prstool.core.errors import UsageError
from prstool.io.settings import GenotypeFiles
from prstool.ld.settings import BlockSettings, VariantSettings

IMPORTING = "Importing a PRS-CS panel"


def command(
    out: Out,
    files: GenotypeFiles,
    blocks: BlockSettings,
    filters: VariantSettings,
    build: Annotated[str | None, typer.Option(help="The panel's genome build, to record.", metavar="NAME")] = None,
    prscs: Annotated[
        str | None, typer.Option(help="Its folder, in place of genotypes.", metavar="FOLDER", rich_help_panel=IMPORTING)
    ] = None,
    people: Annotated[
        int | None, typer.Option(help="Its size, if it is not a published one.", min=2, rich_help_panel=IMPORTING)
    ] = None,
) -> None:
    """Make an LD cache, NAME.ld, from a genotype panel. It holds no individual's data, so it can be shared.

    Example: prstool ld --bfile panel/AFR --out AFR
    """
    from prstool.io.genotypes.formats import open_cohort
    from prstool.io.outputs import staged_outputs
    from prstool.ld.build import build_cache, import_cache
    from prstool.ld.prscs import PrscsPanel

    if prscs and (files.given or files.keep or blocks.blocks):
        raise UsageError("A PRS-CS panel has its own blocks and no people. Give --prscs without genotypes or --blocks.")
    if people and not prscs:
        raise UsageError("--people is the size of a panel given with --prscs. To choose people, use --keep.")
    with staged_outputs(out) as outputs:
        if prscs:
            panel = PrscsPanel(Path(prscs), people, filters.chr)
            dropped = import_cache(outputs.path("ld"), panel, filters, blocks.max_block, build)
        else:
            genotypes = open_cohort(files)
            dropped = build_cache(outputs.path("ld"), genotypes, filters, blocks, build)
        outputs.dropped(dropped)
