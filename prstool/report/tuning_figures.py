"""Figures of how the score was chosen: tuning curves, BRIGHT's contour and solution paths, and the stack's weights."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection

from prstool.core.progress import log
from prstool.evaluate.results import FINAL, Validation
from prstool.report.canvas import (
    BLUE,
    GREY,
    INK,
    LINES,
    VERMILION,
    Drawing,
    finish,
    panels,
    rows_of,
    short,
)
from prstool.report.grid import Grid
from prstool.report.headline import Accuracy

MOST_MODELS = 12
MOST_PATHS = 100


def tuning_figures(validation: Validation, highlight: Sequence[str]) -> Iterator[Drawing]:
    tuning = validation.tuning
    grids = [Grid(model, tuning.filter(MODEL=model.name).drop_nulls("VALUE")) for model in validation.models]
    grids = [grid for grid in grids if grid.varied and grid.rows.drop_nulls(grid.varied).height][:MOST_MODELS]
    for number, grid in enumerate(grids, 1):
        label, file_name = Accuracy(validation).label(grid.best["METRIC"]), f"{number}-{grid.model.candidates.method}"
        yield _curves(grid, label, f"tuning-{file_name}")
        if "lambda" in grid.varied and "eta" in grid.model.candidates.table:
            if "AIC" in grid.model.candidates.table and (by_aic := grid.by_aic()).varied:
                yield _curves(by_aic, "AIC", f"aic-{file_name}")
            yield from _contour(grid, label, f"contour-{file_name}")
            yield _paths(grid, highlight, f"paths-{file_name}")


def _curves(grid: Grid, label: str, file_name: str) -> Drawing:
    figure, many = panels(len(grid.varied), 1.6, gap=0.7, right=0.35, across=min(4, max(2, len(grid.varied))))
    local, prior = grid.best_of("target"), grid.best_of("base")
    for axes, name in zip(many, grid.varied, strict=True):
        line = grid.along(name)
        axes.plot(grid.place(name, line[name]), line["VALUE"], "o-" if line.height <= 20 else "-", color=BLUE, ms=3)
        axes.plot(grid.place(name, [grid.best[name]]), [grid.best["VALUE"]], "D", color=VERMILION, markersize=6)
        for value, style in zip((local, prior), LINES[1:], strict=True):
            if value is not None:
                axes.axhline(value, linewidth=1, **style)
        grid.label_axis(axes.xaxis, name, line)
    many[0].set(ylabel=label, title=short(grid.model.name))
    caption = f"{grid.model.name}: {label} along each parameter, through its best value (diamond)."
    if local is not None:
        caption += " Dashed: the best from the target's data alone."
    if prior is not None:
        caption += " Dash-dotted: the best from the prior alone."
    return finish(figure, file_name, caption)


def _contour(grid: Grid, label: str, file_name: str) -> Iterator[Drawing]:
    cells = grid.through_best("eta", "lambda")
    if min(cells["eta"].n_unique(), cells["lambda"].n_unique(), cells["VALUE"].n_unique(), cells.height // 2) < 2:
        return
    figure, (axes,) = panels(1, 2.5, left=2.0, right=2.4)
    x, y = grid.place("lambda", cells["lambda"]), grid.place("eta", cells["eta"])
    filled = axes.tricontourf(x, y, cells["VALUE"].to_numpy(), levels=12, cmap="cividis")
    best = grid.place("lambda", [grid.best["lambda"]]), grid.place("eta", [grid.best["eta"]])
    axes.plot(*best, "D", color=VERMILION, markeredgecolor="white", markersize=7, clip_on=False)
    grid.label_axis(axes.xaxis, "lambda", cells)
    grid.label_axis(axes.yaxis, "eta", cells)
    axes.set_title(short(grid.model.name))
    figure.colorbar(filled, cax=axes.inset_axes((1.04, 0, 0.03, 1)), label=label)
    yield finish(figure, file_name, f"{grid.model.name}: {label} over η and λ. Blank cells were not fitted.")


def _paths(grid: Grid, highlight: Sequence[str], file_name: str) -> Drawing:
    candidates, names = grid.model.candidates, [name for name in ("lambda", "eta") if name in grid.varied]
    ids = candidates.variants["ID"]
    size = np.abs(candidates.column(grid.best["CANDIDATE"]))
    largest = np.argsort(-size, kind="stable")[:MOST_PATHS]
    named = np.flatnonzero(ids.is_in(highlight).fill_null(False)) if highlight else largest[: len(LINES)]
    if absent := set(highlight) - set(ids[named]):
        log.warning(f"{grid.model.name} has no variant {', '.join(sorted(absent))} to highlight.")
    figure, many = panels(len(names), 2.4, right=1.9)
    for axes, name in zip(many, names, strict=True):
        line = grid.along(name)
        x, chosen = grid.place(name, line[name]), line["CANDIDATE"].to_numpy()
        paths = [np.column_stack([x, weights]) for weights in candidates.dense(largest, chosen)]
        axes.add_collection(LineCollection(paths, colors=GREY, linewidths=0.5, alpha=0.6))
        for number, (row, weights) in enumerate(zip(named, candidates.dense(named, chosen), strict=True)):
            marker, style = ("", "o", "s", "^")[number // len(LINES) % 4], LINES[number % len(LINES)]
            axes.plot(x, weights, label=short(ids[int(row)] or "", 16), marker=marker, markersize=3, **style)
        axes.axvline(grid.place(name, [grid.best[name]])[0], color=INK, linewidth=0.8, linestyle=":")
        axes.autoscale_view()
        grid.label_axis(axes.xaxis, name, line)
    many[0].set(ylabel="Weight per allele", title=short(grid.model.name))
    if len(named):
        many[-1].legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    caption = f"{grid.model.name}: solution paths of the {len(largest)} largest weights at the best point (dotted)."
    return finish(figure, file_name, caption)


def stack_figures(validation: Validation) -> Iterator[Drawing]:
    if "SHARE" not in validation.tuning or len(validation.models) < 2:
        return
    shares = validation.tuning.group_by("MODEL", maintain_order=True).agg(pl.col("SHARE").sum())
    figure, (axes,) = rows_of(shares["MODEL"].to_list())
    bars = axes.barh(range(shares.height), 100 * shares["SHARE"].to_numpy(), height=0.6, color=BLUE)
    axes.bar_label(bars, fmt="%.0f%%", padding=3)
    axes.margins(x=0.08)
    axes.set_xlabel(f"Share of {FINAL} (%)")
    yield finish(
        figure, "stack", f"Each model's part in {FINAL}: its candidates' summed weights per SD of their scores."
    )
