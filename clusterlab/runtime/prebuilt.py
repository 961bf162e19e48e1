"""Kernels compiled at package build time, so that the first start compiles nothing.

numba's cache cannot be distributed: it requires a writable directory and the exact CPU model that
wrote it. Prebuilt files load on any CPU with the required instructions, provided that Python, numba
and every kernel's source match the build. Missing signatures are compiled on first use into numba's
cache. This relies on private numba APIs, which `tests/test_prebuilt.py` covers.
"""

import hashlib
import json
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
KERNEL_DIRECTORY = PACKAGE_DIRECTORY / "_kernels"
_MANIFEST_NAME = "built-for.json"
_KERNEL_SOURCE_PATTERN = re.compile(rb"^(@|def )(kernel|routine)\b", re.MULTILINE)
_recording = False


class KernelCache(NullCache):
    """A numba dispatcher cache that tries the prebuilt files first, then numba's own cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (_recording or is_usable()) and (path := self._get_kernel_path(signature)).exists():
            context.refresh()
            return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None if _recording else self._numba_cache.load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        if _recording:
            _write_atomically(self._get_kernel_path(signature), dumps(result._reduce()))
        else:
            self._numba_cache.save_overload(signature, result)

    def _get_kernel_path(self, signature: Any) -> Path:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        key = f"{name}{list(map(str, signature))}"
        return KERNEL_DIRECTORY / f"{_compute_digest(key.encode())}.bin"

    @cached_property
    def _numba_cache(self) -> Any:
        try:
            return FunctionCache(self._function)
        except RuntimeError:  # Neither the install directory nor the home directory is writable.
            return NullCache()


@cache
def is_usable() -> bool:
    try:
        manifest = json.loads((KERNEL_DIRECTORY / _MANIFEST_NAME).read_bytes())
        source_hashes = {
            name: _compute_digest((PACKAGE_DIRECTORY / name).read_bytes())
            for name in manifest["sources"]
        }
    except OSError:
        return False
    target = _get_compile_target()
    # If LLVM reports no CPU features, as on Apple silicon, compare the CPU names.
    is_cpu_compatible = manifest["instructions"] or manifest["processor"] == target["processor"]
    return bool(
        (manifest["software"], manifest["sources"]) == (target["software"], source_hashes)
        and is_cpu_compatible
        and set(manifest["instructions"]) <= set(target["instructions"])
    )


def start_recording() -> None:
    """Write kernels compiled by this process to `KERNEL_DIRECTORY`. Safe across processes."""
    global _recording
    _recording = True
    KERNEL_DIRECTORY.mkdir(exist_ok=True)


def finish_recording() -> None:
    """Write the manifest, without which other processes ignore the prebuilt files."""
    source_hashes = {
        path.relative_to(PACKAGE_DIRECTORY).as_posix(): _compute_digest(source)
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
        if _KERNEL_SOURCE_PATTERN.search(source := path.read_bytes())
    }
    _write_atomically(
        KERNEL_DIRECTORY / _MANIFEST_NAME,
        json.dumps(_get_compile_target() | {"sources": source_hashes}, indent=1).encode(),
    )


def _get_compile_target() -> dict[str, Any]:
    system, processor, features = cpu_target.target_context.codegen().magic_tuple()
    return {
        "software": [system, sys.implementation.cache_tag, numba.__version__],
        "processor": processor,
        "instructions": [name for name in features.split(",") if name.startswith("+")],
    }


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _write_atomically(path: Path, content: bytes) -> None:
    temporary_path = path.with_name(uuid4().hex)
    temporary_path.write_bytes(content)
    try:
        temporary_path.replace(path)
    except PermissionError:  # On Windows, another recording process has this kernel's file open.
        temporary_path.unlink()
