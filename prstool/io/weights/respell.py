"""Weights spelled as a cohort spells its variants, so that PLINK can score them."""

import shlex

import polars as pl

from prstool.core.progress import log
from prstool.io.genotypes.formats import locate
from prstool.io.matching.match import Match
from prstool.io.paths import existing


def respell(cohort: pl.DataFrame, match: Match) -> pl.DataFrame:
    """CHR POS ID A1 A2 of each matched variant as the cohort has them, with A1 still the query's effect allele."""
    swapped = pl.lit(pl.Series(match.swapped))
    return cohort[match.reference].select(
        "CHR",
        "POS",
        "ID",
        A1=pl.when(swapped).then("A2").otherwise("A1"),
        A2=pl.when(swapped).then("A1").otherwise("A2"),
    )


def warn_if_ids_break_plink(ids: pl.Series, cohort: pl.DataFrame, name: str) -> None:
    """PLINK finds a weight's variant by id alone, so each of `ids` must name one of the cohort's variants."""
    repeated = cohort["ID"].filter(cohort["ID"].is_duplicated())
    if len(broken := ids.filter(ids.is_in(repeated.implode()) | (ids.fill_null(".") == "."))):
        log.warning(
            f"{name}: {len(broken):,} weighted variants have no id or share one (such as {broken[0]}), which"
            " plink --score cannot take. Use `prstool score`, or first split multi-allelic sites and name the variants"
            " with plink2 --set-all-var-ids '@:#:$r:$a'."
        )


def plink_command(weights: str, scores: int, genotypes: str, kind: str) -> str:
    """The command that gives the same sums, but for missing calls, which PLINK fills with the cohort's frequencies."""
    kind, main = locate(genotypes, kind)
    prefix = main.rpartition(".")[0]
    beside = {ending: bool(existing(prefix, ending)) for ending in (".pvar", ".pvar.zst", ".sample")}
    pfile = "--pfile" if beside[".pvar"] or beside[".pvar.zst"] else "--bpfile"
    reading = {
        "bfile": ["--bfile", prefix],
        "pfile": [pfile, prefix, *["vzs"] * (beside[".pvar.zst"] and not beside[".pvar"])],
        "bgen": ["--bgen", main, "ref-first", *["--sample", f"{prefix}.sample"] * beside[".sample"]],
        "vcf": ["--bcf" if main.endswith(".bcf") else "--vcf", main, "dosage=DS"],
    }[kind]
    columns = ["--score-col-nums", f"3-{scores + 2}"] if scores > 1 else []
    scoring = ["--score", weights, "header-read" if scores > 1 else "header", "cols=+scoresums", *columns]
    command = shlex.join(["plink2", *reading, *scoring])
    return command + "  # for each {chr}; add up the sums" if "{chr}" in main else command
