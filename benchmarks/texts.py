"""Quality and speed of clustering text, by word counts and by the default language model.

python benchmarks/texts.py quality FILE.csv:COLUMN_OF_GROUPS ...
python benchmarks/texts.py speed ROW_COUNT
"""

import argparse
import resource
import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.preparation import embedding_models, sentence_embedding
from clusterlab.runtime import blas, progress

SUBJECTS = "parcel invoice app staff battery refund room flight screen meal".split()  # noqa: SIM905
COMPLAINTS = ("was late", "is broken", "costs too much", "was lovely", "is confusing")
OPENINGS = ("", "I think ", "Sadly ", "Once again ", "To be honest ", "My wife says ", "Well ")
ENDINGS = ("on Monday", "last week", "this morning", "in March", "as usual", "for us", "today")
TOWNS = "Leeds York Bath Derby Hull Dover Perth Wells Ely Truro".split()  # noqa: SIM905


def measure_quality(arguments: list[str]) -> None:
    """Print the adjusted Rand index against the known groups, which the analysis never sees."""
    for argument in arguments:
        path, _, column = argument.rpartition(":")
        frame = pd.read_csv(path)
        groups = frame.pop(column)
        for model in (None, "default"):
            chosen, given = (
                cl.analyze(frame, k=k, embedding_model=model) for k in (None, groups.nunique())
            )
            print(
                f"{path} by {model or 'words'}: "
                f"{adjusted_rand_score(groups, chosen.clusters):.3f} with k chosen ({chosen.k}), "
                f"{adjusted_rand_score(groups, given.clusters):.3f} with k given ({given.k})"
            )
            print("  ", " | ".join(chosen.names))


def simulate_comments(row_count: int) -> pd.DataFrame:
    """Return `row_count` distinct comments of about ten words."""
    choices = OPENINGS, SUBJECTS, COMPLAINTS, ENDINGS, TOWNS, range(1, 100)
    shape = tuple(map(len, choices))
    codes = np.random.default_rng(0).choice(np.prod(shape), row_count, replace=False)
    parts = map(np.take, choices, np.unravel_index(codes, shape), strict=True)
    texts = ["{}the {} {} {} at {} {}".format(*row) for row in zip(*parts, strict=True)]
    return pd.DataFrame({"comment": texts})


def measure_speed(row_count: int) -> None:
    """Time the clusters and their names, and for comparison the model alone."""
    frame, report_times = simulate_comments(row_count), []
    cl.analyze(frame.tail(300), embedding_model=embedding_models.STATIC_MODEL.name).names  # noqa: B018
    start, cpu_start = time.perf_counter(), time.process_time()
    with progress.use_listener(lambda text, fraction: report_times.append(time.perf_counter())):
        analysis = cl.analyze(frame, embedding_model="default")
        names = analysis.names
    end, cpu_seconds = time.perf_counter(), time.process_time() - cpu_start
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    files = embedding_models.locate_model(embedding_models.select_default_model(row_count).name)
    sentence_embedding.embed_texts(files, frame["comment"].str.upper().tolist())  # Not cached.
    model_seconds = time.perf_counter() - end
    print(
        f"{row_count:,} comments in {len(names)} themes by {files.name}: {end - start:.1f} s "
        f"({cpu_seconds:.1f} s of CPU), {(end - start) / model_seconds:.1f} times the model alone; "
        f"{peak_bytes / 1e6:,.0f} MB; at most "
        f"{np.diff([start, *report_times, end]).max():.1f} s between progress reports"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("quality", "speed"))
    parser.add_argument("arguments", nargs="+")
    options = parser.parse_args()
    blas.limit_blas_threads()
    cl.download_embedding_model()
    if options.measure == "quality":
        measure_quality(options.arguments)
    else:
        measure_speed(int(options.arguments[0]))
