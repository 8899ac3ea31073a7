"""The joint model from studies to candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array, seeded
from prstool.core.candidates import Candidates
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.core.statistics import significant
from prstool.core.variants import all_dropped, dropped_record
from prstool.core.words import counted
from prstool.ld.agreement import CONTRADICTED
from prstool.ld.union import Studies, by_population, fingerprints_of
from prstool.methods.joint.block import Block, block_bytes, load_block
from prstool.methods.joint.chain import Chain
from prstool.methods.joint.evidence import Evidence, line_up, shared_blocks
from prstool.methods.joint.learn import learn
from prstool.methods.joint.posterior import Posterior, sample_block
from prstool.methods.joint.priors import Correlated, Family, PrsCs
from prstool.methods.joint.settings import JointSettings

LEARNING_VARIANTS, LEARNING_BYTES = 300_000, 2**30
LEAST_AGREEMENT = 0.9


def fit_joint(studies: Studies, settings: JointSettings | None = None) -> Candidates:
    """Fit one to five populations' studies. The candidates are each population's posterior mean, the target's first.

    With several values of φ for the prior of PRS-CS there is such a set for each, and the first is the favoured one.
    """
    settings, studies = settings or JointSettings(), by_population(studies)
    names = settings.target_first(list(studies))
    evidence = line_up([studies[name] for name in names])
    family = PrsCs(evidence) if settings.prior == "prs-cs" else Correlated(evidence)
    sampler = _Sampler(evidence, family, settings, shared_blocks(evidence))
    log.info(f"{evidence.variants.height:,} variants in {len(sampler.parts):,} blocks")
    loaded = {} if settings.phi else sampler.learning_blocks()
    points = [np.log([phi]) for phi in settings.phi] or [learn(family, [sampler.chain(b, 0) for b in loaded.values()])]
    used, posteriors = sampler.sample(points, loaded)
    labels = [name or "target" for name in names]
    facts = _diagnostics(labels, posteriors[0]) | _learned(family, labels, points[0])
    _announce(facts)
    unit = (family.unit * evidence.orientation).T
    weights = np.hstack([np.vstack([block.effects for block in blocks]) * unit for blocks in posteriors])
    table = pl.DataFrame({"population": labels * len(points)})
    if settings.prior == "prs-cs":
        table = table.with_columns(phi=np.repeat(settings.phi or np.exp(points[0]), len(names)))
    table = table.with_columns(
        SCOPE=pl.lit("both" if len(names) > 1 else "target"), FAVOURED=pl.int_range(pl.len()) == 0
    )
    return Candidates(
        "joint",
        evidence.variants,
        weights.astype(np.float32),
        table,
        facts=facts,
        dropped=_dropped(evidence, used),
        fitted_on=fingerprints_of(evidence.studies),
    )


@dataclass(frozen=True, eq=False)
class _Sampler:
    evidence: Evidence
    family: Family
    settings: JointSettings
    parts: list[slice]

    @cached_property
    def _bytes(self) -> Array:
        return np.array([block_bytes(part, len(self.evidence.studies)) for part in self.parts])

    @property
    def _piece_bytes(self) -> int:
        return int(self._bytes.max()) * (len(self.evidence.studies) + 2) // len(self.evidence.studies)

    def chain(self, block: Block, number: int) -> Chain:
        rng = seeded(self.settings.seed, *block.key, number)
        return Chain(block, self.family.loading[:, block.part].T, rng)

    def learning_blocks(self) -> dict[int, Block]:
        """Blocks spread evenly over the genome, by their first variant: all, or as many as are needed and fit."""
        share = min(1, LEARNING_VARIANTS / self.evidence.variants.height, LEARNING_BYTES / self._bytes.sum())
        chosen = np.linspace(0, len(self.parts), max(1, int(share * len(self.parts))), endpoint=False).astype(int)
        parts = [self.parts[index] for index in chosen]
        blocks = in_parallel(partial(load_block, self.evidence), parts, "Computing LD", self._piece_bytes)
        return {block.part.start: block for block in blocks}

    def sample(self, points: Sequence[Array], loaded: dict[int, Block]) -> tuple[Array, list[Sequence[Posterior]]]:
        """Which variants each population used, and every block's posterior at each point."""
        priors = [self.family.mixture(point) for point in points]

        def work(part: slice) -> tuple[Array, list[Posterior]]:
            block = loaded.pop(part.start, None) or load_block(self.evidence, part)
            new_chain = partial(self.chain, block)
            return block.gain > 0, [sample_block(new_chain, prior, self.settings.sweeps) for prior in priors]

        used, posteriors = zip(*in_parallel(work, self.parts, "Sampling", self._piece_bytes), strict=True)
        return np.hstack(used), list(zip(*posteriors, strict=True))


def _diagnostics(names: list[str], blocks: Sequence[Posterior]) -> dict[str, Any]:
    first, second, between = np.sum([block.overlaps for block in blocks], axis=0)
    by_population = {
        "heritability": _rounded(np.sum([block.heritability for block in blocks], axis=0)),
        "chain_agreement": _rounded(between / np.sqrt(np.maximum(first * second, 1e-300))),
        "refitted_blocks": np.sum([block.refitted for block in blocks], axis=0).tolist(),
    }
    return {fact: dict(zip(names, values, strict=True)) for fact, values in by_population.items()}


def _learned(family: Correlated | PrsCs, names: list[str], parameters: Array) -> dict[str, Any]:
    if isinstance(family, PrsCs):
        return {"phi": _rounded(np.exp(parameters))[0]}
    prior, correlation = family.mixture(parameters), family.correlation(parameters)
    pairs = {f"{names[a]}-{names[b]}": correlation[a, b] for a, b in combinations(range(len(names)), 2)}
    polygenicity, alpha = _rounded([1 - prior.weights[0], prior.alpha])
    return {
        "polygenicity": polygenicity,
        "alpha": alpha,
        "correlation": dict(zip(pairs, _rounded([*pairs.values()]), strict=True)),
    }


def _rounded(values: Array | list[float]) -> list[float]:
    return [significant(value, 4) for value in values]


def _announce(facts: dict[str, Any]) -> None:
    for fact, value in facts.items():
        if fact != "refitted_blocks" and value != {}:
            by_name = value if isinstance(value, dict) else {"": value}
            shown = ", ".join(f"{name} {number:.3g}".strip() for name, number in by_name.items())
            log.info(f"{fact.replace('_', ' ').capitalize()}: {shown}")
    for name, count in facts["refitted_blocks"].items():
        if count:
            log.warning(f"{name}: {counted(count, 'block')} disagreed with the LD; refitted with weaker LD.")
    for name, heritability in facts["heritability"].items():
        if heritability > 1:
            log.warning(f"{name}: a heritability of {heritability:.2g} is impossible. Its N is probably too small.")
    if min(facts["chain_agreement"].values()) < LEAST_AGREEMENT:
        log.warning("The two chains disagree. Raise --sweeps, and check that each LD matches its GWAS's ancestry.")


def _dropped(evidence: Evidence, used: Array) -> pl.DataFrame:
    records = [study.dropped for study in evidence.studies]
    for study, rows, own in zip(evidence.studies, evidence.rows, used, strict=True):
        screened = study.genome[rows[(rows >= 0) & ~own]].with_columns(REASON=pl.lit(CONTRADICTED))
        records.append(dropped_record(screened, study.name))
    return all_dropped(records)
