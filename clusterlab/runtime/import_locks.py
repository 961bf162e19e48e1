"""Makes concurrent imports acquire module locks in one order: package first, then submodule.

Python 3.14 locks `package.module` and then waits for `package` to initialize. If another thread is
running the package's `__init__`, which imports the same module, one of the two threads raises
`_DeadlockError`. Page runs and the warm-up each have a thread, and they import both clusterlab and
scikit-learn on first use. Python 3.15 acquires the locks in this order itself.
"""

import sys
from collections.abc import Callable
from importlib import _bootstrap
from types import ModuleType

# The interpreter calls this private function for each module that is not yet in `sys.modules`.
_find_and_load = _bootstrap._find_and_load  # type: ignore[attr-defined]


def enforce_parent_first_locking() -> None:
    """Apply the lock order to all later imports in this process. Repeated calls have no effect."""
    if sys.version_info < (3, 15):
        _bootstrap._find_and_load = _import_after_parent  # type: ignore[attr-defined]


def _import_after_parent(name: str, import_function: Callable[..., ModuleType]) -> ModuleType:
    parent_name = name.rpartition(".")[0]
    if parent_name and name not in sys.modules:
        __import__(parent_name)  # Blocks while another thread initializes the package.
    return _find_and_load(name, import_function)
