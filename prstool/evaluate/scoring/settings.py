"""Options of `score`."""

from dataclasses import dataclass

from prstool.core.errors import UsageError
from prstool.core.settings import Settings, option


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    """Writing the weights"""

    write_weights: bool = option(False, "Write NAME.weights.tsv, spelled as in these genotypes, for plink --score.")
    write_pgs: bool = option(False, "Write NAME.pgs.txt, a PGS Catalog scoring file. This needs no genotypes.")
    build: str | None = option(None, "The weights' genome build, to record in that file.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class CalibrationSettings(Settings):
    """Z scores and percentiles"""

    calibrate: bool = option(False, "Fit the scores' mean and variance to these people, and write NAME.calibration.")
    calibration: str | None = option(None, "Apply this stored fit instead.", metavar="FOLDER")
    pcs: str | None = option(None, "Principal components to adjust for, in columns PC1, PC2, ...", metavar="FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.calibrate and self.calibration:
            raise UsageError("Give --calibrate to fit a calibration or --calibration to apply one, not both.")
        if self.pcs and not self.wanted:
            raise UsageError("With --pcs, add --calibrate to fit to these people, or --calibration to apply a fit.")

    @property
    def wanted(self) -> bool:
        return self.calibrate or self.calibration is not None
