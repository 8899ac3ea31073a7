"""Wording that many messages share."""

from collections.abc import Iterable
from itertools import islice


def counted(number: int, noun: str) -> str:
    """As in 1 variant, 2,000 variants or 3 people."""
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def listing(names: Iterable[object], most: int = 30) -> str:
    """The first names, separated by commas, each cut to a length that a message can hold."""
    shown = [str(name)[:40] for name in islice(names, most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "..."])


def first_line(error: Exception) -> str:
    """What a library says of a fault, short enough to quote."""
    return str(error).partition("\n")[0][:200]
