"""Scoring files of the PGS Catalog, format 2."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.chromosomes import MT, chromosome_name
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.io.tables.cells import number
from prstool.io.tables.names import CHROMOSOME, OTHER_ALLELE, POSITION, VARIANT_ID, plain_name
from prstool.io.tables.table import Table
from prstool.io.weights.layouts import log_ratios

GENOTYPE_WEIGHTS = ["dosage_0_weight", "dosage_1_weight", "dosage_2_weight"]
UNSCORABLE = {"is_haplotype": "haplotypes", "is_diplotype": "diplotypes", "is_interaction": "interactions"}
FLAGS = [*UNSCORABLE, "is_dominant", "is_recessive"]
TEXT = ["rsid", "chr_name", "effect_allele", "other_allele", "hm_rsid", "hm_chr", "hm_inferotherallele", *FLAGS]
TEXT += ["allelefrequency_effect", "ratio", "weight_type", "effect_type", "accession"]
NUMBERS = ["chr_position", "hm_pos", "effect_weight", *GENOTYPE_WEIGHTS]
OTHER_SPELLINGS = {
    "rsid": VARIANT_ID,
    "chr_name": CHROMOSOME,
    "chr_position": POSITION,
    "other_allele": f"{OTHER_ALLELE} a2 reference_allele",  # the last is that of format 1
    "ratio": "or hr",
}
RATIO_TYPE = re.compile(r"(or|hr|odds_ratio|hazard_ratio)(_?[(/].*)?")
TRUE, FALSE = ["TRUE", "T", "1", "YES"], ["FALSE", "F", "0", "NO", "NA"]


def is_catalog(table: Table) -> bool:
    return bool(table.find("effect_allele") and table.find("effect_weight", GENOTYPE_WEIGHTS[1]))


def read_catalog(table: Table) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The variants under our names, with GENOTYPE_WEIGHTS as their coding if not all are additive, and the score."""
    about = {match[1]: match[2] for line in table.preamble if (match := re.match(r'"?#(\w+)=([^\t,;"]*)', line))}
    found = {name: column for name in TEXT + NUMBERS if (column := table.find(name))}
    found = {name: column for name, like in OTHER_SPELLINGS.items() if (column := table.find_like(like))} | found
    rows = table.read(list(found.values()), [found[name] for name in NUMBERS if name in found]).select(**found)
    rows = rows.with_columns(
        pl.lit(None, pl.Float64 if name in NUMBERS else pl.String).alias(name)
        for name in TEXT + NUMBERS
        if name not in found
    )
    rows = rows.with_columns(_flag(rows[name], table) for name in FLAGS)
    model = pl.col("effect_type").str.to_lowercase().str.strip_prefix("is_")  # in tables combined from several files
    rows = rows.with_columns(pl.col(name) | model.eq_missing(name.removeprefix("is_")) for name in FLAGS)
    _refuse_unscorable(rows, table)
    if about.get("variants_number", "").isdecimal() and int(about["variants_number"]) != rows.height:
        log.warning(f"{table.path} has {rows.height:,} of the {int(about['variants_number']):,} variants it announces.")
    harmonised = "hm_pos" in found
    if build := about.get("HmPOS_build" if harmonised else "genome_build"):
        log.info(f"{table.path}: PGS Catalog file on build {build}")
    if _are_ratios(rows, about.get("weight_type") or rows["weight_type"].first()):
        rows = rows.with_columns(log_ratios(rows["effect_weight"], table))
    frequency = number(pl.col("allelefrequency_effect").str.replace(",", "."))
    inferred = pl.col("hm_inferotherallele")
    variants = rows.select(
        CHR="hm_chr" if harmonised else "chr_name",
        POS="hm_pos" if harmonised else "chr_position",
        ID=pl.coalesce("hm_rsid", "rsid"),
        A1="effect_allele",
        A2=pl.coalesce("other_allele", pl.when(~inferred.str.contains("/")).then(inferred)),
        A1_FREQ=pl.when(frequency.is_between(0, 1)).then(frequency),
    )
    variants, weight = _with_coding(variants, rows, table)
    return variants, weight.alias(about.get("pgs_id") or "WEIGHT").to_frame()


def _are_ratios(rows: pl.DataFrame, weight_type: object) -> bool:
    """Some files say OR for its logarithm, which lies around 0 and not around 1, or differs from a column OR."""
    weight, beside = rows["effect_weight"], rows.select(number(pl.col("ratio"))).to_series()
    if not RATIO_TYPE.fullmatch(plain_name(str(weight_type))) or not (weight > 0).all():
        return False
    return bool(((weight - beside).abs() < 0.1 if beside.count() else weight > 0.5).drop_nulls().mode().all())


