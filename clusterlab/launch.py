"""Start the app server in this process."""

import errno
import gc
import os
import runpy
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from clusterlab.runtime import blas, memory
from clusterlab.runtime.background import log_exceptions
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.paths import APP_ROOT

if TYPE_CHECKING:
    from clusterlab.ui.server.instance import Instance, Registry

LOOPBACK = "127.0.0.1"
_LOOPBACK_NAMES = (LOOPBACK, "localhost", "::1")
_DEFAULT_PORTS = range(8501, 8601)
_LOOPBACK_BY_WILDCARD = {"0.0.0.0": LOOPBACK, "::": "::1"}
"""The loopback address through which each wildcard address is reachable."""
_STARTUP_TIMEOUT_SECONDS = 180
"""How long a second instance waits for the first to accept connections."""


def start_app(host: str | None = None, port: int | None = None, open_browser: bool = True) -> None:
    """Serve the app until interrupted. If `port` is None, use the first free port from 8501.

    If `host` is None, run in single-user mode: the user is the owner, whose work is autosaved.
    If both are None and an instance is already running, open that instance instead.
    """
    configure_process()
    if host is None:
        _start_single_user(port, open_browser)
    else:
        port = _find_free_port(host, port)
        _run_server(host, port, partial(_announce_shared_server, host, port, open_browser))


def configure_process() -> None:
    blas.limit_blas_threads()
    memory.configure_allocators()
    # Reduce the GIL latency of threads that return from a kernel or a socket call.
    sys.setswitchinterval(0.001)


def _start_single_user(port: int | None, open_browser: bool) -> None:
    from clusterlab.ui.server import owner
    from clusterlab.ui.server.instance import Instance, Registry

    registry = Registry()
    if port is not None:
        registry.acquire_lock()
    elif running_instance := _lock_or_find_instance(registry):
        print("clusterlab is already running, in another window.")
        _open_owner_url(running_instance, open_browser)
        return
    instance = Instance(_find_free_port(LOOPBACK, port), owner.create_key())

    def announce_instance() -> None:
        registry.publish_instance(instance)
        print("clusterlab is running. To quit, close this window or press Ctrl+C in it.")
        _open_owner_url(instance, open_browser)

    # Allow only loopback host names, to prevent DNS rebinding.
    flags = [f"--server.allowedHosts={name}" for name in _LOOPBACK_NAMES]
    _run_server(LOOPBACK, instance.port, announce_instance, *flags)


def _lock_or_find_instance(registry: Registry) -> Instance | None:
    """Wait for a running instance and return it, or return None once `registry` is locked."""
    deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
    while not registry.acquire_lock():
        if (running_instance := registry.read_instance()) and _is_listening(
            LOOPBACK, running_instance.port
        ):
            return running_instance
        if time.monotonic() > deadline:
            raise ClusterlabError(
                "Another clusterlab is open but does not answer. Close its window, and start again."
            )
        time.sleep(0.2)
    return None


def _run_server(address: str, port: int, on_ready: Callable[[], None], *flags: str) -> None:
    # This import disables Streamlit's public IP lookup before any connection. It must also precede
    # all threads: it imports plotly, which fails on a partially imported pandas.
    from clusterlab.ui.server import streamlit_internals  # noqa: F401

    _start_daemon_thread(_warm_up_caches)
    _start_daemon_thread(partial(_call_when_listening, address, port, on_ready))
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _handle_sighup)
    flags += (f"--server.address={address}", f"--server.port={port}")
    flags += ("--server.headless=true", "--logger.hideWelcomeMessage=true")
    sys.argv = ["streamlit", "run", str(APP_ROOT / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")


def _handle_sighup(*_: object) -> None:
    """Shut down gracefully so that autosave finishes. Discard output, as the terminal is closed."""
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    signal.raise_signal(signal.SIGTERM)


def _start_daemon_thread(target: Callable[[], None]) -> None:
    threading.Thread(target=target, daemon=True).start()


def _find_free_port(address: str, requested_port: int | None) -> int:
    for port in _DEFAULT_PORTS if requested_port is None else [requested_port]:
        try:
            with socket.create_server((address, port), family=_get_address_family(address)):
                return port
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                remedy = "Give one of its own addresses, or 0.0.0.0 for all of them."
                raise ClusterlabError(f"This computer is not “{address}”. {remedy}") from error
    raise ClusterlabError(
        f"Port {port} is in use or reserved. Close the program that has it, or choose another "
        "with --port."
    )


def _get_address_family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _is_listening(address: str, port: int) -> bool:
    with socket.socket(_get_address_family(address)) as probe:
        return probe.connect_ex((address, port)) == 0


@log_exceptions("Opening the browser")
def _call_when_listening(address: str, port: int, callback: Callable[[], None]) -> None:
    while not _is_listening(_LOOPBACK_BY_WILDCARD.get(address, address), port):
        time.sleep(0.02)
    callback()


def _open_owner_url(instance: Instance, open_browser: bool) -> None:
    """Print the owner URL. Pass the browser a single-use key, as other users can read its argv."""
    from clusterlab.ui.server import owner

    url_prefix = f"{_format_url(LOOPBACK, instance.port)}/?{owner.QUERY_PARAMETER}="
    print(f"This link opens your work:\n\n  URL: {url_prefix}{instance.key}\n", flush=True)
    if open_browser:
        webbrowser.open(url_prefix + owner.create_single_use_key(instance.key))


def _announce_shared_server(host: str, port: int, open_browser: bool) -> None:
    url = _format_url(socket.gethostname() if host in _LOOPBACK_BY_WILDCARD else host, port)
    print(f"clusterlab is running. To quit, press Ctrl+C.\n\n  URL: {url}\n", flush=True)
    if open_browser:
        webbrowser.open(_format_url(_LOOPBACK_BY_WILDCARD.get(host, host), port))


def _format_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _warm_up_caches() -> None:
    gc.disable()  # Imports allocate millions of objects and no garbage.
    with log_exceptions("Preparing the first plot"):
        from clusterlab.ui.server import warm_up

        warm_up.warm_up_first_plot()
    gc.freeze()
    gc.enable()
    with log_exceptions("Compiling the methods"):
        warm_up.warm_up_after_first_page()
