"""Plot each latent class's answer probabilities for the questions that differ most."""

from collections.abc import Iterator

import numpy as np
import plotly.graph_objects as go

from clusterlab.figures.data_tables import attach_data_table, tabulate_by_cluster
from clusterlab.figures.style import (
    SEQUENTIAL,
    Legend,
    build_labeled_axis,
    create_figure,
    escape_text,
)
from clusterlab.methods.latent_class import MAX_SCALE_LEVELS
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.formatting import format_value

_MAX_ROWS, _MAX_ANNOTATED_CLUSTERS = 22, 10
_SAMPLE_SIZE = 20_000


def plot_answer_heatmap(
    prepared: PreparedData, memberships: FloatArray, legend: Legend
) -> go.Figure | None:
    """Plot answer probabilities, with one row for a binary question. Return None if none apply."""
    questions = sorted(
        _generate_answer_probabilities(prepared, memberships),
        key=lambda question: -np.ptp(question[1], axis=1).max(),
    )
    answers: list[tuple[str, str]] = []
    blocks = []
    for names, probabilities in questions:
        if not answers or len(answers) + len(names) <= _MAX_ROWS:
            answers += names[:_MAX_ROWS]
            blocks.append(probabilities[:_MAX_ROWS])
    if not blocks:
        return None
    labels = [f"{escape_text(name, 26)}: {escape_text(text, 20)}" for name, text in answers]
    clusters = range(1, memberships.shape[1] + 1)
    trace = {
        "type": "heatmap",
        "z": np.vstack(blocks),
        "texttemplate": "%{z:.0%}" if len(clusters) <= _MAX_ANNOTATED_CLUSTERS else "",
        "text": [
            [f"{legend.format_name(cluster)}<br>{label}" for cluster in clusters]
            for label in labels
        ],
        "hovertemplate": "%{text}: %{z:.0%}<extra></extra>",
        "colorscale": SEQUENTIAL,
        "zmin": 0,
        "zmax": 1.6,
        "showscale": False,
        "xgap": 2,
        "ygap": 1,
    }
    headers = [
        f'<span style="color:{legend.get_color(cluster)}">●</span> {cluster}'
        for cluster in clusters
    ]
    figure = create_figure(
        [trace],
        xaxis=build_labeled_axis(headers) | {"side": "top", "tickangle": 0},
        yaxis=build_labeled_axis(labels) | {"autorange": "reversed"},
        margin={"l": 8, "r": 8, "t": 58, "b": 8},  # The plot's tools stay above the headings.
    )
    keys = {"question": [name for name, _ in answers], "answer": [text for _, text in answers]}
    return attach_data_table(
        figure, lambda: tabulate_by_cluster(legend, clusters, keys, {"share": np.vstack(blocks).T})
    )


def _generate_answer_probabilities(
    prepared: PreparedData, memberships: FloatArray
) -> Iterator[tuple[list[tuple[str, str]], FloatArray]]:
    """Yield the (question, answer) pairs of each question, and their proportions in each class."""
    sample_slice = slice(None, None, 1 + len(memberships) // _SAMPLE_SIZE)
    for input_column, column in zip(
        prepared.transform.inputs, prepared.get_raw_values(sample_slice).T, strict=True
    ):
        values = np.unique(column[~np.isnan(column)])
        if input_column.is_text or (input_column.is_number and len(values) > MAX_SCALE_LEVELS):
            continue
        levels = input_column.levels or prepared.table.column(input_column.name).levels
        answers = [levels[int(value)] if levels else format_value(value) for value in values]
        counts = (column == values[:, None]) @ memberships[sample_slice]
        start = int(len(values) == 2)
        pairs = [(input_column.name, answer) for answer in answers]
        yield pairs[start:], (counts / counts.sum(axis=0).clip(1e-12))[start:]
