"""The GWAS files that tune and test, and those of a pseudo-split with the record of where they came from."""

import json
import re
from dataclasses import asdict, fields
from pathlib import Path

import polars as pl

from prstool.core.statistics import LN_10
from prstool.evaluate.summary.settings import SummaryFiles
from prstool.io.outputs import Outputs
from prstool.io.paths import fingerprint
from prstool.io.settings import GwasSettings, MatchSettings
from prstool.ld.settings import CheckSettings, StudySettings
from prstool.ld.study import Study, load_study, open_ld

RECORD = "split.json"


def load_gwas_roles(files: SummaryFiles, matching: MatchSettings, chromosomes: tuple[int, ...]) -> dict[str, Study]:
    """Those of "tune", "test" and "train" that are given, on one LD source."""
    if files.ld is None:
        return {}
    reading = {
        setting.name: getattr(files, setting.name) for setting in (*fields(GwasSettings), *fields(CheckSettings))
    }
    settings = StudySettings(**reading, **asdict(matching), chr=chromosomes, maf=0)
    ld = open_ld(files.ld, files.ld_keep)
    paths = {"tune": files.tune_sumstats, "test": files.test_sumstats, "train": files.train_sumstats}
    return {role: load_study(path, ld, settings) for role, path in paths.items() if path}


def write_split(outputs: Outputs, whole: Study, train: Study, tune: Study) -> None:
    """Write NAME.train.tsv, NAME.tune.tsv and the fingerprints by which `validate` knows them for parts."""
    record = {"whole": whole.fingerprint}
    for role, part in {"train": train, "tune": tune}.items():
        outputs.table(f"{role}.tsv", as_gwas_ssf(part))
        record[role] = fingerprint([outputs.path(f"{role}.tsv")])
    outputs.path(RECORD).write_text(json.dumps(record, indent=1) + "\n")


def as_gwas_ssf(study: Study) -> pl.DataFrame:
    """A study in the GWAS Catalog's columns. Odds ratios are what tells a reader that the trait is binary."""
    effect = {"odds_ratio": pl.col("BETA").exp()} if study.binary else {"beta": pl.col("BETA").cast(pl.Float32)}
    return study.variants.select(
        chromosome="CHR",
        base_pair_location="POS",
        effect_allele="A1",
        other_allele="A2",
        **effect,
        standard_error=pl.col("SE").cast(pl.Float32),
        effect_allele_frequency=pl.col("FREQ").cast(pl.Float32),
        neg_log_10_p_value=(pl.col("LOG_P").abs() / LN_10).cast(pl.Float32),
        rsid="ID",
        info=pl.col("INFO").cast(pl.Float32),
        n=pl.col("N").cast(pl.Float32),
    )


def whole_of(part: Study) -> str | None:
    """The fingerprint of the GWAS that a study was split from, if the record of that is still beside its file."""
    path = Path(re.sub(r"(train|tune)\.tsv$", RECORD, part.name))
    try:
        record = json.loads(path.read_text()) if path.name.endswith(RECORD) else {}
        return str(record["whole"]) if fingerprint([Path(part.name)]) in (record["train"], record["tune"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
