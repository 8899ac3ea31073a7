"""Everything that `validate` writes and prints."""

import polars as pl

from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.evaluate.results import FINAL, Validation
from prstool.evaluate.settings import ValidateSettings
from prstool.io.outputs import Outputs
from prstool.io.weights.files import write_weights
from prstool.report.headline import closing_table


def write_validation(outputs: Outputs, validation: Validation, settings: ValidateSettings) -> None:
    """Write the weights, the tables of tuning, metrics and what was left out, and any report."""
    if outputs.name != FINAL and outputs.name in validation.weights and len(validation.weights) > 2:
        raise UsageError(f"--each-method would write {outputs.name}.weights.tsv twice. Give --out another name.")
    for name, weights in validation.weights.items():
        write_weights(weights, outputs.path("weights.tsv") if name == FINAL else outputs.beside(f"{name}.weights.tsv"))
    outputs.table("tuning.tsv", validation.tuning)
    outputs.table("metrics.tsv", validation.metrics.cast({pl.Float64: pl.Float32}))
    outputs.dropped(validation.dropped)
    if settings.report:
        from prstool.report.page import write_report  # matplotlib is slow to import

        write_report(validation, settings, outputs.path("report.html"), outputs.path("figures"))
    else:
        outputs.retire("report.html", "figures")
    if table := closing_table(validation):
        log.info(table)
