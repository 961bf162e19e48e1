"""Authenticate the owner, who may open the analyses autosaved on this computer.

A browser is authenticated by a secret that it stores for the server's port (see `identity`). It
receives that secret in exchange for a key in the URL that the command opens or prints. Keys expire
with the process; the secret never appears in a URL or a cookie.
"""

import hmac
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.paths import get_user_data_directory
from clusterlab.storage.files import write_atomically

QUERY_PARAMETER = "key"
_SECRET_BYTES = 64
"""A stored secret of another length is replaced, such as the one that 0.1.0 put in a cookie."""
_keys: list[str] = []
"""Keys that are valid until the process exits."""
_used_keys: dict[str, object] = {}
"""The single-use keys that have been used."""


def get_work_directory() -> Path:
    """Return the autosave directory. `create_work_directory` creates it."""
    return get_user_data_directory() / "work"


def create_work_directory() -> Path:
    """Create the autosave directory with mode 0o700, and return it."""
    get_work_directory().mkdir(0o700, parents=True, exist_ok=True)
    get_work_directory().chmod(0o700)
    return get_work_directory()


@cache
def _get_master_secret() -> str:
    """Return the secret on disk. It is persisted if possible, so open tabs survive a restart."""
    path, new_secret = get_work_directory() / "secret", secrets.token_hex(_SECRET_BYTES)
    with suppress(OSError, ValueError):
        if len(saved_secret := bytes.fromhex(path.read_text("ascii")).hex()) == len(new_secret):
            return saved_secret
    with suppress(OSError, ClusterlabError):
        create_work_directory()
        write_atomically(path, new_secret.encode(), private=True)
    return new_secret


def get_browser_secret(port: int) -> str:
    """Return the secret for the owner's browser. It is valid only for a server on `port`."""
    return _sign_nonce(str(port), _get_master_secret())


def create_key() -> str:
    """Create a reusable key. The server has an owner once a key exists."""
    _keys.append(key := secrets.token_urlsafe(24))
    return key


def create_single_use_key(key: str) -> str:
    """Derive a single-use key. Any process that knows a reusable `key` can do so."""
    return _sign_nonce(secrets.token_hex(8), key)


def _sign_nonce(nonce: str, key: str) -> str:
    return f"{nonce}.{hmac.new(key.encode(), nonce.encode(), 'sha256').hexdigest()[:32]}"


def has_owner() -> bool:
    return bool(_keys)


def verify_browser_secret(secret: str, port: int) -> bool:
    return has_owner() and _compare_secrets(secret, get_browser_secret(port))


def verify_key(key: str) -> bool:
    """Return whether `key` is valid. This uses up a single-use key."""
    if any(_compare_secrets(key, server_key) for server_key in _keys):
        return True
    nonce, sentinel = key.partition(".")[0], object()
    is_signed = key.isascii() and any(
        _compare_secrets(key, _sign_nonce(nonce, server_key)) for server_key in _keys
    )
    # `setdefault` is atomic, so only one of two browsers that race can win.
    return is_signed and _used_keys.setdefault(key, sentinel) is sentinel


def _compare_secrets(candidate: str | None, expected: str) -> bool:
    return (
        isinstance(candidate, str)
        and candidate.isascii()
        and secrets.compare_digest(candidate, expected)
    )
