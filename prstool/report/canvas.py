"""The look of every figure, and its way to SVG.

Margins are fixed, in inches, and long names are shortened to fit them: automatic layout would draw each figure twice.
"""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay apart under every common colour blindness. Lines also differ in their dashes.
BLUE, ORANGE, GREEN, VERMILION, GREY, INK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#9AA0A6", "#202428"
LINES: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-"},
    {"color": ORANGE, "linestyle": "--"},
    {"color": GREEN, "linestyle": "-."},
]
WIDTH = 9.0
LONGEST_LABEL = 28
CHARACTER = 0.085  # inches, generously
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a name with a dollar sign stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "prstool",
}


@dataclass(frozen=True)
class Drawing:
    """`name` is that of its file in NAME.figures."""

    name: str
    caption: str
    svg: bytes


@contextmanager
def house_style() -> Iterator[None]:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        yield


def panels(
    count: int, height: float = 2.0, left: float = 0.8, gap: float = 0.8, right: float = 0.25, across: int | None = None
) -> tuple[Figure, list[Axes]]:
    """Equal panels, `across` to a row. `left` and `gap` are the room for labels before the first and the others."""
    across = across or count
    rows, above, below = -(-count // across), 0.35, 0.55
    total = rows * (above + height + below)
    width = (WIDTH - left - right - gap * (across - 1)) / across
    figure = Figure(figsize=(WIDTH, total))
    for row, column in (divmod(number, across) for number in range(count)):
        x, y = left + column * (width + gap), total - (row + 1) * (above + height + below) + below
        axes = figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5 if width < 3 or axis is axes.yaxis else 7, steps=[1, 2, 5, 10]))
        # Fixed places for the labels spare matplotlib from measuring every tick.
        axes.xaxis.set_label_coords(0.5, -0.3 / height)
        axes.yaxis.set_label_coords(-0.55 / width, 0.5)
    return figure, figure.axes


def rows_of(names: list[str], count: int = 1) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share named rows, the first on top."""
    labels = [short(name) for name in names]
    left = 0.3 + CHARACTER * max(8, *map(len, labels))
    figure, axes = panels(count, 0.26 * len(names) + 0.1, left, gap=0.45, right=0.35)
    for panel in axes:
        panel.set_ylim(len(names) - 0.4, -0.6)
        panel.set_yticks([])
        panel.spines["left"].set_visible(False)
    axes[0].set_yticks(range(len(names)), labels)
    axes[0].tick_params(axis="y", length=0)
    return figure, axes


def short(name: str, length: int = LONGEST_LABEL) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= length else f"{name[: length // 2]}…{name[-(length // 2 - 1) :]}"


def finish(figure: Figure, name: str, caption: str) -> Drawing:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Drawing(name, caption, svg.getvalue())
