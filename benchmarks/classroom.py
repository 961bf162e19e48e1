"""Load test: concurrent sessions on one server, on loopback.

    python benchmarks/classroom.py [--visitors 30] [--seconds 300] [--million]

Each client uses Streamlit's WebSocket protocol, uploads its own 1,000 rows, and then changes the
method, moves or drags a slider, selects rows, moves them, refits to them, or switches page, every
two to six seconds. A response is timed until the page has been sent; the verdict, which follows,
is counted separately. With `--million`, one more client does the same on a million rows.
Afterwards the sessions are left to expire, unless `--skip-expiry` is given.
"""

import argparse
import base64
import json
import os
import random
import re
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import psutil
import requests
from serving import APP_ARGUMENTS, make_csv_bytes, run_server
from streamlit.components.v2.bidi_component.main import _make_trigger_id
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import ClientConnection, connect

_WIDGET_TYPES = ("slider", "selectbox", "file_uploader", "button", "menu_button", "bidi_component")
_PAGE_END_KEY = "k_listener"
"""The Cluster page's last element before the work that it defers: k previews and the verdict."""


def _is_script_finished(message: ForwardMsg) -> bool:
    success_status = ForwardMsg.FINISHED_SUCCESSFULLY
    return message.HasField("script_finished") and message.script_finished == success_status


class SimulatedClient:
    def __init__(self, name: str, address: str, connection: ClientConnection) -> None:
        self.name, self.address, self.connection = name, address, connection
        self.page, self.session_id = "data", ""
        self.page_hashes: dict[str, str] = {}
        """By URL path. Without the hash, Streamlit resets widgets as for a change of page."""
        self.widgets: dict[str, Any] = {}
        self.response_times: list[tuple[str, float]] = []
        """The name and the seconds of each action."""
        self.verdicts_in_time: list[bool] = []
        """For each pending verdict, whether it arrived before the next action."""
        self.is_verdict_pending = False
        self.errors: list[str] = []
        self.names_seen: set[bytes] = set()

    def request_rerun(self, *widget_states: WidgetState) -> None:
        message, self.is_verdict_pending = BackMsg(), False
        message.rerun_script.page_name = self.page
        message.rerun_script.page_script_hash = self.page_hashes.get(self.page, "")
        message.rerun_script.widget_states.widgets.extend(widget_states)
        self.connection.send(message.SerializeToString())

    def receive_message(self, timeout: float = 300) -> ForwardMsg:
        data = self.connection.recv(timeout=timeout, decode=False)
        self.names_seen |= set(re.findall(rb"guest\d\d", data))
        message = ForwardMsg.FromString(data)
        self.session_id = message.new_session.initialize.session_id or self.session_id
        for page in message.navigation.app_pages:
            self.page_hashes[page.url_pathname] = page.page_script_hash
        element = message.delta.new_element
        kind = element.WhichOneof("type")
        if kind == "exception" or (kind == "alert" and element.alert.format == element.alert.ERROR):
            self.errors.append(str(element))
        if element.markdown.body.endswith("whether they are real…]"):
            self.verdicts_in_time.append(False)
            self.is_verdict_pending = True
        elif self.is_verdict_pending and _is_script_finished(message):
            self.verdicts_in_time[-1] = True
        if kind in _WIDGET_TYPES and (widget := getattr(element, kind)).id:
            self.widgets[widget.id.split("-", 2)[2]] = widget
        return message

    def time_rerun(self, *widget_states: WidgetState) -> float:
        started = time.perf_counter()
        self.request_rerun(*widget_states)
        while not self.receive_message().HasField("new_session"):
            pass
        self.widgets = {}
        while not (_is_script_finished(self.receive_message()) or _PAGE_END_KEY in self.widgets):
            pass
        return time.perf_counter() - started

    def drain_messages(self, seconds: float) -> None:
        """Receive server messages, such as the verdict, for `seconds`."""
        deadline = time.perf_counter() + seconds
        with suppress(TimeoutError):
            while True:
                self.receive_message(max(deadline - time.perf_counter(), 0))

    def open_app(self) -> None:
        """Load the first page, and reply as a visitor's browser does: it stores no secret."""
        self.time_rerun()
        reply = json.dumps({"secret": ""})
        self.time_rerun(WidgetState(id=self.widgets["stored_secret"].id, json_value=reply))

    def upload_file(self, data: bytes) -> None:
        request, name = BackMsg(), f"{self.name}.csv"
        request.file_urls_request.session_id = self.session_id
        request.file_urls_request.file_names.append(name)
        self.connection.send(request.SerializeToString())
        while not (file_urls := self.receive_message().file_urls_response.file_urls):
            pass
        with requests.Session() as http_session:
            http_session.trust_env = False
            token = http_session.get(f"http://{self.address}/_stcore/health").cookies[
                "_streamlit_xsrf"
            ]
            url, headers = f"http://{self.address}{file_urls[0].upload_url}", {"X-Xsrftoken": token}
            http_session.put(
                url, files={"file": (name, data, "text/csv")}, headers=headers
            ).raise_for_status()
        state = WidgetState(id=self.widgets["file_0"].id)
        state.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(data), file_id=file_urls[0].file_id, file_urls=file_urls[0]
        )
        self.time_rerun(state)

    def select_rows(self, rng: random.Random) -> float:
        """Send the event of a click on one point, or of a lasso around 60, among the first rows."""
        mask = np.zeros(1000, bool)
        mask[rng.sample(range(len(mask)), rng.choice((1, 60)))] = True
        bits = base64.b64encode(np.packbits(mask, bitorder="little").tobytes()).decode()
        event = {"event": "selected", "value": {"id": rng.randbytes(8).hex(), "bits": bits}}
        trigger_id = _make_trigger_id(self.widgets["live_clusters"].id, "events")
        seconds = self.time_rerun(WidgetState(id=trigger_id, json_trigger_value=json.dumps(event)))
        if "move_rows" not in self.widgets:
            self.errors.append(f"{self.name} selected rows, but got no bar of actions")
        return seconds

    def perform_random_action(self, rng: random.Random) -> tuple[str, float]:
        """Return the action's name and response time. A selection tends to lead to a refit."""
        if "learn" in self.widgets and rng.random() < 0.7:
            state = WidgetState(id=self.widgets["learn"].id, trigger_value=True)
            return "Refit", self.time_rerun(state)
        if "move_rows" in self.widgets and rng.random() < 0.4:
            menu = self.widgets["move_rows"]
            option = {"data": rng.choice(menu.options[:-1])}  # The last one leaves the rows out.
            return "Move rows", self.time_rerun(
                WidgetState(id=menu.id, string_trigger_value=option)
            )
        if self.page == "cluster" and "live_clusters" in self.widgets and rng.random() < 0.25:
            return "Select rows", self.select_rows(rng)
        sliders = [w for w in self.widgets.values() if hasattr(w, "max") and not w.options]
        random_value = rng.random()
        if self.page != "cluster" or "method" not in self.widgets or random_value < 0.1:
            other_pages = ("prepare", "understand", "export")
            self.page = rng.choice(other_pages) if self.page == "cluster" else "cluster"
            return "Switch page", self.time_rerun()
        if random_value < 0.3 or not sliders:
            methods = self.widgets["method"]
            return "Change method", self.time_rerun(
                WidgetState(id=methods.id, string_value=rng.choice(methods.options))
            )
        slider, slider_states = sliders[0], []
        for value in rng.sample(range(2, 13), 5 if random_value > 0.85 else 1):
            slider_states.append(WidgetState(id=slider.id, double_array_value={"data": [value]}))
        for intermediate_state in slider_states[:-1]:  # A drag supersedes each rerun at once.
            self.request_rerun(intermediate_state)
            self.drain_messages(0.1)
        return "Move slider", self.time_rerun(slider_states[-1])


