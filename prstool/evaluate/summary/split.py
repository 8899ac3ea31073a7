"""Pseudo-splits: the statistics that two parts of a GWAS's sample might have given.

If z is the whole study's statistic and η has the covariance of its noise, then √f·z + √(1−f)·η and √(1−f)·z − √f·η
are independent, and distributed as the statistics of shares f and 1−f of the people.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.statistics import log_p_of_z
from prstool.evaluate.people.accuracy import FEWEST_PEOPLE
from prstool.evaluate.summary.noise import draw_noise
from prstool.evaluate.summary.settings import SplitSettings
from prstool.ld.study import Study


def split_study(study: Study, settings: SplitSettings | None = None) -> tuple[Study, Study]:
    """A training GWAS and an independent tuning GWAS."""
    settings = settings or SplitSettings()
    if study.n * settings.tune_share < FEWEST_PEOPLE:
        cause = f"a share of {settings.tune_share:g} of its {study.n:,.0f} people is too few to tune on"
        raise DataError(study.name, cause, "Raise --tune-share, or check its sample size")
    noise = draw_noise(study, settings.seed)
    return _part(study, "train", 1 - settings.tune_share, noise), _part(study, "tune", settings.tune_share, -noise)


def _part(study: Study, role: str, share: float, noise: Array) -> Study:
    z = np.sqrt(share) * study.column("Z") + np.sqrt(1 - share) * noise
    se = study.column("SE") / np.sqrt(share)
    genome = study.variants.with_columns(BETA=z * se, SE=se, Z=z, LOG_P=log_p_of_z(z), N=pl.col("N") * share)
    return replace(study, genome=genome, fingerprint=f"{study.fingerprint} {role}")
