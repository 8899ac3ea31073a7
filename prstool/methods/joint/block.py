"""One block's data, made fit for sampling: regularised LD and screened z scores."""

from dataclasses import dataclass

import numpy as np

from prstool.core.arrays import Array, chunks
from prstool.core.statistics import shared_sample
from prstool.kernels import mixture
from prstool.methods.joint.evidence import Evidence
from prstool.methods.joint.screen import screen

LD_LEVELS = 32_000  # LD is held in 16 bits; the least nugget is far above what rounding does to its eigenvalues
LEAST_NUGGET, MOST_NUGGET = 0.02, 0.5
TAPER_PER_CM = 1.0  # for a panel of 500
PARTNER_REACH = 100


@dataclass(frozen=True, eq=False)
class Block:
    """The arrays have populations first. `key` seeds the block's random choices.

    Population k's LD is (1 − nuggets[k]) · ld[k]/LD_LEVELS off the diagonal. `gain` is the root of the sample size
    that each z stands for over the one in the GWAS, and 0 where the population lacks the variant or screened it out.
    `log_heterozygosity` is pooled over populations, and relative to a typical variant's.
    """

    part: slice
    key: tuple[int, int]
    ld: Array
    z: Array
    gain: Array
    nuggets: Array
    partners: Array
    sample_sizes: Array
    panel_sizes: Array
    log_heterozygosity: Array


def block_bytes(part: slice, populations: int) -> int:
    return int(2 * populations * (part.stop - part.start) ** 2)


def load_block(evidence: Evidence, part: slice) -> Block:
    size, populations = part.stop - part.start, len(evidence.studies)
    ld = np.zeros((populations, size, size), np.int16)
    z, n, nuggets = evidence.z[:, part].copy(), evidence.n[:, part].copy(), np.full(populations, LEAST_NUGGET)
    for k in np.flatnonzero(n.any(axis=1)).tolist():
        _tapered_ld(evidence, k, part, ld[k])
        z[k], n[k], noise = screen(z[k], n[k], ld[k], (1 - LEAST_NUGGET) / LD_LEVELS)
        nuggets[k] = min(LEAST_NUGGET + noise, MOST_NUGGET)
        _allow_for_uneven_n(n[k], ld[k])
    partners = np.empty((2, size), np.int64)
    mixture.best_partners(ld, PARTNER_REACH, partners)
    return Block(
        part=part,
        key=(evidence.variants["CHR"][part.start], evidence.variants["POS"][part.start]),
        ld=ld,
        z=z.astype(np.float32),
        gain=np.sqrt(n / np.maximum(evidence.n[:, part], 1e-9)),
        nuggets=nuggets,
        partners=partners,
        sample_sizes=np.maximum(n.sum(axis=1), 1) / np.maximum((n > 0).sum(axis=1), 1),
        panel_sizes=np.array([study.ld.size for study in evidence.studies]),
        log_heterozygosity=np.log(evidence.pooled_heterozygosity[part] / evidence.typical_heterozygosity),
    )


def _tapered_ld(evidence: Evidence, population: int, part: slice, out: Array) -> None:
    """r_ij · exp(−rate · cM between them), which fades the panel's noise and keeps LD positive definite."""
    source, held = evidence.studies[population].ld, evidence.held(population, part)
    correlation = source.pairs(evidence.column(population, part, "ROW")).matrix(dtype=np.float32)
    cm = evidence.cm[population, part][held]
    gaps = np.minimum(TAPER_PER_CM * np.sqrt(500 / source.size) * np.diff(cm, prepend=cm[0]), 20)
    along = np.cumsum(gaps) * min(1, 600 / max(gaps.sum(), 1))  # exp overflows beyond 700
    scale = evidence.signs[population, part][held] * np.sqrt(LD_LEVELS)
    mixture.store_ld(correlation, held, scale, np.exp(along), out)


def _allow_for_uneven_n(n: Array, ld: Array) -> None:
    n = np.where(n > 0, n, max(n.max(), 1)).astype(np.float32)
    if n.min() < 0.99 * n.max():
        for rows in chunks(len(n), 256):
            ld[rows] = np.rint(ld[rows] * shared_sample(n[rows, None], n))
