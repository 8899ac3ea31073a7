"""Models folders: candidates on disk, and the gathering of their shards."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates
from prstool.core.errors import DataError
from prstool.core.variants import count_reasons
from prstool.core.words import listing
from prstool.io.folders import Folder, open_folder, write_folder
from prstool.io.paths import StrPath, digest_of, expand

_SPARSE_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Recipe:
    """How candidates were made. `chromosomes` are those fitted here, of the `genome` that the inputs cover."""

    parameters: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    chromosomes: Sequence[int] = ()
    genome: Sequence[int] = ()


@dataclass(frozen=True)
class Model:
    """The candidates of one whole fit, with the id that its shards share and the counts of variants it left out."""

    name: str
    candidates: Candidates
    fit: str = ""
    recipe: Recipe = field(default_factory=Recipe)
    attrition: pl.DataFrame = field(default_factory=pl.DataFrame)


def write_models(path: Path, candidates: Candidates, recipe: Recipe) -> None:
    weights = candidates.weights
    arrays = dict(candidates.arrays)
    if isinstance(weights, np.ndarray):
        arrays["weights"] = weights.astype(np.float32, copy=False)
    else:
        arrays |= {f"weights_{part}": getattr(weights.astype(np.float32), part) for part in _SPARSE_PARTS}
    if candidates.ranks is not None:
        arrays["ranks"] = candidates.ranks
    # The facts are no part of the id: shards on different processors may learn them with other last digits.
    identity = {"method": candidates.method, "parameters": dict(recipe.parameters), "inputs": dict(recipe.inputs)}
    about = {
        "fit": digest_of(json.dumps(identity, sort_keys=True)),
        **identity,
        "fitted_on": candidates.fitted_on,
        "facts": candidates.facts,
        "chromosomes": list(recipe.chromosomes),
        "genome": list(recipe.genome),
        "weights": {"encoding": "dense" if "weights" in arrays else "csr", "columns": weights.shape[1]},
        "ranked": candidates.ranks is not None,
        "summed": candidates.summed,
        "arrays": list(candidates.arrays),
    }
    attrition = count_reasons(candidates.dropped)
    tables = {"variants": candidates.variants, "candidates": candidates.table, "attrition": attrition}
    write_folder(path, "models", about, tables, arrays)


def read_models(paths: Sequence[StrPath], chromosomes: Sequence[int] = ()) -> list[Model]:
    """One model a fit. Its shards must cover `chromosomes`, or else all that its inputs had, exactly once."""
    fits: dict[str, list[Folder]] = {}
    for path in paths:
        for piece in expand(path):
            folder = open_folder(piece, "models")
            fits.setdefault(folder.manifest["fit"], []).append(folder)
    models = [_gather(shards, chromosomes, list(fits.values())) for shards in fits.values()]
    _refuse_scattered(models)
    return models


def _refuse_scattered(models: Sequence[Model]) -> None:
    """Fits to a chromosome's GWAS each are no shards, and would compete as rivals. Two may be the autosomes and X."""
    for method in dict.fromkeys(model.candidates.method for model in models):
        parts = {tuple(model.recipe.chromosomes): model.name for model in models if model.candidates.method == method}
        held = [chromosome for part in parts for chromosome in part]
        if len(parts) > 2 and len(held) == len(set(held)):
            cause = "these are separate fits to different chromosomes, not shards of one fit"
            remedy = "Give every job the whole GWAS and LD ({chr} stands for their files), and its part as --chr"
            raise DataError(listing(list(parts.values())), cause, remedy)


def _gather(shards: list[Folder], wanted: Sequence[int], fits: list[list[Folder]]) -> Model:
    shards = sorted(shards, key=lambda shard: shard.manifest["chromosomes"])
    _check_cover(shards, wanted, fits)
    about = shards[0].manifest
    pieces = [_read_shard(shard) for shard in shards]
    held = sorted(chromosome for shard in shards for chromosome in shard.manifest["chromosomes"])
    attrition = pl.concat(shard.table("attrition") for shard in shards)
    return Model(
        name=_model_name(shards),
        candidates=pieces[0] if len(pieces) == 1 else join_shards(pieces),
        fit=about["fit"],
        recipe=Recipe(about["parameters"], about["inputs"], held, about["genome"]),
        attrition=attrition.group_by("SOURCE", "KIND", "REASON", maintain_order=True).sum(),
    )


