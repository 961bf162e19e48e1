"""Open input that exceeds each limit, under memory and time caps; report the error and its cost.

    python benchmarks/refusals.py [WORD]

Linux only. It fails if an input is accepted, or if its error does not name a limit.
"""

import io
import json
import multiprocessing
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat
import xlsxwriter
from PIL import Image

import clusterlab as cl

MAX_MEMORY_BYTES, TIMEOUT_SECONDS = 3 * 10**9, 60


def build_zip(members: dict[str, Iterable[bytes]]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(chunks)
    return file.getvalue()


def build_workbook(cells: Iterable[tuple[int, int, Any]]) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for cell in cells:
            sheet.write(*cell)
    return file.getvalue()


def build_ods_with_repeated_cells() -> bytes:
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="a">'
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell '
        'table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
        "</table:table-row></table:table></office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    mime_type = b"application/vnd.oasis.opendocument.spreadsheet"
    return build_zip(
        {
            "mimetype": [mime_type],
            "META-INF/manifest.xml": [b"<a/>"],
            "content.xml": [content.encode()],
        }
    )


def build_spss(row_count: int) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "rows.zsav"
        pyreadstat.write_sav(pd.DataFrame({"a": np.zeros(row_count)}), path, compress=True)
        return path.read_bytes()


def build_png(side: int) -> bytes:
    file = io.BytesIO()
    Image.new("1", (side, side)).save(file, "PNG")
    return file.getvalue()


def build_parquet_with_repeated_text() -> bytes:
    cells = pd.Categorical.from_codes(np.zeros(10**5, int), ["x" * 10**5])
    return pd.DataFrame({"a": cells}).to_parquet()


def build_csv_line(cell_count: int, separator: bytes = b",") -> bytes:
    return separator.join([b"1"] * cell_count) + b"\n"


TABLES: dict[str, Callable[[], bytes]] = {
    "CSV of 501 MB": lambda: bytes(501 * 10**6),
    "CSV of 50 million rows": lambda: build_csv_line(2) * 50 * 10**6,
    "CSV of 50 million rows that end in CR": lambda: b"1,2\r" * 50 * 10**6,
    "CSV of one line of 100 million cells": lambda: build_csv_line(10**8),
    "CSV of 200 million cells": lambda: build_csv_line(1000) * 200_000,
    "CSV that widens after 100 rows": lambda: (
        build_csv_line(2) * 100 + build_csv_line(1000) * 200_000
    ),
    "CSV with one long row far down": lambda: build_csv_line(2) * 10**6 + build_csv_line(10**6),
    "CSV of a long header and empty lines": lambda: build_csv_line(40_000) + b"\n" * 10**6,
    "spaced text of 200 million cells": lambda: build_csv_line(1000, b" ") * 200_000,
    "spaced CSV of 120 million cells": lambda: (b'"a", ' * 10 + build_csv_line(990)) * 120_000,
    "xlsx of 3 GB unpacked": lambda: build_zip({"xl/sheet1.xml": [bytes(10**8)] * 30}),
    "xlsx with a far-off cell": lambda: build_workbook([(0, 0, 1), (10**6, 16_000, 1)]),
    "xlsx of one long text repeated": lambda: build_workbook(
        (r, 0, "x" * 32_000) for r in range(10**5)
    ),
    "ods of a billion repeated cells": build_ods_with_repeated_cells,
    "Parquet of 50 million rows": lambda: pd.DataFrame({"a": np.zeros(5 * 10**7)}).to_parquet(),
    "Parquet of one long text repeated": build_parquet_with_repeated_text,
    "SPSS of 6 million rows": lambda: build_spss(6 * 10**6),
    "JSON nested a million deep": lambda: b"[" * 10**6,
    "JSON of 20 million records": lambda: b"[" + b'{"a":1},' * 2 * 10**7 + b'{"a":2}]',
    "JSON of 6 million records": lambda: b'{"a":1}\n' * 6 * 10**6,
    "JSON with new keys in each record": lambda: json.dumps(
        [{n: 1} for n in range(10**5)]
    ).encode(),
}
IMAGES = {
    "PNG of 121 megapixels": lambda: build_png(11_000),
    "PNG of 900 megapixels": lambda: build_png(30_000),
}
SAVED_ANALYSES = {
    "saved analysis of 3 GB unpacked": lambda: build_zip({"0.npy": [bytes(10**8)] * 30}),
    "saved analysis with a 200 MB document": lambda: build_zip(
        {"analysis.json": [b"[" * 10**8] * 2}
    ),
}


def measure_load(loader_name: str, path: Path) -> tuple[float, float, str]:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    loader, started = getattr(cl, loader_name), time.perf_counter()
    try:
        loader(path)
        outcome = "Accepted."
    except (cl.ClusterlabError, MemoryError) as error:
        outcome = str(error) or "Out of memory."
    seconds = time.perf_counter() - started
    status = Path("/proc/self/status").read_text()
    return seconds, int(status.split("VmHWM:")[1].split()[0]) / 1000, outcome


def main() -> None:
    groups = {"read_table": TABLES, "quantize_image": IMAGES, "load": SAVED_ANALYSES}
    failed = False
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "input"
        for loader_name, inputs in groups.items():
            for name in (name for name in inputs if "".join(sys.argv[1:]) in name):
                path.write_bytes(inputs[name]())
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    try:
                        seconds, peak, outcome = pool.apply_async(
                            measure_load, (loader_name, path)
                        ).get(TIMEOUT_SECONDS)
                    except multiprocessing.TimeoutError:
                        seconds, peak, outcome = TIMEOUT_SECONDS, 0, "Out of time."
                failed |= "limit" not in outcome
                print(f"| {name} | {seconds:.1f} s | {peak:,.0f} MB | {outcome} |", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
