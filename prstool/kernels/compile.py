"""The one decorator that compiles a loop.

Numba's cache notices changes to a kernel's own file only. So a kernel calls nothing from another file, except the
vector operations of lanes.py, whose checksum is part of every kernel's name in the cache.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from prstool.core.progress import STATUS, log

Function = TypeVar("Function", bound=Callable[..., Any])
_SHARED_CHECKSUM = zlib.crc32(Path(__file__).read_bytes() + Path(__file__).with_name("lanes.py").read_bytes())


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says why the first run is slow. A kernel that comes from the cache raises no such event."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("prstool"):
            self.announced = True
            log.log(STATUS, "Compiling for this processor; later runs reuse the result")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, without the GIL, and cache the result wherever that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    function.__qualname__ += f"_{_SHARED_CHECKSUM:x}"
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the installation nor the home directory is writable
        return cast(Function, numba.njit(**options)(function))


def vector_kernel(function: Function, **options: Any) -> Function:
    """A kernel whose sums may be reordered to fill vector registers. NaN and infinity keep their meaning."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "arcp"}, **options)


def inlined(function: Function) -> Function:
    """A small helper that becomes part of the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation that numba lacks, given as a few LLVM instructions."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))