def _model_name(shards: list[Folder]) -> str:
    """The folder's name without .models, and for shards without their trailing .chrN or .N."""
    name = shards[0].path.resolve().name.removesuffix(".models")
    if len(shards) > 1:
        name = name.rstrip("0123456789X").removesuffix("chr").rstrip("._-")
    return name or str(shards[0].manifest["method"])


def _check_cover(shards: list[Folder], wanted: Sequence[int], fits: list[list[Folder]]) -> None:
    first = shards[0]
    held = Counter(chromosome for shard in shards for chromosome in shard.manifest["chromosomes"])
    if twice := [chromosome for chromosome, count in held.items() if count > 1]:
        where = " and ".join(str(shard.path) for shard in shards if twice[0] in shard.manifest["chromosomes"])
        raise DataError(where, f"chromosome {twice[0]} of one fit is given twice", "Give each shard once")
    genome = {chromosome for shard in shards for chromosome in shard.manifest["genome"]}
    missing = (genome & set(wanted) if wanted else genome) - set(held)
    if not missing:
        return
    for other in (shard for fit in fits if fit is not shards for shard in fit):
        about = other.manifest
        if about["method"] == first.manifest["method"] and set(about["chromosomes"]) <= missing:
            differing = [
                f"{key} ({part})"
                for part in ("parameters", "inputs")
                for key in about[part] | first.manifest[part]
                if about[part].get(key) != first.manifest[part].get(key)
            ]
            cause = f"this shard is not of the same fit as {first.path}: they differ in {', '.join(differing)}"
            raise DataError(other.path, cause, "Run every shard with the same inputs and options")
    cause = f"this fit lacks chromosome {listing(sorted(missing))}"
    raise DataError(first.path, cause, "Give all its shards, or name the chromosomes that you mean with --chr")


def _read_shard(folder: Folder) -> Candidates:
    about = folder.manifest
    variants = folder.table("variants")
    weights: Any
    if about["weights"]["encoding"] == "dense":
        weights = folder.array("weights")
    else:
        from scipy.sparse import csr_array

        data, indices, indptr = (folder.array(f"weights_{part}") for part in _SPARSE_PARTS)
        weights = csr_array((data, indices, indptr), shape=(variants.height, about["weights"]["columns"]))
    return Candidates(
        method=about["method"],
        variants=variants,
        weights=weights,
        table=folder.table("candidates"),
        ranks=folder.array("ranks") if about["ranked"] else None,
        summed=tuple(about["summed"]),
        arrays={name: folder.array(name) for name in about["arrays"]},
        facts=about["facts"],
        fitted_on=tuple(about["fitted_on"]),
    )


def join_shards(pieces: Sequence[Candidates]) -> Candidates:
    """Candidates of the same grid on successive chromosomes, as one."""
    first = pieces[0]
    weights: Any = [piece.weights for piece in pieces]
    if isinstance(first.weights, np.ndarray):
        weights = np.concatenate(weights)
    else:
        from scipy.sparse import vstack

        weights = vstack(weights, format="csr")
    ranks: list[Array] = [piece.ranks for piece in pieces if piece.ranks is not None]
    totals = {name: sum(piece.table[name].to_numpy() for piece in pieces) for name in first.summed}
    return replace(
        first,
        variants=pl.concat(piece.variants for piece in pieces),
        weights=weights,
        table=first.table.with_columns(**totals),
        ranks=np.concatenate(ranks) if ranks else None,
        arrays={name: np.concatenate([piece.arrays[name] for piece in pieces]) for name in first.arrays},
        dropped=pl.concat(piece.dropped for piece in pieces),
    )
