"""Plot the profile heat map, column separation and per-cluster distributions."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.explanation.profiles import ALL_ROWS, Profile
from clusterlab.explanation.traits import TraitType, format_percent
from clusterlab.figures.data_tables import attach_data_table, tabulate_by_cluster
from clusterlab.figures.style import (
    ACCENT,
    DIVERGING,
    GRAY,
    SEQUENTIAL,
    Legend,
    build_labeled_axis,
    create_figure,
    escape_text,
    to_rgba,
)

MAX_ROWS = 24
MAX_CLUSTERS = 30
_MAX_ANNOTATED_LEVELS = 14
_MIN_CELL_CHARACTERS = 10
_ROW_HEIGHT, _HEADING_HEIGHT = 27, 90
_MAX_EFFECT = 1.6
_COLOR_RANGE_FACTOR = 1.35
"""Widens the color range so that the darkest color is unused and cell text stays legible."""
_CELL_FONT = {"size": 12, "color": "#111"}
_BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def plot_profile_heatmap(
    profile: Profile, legend: Legend, width_characters: int = 120
) -> go.Figure:
    """Plot the typical values of the best-separating traits, colored by effect size.

    Clusters that do not fit in `width_characters` wrap to another block below.
    """
    traits, clusters = profile.rank_traits(max_levels=3)[:MAX_ROWS], _get_plotted_clusters(profile)
    block_count = max(-(-len(clusters) // (width_characters // _MIN_CELL_CHARACTERS - 1)), 1)
    clusters_per_block = max(-(-len(clusters) // block_count), 1)
    blocks = [
        clusters[index : index + clusters_per_block]
        for index in range(0, max(len(clusters), 1), clusters_per_block)
    ]
    body_height, block_height = (
        _ROW_HEIGHT * len(traits),
        _ROW_HEIGHT * len(traits) + _HEADING_HEIGHT,
    )
    height, traces, axes = block_height * len(blocks) - _HEADING_HEIGHT or 1, [], {}
    for index, block in enumerate(blocks):
        axis_suffix, top = index + 1 if index else "", 1 - index * block_height / height
        cells = _build_profile_trace(profile, legend, traits, block)
        traces.append(
            cells
            | {"xaxis": f"x{axis_suffix}", "yaxis": f"y{axis_suffix}", "showscale": index == 0}
        )
        headers = [
            legend.format_heading(cluster, width_characters // (clusters_per_block + 1))
            for cluster in block
        ]
        axes[f"xaxis{axis_suffix}"] = build_labeled_axis([*headers, ALL_ROWS]) | {
            "side": "top",
            "tickangle": 0,
            "anchor": f"y{axis_suffix}",
            "range": [-0.5, clusters_per_block + 0.5],
        }
        axes[f"yaxis{axis_suffix}"] = build_labeled_axis(
            [_format_trait_label(profile, trait) for trait in traits]
        ) | {
            "autorange": "reversed",
            "anchor": f"x{axis_suffix}",
            "domain": [max(top - body_height / height, 0), top],
        }
    figure = create_figure(traces, height=max(height + _HEADING_HEIGHT + 10, 200), **axes)

    def build_data_table() -> pd.DataFrame:
        keys = {
            "column": [profile.traits[index].label for index in traits],
            "statistic": [profile.get_statistic_name(index) for index in traits],
        }
        values = {
            "value": profile.typical[np.ix_(clusters, traits)],
            "shown as": np.array([[profile.format_value(i, n) for i in traits] for n in clusters]),
            "value in all rows": np.tile(profile.overall[traits], (len(clusters), 1)),
        }
        return tabulate_by_cluster(legend, clusters, keys, values)

    return attach_data_table(figure, build_data_table)


def _build_profile_trace(
    profile: Profile, legend: Legend, traits: list[int], clusters: list[int]
) -> dict[str, Any]:
    labels = [_format_trait_label(profile, trait_index) for trait_index in traits]
    headers = [*map(legend.format_name, clusters), ALL_ROWS]
    texts = [
        [
            escape_text(profile.format_value(trait_index, cluster), 20)
            for cluster in [*clusters, None]
        ]
        for trait_index in traits
    ]
    hover_texts = [
        [
            f"{header}<br>{label}<br>{profile.get_statistic_name(trait_index)}: {cell}"
            for header, cell in zip(headers, row_texts, strict=True)
        ]
        for trait_index, label, row_texts in zip(traits, labels, texts, strict=True)
    ]
    effects = profile.effects[np.ix_(clusters, traits)].T
    colorbar = {"tickvals": [-_MAX_EFFECT, 0, _MAX_EFFECT], "ticktext": ["Low", "Usual", "High"]}
    return {
        "type": "heatmap",
        "z": np.pad(effects.clip(-_MAX_EFFECT, _MAX_EFFECT), ((0, 0), (0, 1))),
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": _CELL_FONT,
        "hovertext": hover_texts,
        "hoverinfo": "text",
        "colorscale": DIVERGING,
        "zmin": -_COLOR_RANGE_FACTOR * _MAX_EFFECT,
        "zmax": _COLOR_RANGE_FACTOR * _MAX_EFFECT,
        "xgap": 2,
        "ygap": 2,
        "colorbar": colorbar
        | {"thickness": 10, "lenmode": "pixels", "len": 120, "y": 1, "yanchor": "top"},
    }


def plot_separation(profile: Profile) -> go.Figure:
    """Plot the columns ranked by their between-cluster fraction of variance."""
    ranked = list(profile.separation.items())[:MAX_ROWS]
    titles = {trait.column: trait.short_title or trait.column for trait in profile.traits}
    bars = []
    for is_clustered, title, color in (
        (True, "Used to cluster", ACCENT),
        (False, "Describes only", GRAY),
    ):
        indices = [
            index
            for index, (name, _) in enumerate(ranked)
            if (name in profile.clustered_columns) == is_clustered
        ]
        fractions = [ranked[index][1] for index in indices]
        bars.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": title,
                "x": fractions,
                "y": indices,
                "width": 0.75,
                "marker": {"color": color},
                "text": [escape_text(format_percent(fraction)) for fraction in fractions],
                "textposition": "outside",
                "cliponaxis": False,
                "hoverinfo": "skip",
            }
        )
    figure = create_figure(
        bars,
        barmode="overlay",
        xaxis={"tickformat": ".0%", "range": [0, 1.1]},
        yaxis=build_labeled_axis([escape_text(titles[name], 30) for name, _ in ranked])
        | {"range": [len(ranked) - 0.5, -0.5], "ticklabelstandoff": 6},
        height=130 + 22 * len(ranked),
    )
    records = [(name, name in profile.clustered_columns, fraction) for name, fraction in ranked]
    headers = ["column", "used to cluster", "share between clusters"]
    return attach_data_table(figure, lambda: pd.DataFrame(records, columns=headers))


def plot_distribution(profile: Profile, legend: Legend, column: str) -> go.Figure:
    """Plot `column` by cluster: box plots for numbers, proportions for levels and words."""
    traits, clusters = profile.find_trait_indices(column), _get_plotted_clusters(profile)
    if profile.sample.sizes[0] and len(legend.names) == len(clusters):
        clusters.append(0)
    first_trait = profile.traits[traits[0]]
    if first_trait.form == TraitType.STEP:
        step_indicators = profile.values[traits] == np.arange(len(first_trait.steps))[:, None]
        proportions = profile.sample.sum_by_group(step_indicators) / profile.counts[:, traits].clip(
            1
        )
        figure = _plot_proportions(proportions[clusters], list(first_trait.steps), legend, clusters)
    elif first_trait.is_share:
        traits = traits[:MAX_ROWS]
        levels = [profile.traits[trait_index].level for trait_index in traits]
        figure = _plot_proportions(
            profile.means[np.ix_(clusters, traits)], levels, legend, clusters
        )
    else:
        figure = _plot_boxes(profile, legend, traits[0], clusters)
    names = [
        f"{legend.format_swatch(cluster)} {legend.format_name(cluster)}" for cluster in clusters
    ]
    figure.update_layout(
        yaxis=build_labeled_axis(names) | {"range": [len(names) - 0.5, -0.5]},
        height=int(np.clip(90 + 48 * len(clusters), 220, 90 + max(22 * len(clusters), 330))),
    )
    return figure


def _plot_boxes(
    profile: Profile, legend: Legend, trait_index: int, clusters: list[int]
) -> go.Figure:
    trait, quantiles = (
        profile.traits[trait_index],
        profile.compute_quantiles(np.array([trait_index]), _BOX_QUANTILES)[clusters, :, 0],
    )
    is_date = trait.form == TraitType.DATE
    boxes = [
        dict(
            zip(
                ("lowerfence", "q1", "median", "q3", "upperfence"),
                box_quantiles[:, None],
                strict=True,
            )
        )
        | {
            "type": "box",
            "orientation": "h",
            "y": [index],
            "name": legend.format_name(cluster),
            "line": {"color": legend.get_color(cluster), "width": 1.5},
            "fillcolor": to_rgba(legend.get_color(cluster), 0.3),
            "hoverinfo": "x",
        }
        for index, (cluster, box_quantiles) in enumerate(
            zip(clusters, quantiles * (86_400_000 if is_date else 1), strict=True)
        )
        if np.isfinite(box_quantiles).all()
    ]
    low, high = np.fmin.reduce(quantiles[:, 0]), np.fmax.reduce(quantiles[:, -1])
    use_log_scale = (
        trait.form == TraitType.AMOUNT and profile.uses_median[trait_index] and 0 < 30 * low < high
    )
    title = escape_text(trait.column_title, 60) + (" (logarithmic scale)" if use_log_scale else "")
    axis: dict[str, Any] = {"title": {"text": title}, "showgrid": True}
    if is_date:
        axis["type"] = "date"
    elif trait.period:  # The axis starts at the cut point and passes through 0.
        ticks = np.arange(17) * trait.period / 8
        axis |= {"tickvals": ticks, "ticktext": list(map(trait.format_value, ticks))}
    elif use_log_scale:
        axis |= {"type": "log", "dtick": 1 if high > 1000 * low else "D2", "tickformat": ",~r"}

    def build_data_table() -> pd.DataFrame:
        keys = {"quantile": _BOX_QUANTILES}
        values = pd.to_datetime(quantiles.ravel(), unit="D").to_numpy() if is_date else quantiles
        return tabulate_by_cluster(legend, clusters, keys, {trait.column: values})

    return attach_data_table(create_figure(boxes, xaxis=axis, showlegend=False), build_data_table)


def _plot_proportions(
    proportions: np.ndarray, levels: list[str], legend: Legend, clusters: list[int]
) -> go.Figure:
    names = [escape_text(level, 24) for level in levels]
    trace = {
        "type": "heatmap",
        "z": proportions,
        "texttemplate": "%{z:.0%}" if len(levels) <= _MAX_ANNOTATED_LEVELS else "",
        "textfont": _CELL_FONT,
        "hovertemplate": "%{y}<br>%{x}: %{z:.0%}<extra></extra>",
        "colorscale": ((0.0, DIVERGING[1][1]), SEQUENTIAL[-1]),
        "zmin": 0,
        "zmax": _COLOR_RANGE_FACTOR * np.nanmax(proportions, initial=0.01),
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return attach_data_table(
        create_figure([trace], xaxis=build_labeled_axis(names)),
        lambda: tabulate_by_cluster(legend, clusters, {"level": levels}, {"share": proportions}),
    )


def _get_plotted_clusters(profile: Profile) -> list[int]:
    return list(range(1, min(profile.k, MAX_CLUSTERS) + 1))


def _format_trait_label(profile: Profile, trait_index: int) -> str:
    trait = profile.traits[trait_index]
    remarks = (
        ["median"] if profile.uses_median[trait_index] and trait.form == TraitType.AMOUNT else []
    )
    remarks += [] if trait.column in profile.clustered_columns else ["describes only"]
    title = trait.label if len(trait.title) > 48 else trait.title
    return escape_text(title, 48) + (f" <i>({', '.join(remarks)})</i>" if remarks else "")
