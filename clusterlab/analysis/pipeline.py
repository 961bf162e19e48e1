"""The analysis pipeline: preprocess the table, resolve the settings, fit, and label every row."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from clusterlab.analysis.clustering import fit_clustering
from clusterlab.analysis.learning.label_input import exclude_label_column, read_partial_labels
from clusterlab.analysis.learning.partial_labels import apply_partial_labels, has_conflicting_labels
from clusterlab.analysis.result import Analysis
from clusterlab.analysis.settings_resolution import resolve_settings
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData, PreprocessingConfig, prepare_table
from clusterlab.preparation.embedding_models import allow_downloads
from clusterlab.tables import Layout, Table, as_table, detect_panel


def analyze(
    data: Any,
    method: str = "auto",
    k: int | None = None,
    *,
    metric: str | None = None,
    p: float = 2.0,
    seed: int = 0,
    partial_labels: Any = None,
    **keywords: Any,
) -> Analysis:
    """Prepare a table and cluster its rows.

    Parameters
    ----------
    data : Table, DataFrame or array-like
        The rows. Use `read_table` for a file.
    method : str, default="auto"
        "kmeans", "kmedoids", "agglomerative", "divisive", "dbscan", "hdbscan", "spectral",
        "mixture", "fuzzy", "latent" or "smoothed"; "auto" chooses one, and the preparation too.
    k : int, optional
        The number of clusters. By default it is chosen.
    metric : str, optional
        The distance. By default, the one that suits the data.
    p : float, default=2.0
        The power of the "minkowski" distance.
    seed : int, default=0
        The seed of every random choice.
    partial_labels : str or Series, optional
        The known groups of some rows: the name of a partly filled column, or labels on the table's
        index. Labelled rows keep their labels, which name the clusters, and the others follow.
    **keywords
        `columns`, `scaling`, `gaps`, `weights`, `tame`, `whiten`, `scale_rows`, `components`,
        `set_aside` and `filters` say how the table is prepared, and `search=False` keeps "auto"
        from trying other preparations. `units`, such as `{"height_cm": 10}`, multiplies columns
        before scaling, as a change of unit does. `subset` gives the positions of the rows to
        cluster. `language`, `stem` and `extra_stop_words` say how a text is
        read. `embedding_model` ("default", a Hugging Face name or a directory) compares texts
        by meaning, and downloads that model if necessary. `window` says how far the "dtw"
        distance may shift a series. Any other keyword goes to the method.

    Returns
    -------
    Analysis
        The clusters, with their names and the verdict on them.

    Raises
    ------
    ClusterlabError
        If the data or a setting cannot be used; its text names the cause and the remedy.

    Examples
    --------
    >>> rows = [[0, 0], [0, 1], [9, 9], [9, 8], [8, 9]]
    >>> analyze(rows, method="agglomerative", linkage="single", k=2).clusters.tolist()
    [2, 2, 1, 1, 1]
    """
    settings_keywords = {"method": method, "k": k, "metric": metric, "p": p, "seed": seed}
    config, settings = split_keywords(settings_keywords | keywords)
    table = as_table(data)
    # Copy-on-write isolates these shallow copies from later changes to the caller's table.
    table = replace(table, frame=table.frame.copy(deep=False), typed=table.typed.copy(deep=False))
    if keywords.get("affinity") == "precomputed":
        table = table.with_layout(Layout.AFFINITIES)
    elif metric == "precomputed" and table.layout != Layout.AFFINITIES:
        table = table.with_layout(Layout.DISTANCES)
    elif metric == "dtw" and table.layout == Layout.RECORDS and not detect_panel(table):
        table = table.with_layout(Layout.SERIES)
    with allow_downloads():
        return analyze_table(table, config, settings, partial_labels)


def analyze_table(
    table: Table, config: PreprocessingConfig, settings: Settings, partial_labels: Any = None
) -> Analysis:
    """Cluster `table`, then refit to any `partial_labels`, which the verdict never sees."""
    if partial_labels is None:
        return run_analysis(prepare_table(table, config), settings)
    labels = read_partial_labels(table, partial_labels)
    prepared = prepare_table(exclude_label_column(table, partial_labels), config)
    analysis = run_analysis(prepared, settings)
    if analysis.prepared.columns != prepared.columns and has_conflicting_labels(analysis, labels):
        # The search kept only columns that do not tell the labeled groups apart.
        config = replace(config, columns=prepared.columns)
        analysis = run_analysis(prepare_table(prepared.table, config), settings)
    return apply_partial_labels(analysis, labels, settings.k)


def split_keywords(keywords: Mapping[str, Any]) -> tuple[PreprocessingConfig, Settings]:
    """Split the `keywords` of `analyze` into a preprocessing config and method settings."""
    remaining = dict(keywords)
    config_keywords = {
        field.name: remaining.pop(field.name)
        for field in fields(PreprocessingConfig)
        if field.name in remaining
    }
    settings_keywords = {
        name: remaining.pop(name)
        for name in ("method", "k", "metric", "p", "seed")
        if name in remaining
    }
    if any(
        config_keywords.get(name) == getattr(PreprocessingConfig, name)
        for name in ("whiten", "scale_rows")
    ):
        config_keywords.setdefault("search", False)  # An explicit default disables the search.
    return PreprocessingConfig.from_keywords(**config_keywords), Settings(
        **settings_keywords, options=tuple(remaining.items())
    )


def run_analysis(prepared: PreparedData, requested_settings: Settings) -> Analysis:
    """Cluster `prepared`, reusing the structures that earlier calls cached on it."""
    prepared, settings, choice = resolve_settings(prepared, requested_settings)
    clustering = fit_clustering(prepared, settings)
    return Analysis(_clustering=clustering, requested_settings=requested_settings, choice=choice)
