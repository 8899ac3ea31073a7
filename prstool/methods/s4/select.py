"""Select: one chromosome's candidates, from the most significant on, into groups that are nearly independent."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array, chunks
from prstool.kernels import grouping
from prstool.ld.meta import Meta
from prstool.methods.s4.mixed_ld import MixedPairs
from prstool.methods.s4.settings import SelectSettings

MAX_NEAR_R = 0.95
_STEPS_PER_CM = 1_000_000  # whole steps make "closer than" exact
_BATCH = 4096  # candidates whose LD is held at once
_TILE = 64


def candidates_in_order(variants: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """Those with p and p/(F·Q) below the threshold, by rising p/(F·min(1, Q))."""
    log_p, limit = pl.col("LOG_P"), np.log(threshold)
    passed = variants.filter(log_p < limit, log_p - (pl.col("F") * pl.col("Q")).log() < limit)
    priority = log_p - (pl.col("F") * pl.col("Q").clip(upper_bound=1)).log()
    # Rounded, so that variants in perfect LD tie whichever allele their frequency was given for.
    return passed.sort(priority.round(9), -pl.col("Z").abs(), "ID", "INDEX")


def select(meta: Meta, variants: pl.DataFrame, settings: SelectSettings) -> list[pl.DataFrame]:
    """For each threshold from the largest down, its candidates with their OUTCOME, GROUP, RANK and OUTSIDE_R.

    `variants` are of one chromosome, with their INDEX in `meta`, and CM, Z, LOG_P, Q, U and F.
    """
    decided: list[pl.DataFrame] = []
    for threshold in sorted(settings.thresholds, reverse=True):
        candidates = candidates_in_order(variants, threshold)
        # A decision rests on earlier ones only. Without functional scores, one pass thus serves every threshold.
        if decided and decided[-1]["INDEX"].head(candidates.height).equals(candidates["INDEX"]):
            decided.append(decided[-1].head(candidates.height))
        else:
            decided.append(_decide(meta, candidates, settings))
    return decided


def _decide(meta: Meta, candidates: pl.DataFrame, settings: SelectSettings) -> pl.DataFrame:
    turn = np.argsort(candidates["INDEX"].to_numpy())
    visits, index = np.argsort(turn), candidates["INDEX"].to_numpy()[turn]
    state, rules = _first_state(candidates[turn], turn), _rules(settings)
    factors, used = np.empty(0), 0
    members, solved = np.empty(rules.largest_group, np.intp), np.empty(rules.largest_group)
    for part in chunks(len(visits), _BATCH):
        batch = visits[part]
        pool = np.union1d(np.flatnonzero(state.lead >= 0), batch)
        # A candidate and a member may lie on opposite sides of their lead.
        pairs = MixedPairs(meta, index[pool])
        spans, band = _near_ld(pairs, state.place[pool], np.searchsorted(pool, batch), 2 * rules.distance)
        if len(factors) < used + len(band):
            factors = np.concatenate([factors[:used], np.empty(used // 2 + len(band))])
        used = grouping.visit(state, rules, batch, pool, spans, band, factors, used, members, solved)
    groups_so_far = np.cumsum(state.lead[visits] == visits)
    return candidates.with_columns(
        OUTCOME=state.outcome[visits],
        GROUP=np.where(state.lead >= 0, groups_so_far[turn[state.lead]], 0)[visits],
        RANK=state.rank[visits] + 1,
        OUTSIDE_R=state.outside_r[visits],
    )


def _near_ld(pairs: MixedPairs, place: Array, batch: Array, reach: int) -> tuple[Array, Array]:
    """The correlations of each of `batch` with all that are within reach, laid out as `grouping.visit` takes them."""
    spans, pieces, filled = np.empty((len(batch), 3), np.intp), [], 0
    by_position = np.argsort(batch)
    for tile in (by_position[part] for part in chunks(len(batch), _TILE)):
        starts = np.searchsorted(place, place[batch[tile]] - reach)
        stops = np.searchsorted(place, place[batch[tile]] + reach, "right")
        r = pairs.between(batch[tile], np.arange(starts[0], stops[-1]), np.float32)
        spans[tile] = np.column_stack([starts, stops, filled + np.arange(len(tile)) * r.shape[1] + starts - starts[0]])
        pieces.append(r.ravel())
        filled += r.size
    return spans, np.concatenate(pieces)


def _first_state(candidates: pl.DataFrame, turn: Array) -> grouping.State:
    count = candidates.height
    return grouping.State(
        place=np.rint(candidates["CM"].to_numpy() * _STEPS_PER_CM).astype(np.int64),
        turn=turn,
        z=candidates["Z"].to_numpy().copy(),
        root_u=np.sqrt(candidates["U"].to_numpy()),
        outcome=np.zeros(count, np.int64),
        lead=np.full(count, -1),
        rank=np.zeros(count, np.int64),
        outside_r=np.zeros(count),
        row=np.zeros(count, np.int64),
        joint_z=np.zeros(count),
    )


def _rules(settings: SelectSettings) -> grouping.Rules:
    return grouping.Rules(
        distance=round(settings.distance * _STEPS_PER_CM),
        link_r=float(settings.link_r),
        max_r=float(settings.max_r),
        max_near_r=float(max(MAX_NEAR_R, settings.max_r)),
        guard=float(settings.guard),
        damping=float(settings.damping),
        ridge=float(settings.ridge),
        by_effect=settings.effect_grouping,
        largest_group=settings.max_group,
    )