def run_client(client_index: int, data: bytes, address: str, deadline: float) -> SimulatedClient:
    rng = random.Random(client_index)
    time.sleep(rng.uniform(0, 10))
    with connect(f"ws://{address}/_stcore/stream", max_size=None, proxy=None) as connection:
        client = SimulatedClient(f"guest{client_index:02}", address, connection)
        client.open_app()
        client.upload_file(data)
        while time.perf_counter() < deadline:
            client.drain_messages(rng.uniform(2, 6))
            client.response_times.append(client.perform_random_action(rng))
    if client.names_seen != {client.name.encode()}:
        client.errors.append(f"{client.name} saw the data of {client.names_seen}")
    return client


def get_rss_megabytes(server: psutil.Process) -> int:
    return sum(process.memory_info().rss for process in (server, *server.children())) // 10**6


def print_response_times(clients: list[SimulatedClient]) -> None:
    seconds_by_action = defaultdict(list)
    for client in clients:
        for action, seconds in client.response_times:
            seconds_by_action["All"].append(seconds)
            seconds_by_action[action].append(seconds)
    print("| Action | Responses | Median (s) | 95th percentile | Worst |")
    for action, times in sorted(seconds_by_action.items()):
        cells = " | ".join(f"{value:.2f}" for value in np.percentile(times, [50, 95, 100]))
        print(f"| {action} | {len(times)} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--million", action="store_true")
    parser.add_argument("--skip-expiry", action="store_true")
    options = parser.parse_args()
    sizes = [1000] * options.visitors + [1_000_000] * options.million
    files = [
        make_csv_bytes(row_count, seed=n, prefix=f"guest{n:02}")
        for n, row_count in enumerate(sizes)
    ]
    with run_server(APP_ARGUMENTS, os.environ | {"CLUSTERLAB_KEEP_MINUTES": "1"}) as server:
        time.sleep(15)  # The teacher starts the server before the class comes.
        process, deadline = psutil.Process(server.pid), time.perf_counter() + options.seconds
        memory = [get_rss_megabytes(process)]
        with ThreadPoolExecutor(len(files)) as pool:
            jobs = [
                pool.submit(run_client, *job, server.address, deadline) for job in enumerate(files)
            ]
            for _ in range(10):
                time.sleep(options.seconds / 10)
                memory.append(get_rss_megabytes(process))
        clients = [job.result() for job in jobs]
        errors = [error for client in clients for error in client.errors]
        print(f"{len(errors)} faults", *errors[:5], sep="\n")
        print_response_times(clients[: options.visitors])
        in_time_fraction = np.mean(
            [arrived for client in clients for arrived in client.verdicts_in_time]
        )
        print(f"Verdicts that came before the visitor's next move: {in_time_fraction:.0%}")
        print("Memory over the run (MB):", memory, flush=True)
        if not options.skip_expiry:
            time.sleep(85)
            print("Once the work has expired (MB):", get_rss_megabytes(process))
    sys.exit(bool(errors))


if __name__ == "__main__":
    main()
