"""Starting the app: ports in use, a second instance, and host and origin checks."""

import re
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from clusterlab import launch
from clusterlab.runtime.errors import ClusterlabError

HTTP_SWITCHING_PROTOCOLS, HTTP_FORBIDDEN = 101, 403

# Stub Streamlit's IP lookups with a log line, so that they make no request.
SERVER_SCRIPT = """
import sys
from streamlit import net_util
from clusterlab import launch
net_util.get_external_ip = net_util.get_internal_ip = lambda: print("LOOKED UP", flush=True)
launch._warm_up_caches = lambda: None
launch.start_app(port=int(sys.argv[1]), open_browser=False)
"""


def get_handshake_status(port, host, origin):
    headers = {
        "Host": f"{host}:{port}",
        "Origin": f"http://{origin}:{port}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    with closing(HTTPConnection(launch.LOOPBACK, port, timeout=60)) as connection:
        connection.request("GET", "/_stcore/stream", headers=headers)
        return connection.getresponse().status


def test_single_user_server_is_reused_and_serves_only_loopback(monkeypatch, capsys):
    with socket.create_server((launch.LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", SERVER_SCRIPT, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            owner_url = next(line for line in server.stdout if "URL:" in line).split()[-1]
            assert get_handshake_status(port, "127.0.0.1", "course.example") == HTTP_FORBIDDEN
            assert get_handshake_status(port, "course.example", "course.example") == HTTP_FORBIDDEN
            for name in ("127.0.0.1", "localhost", "[::1]"):
                assert get_handshake_status(port, name, name) == HTTP_SWITCHING_PROTOCOLS

            opened_urls = []
            monkeypatch.setattr(launch.webbrowser, "open", opened_urls.append)
            launch._start_single_user(None, open_browser=True)
            assert re.search(
                f"already running.*{re.escape(owner_url)}", capsys.readouterr().out, re.S
            )
            assert [urlsplit(url).port for url in opened_urls] == [port] and opened_urls != [
                owner_url
            ]
        finally:
            server.kill()
        assert "LOOKED UP" not in server.stdout.read()


def test_busy_port_is_skipped_unless_requested(monkeypatch):
    with socket.create_server((launch.LOOPBACK, 0)) as listener:
        busy_port = listener.getsockname()[1]
        with pytest.raises(
            ClusterlabError, match=f"Port {busy_port} is in use.*another with --port"
        ):
            launch._find_free_port(launch.LOOPBACK, busy_port)
        monkeypatch.setattr(launch, "_DEFAULT_PORTS", range(busy_port, busy_port + 20))
        assert launch._find_free_port(launch.LOOPBACK, None) > busy_port
