"""Save an analysis, and load one without refitting."""

import io
import os
from typing import IO

import numpy as np

from clusterlab.analysis.clustering import Clustering, LabeledFit
from clusterlab.analysis.edits import deserialize_edit, serialize_edit
from clusterlab.analysis.partition import Partition
from clusterlab.analysis.result import Analysis
from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation import restore_prepared
from clusterlab.runtime import progress
from clusterlab.storage import records, validation
from clusterlab.storage.archive import ArchiveReader, check_integrity, wrap_load_errors
from clusterlab.storage.migrations import migrate_analysis
from clusterlab.storage.schema import SavedAnalysis
from clusterlab.tables import formats


def save_analysis(analysis: Analysis, path: str | os.PathLike[str] | IO[bytes]) -> None:
    records.write_analysis(to_saved_analysis(analysis), path)


def to_saved_analysis(analysis: Analysis) -> SavedAnalysis:
    """Return the parts of `analysis` that cannot be recomputed, without copying them."""
    prepared, fit = analysis.prepared, analysis.fit
    return SavedAnalysis(
        table=prepared.table,
        config=prepared.config,
        transform=prepared.transform,
        rows=prepared.rows,
        requested_settings=analysis.requested_settings,
        settings=analysis.settings,
        choice=analysis.choice,
        model=fit.model,
        fitted_rows=fit.rows,
        raw_labels=fit.raw_labels,
        labels=analysis.partition.labels,
        edits=tuple(map(serialize_edit, analysis.edits)),
        custom_names=analysis.custom_names,
        names_before_edits=analysis.names_before_edits,
        top_two=analysis.top_two,
        outcome_event=analysis.outcome_event,
        row_noun=analysis.custom_row_noun,
        suggested_names=analysis.suggested_names,
        colors=analysis.colors,
        verdict=analysis.verdict if "verdict" in analysis.cache else None,
    )


def serialize_analysis(analysis: Analysis) -> bytes:
    analysis.save(file := io.BytesIO())
    return file.getvalue()


def load(source: formats.Source) -> Analysis:
    """Reopen a saved analysis, without fitting anything again.

    Parameters
    ----------
    source : str, path, bytes or binary file
        A `.clusterlab` file.

    Returns
    -------
    Analysis
        The analysis as it was saved, with its table, edits and names.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> import io
    >>> analysis.save(file := io.BytesIO())
    >>> load(file.getvalue()).clusters.equals(analysis.clusters)
    True
    """
    with progress.track_stage("Opening the analysis"):
        data, _, _ = formats.load_source(source)
        with wrap_load_errors(), np.errstate(all="ignore"):
            reader = ArchiveReader(data)
            saved = records.decode_value(reader.analysis, reader)
            check_integrity(isinstance(saved, SavedAnalysis), "it holds no analysis")
            return from_saved_analysis(migrate_analysis(saved))


def from_saved_analysis(saved: SavedAnalysis) -> Analysis:
    validation.validate_preprocessing(saved)
    prepared = restore_prepared(saved.table, saved.config, saved.transform, saved.rows)
    space = prepared.get_space(saved.settings.metric, saved.settings.p)
    validation.validate_results(saved, space)
    clustering = Clustering(
        settings=saved.settings,
        fit=_restore_fit(saved, space),
        partition=Partition(prepared=prepared, space=space, labels=saved.labels),
        edits=tuple(deserialize_edit(edit, len(saved.table)) for edit in saved.edits),
    )
    analysis = Analysis(
        _clustering=clustering,
        requested_settings=saved.requested_settings,
        choice=saved.choice,
        custom_names=saved.custom_names,
        palette_indices=saved.colors,
        names_before_edits=saved.names_before_edits,
        top_two=saved.top_two,
        outcome_event=saved.outcome_event,
        custom_row_noun=saved.row_noun,
    )
    analysis.cache.get_or_compute("names", lambda: saved.suggested_names)
    if saved.verdict is not None:
        analysis.cache.get_or_compute("verdict", lambda: saved.verdict)
    return analysis


def _restore_fit(saved: SavedAnalysis, space: MetricSpace) -> LabeledFit:
    rows, seed = saved.fitted_rows, saved.settings.seed
    # The default sample is cached on `space`, so a refit reuses its derived structures.
    is_default_sample = np.array_equal(rows, space.sample_indices(len(rows), seed))
    sample = space.get_sample(len(rows), seed) if is_default_sample else space.take_rows(rows)
    return LabeledFit(
        space=space,
        rows=rows,
        training_space=sample,
        model=saved.model,
        raw_labels=saved.raw_labels,
    )
