"""Scores from packed genotypes.

Four variants have 256 combinations of calls. The kernel tabulates the summed weights of each combination, so that
one table lookup serves a person at four variants and eight scores.
"""

from typing import Any

import numpy as np
from numba import types

from prstool.core.arrays import Array
from prstool.kernels.compile import intrinsic, kernel
from prstool.kernels.lanes import row_pointer

LANES = 8  # scores in one vector register
GROUPS = 8  # tables in use at once
TILE = 2560  # bytes of each row in use at once; their people's totals fit the second-level cache


@intrinsic
def _add_rows(typing: Any, target: Any, to: Any, source: Any, rows: Any) -> Any:
    """target[to] += source[rows[0]] + source[rows[1]] + ..., each row as one vector of LANES."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: int, row: Any) -> Any:
            return row_pointer(context, builder, signature.args[array], arguments[array], row, LANES)

        total = builder.load(address(0, arguments[1]), align=4)
        for term in range(len(rows)):
            total = builder.fadd(total, builder.load(address(2, builder.extract_value(arguments[3], term)), align=4))
        builder.store(total, address(0, arguments[1]), align=4)

    return types.void(target, types.intp, source, rows), emit


@kernel
def _combine_calls(packed: Array, first: int, start: int, width: int, codes: Array) -> None:
    """Each person's four calls as one byte, for each group of variants. People are ordered by their slot in a byte."""
    last = len(packed) - 1
    for group in range(GROUPS):
        row = first + 4 * group
        a = packed[min(row, last), start : start + width]
        b = packed[min(row + 1, last), start : start + width]
        c = packed[min(row + 2, last), start : start + width]
        d = packed[min(row + 3, last), start : start + width]
        out = codes[group]
        slot0, slot1, slot2, slot3 = out[:width], out[width:], out[2 * width :], out[3 * width :]
        for i in range(width):
            slot0[i] = (a[i] & 3) | (b[i] & 3) << 2 | (c[i] & 3) << 4 | d[i] << 6
        for i in range(width):
            slot1[i] = (a[i] & 12) >> 2 | (b[i] & 12) | (c[i] & 12) << 2 | (d[i] & 12) << 4
        for i in range(width):
            slot2[i] = (a[i] & 48) >> 4 | (b[i] & 48) >> 2 | (c[i] & 48) | (d[i] & 48) << 2
        for i in range(width):
            slot3[i] = a[i] >> 6 | (b[i] & 192) >> 4 | (c[i] & 192) >> 2 | (d[i] & 192)


@kernel
def _tabulate(values: Array, weights: Array, first: int, column: int, terms: Array, tables: Array) -> None:
    terms.fill(0)
    tables.fill(0)
    for variant in range(min(4 * GROUPS, len(weights) - first)):
        for call in range(4):
            for lane in range(min(LANES, weights.shape[1] - column)):
                terms[4 * variant + call, lane] = (
                    values[first + variant, call] * weights[first + variant, column + lane]
                )
    for group in range(GROUPS):
        at = 16 * group
        for code in range(256):
            calls = (at + (code & 3), at + 4 + (code >> 2 & 3), at + 8 + (code >> 4 & 3), at + 12 + (code >> 6))
            _add_rows(tables, 256 * group + code, terms, calls)


@kernel
def score_packed(packed: Array, values: Array, weights: Array) -> Array:
    """Σ_j values[j, call] · weights[j, k] for every person (down, padding included) and score k (across)."""
    variants, row_bytes = packed.shape
    scores = weights.shape[1]
    panels = (scores + LANES - 1) // LANES
    result = np.empty((4 * row_bytes, scores), np.float32)
    codes = np.empty((GROUPS, 4 * TILE), np.uint8)
    terms = np.empty((16 * GROUPS, LANES), np.float32)
    tables = np.empty((256 * GROUPS, LANES), np.float32)
    for start in range(0, row_bytes, TILE):
        width = min(TILE, row_bytes - start)
        totals = np.zeros((panels, 4 * width, LANES), np.float32)
        for first in range(0, variants, 4 * GROUPS):
            _combine_calls(packed, first, start, width, codes)
            for panel in range(panels):
                _tabulate(values, weights, first, panel * LANES, terms, tables)
                total = totals[panel]
                for person in range(4 * width):
                    entries = (
                        np.intp(codes[0, person]),
                        np.intp(codes[1, person]) + 256,
                        np.intp(codes[2, person]) + 512,
                        np.intp(codes[3, person]) + 768,
                        np.intp(codes[4, person]) + 1024,
                        np.intp(codes[5, person]) + 1280,
                        np.intp(codes[6, person]) + 1536,
                        np.intp(codes[7, person]) + 1792,
                    )
                    _add_rows(total, person, tables, entries)
        for slot in range(4):
            for i in range(width):
                for score in range(scores):
                    result[4 * (start + i) + slot, score] = totals[score // LANES, slot * width + i, score % LANES]
    return result