def _flag(text: pl.Series, table: Table) -> pl.Series:
    words = text.str.to_uppercase().fill_null("FALSE")
    if len(odd := text.filter(~words.is_in(TRUE + FALSE))):
        raise DataError(table.path, f"column {text.name} has {odd[0][:40]!r}", "Write True or False")
    return words.is_in(TRUE)


def _refuse_unscorable(rows: pl.DataFrame, table: Table) -> None:
    if (scores := rows["accession"].drop_nulls().n_unique()) > 1:
        raise DataError(table.path, f"it has {scores} scores, one below another", "Give each accession its own file")
    special = rows.filter(pl.any_horizontal(list(UNSCORABLE)))
    if special.height:
        kinds = " and ".join(kind for flag, kind in UNSCORABLE.items() if special[flag].any())
        cause = (
            f"{special.height:,} of its {rows.height:,} rows are {kinds}, such as {special['effect_allele'][0]},"
            " which cannot be scored from single variants"
        )
        raise DataError(table.path, cause, "Score those with the authors' method, and remove them to score the rest")


def _with_coding(variants: pl.DataFrame, rows: pl.DataFrame, table: Table) -> tuple[pl.DataFrame, pl.Series]:
    """Where not every row is additive, the weights move into the coding, so that a variant's rows can be added."""
    dominant, recessive, weight = (rows[name].to_numpy() for name in ("is_dominant", "is_recessive", "effect_weight"))
    listed = rows.select(GENOTYPE_WEIGHTS).to_numpy()
    per_genotype = ~np.isnan(listed).all(axis=1)
    if not (dominant | recessive | per_genotype).any():
        return variants, rows["effect_weight"]
    if (dominant & recessive).any() or not np.isfinite(listed[per_genotype]).all():
        cause = "a row is both dominant and recessive, or has only some of the three dosage weights"
        raise DataError(table.path, cause, "Correct it")
    model = np.select([per_genotype, dominant, recessive], [3, 1, 2], 0)
    counted = np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1], [0, 0, 0]])[model]
    effects = np.where(per_genotype[:, None], listed, counted * weight[:, None])
    coded = variants.hstack(pl.DataFrame(effects, GENOTYPE_WEIGHTS, orient="row")).with_columns(MODEL=model)
    # A variant may have a row for each of several models. Rows of one model are left for the matcher to judge.
    site = ["CHR", "POS", "ID", "A1", "A2"]
    coded = coded.unique(maintain_order=True).with_columns(REPEAT=pl.int_range(pl.len()).over(*site, "MODEL"))
    coded = coded.group_by(*site, "REPEAT", maintain_order=True).agg(
        pl.col("A1_FREQ").first(), pl.col(GENOTYPE_WEIGHTS).sum()
    )
    return coded, coded.select(pl.when(pl.col(GENOTYPE_WEIGHTS[2]).is_finite()).then(1.0)).to_series()


def write_catalog(
    variants: pl.DataFrame, weight: pl.Series, coding: Array | None, path: Path, name: str, build: str | None
) -> None:
    """Write one score as a scoring file. The Catalog adds the id, trait and citation when it accepts a score."""
    effects = {"effect_weight": weight.cast(pl.Float32)}
    if coding is not None:
        effects = {column: weight * coding[:, copies] for copies, column in enumerate(GENOTYPE_WEIGHTS)}
    table = variants.select(
        rsID=pl.when(pl.col("ID").str.contains(r"^rs\d+$") | pl.col("POS").is_null()).then("ID"),
        chr_name=pl.col("CHR").replace_strict({code: chromosome_name(code) for code in range(1, MT + 1)}),
        chr_position="POS",
        effect_allele="A1",
        other_allele="A2",
        **effects,
        allelefrequency_effect="A1_FREQ",
    )
    about = {"pgs_name": name, "weight_type": "beta", "genome_build": build or "NR", "variants_number": table.height}
    lines = ["###PGS CATALOG SCORING FILE", "#format_version=2.0", *(f"#{key}={about[key]}" for key in about)]
    with path.open("wb") as file:
        file.write("".join(" ".join(line.split()) + "\n" for line in lines).encode())
        table.select(column for column in table if column.null_count() < len(column)).write_csv(file, separator="\t")
