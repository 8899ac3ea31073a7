"""What went into the score: attrition, the stack's totals, parameters, versions and citations."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from prstool import __version__
from prstool.core.variants import count_reasons
from prstool.core.words import counted
from prstool.evaluate.pool import parameters
from prstool.evaluate.results import Validation

MOST_TOTALS = 12
_BRIGHT = "Li Q. BRIGHT: Bregman divergence-based integrational genetic hazard trans-ethnic estimation. Tutorial, 2024."
_BRIDGE = (
    "Hoggart CJ et al. BridgePRS leverages shared genetic effects across ancestries to increase polygenic risk score "
    "portability. Nature Genetics 2024. doi:10.1038/s41588-023-01583-9"
)
_S4 = (
    "Tyrer JP et al. Improving on polygenic scores across complex traits using select and shrink with summary "
    "statistics (S4) and LDpred2. BMC Genomics 2024. doi:10.1186/s12864-024-10706-3"
)
_LIABILITY = (
    "Lee SH et al. A better coefficient of determination for genetic profile analysis. Genetic Epidemiology 2012. "
    "doi:10.1002/gepi.21614"
)
METHODS = {
    "bridge": ("BridgePRS", _BRIDGE),
    "s4": ("S4", _S4),
    "brights": ("BRIGHTs", _BRIGHT),
    "brighti": ("BRIGHTi", _BRIGHT),
    "joint": ("prstool's joint Bayesian model", None),
    "clump": ("clumping and thresholding", None),
    "weights": ("given weights files", None),
}


def methods_paragraph(validation: Validation) -> tuple[str, list[str]]:
    """Text for a paper's methods section, and the works that it cites by number."""
    cited: list[str] = []

    def cite(words: str, work: str | None) -> str:
        if work and work not in cited:
            cited.append(work)
        return f"{words} [{cited.index(work) + 1}]" if work else words

    methods = dict.fromkeys(model.candidates.method for model in validation.models)
    *others, last = (cite(*METHODS.get(method, (method, None))) for method in methods)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "polars"))
    named = f"{', '.join(others)}, and {last}" if others else last
    sentences = [
        f"The score was built with prstool {__version__} (Python {platform.python_version()}, {libraries}) from "
        f"{counted(validation.tuning.height, 'candidate model')} from {named}.",
        validation.procedure,
        cite("Stacking follows Hoggart et al.", _BRIDGE) + "." if validation.stacks is not None else "",
        cite("Liability-scale R² follows Lee et al.", _LIABILITY) + "."
        if "liability_r2" in validation.metrics["METRIC"]
        else "",
    ]
    return " ".join(filter(None, sentences)), cited


def attrition(validation: Validation) -> Iterator[tuple[str, str, str, str, int]]:
    """The step, source, kind, reason and count of all that was left out."""
    steps = {f"Fitting {model.name}": model.attrition for model in validation.models}
    for step, counts in (steps | {"Tuning and testing": count_reasons(validation.dropped)}).items():
        for source, kind, reason, count in counts.iter_rows():
            yield step, Path(source).name, kind, reason, count


def model_details(validation: Validation) -> Iterator[dict[str, Any]]:
    for model in validation.models:
        rows = validation.tuning.filter(MODEL=model.name)
        named = [name for name in model.candidates.table.columns if name.islower()]
        best = rows.filter("BEST").select(named).to_dicts()
        given = {name.rstrip("_"): value for name, value in model.recipe.parameters.items() if value not in ([], ())}
        yield {
            "name": model.name,
            "method": model.candidates.method,
            "candidates": len(model.candidates),
            "variants": model.candidates.variants.height,
            "best": _pairs(best[0]) if best else "",
            "options": _pairs(given),
            "learnt": _pairs({name: fact for name, fact in model.candidates.facts.items() if name != "trained_on"}),
            "totals": dict(_share_totals(rows, parameters(model.candidates.table))),
        }


def _share_totals(rows: pl.DataFrame, names: list[str]) -> Iterator[tuple[str, str]]:
    """The released score's weight at each value of each parameter."""
    for name in names if "SHARE" in rows else []:
        totals = rows.drop_nulls(name).group_by(name).agg(pl.col("SHARE").sum()).filter(pl.col("SHARE").abs() >= 0.005)
        if totals.height:
            largest = totals.sort("SHARE", name).tail(MOST_TOTALS).sort(name)
            yield name, ", ".join(f"{share:.0%}\u00a0at\u00a0{value:.3g}" for value, share in largest.iter_rows())


def _pairs(values: dict[str, Any]) -> str:
    return "; ".join(f"{name}\u00a0=\u00a0{_text(value)}" for name, value in values.items() if value is not None)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_pairs(value)})"
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)
