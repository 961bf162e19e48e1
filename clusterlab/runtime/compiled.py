"""Decorators that compile hot loops with numba.

Kernels are serial and release the GIL; `threads` runs them concurrently. numba's `parallel=True` is
never used: under its workqueue layer two concurrent parallel kernels abort the process. numba's
cache only detects edits to a kernel's own file, so after editing a routine that other files call,
delete the `__pycache__` directories.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from clusterlab.runtime.prebuilt import KernelCache

# Allow reordering of sums for vectorization, but preserve NaN and infinity semantics.
_FASTMATH_FLAGS = {"reassoc", "contract", "nsz"}


def _compile_function[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {
        "nogil": True,
        "fastmath": _FASTMATH_FLAGS,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher.get_call_template = partial(_resolve_call_without_literals, dispatcher)
    return dispatcher


def _resolve_call_without_literals(dispatcher: Any, arguments: Any, keywords: Any) -> Any:
    """Strip literal types from `arguments`, or numba recompiles the callee for each constant."""
    argument_types = tuple(map(numba.types.unliteral, arguments))
    return type(dispatcher).get_call_template(dispatcher, argument_types, keywords)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with reference counting, so it can allocate arrays."""
    return _compile_function(function, _nrt=True)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` inline without reference counting; it must not allocate arrays."""
    return _compile_function(function, _nrt=False, forceinline=True)
