"""The result of an analysis."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import IO, Any

import numpy as np
import pandas as pd

from clusterlab.analysis import edit_history, row_queries, steering
from clusterlab.analysis.clustering import Clustering, LabeledFit, fit_clustering
from clusterlab.analysis.edits import Edit, Merge, MinClusterSize, Split, validate_cluster_number
from clusterlab.analysis.learning import partial_labels, refit
from clusterlab.analysis.partition import Partition
from clusterlab.analysis.prediction import RowPredictions, predict_rows
from clusterlab.analysis.row_edits import Learn
from clusterlab.analysis.tracking import TrackingResult, track_rows
from clusterlab.explanation.description import Description
from clusterlab.explanation.nouns import infer_row_noun, normalize_row_noun
from clusterlab.explanation.outcomes import resolve_event_level
from clusterlab.explanation.typing_tool import TypingTool
from clusterlab.explanation.weighting import compute_cluster_shares
from clusterlab.methods.numbering import to_model_labels
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData, PreprocessingConfig
from clusterlab.preparation.metric_selection import describe_metric_input
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.formatting import format_count
from clusterlab.selection.alternatives import find_distinct_labelings
from clusterlab.selection.automatic import Choice, choose_clustering, swap_alternative
from clusterlab.selection.tendency import Tendency
from clusterlab.selection.verdict import Verdict, VerdictEvaluator, VerdictSummary
from clusterlab.tables import Table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    """The clusters of a table, made by `analyze` or `load`.

    Instances are immutable: a rename or an edit returns a new one.

    Attributes
    ----------
    clusters : Series
        On the table's index: 1 to k, largest first; 0 for noise or a row that was left out.
    k : int
        The number of clusters.
    method : str
        The method that was run.
    columns : list of str
        The columns that were clustered.
    settings : Settings
        The settings that were run, with all unspecified values resolved.
    choice : Choice or None
        If the method was chosen automatically, `choice.reason` says why.
    names : tuple of str
        For clusters 1 to k, the custom name or else a suggested one.
    row_noun : str
        What the report and the slides call the rows, in the plural, such as "customers".
    sizes : ndarray of shape (k,)
        The number of rows in each cluster.
    shares : ndarray of shape (k,)
        Each cluster's fraction of the clustered rows, after any survey weights.
    outcome : DataFrame or None
        The table's outcome by cluster and for all rows, with its 95% limits.
    profile_table : DataFrame
        A line for each question: its figure in each cluster and in all rows, the indices, and 1
        or -1 where a cluster is significantly above or below the other rows.
    typing_tool : TypingTool or None
        The few columns that best recover the clusters: `table` gives the held-out accuracy for
        each number of them, and `place(frame)` the clusters of new rows.
    pinned_rows : Series
        The cluster of each row that was moved, confirmed or labelled.
    verdict : Verdict
        Whether the clusters are real: `level`, `headline`, `evidence`, `remedy`, and each
        cluster's `apart` and `stability`. It is computed on first use.
    notes : tuple of str
        Any sampling or editing that a reader should know of.
    prepared : PreparedData
        `prepared.receipt` says how the table was prepared.
    silhouettes : ndarray of shape (n_rows,)
        In the table's order; NaN for a row in no cluster.
    memberships : ndarray of shape (n_rows, k) or None
        For soft methods, in the table's order; NaN for a row that was left out.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> analysis.clusters.tolist(), analysis.sizes.tolist()
    ([1, 1, 1, 2, 2, 3], [3, 2, 1])
    """

    _clustering: Clustering
    """Private to `clusterlab.analysis`. Other layers read `partition` and `fit`."""
    requested_settings: Settings
    choice: Choice | None
    """The record of the automatic method selection, or None if the method was specified."""
    custom_names: Mapping[int, str] = field(default_factory=dict)
    palette_indices: tuple[int, ...] = ()
    names_before_edits: Mapping[int, Mapping[int, str]] = field(default_factory=dict)
    """The custom names before each edit, keyed by edit index."""
    top_two: bool = False
    """Whether rating scales are summarized by top-two-box proportions instead of means."""
    outcome_event: str = ""
    """The level of a categorical outcome whose share is reported; empty for the default."""
    custom_row_noun: str = ""
    """The plural noun that the user gave the rows; empty for the inferred one."""
    has_quotes: bool = True
    """Whether `description` quotes typical texts. Only `export.redaction` switches it off."""

    def __repr__(self) -> str:
        return f"<Analysis: {self._summary}>"

    def _repr_html_(self) -> str:
        """Render a notebook summary. Include the verdict only if it is already computed."""
        numbers = pd.RangeIndex(1, self.k + 1, name="cluster")
        clusters = pd.DataFrame({"name": self.names, "rows": self.sizes}, numbers)
        verdict = (
            self.verdict_summary.headline
            if self.has_verdict
            else "See .verdict for how real they are."
        )
        summary = escape(f"{self.table.name}: {self._summary}. {verdict}")
        table = clusters.to_html(max_rows=20, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{summary}</p>{table}</div>'

    @property
    def _summary(self) -> str:
        return (
            f"{format_count(self.k, 'cluster')} in {format_count(len(self.table), 'row')} by "
            f"{self.method}"
        )

    @property
    def partition(self) -> Partition:
        """Internal: the current clusters, including edits, in the order of `prepared.rows`."""
        return self._clustering.partition

    @property
    def fit(self) -> LabeledFit:
        """Internal: the fitted model, its training rows and its labels before any edit."""
        return self._clustering.fit

    @property
    def prepared(self) -> PreparedData:
        return self._clustering.prepared

    @property
    def settings(self) -> Settings:
        """`requested_settings` with all unspecified values resolved."""
        return self._clustering.settings

    @property
    def requested_config(self) -> PreprocessingConfig:
        """The requested preprocessing; automatic selection may have used a different one."""
        return (self.choice and self.choice.requested_config) or self.prepared.config

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self._clustering.edits

    @property
    def cache(self) -> LRUCache:
        return self._clustering.cache

    @property
    def table(self) -> Table:
        return self.prepared.table

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def columns(self) -> list[str]:
        return list(self.prepared.columns)

    @property
    def sizes(self) -> IntArray:
        """The row counts of clusters 1 to k."""
        return _make_read_only_view(self.partition.sizes)

    @property
    def shares(self) -> FloatArray:
        return compute_cluster_shares(self.prepared, self.partition.labels)

    @property
    def description(self) -> Description:
        """Internal: the cluster cards, profile and outcome that pages and exports display."""
        options = self.top_two, self.outcome_event, self.has_quotes
        return self.cache.get_or_compute(
            ("description", *options),
            lambda: Description(self.prepared, self.partition.labels, *options),
        )

    @property
    def outcome(self) -> pd.DataFrame | None:
        return None if (outcome := self.description.outcome) is None else outcome.frame

    @property
    def profile_table(self) -> pd.DataFrame:
        return self.description.crosstab.to_frame(self.names)

    @property
    def typing_tool(self) -> TypingTool | None:
        return self.description.typing_tool

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def unedited_k(self) -> int:
        """The number of clusters before any edit."""
        return len(self._clustering.without_edits().partition.sizes)

    @property
    def clusters(self) -> pd.Series:
        """On the table's index: 1 to k, or 0 for a row in no cluster (noise, or left out)."""
        clusters = self.partition.get_table_labels()
        return pd.Series(clusters, self.table.frame.index, name="cluster")

    @property
    def memberships(self) -> FloatArray | None:
        """Soft methods only: shape (table rows, k), summing to 1; NaN for a row left out."""
        memberships = self.prepared_memberships
        return (
            None
            if memberships is None
            else _make_read_only_view(self.partition.to_table_order(memberships))
        )

    @property
    def prepared_memberships(self) -> FloatArray | None:
        """Internal: `memberships` in the order of `prepared.rows`."""
        return self._clustering.memberships

    def remap_memberships(self, model_memberships: FloatArray | None) -> FloatArray | None:
        """Map the columns of `model_memberships` to clusters 1 to k; None after a manual split."""
        return self._clustering.remap_memberships(model_memberships)

    @property
    def silhouettes(self) -> FloatArray:
        """For each row of the table; NaN for a row in no cluster. Estimated in a large table."""
        return _make_read_only_view(self.partition.to_table_order(self.partition.silhouettes))

    @property
    def verdict(self) -> Verdict:
        """Whether the clusters are real; `stability` runs over clusters 1 to k."""
        return self.cache.get_or_compute("verdict", lambda: self._verdict_evaluator.verdict)

    @property
    def verdict_summary(self) -> VerdictSummary:
        """The verdict's level and headline, which are often much faster to compute than its
        evidence.
        """
        if "verdict" in self.cache:
            return self.verdict
        return self.cache.get_or_compute("finding", lambda: self._verdict_evaluator.summary)

    @property
    def _verdict_evaluator(self) -> VerdictEvaluator:
        def build_evaluator() -> VerdictEvaluator:
            is_pick = self.choice is not None and not self.choice.is_alternative
            return VerdictEvaluator(
                self.prepared,
                self.settings,
                to_model_labels(self.partition.labels),
                is_searched=is_pick and self.requested_settings.k is None and not self.edits,
                has_screened_columns=self.requested_config.columns != self.prepared.config.columns,
            )

        return self.cache.get_or_compute("verdict evaluator", build_evaluator)

    @property
    def tendency(self) -> Tendency:
        """Internal: the cluster tendency statistics on which the verdict is based."""
        return self._verdict_evaluator.tendency

    @property
    def has_verdict(self) -> bool:
        """Whether `verdict_summary` is already cached."""
        return "verdict" in self.cache or "finding" in self.cache

    @property
    def notes(self) -> tuple[str, ...]:
        """Notes on sampling, fitting and manual edits."""
        fitted_count, row_count = len(self.fit.rows), len(self.prepared.rows)
        sampling_note = (
            f"The method was fitted on a random sample of {fitted_count:,} of the {row_count:,} "
            "rows, and "
            "the others were placed by it. Its radii, sizes and heights refer to the sample."
        )
        notes = [sampling_note] if fitted_count < row_count else []
        notes += describe_metric_input(self.prepared, self.partition.space.metric)
        return (*notes, *self.fit.model.notes, *self.edit_notes)

    @property
    def edit_notes(self) -> tuple[str, ...]:
        """One sentence per edit, with the cluster names at that time, since edits renumber
        clusters.
        """
        return edit_history.format_edit_notes(self)

    @property
    def names(self) -> tuple[str, ...]:
        """For clusters 1 to k: the custom name, else the suggested name."""
        return tuple(
            self.custom_names.get(n, name) for n, name in enumerate(self.suggested_names, 1)
        )

    @property
    def suggested_names(self) -> tuple[str, ...]:
        return self.cache.get_or_compute(
            "names", lambda: edit_history.suggest_names_by_stage(self)[-1]
        )

    @property
    def row_noun(self) -> str:
        return self.custom_row_noun or infer_row_noun(self.prepared)

    @property
    def colors(self) -> tuple[int, ...]:
        """The zero-based palette index of each of clusters 1 to k."""
        return self.palette_indices or tuple(range(self.k))

    def renamed(self, names: Mapping[int, str]) -> Analysis:
        """Set custom cluster names.

        Parameters
        ----------
        names : mapping of int to str
            New names by cluster number. An empty name restores the suggested one.

        Returns
        -------
        Analysis
            A new analysis with the same clusters.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.renamed({1: "Small"}).names[0]
        'Small'
        """
        for number in names:
            validate_cluster_number(self.partition.labels, number)
        custom_names = {
            int(n): str(name).strip() for n, name in {**self.custom_names, **names}.items()
        }
        return replace(self, custom_names={n: name for n, name in custom_names.items() if name})

    def with_top_two(self, top_two: bool = True) -> Analysis:
        """Describe each battery of ratings by the proportion in its top two answers.

        Parameters
        ----------
        top_two : bool, default=True
            False restores the means.

        Returns
        -------
        Analysis
            A new analysis with the same clusters.

        Examples
        --------
        >>> import clusterlab as cl
        >>> ratings = [[1, 2, 1], [2, 1, 3], [4, 5, 5], [5, 3, 4], [5, 4, 4]]
        >>> analysis = cl.analyze(ratings, "kmeans", k=2).with_top_two()
        >>> analysis.profile_table["All rows"].tolist()
        [0.6, 0.4, 0.6]
        """
        return replace(self, top_two=bool(top_two))

    def with_outcome_event(self, level: str | None) -> Analysis:
        """Report the share of `level` as the outcome.

        Parameters
        ----------
        level : str or None
            A level of the outcome column, which must hold categories. None restores the default.

        Returns
        -------
        Analysis
            A new analysis with the same clusters.

        Examples
        --------
        >>> import clusterlab as cl
        >>> table = cl.read_table(b"x,end\\n1.5,Won\\n2.5,Won\\n8.5,Lost\\n9.5,Won\\n8.25,Lost\\n")
        >>> analysis = cl.analyze(table.with_roles({"end": "outcome"}), "kmeans", k=2)
        >>> analysis.with_outcome_event("Won").outcome.iloc[-1, 0].item()
        0.6
        """
        event = "" if level is None else resolve_event_level(self.prepared, level)
        return replace(self, outcome_event=event)

    def with_row_noun(self, noun: str | None) -> Analysis:
        """Set what the report and the slides call the rows.

        Parameters
        ----------
        noun : str or None
            In the plural, such as "customers". None or "" restores the noun taken from the table.

        Returns
        -------
        Analysis
            A new analysis with the same clusters.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.row_noun, analysis.with_row_noun("shops").row_noun
        ('rows', 'shops')
        """
        return replace(self, custom_row_noun=normalize_row_noun(noun))

    def with_edit(self, edit: Edit) -> Analysis:
        """Apply `edit`, and record it unless it is a no-op."""
        return edit_history.apply_edit(self, edit)

    def merged(self, first: int, second: int, *more: int) -> Analysis:
        """Merge two or more clusters. Their custom names are concatenated.

        Parameters
        ----------
        first, second, *more : int
            The cluster numbers.

        Returns
        -------
        Analysis
            A new analysis, with the clusters numbered by size again.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.merged(1, 2).sizes.tolist()
        [5, 1]
        """
        merged, labels = self.with_edit(Merge(first, second)), self.partition.labels
        for number in more:  # Each merge renumbers the clusters, so track one row of each.
            validate_cluster_number(labels, number)
            rows = [(labels == first).argmax(), (labels == number).argmax()]
            merged = merged.with_edit(Merge(*merged.partition.labels[rows].tolist()))
        return merged

    def split(self, cluster: int) -> Analysis:
        """Divide one cluster in two.

        Parameters
        ----------
        cluster : int
            The cluster number.

        Returns
        -------
        Analysis
            A new analysis, with the clusters numbered by size again.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.split(1).sizes.tolist()
        [2, 2, 1, 1]
        """
        return self.with_edit(Split(cluster))

    def with_smallest_size(self, rows: int) -> Analysis:
        """Merge each cluster with fewer than `rows` rows into its nearest larger cluster.

        Parameters
        ----------
        rows : int
            The minimum cluster size.

        Returns
        -------
        Analysis
            A new analysis, with the clusters numbered by size again.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.with_smallest_size(2).sizes.tolist()
        [3, 3]
        """
        return self.with_edit(MinClusterSize(rows))

    move_rows = steering.move_rows
    confirm_rows = steering.confirm_rows
    analyze_subset = steering.analyze_subset
    with_subclusters = steering.with_subclusters
    explain_row = row_queries.explain_row
    find_similar_rows = row_queries.find_similar_rows
    describe_rows = row_queries.describe_rows
    learn = refit.learn
    suggest_rows = refit.suggest_rows
    with_labels = partial_labels.with_labels

    @property
    def can_learn(self) -> bool:
        """Whether there are pinned rows in clusters, and edits that `learn` has not followed."""
        return refit.can_learn(self)

    @property
    def learned_rows(self) -> pd.Index:
        """The index labels of the rows that the last edit changed, if it was learned."""
        edit = self.edits[-1] if self.edits else None
        return self.table.frame.index[list(edit.rows) if isinstance(edit, Learn) else []]

    @property
    def learned_change_count(self) -> int | None:
        """The number of `learned_rows`, or None unless the last edit was learned."""
        edit = self.edits[-1] if self.edits else None
        return edit.changed_count if isinstance(edit, Learn) else None

    @property
    def pinned_rows(self) -> pd.Series:
        """The cluster of each row that was moved, confirmed or labelled, in the table's order."""
        return self.clusters[self.pinned_mask]

    @property
    def pinned_mask(self) -> BoolArray:
        """Internal: for each row of the table, whether it is among `pinned_rows`."""
        return self.partition.to_table_order(self._clustering.is_pinned, False)

    def unedited(self) -> Analysis:
        """Undo all edits, such as merges, splits, moves and what was learned from them.

        Returns
        -------
        Analysis
            A new analysis, with the clusters numbered by size again.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.merged(1, 2).unedited().k
        3
        """
        return self.with_first_edits(0)

    def with_first_edits(self, edit_count: int) -> Analysis:
        """Undo all but the first `edit_count` edits, and restore the affected clusters' names."""
        return edit_history.truncate_edits(self, edit_count)

    def get_alternatives(self) -> list[Analysis]:
        """Find other likely ways to divide the same rows.

        Returns
        -------
        list of Analysis
            Up to five, each with an adjusted Rand index below 0.8 against this analysis and the
            others. `choice.title` says what each separates. If the method was automatic and k was
            given, they have that k.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]])
        >>> [other.k != analysis.k for other in analysis.get_alternatives()]
        [True]
        """
        automatic = self
        if self.choice is None:
            requested = replace(self.requested_settings, method="auto", k=None, options=())
            automatic = _analyze_choice(*choose_clustering(self.prepared, requested), requested)
        assert automatic.choice is not None
        analyses = [self] if automatic is self else [self, automatic]
        analyses += map(automatic.with_alternative, range(len(automatic.choice.alternatives)))
        indices = find_distinct_labelings([other.clusters.to_numpy() for other in analyses])
        return [analyses[index] for index in indices]

    def with_alternative(self, index: int) -> Analysis:
        """Internal: fit `choice.alternatives[index]`, which then lists this result instead."""
        assert self.choice is not None
        prepared, choice = swap_alternative(self.prepared, self.choice, self.fit.raw_labels, index)
        return _analyze_choice(prepared, choice, self.requested_settings)

    def assign(self, new_table: Any) -> pd.DataFrame:
        """Assign new rows to these clusters, with the preprocessing of the training rows.

        Parameters
        ----------
        new_table : path, Table, DataFrame, array-like or dict
            Rows with the clustered columns; a dict is one row. If the training table was reshaped
            from a log, a new log is accepted too.

        Returns
        -------
        DataFrame
            On the new rows' index: "cluster", "cluster name", "fits" (False for a row that is
            like none of the clusters), any memberships, and "nearest known row".

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> analysis.assign([[0.3], [5.0]])["cluster"].tolist()
        [1, 2]
        """
        return self.predict_rows(new_table).frame

    def predict_rows(self, new_table: Any, neighbor_count: int = 1) -> RowPredictions:
        """Internal: `assign`, with the parsed rows and their `neighbor_count` nearest rows."""
        return predict_rows(self._clustering, self.names, new_table, neighbor_count)

    def track(self, new_table: Any, *, complete: bool | None = None) -> TrackingResult:
        """Assign the rows of `new_table`, and compare them by id with the training rows.

        Parameters
        ----------
        new_table : path, Table, DataFrame or array-like
            As for `assign`.
        complete : bool, optional
            Whether `new_table` lists everyone, so that an absent id has left. By default, it does
            if it has at least half of the known ids.

        Returns
        -------
        TrackingResult
            `rows` is the result of `assign`. `moves` says by id who stayed, moved, joined and left,
            and is None if no ids match. `warning` says how the rows have changed, or is empty.

        Examples
        --------
        >>> import clusterlab as cl
        >>> last = cl.read_table(b"name,spend\\nAnn,1.5\\nBo,2.5\\nCy,9.5\\nDi,8.5\\n")
        >>> update = cl.analyze(last, "kmeans", k=2).track(b"name,spend\\nAnn,9.0\\nBo,2.0\\n")
        >>> update.moves["change"].tolist()
        ['moved', 'stayed', 'left', 'left']
        """
        return track_rows(self._clustering, self.names, new_table, complete)

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write a `.clusterlab` file, which holds the table's data too.

        Parameters
        ----------
        path : str, path or binary file
            The destination. An existing file is replaced atomically.

        Examples
        --------
        >>> import clusterlab as cl
        >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
        >>> import io
        >>> analysis.save(file := io.BytesIO())
        >>> cl.load(file.getvalue()).k
        3
        """
        from clusterlab.analysis.serialization import save_analysis  # It imports this module.

        save_analysis(self, path)


def _make_read_only_view(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view


def _analyze_choice(prepared: PreparedData, choice: Choice, requested: Settings) -> Analysis:
    clustering = fit_clustering(prepared, choice.settings)
    return Analysis(_clustering=clustering, requested_settings=requested, choice=choice)
