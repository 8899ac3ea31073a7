from typing import TYPE_CHECKING, Annotated

import typer

from prstool.cli.shared import Out
from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.evaluate.scoring.settings import CalibrationSettings, ExportSettings
from prstool.io.paths import STANDARD_STREAM
from prstool.io.settings import GenotypeFiles, MatchSettings
from prstool.ld.settings import Chromosomes

if TYPE_CHECKING:
    from prstool.evaluate.scoring.apply import Scored
    from prstool.io.genotypes.cohort import Genotypes
    from prstool.io.outputs import Outputs
    from prstool.io.weights.files import Weights


def command(
    weights: Annotated[
        str, typer.Option(help="Ours, ID A1 and any scores, PGS Catalog or PRS-CS; - for stdin.", metavar="FILE")
    ],
    out: Out,
    files: GenotypeFiles,
    shard: Chromosomes,
    matching: MatchSettings,
    adjusting: CalibrationSettings,
    export: ExportSettings,
) -> None:
    """Score people with a weights file, and write the sums to NAME.scores.tsv.

    With --out -, the scores go to stdout, or the weights if they are to be written.

    Example: prstool score --weights results/final.weights.tsv --bfile cohort/AFR --out AFR
    """
    from prstool.evaluate.scoring.apply import apply_weights, chromosomes_to_open
    from prstool.io.genotypes.formats import open_cohort
    from prstool.io.outputs import staged_outputs
    from prstool.io.weights.files import read_weights, write_scoring_file

    _check_usage(out, shard, adjusting, export)
    only_converting = export.write_pgs and not (files.given or export.write_weights or adjusting.wanted)
    source = None if only_converting else files.chosen()
    main_table = "weights.tsv" if export.write_weights else "pgs.txt" if export.write_pgs else "scores.tsv"
    with staged_outputs(out, main_table) as outputs:
        model = read_weights(weights)
        if export.write_pgs:
            write_scoring_file(model, outputs.path("pgs.txt"), outputs.name, export.build)
        if source is None:
            return
        if export.write_weights:
            model.require_additive()
        genotypes = open_cohort(files, chromosomes_to_open(model, shard.chr))
        if adjusting.wanted:
            scored = _write_calibrated(outputs, model, genotypes, matching, adjusting)
        else:
            scored = apply_weights(model, genotypes, matching, shard.chr)
            outputs.table("scores.tsv", scored.table)
            outputs.dropped(scored.dropped)
        if export.write_weights:
            shown = "/dev/stdin" if out == STANDARD_STREAM else f"{out}.weights.tsv"
            _write_respelled(outputs, scored, genotypes, shown, source)


def _check_usage(out: str, shard: Chromosomes, adjusting: CalibrationSettings, export: ExportSettings) -> None:
    if shard.chr and (adjusting.wanted or export.write_pgs):
        raise UsageError("Calibrations and PGS Catalog files are of whole scores. Leave out --chr.")
    if out == STANDARD_STREAM and (adjusting.calibrate or (export.write_weights and export.write_pgs)):
        raise UsageError("These options write more than one table, so --out cannot be -. Give a name.")


def _write_calibrated(
    outputs: "Outputs", model: "Weights", genotypes: "Genotypes", matching: MatchSettings, settings: CalibrationSettings
) -> "Scored":
    from prstool.core.variants import all_dropped
    from prstool.evaluate.scoring.apply import apply_weights
    from prstool.evaluate.scoring.calibration import fit_calibration, read_calibration, write_calibration
    from prstool.io.people.components import read_components

    components = read_components(settings.pcs, genotypes.people) if settings.pcs else None
    if settings.calibration:
        calibration = read_calibration(settings.calibration)
        scored = calibration.score(model, genotypes, matching)
    else:
        scored = apply_weights(model, genotypes, matching)
        calibration = fit_calibration(scored, components)
        write_calibration(calibration, outputs.path("calibration"))
    outputs.table("scores.tsv", calibration.table(scored, components))
    outputs.dropped(all_dropped([scored.dropped, *([components.dropped] if components else [])]))
    return scored


def _write_respelled(
    outputs: "Outputs", scored: "Scored", genotypes: "Genotypes", shown: str, source: tuple[str, str]
) -> None:
    from prstool.io.weights.files import write_weights
    from prstool.io.weights.respell import plink_command, warn_if_ids_break_plink

    respelled = scored.respelled(genotypes.variants)
    write_weights(respelled, outputs.path("weights.tsv"))
    warn_if_ids_break_plink(respelled.variants["ID"], genotypes.variants, genotypes.name)
    log.info(f"To score them with PLINK: {plink_command(shown, respelled.scores.width, *source)}")
