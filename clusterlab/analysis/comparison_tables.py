"""The results of the Compare page, as public functions."""

from dataclasses import asdict, dataclass, fields

import pandas as pd

from clusterlab.analysis.comparison import Grouping, compare_groupings
from clusterlab.analysis.prediction import map_labels_to_names
from clusterlab.analysis.result import Analysis
from clusterlab.analysis.trials import Trial, TrialRunner, TrialScores, build_trial_settings
from clusterlab.analysis.validation import validate_analysis
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Kind, Table


@dataclass(frozen=True, eq=False)
class ClusterComparison:
    """The result of `compare_clusters`, which documents these attributes."""

    scores: pd.Series
    crosstab: pd.DataFrame
    mismatches: pd.DataFrame


def compare_clusters(analysis: Analysis, reference: Analysis | str) -> ClusterComparison:
    """Compare the clusters with those of another analysis, or with known groups.

    Rows that are left out or blank on either side are skipped. Noise counts as one more group.

    Parameters
    ----------
    analysis : Analysis
        The clusters to compare.
    reference : Analysis or str
        An analysis of the same rows in the same order, or the name of a column of known groups.

    Returns
    -------
    ClusterComparison
        `scores` is a Series of "adjusted_rand", "mutual_information" (normalised), "homogeneity",
        "completeness" and "v_measure". `crosstab` counts the rows by cluster number (index) and
        by the cluster number or value of `reference` (columns). `mismatches` has the same two
        labels, "cluster" and "reference", on the table's index: for an analysis, of the rows that
        moved; for known groups, of the rows that are noise or differ from the majority.

    Raises
    ------
    ClusterlabError
        If the column does not exist, or the two analyses are of different rows.

    Examples
    --------
    >>> import clusterlab as cl
    >>> table = cl.read_table(b"x,size\\n0.1,S\\n0.2,S\\n0.4,S\\n5.1,S\\n5.2,L\\n6.3,L\\n")
    >>> analysis = cl.analyze(table, "kmeans", k=2, columns=["x"])
    >>> cl.compare_clusters(analysis, "size").mismatches.index.tolist()
    [3]
    >>> cl.compare_clusters(analysis.split(2), analysis).crosstab.shape
    (3, 2)
    """
    validate_analysis(analysis)
    if isinstance(reference, Analysis):
        _validate_same_rows(analysis.table, reference.table)
        grouping = Grouping.from_analysis(reference)
        reference_labels = grouping.labels
    elif isinstance(reference, str):
        grouping = Grouping.from_column(analysis.table, analysis.table.column(reference).name)
        reference_labels = map_labels_to_names(grouping.labels.clip(0), grouping.names)
    else:
        raise ClusterlabError(
            f"`reference` is of type {type(reference).__name__}. Give an Analysis, or the name of "
            "a column of known groups."
        )
    comparison = compare_groupings(grouping, Grouping.from_analysis(analysis))
    labels = pd.DataFrame(
        {"cluster": comparison.after.labels, "reference": reference_labels},
        analysis.table.frame.index,
    )
    mismatched_rows = (
        comparison.misclassified_rows if isinstance(reference, str) else comparison.moved_rows
    )
    counts = labels.iloc[comparison.rows].groupby(["cluster", "reference"]).size()
    return ClusterComparison(
        pd.Series({score.name: score.value for score in comparison.scores}),
        counts.unstack(fill_value=0),
        labels.iloc[mismatched_rows],
    )


def _validate_same_rows(table: Table, reference_table: Table) -> None:
    """Raise unless both tables have the same index, and the same values in shared id columns."""
    frame, reference_frame = table.frame, reference_table.frame
    id_names = [c.name for c in table.columns if c.kind == Kind.ID and c.name in reference_frame]
    if not frame.index.equals(reference_frame.index) or not all(
        frame[name].astype("str").equals(reference_frame[name].astype("str")) for name in id_names
    ):
        raise ClusterlabError(
            f"The {len(frame):,} rows of `analysis` and the {len(reference_frame):,} of "
            "`reference` differ in their index or ids. Analyse the same rows in the same order, "
            "or use `reference.track(table)` to follow rows by id."
        )


def compare_methods(analysis: Analysis) -> pd.DataFrame:
    """Run every method that suits the prepared rows, and score each result.

    The other methods get the k of `analysis`, and its distance where they support it. Scores use
    that distance and at most 2,000 rows. On a very wide table, the methods that model every column
    are slow; this function runs them too.

    Parameters
    ----------
    analysis : Analysis
        Supplies the prepared rows, and its own method's line, which includes any edits.

    Returns
    -------
    DataFrame
        By method: "k", "largest_fraction" and "noise_fraction" of the rows, "agreement" (the
        adjusted Rand index with `analysis`), "silhouette", "calinski_harabasz", "davies_bouldin",
        "is_sampled" (fitted on a sample) and "error". A score is NaN where it is undefined. If a
        method cannot be fitted, "error" says why and its other values are missing.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [5.6]], "kmeans", k=2)
    >>> cl.compare_methods(analysis).loc[["kmedoids", "divisive"], "agreement"].tolist()
    [1.0, 1.0]
    """
    validate_analysis(analysis)
    runner = TrialRunner(analysis, plotted_rows=analysis.prepared.rows[:0])
    records: dict[str, dict[str, object]] = {}
    for name, settings in build_trial_settings(analysis).items():
        is_current = name == analysis.method
        try:
            trial = runner.score_current() if is_current else runner.run_trial(settings)
        except ClusterlabError as error:
            records[name] = {"error": str(error)}
        else:
            records[name] = _summarize_trial(trial)
    dtypes = {"k": "Int64", "largest_fraction": "float64", "noise_fraction": "float64"}
    dtypes |= {field.name: "float64" for field in fields(TrialScores)}
    dtypes |= {"is_sampled": "boolean", "error": "str"}
    index = pd.Index(list(records), name="method")
    return pd.DataFrame(list(records.values()), index).reindex(columns=list(dtypes)).astype(dtypes)


def _summarize_trial(trial: Trial) -> dict[str, object]:
    return asdict(trial.scores) | {
        "k": trial.k,
        "largest_fraction": trial.proportions[1:].max(initial=0.0),
        "noise_fraction": trial.proportions[0],
        "is_sampled": trial.is_sampled,
    }
