"""Let a second launch find the server that this user already runs.

The running server holds a file lock, which the OS releases on any exit, and stores its port and
owner key in a file that only this user can read.
"""

import json
from contextlib import suppress
from typing import NamedTuple

from filelock import FileLock, Timeout

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.storage.files import write_atomically
from clusterlab.ui.server import owner


class Instance(NamedTuple):
    port: int
    key: str


class Registry:
    def __init__(self) -> None:
        self._path = owner.get_work_directory() / "running"
        self._lock: FileLock | None = None

    def acquire_lock(self) -> bool:
        """Return False if another server holds the lock.

        An unwritable directory counts as unlocked.
        """
        try:
            lock = FileLock(owner.create_work_directory() / "running.lock")
            lock.acquire(blocking=False)
            self._lock = lock
            self._path.unlink(missing_ok=True)
        except OSError as error:
            return not isinstance(error, Timeout)
        return True

    def publish_instance(self, instance: Instance) -> None:
        """Write `instance` to the registry file, only if this process holds the lock."""
        if self._lock is not None:
            with suppress(ClusterlabError):
                write_atomically(self._path, json.dumps(instance).encode(), private=True)

    def read_instance(self) -> Instance | None:
        """Return the registered instance, or None until it is ready."""
        with suppress(OSError, ValueError, TypeError):
            return Instance(*json.loads(self._path.read_bytes()))
        return None
