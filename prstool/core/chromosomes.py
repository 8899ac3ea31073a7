"""Chromosomes, numbered as in PLINK. This module is light, so that options can name them."""

X, Y, XY, MT = 23, 24, 25, 26  # XY is the pseudo-autosomal part of X
AUTOSOMES = range(1, X)
CHROMOSOME_CODES = {str(code): code for code in range(1, MT + 1)}
CHROMOSOME_CODES |= {"X": X, "Y": Y, "XY": XY, "PAR1": XY, "PAR2": XY, "MT": MT, "M": MT}


def chromosome_name(code: int) -> str:
    """As a genome assembly has it, in which the pseudo-autosomal variants lie on X."""
    return {X: "X", Y: "Y", XY: "X", MT: "MT"}.get(code, str(code))
