"""The Python API: the steps of the command line, on polars and numpy objects. docs/python.md describes it."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from threadpoolctl import threadpool_limits

from prstool.core.candidates import Candidates
from prstool.core.errors import DataError, PrstoolError, UsageError
from prstool.core.resources import resources as own_resources
from prstool.evaluate.pool import load_models
from prstool.evaluate.results import Validation
from prstool.evaluate.scoring.apply import Scored, apply_weights
from prstool.evaluate.scoring.calibration import Calibration, fit_calibration, read_calibration, write_calibration
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.settings import SplitSettings
from prstool.evaluate.summary.split import split_study
from prstool.evaluate.summary.tuning import Refit
from prstool.evaluate.validate import validate
from prstool.io.genotypes.arrays import genotypes_from_array, genotypes_from_pandas_plink
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.genotypes.formats import open_genotypes
from prstool.io.gwas.read import read_gwas
from prstool.io.models import Model
from prstool.io.people.components import read_components
from prstool.io.people.phenotypes import read_phenotypes
from prstool.io.settings import MatchSettings, TraitSettings
from prstool.io.weights.files import Weights, read_weights, write_weights
from prstool.ld.settings import StudySettings
from prstool.ld.study import Study, load_study, open_ld
from prstool.methods.bridge.settings import Stage1Settings, Stage2Settings
from prstool.methods.bridge.stage1 import fit_bridge_stage1
from prstool.methods.bridge.stage2 import fit_bridge_stage2
from prstool.methods.bright.grid import bright_choice
from prstool.methods.bright.individual import fit_brighti
from prstool.methods.bright.logit import Logit
from prstool.methods.bright.priors import Prior
from prstool.methods.bright.settings import BrightiSettings, BrightsSettings
from prstool.methods.bright.summary import fit_brights
from prstool.methods.joint.fit import fit_joint
from prstool.methods.joint.settings import JointSettings, JointStudySettings
from prstool.methods.s4.fit import fit_s4
from prstool.methods.s4.settings import S4Settings, S4StudySettings
from prstool.methods.threshold.fit import fit_clump
from prstool.methods.threshold.settings import ClumpSettings

__all__ = [
    "BrightiSettings",
    "BrightsSettings",
    "Calibration",
    "Candidates",
    "ClumpSettings",
    "DataError",
    "Genotypes",
    "JointSettings",
    "JointStudySettings",
    "Logit",
    "MatchSettings",
    "Model",
    "Prior",
    "PrstoolError",
    "Refit",
    "S4Settings",
    "S4StudySettings",
    "Scored",
    "SplitSettings",
    "Stage1Settings",
    "Stage2Settings",
    "Study",
    "StudySettings",
    "TraitSettings",
    "UsageError",
    "ValidateSettings",
    "Validation",
    "Weights",
    "apply_weights",
    "chosen_weights",
    "fit_bridge_stage1",
    "fit_bridge_stage2",
    "fit_brighti",
    "fit_brights",
    "fit_calibration",
    "fit_clump",
    "fit_joint",
    "fit_s4",
    "genotypes_from_array",
    "genotypes_from_pandas_plink",
    "load_models",
    "load_study",
    "open_genotypes",
    "open_ld",
    "read_calibration",
    "read_components",
    "read_gwas",
    "read_phenotypes",
    "read_weights",
    "resources",
    "split_study",
    "validate",
    "write_calibration",
    "write_weights",
]


@contextmanager
def resources(threads: int | None = None, memory_mb: int | None = None) -> Iterator[None]:
    """Limit the work done inside the block. As on the command line, BLAS keeps to one thread of each worker."""
    with own_resources(threads, memory_mb), threadpool_limits(1):
        yield


def chosen_weights(candidates: Candidates) -> pl.DataFrame:
    """The weights that `joint`, `brights` or `brighti` chooses with no tuning data."""
    if "FAVOURED" in candidates.table:
        return candidates.weights_of(candidates.table["FAVOURED"].arg_true()[0])
    if "AIC" not in candidates.table:
        raise UsageError(f"{candidates.method} makes no choice of its own. Tune its candidates with validate.")
    return bright_choice(candidates)
