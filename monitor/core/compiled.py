"""How the core's numeric functions are compiled.

They allocate nothing, so reference counting is off: it would cost more than the filter. There is no fast-math,
because every worker must reach the same decisions.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

CACHE_LINE = 64  # bytes
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache looks at a function's own file only, and would keep an old copy of what it calls from the others.
_CORE = Path(__file__).parent
_PATTERNS = ("filter/*.py", "baselines/*.py", "models/scale.py", "kinds.py", "compiled.py")
_FILES = [path for pattern in _PATTERNS for path in sorted(_CORE.glob(pattern))]
_SOURCES = xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in _FILES))


class _Cache(FunctionCache):
    def _index_key(self, sig: object, codegen: object) -> tuple[object, ...]:
        return (*super()._index_key(sig, codegen), _SOURCES)


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(function, **options))


def pasted(function: Function) -> Function:
    """For a large function with one caller. Numba would otherwise optimise it, and all that it calls, once more."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def anywhere(function: Function) -> Function:
    """For a small function that Python runs as it stands, and that compiled code can call too."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function))


def compiled(function: Function) -> Function:
    """For a function that Python calls. The machine code is cached on disk where that is possible."""
    dispatcher: Any = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # Numba found no folder that it can write to, so each start compiles afresh
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[cgutils.int32_t] * 3])
        for_writing, keep_close, data = map(cgutils.int32_t, (1, 3, 1))
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind),
            [pointer, for_writing, keep_close, data],
        )

    return numba.void(address), generate


@inner
def prefetch(array: Any, row: int, size: int) -> None:
    """Ask the processor to fetch the first `size` bytes of a row meanwhile. It is a hint, and changes no result."""
    start = numba.int64(array.ctypes.data) + row * array.strides[0]
    for address in range(start, start + size + CACHE_LINE - 1, CACHE_LINE):
        _prefetch(address)  # type: ignore[call-arg]  # Numba supplies the context
