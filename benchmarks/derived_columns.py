"""CPU time of the search for derived columns on simulated tables, against pandas.read_csv.

Usage: python benchmarks/derived_columns.py
"""

import io
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from clusterlab.tables import as_table
from clusterlab.tables.inference.derived import find_derived_columns


def make_frame(row_count: int, column_count: int, has_derived: bool) -> pd.DataFrame:
    values = np.random.default_rng(0).lognormal(3, 0.5, (row_count, column_count)).round(2)
    if has_derived:
        values[:, -4:-1] = np.log(values[:, :3]).round(4)
        values[:, -1] = values[:, 3:6].sum(axis=1).round(2)
    return pd.DataFrame(values).add_prefix("m")


def main() -> None:
    for shape in ((5000, 2000), (1_000_000, 20)):
        for has_derived in (False, True):
            table = as_table(frame := make_frame(*shape, has_derived))
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame), file := io.BytesIO())
            start = time.process_time()
            derived = find_derived_columns(table.columns, table.frame)
            middle = time.process_time()
            pd.read_csv(io.BytesIO(file.getvalue()))
            ratio = (middle - start) / (time.process_time() - middle)
            print(
                f"{shape[0]:,} x {shape[1]:,}: {len(derived)} derived, "
                f"{middle - start:.2f} s, {ratio:.2f} times read_csv"
            )


if __name__ == "__main__":
    main()
