"""How the core's numeric functions are compiled.

They allocate nothing, so reference counting is off: it would cost more than the filter. There is no fast-math,
because every worker must reach the same decisions.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache looks at a function's own file only, and would keep an old copy of what it calls from the others.
_SOURCES = xxhash.xxh3_64_hexdigest(
    b"".join(
        text for path in sorted(Path(__file__).parent.glob("*.py")) if b"core.compiled" in (text := path.read_bytes())
    )
)


class _Cache(FunctionCache):
    def _index_key(self, sig: object, codegen: object) -> tuple[object, ...]:
        return (*super()._index_key(sig, codegen), _SOURCES)


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(function, **options))


def compiled(function: Function) -> Function:
    """For a function that Python calls. The machine code is cached on disk."""
    dispatcher: Any = numba.njit(function, nogil=True, **_OPTIONS)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)
