"""Describe how an analysis was produced, for the report, workbook and terminal."""

import platform
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from clusterlab import __version__
from clusterlab.analysis import Analysis
from clusterlab.analysis.prediction import RowPredictions
from clusterlab.evaluation.silhouette import get_exact_row_limit
from clusterlab.explanation import response_style
from clusterlab.explanation.advice import get_advice
from clusterlab.explanation.weighting import format_weighting_note
from clusterlab.export import references
from clusterlab.export.substitutions import describe_substitutions
from clusterlab.geometry.metrics import METRICS
from clusterlab.geometry.warping import resolve_window
from clusterlab.methods import METHODS
from clusterlab.preparation.row_filter import KeepRows, format_filter
from clusterlab.runtime.formatting import format_count, format_list

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")
_MAX_LISTED_COLUMNS = 60
_VALIDATION_SENTENCE = (
    f"The clusters were assessed by their silhouettes ({references.SILHOUETTES}) and their "
    f"stability on resampling ({references.STABILITY})."
)


def get_method_name(analysis: Analysis) -> str:
    method = METHODS[analysis.method]
    return method.prose_name or method.title


def describe_filters(analysis: Analysis) -> str:
    """Describe the row filters, or return "" if there are none."""
    table = analysis.table
    conditions = [
        condition
        for step in table.steps
        if isinstance(step, KeepRows)
        for condition in step.conditions
    ]
    conditions += [
        format_filter(row_filter, table) for row_filter in analysis.prepared.config.filters
    ]
    return f"Filter: only rows where {' and '.join(conditions)}." if conditions else ""


def collect_warnings(analysis: Analysis) -> list[str]:
    """Return the advice, weighting note and response-style warning that apply."""
    sentences = [get_advice(analysis.verdict, analysis.k), format_weighting_note(analysis.prepared)]
    if analysis.k > 1 and analysis.description.response_style_remedy:
        sentences.append(f"{response_style.WARNING} {response_style.REMEDY}")
    return list(filter(None, sentences))


def build_methods_paragraph(analysis: Analysis) -> str:
    """Build a methods paragraph for a paper, using the keywords of `cl.analyze`."""
    return " ".join(build_methods_sentences(analysis))


def get_methods_references(analysis: Analysis) -> list[str]:
    """Return the references cited in the methods paragraph."""
    return references.find_cited_references(build_methods_paragraph(analysis))


def build_methods_sentences(analysis: Analysis) -> list[str]:
    row_count, total_count, columns = (
        analysis.partition.row_count,
        len(analysis.table),
        analysis.columns,
    )
    subset_prefix = f"{row_count:,} of the " if row_count < total_count else "the "
    parameters = ", ".join(
        f"{name} = {value}" for name, value in _get_effective_parameters(analysis).items()
    )
    noise_count = row_count - int(analysis.sizes.sum())
    sizes = ", ".join(f"{size:,}" for size in analysis.sizes[:20]) + (
        ", …" if analysis.k > 20 else ""
    )
    return [
        f"We clustered {subset_prefix}{format_count(total_count, 'row')} of "
        f"“{analysis.table.name}” on "
        f"{format_count(len(columns), 'column')} ({_format_columns(analysis)}).",
        *filter(None, [describe_filters(analysis)]),
        *describe_substitutions(analysis),
        *analysis.prepared.receipt,
        *_describe_reductions(analysis),
        f"The method was {get_method_name(analysis)}{references.format_method_citation(analysis)}, "
        "with "
        f"{_describe_metric(analysis)}{references.format_metric_citation(analysis)} and "
        f"{parameters}.",
        *_describe_automatic_choices(analysis),
        *analysis.notes,
        f"The result was {format_count(analysis.k, 'cluster')}"
        + (f" (of {sizes} rows)" if sizes else "")
        + (f", and {format_count(noise_count, 'row')} of noise." if noise_count else "."),
        *([_VALIDATION_SENTENCE] if analysis.k > 1 else []),
        *_describe_estimates(analysis),
        f"The software was {_format_software_versions()}.",
    ]


def build_settings_rows(analysis: Analysis) -> list[tuple[str, Any]]:
    """Return the methods and the verdict as (name, value) rows for the Settings sheet."""
    table, verdict = analysis.table, analysis.verdict
    sections: dict[str, Iterable[str]] = {
        "Verdict": [f"{verdict.headline} {get_advice(verdict, analysis.k)}".strip()],
        "Filter": filter(None, [describe_filters(analysis)]),
        "Evidence": verdict.evidence,
        "Reading": table.notes,
        "Preparation": analysis.prepared.receipt,
        "Note": [
            *_describe_automatic_choices(analysis),
            *analysis.notes,
            *_describe_estimates(analysis),
        ],
        "Reference": get_methods_references(analysis),
    }
    return [
        ("Table", table.name),
        ("Rows", len(table)),
        ("Columns", format_list(analysis.columns, 200)),
        ("Scaling", analysis.prepared.config.scaling),
        ("Method", get_method_name(analysis)),
        ("Distance", _describe_metric(analysis)),
        *_get_effective_parameters(analysis).items(),
        *((name, line) for name, lines in sections.items() for line in lines),
        ("Software", _format_software_versions()),
    ]


def format_prediction_headline(prediction: RowPredictions) -> str:
    row_count, novel_count = len(prediction.frame), int((~prediction.frame["fits"]).sum())
    if not novel_count:
        return f"{format_count(row_count, 'row')} placed, each like the known rows of its cluster."
    verb = "is" if novel_count == 1 else "are"
    return (
        f"{format_count(row_count, 'row')} placed; "
        f"{novel_count:,} {verb} like none of the clusters (see “fits”)."
    )


def _format_columns(analysis: Analysis) -> str:
    """List the clustered columns, abbreviating a long contiguous range to its endpoints."""
    if analysis.prepared.data_kind.is_pairwise:
        return "one for each row"
    clustered_columns, names = analysis.columns, list(analysis.table.frame)
    first_index = names.index(clustered_columns[0])
    if (
        len(clustered_columns) > _MAX_LISTED_COLUMNS
        and names[first_index : first_index + len(clustered_columns)] == clustered_columns
    ):
        return (
            f"all from {format_list(clustered_columns[:1])} to "
            f"{format_list(clustered_columns[-1:])}"
        )
    return format_list(clustered_columns, _MAX_LISTED_COLUMNS)


def _describe_reductions(analysis: Analysis) -> list[str]:
    encoding, sentences = analysis.prepared.transform.encoding, []
    if encoding is not None and encoding.tfidf is not None:
        sentences.append(
            f"Words were weighted by TF-IDF ({references.WORD_WEIGHTS}), and reduced by "
            f"latent semantic analysis ({references.THEMES})."
        )
    if encoding is not None and encoding.projection is not None:
        sentences.append(f"The components were principal components ({references.COMPONENTS}).")
    return sentences


def _get_effective_parameters(analysis: Analysis) -> dict[str, Any]:
    """Return every parameter that had an effect, including those at their defaults."""
    settings, method = analysis.settings, METHODS[analysis.method]
    options = method.resolve_options(dict(settings.options))
    active_options = {
        parameter.name: "given centres"
        if isinstance(options[parameter.name], tuple)
        else options[parameter.name]
        for parameter in method.parameters
        if parameter.depends_on is None
        or options[parameter.depends_on[0]] in parameter.depends_on[1]
    }
    k = settings.k if method.takes_k and options.get("height") is None else None
    parameters = {"k": k, **active_options, "seed": settings.seed}
    return {name: value for name, value in parameters.items() if value is not None}


def _describe_metric(analysis: Analysis) -> str:
    metric = analysis.partition.space.metric
    if metric == "precomputed":
        return f"the {analysis.prepared.data_kind.name} given in the table"
    if metric == "minkowski":
        return f"Minkowski distance (p = {analysis.settings.p:g})"
    if metric == "dtw" and (timeline := analysis.prepared.transform.timeline):
        window = resolve_window(int(timeline.period_counts[0]), analysis.prepared.config.window)
        return f"dynamic time warping (a window of {format_count(window, 'period')})"
    name = METRICS[metric].title
    return f"{name.partition('(')[2].removesuffix(')') or name} distance"


def _describe_automatic_choices(analysis: Analysis) -> list[str]:
    if analysis.choice is not None:
        subject = (
            "method was"
            if analysis.requested_settings.k
            else "method and the number of clusters were"
        )
        return [f"The {subject} chosen automatically. {analysis.choice.reason}"]
    requested_options = dict(analysis.requested_settings.options)
    automatic_names = ["k"] if analysis.requested_settings.needs_k else []
    automatic_names += [
        name for name, _ in analysis.settings.options if name not in requested_options
    ]
    return (
        [f"Left to the software to set: {', '.join(automatic_names)}."] if automatic_names else []
    )


def _describe_estimates(analysis: Analysis) -> list[str]:
    sentences = [format_weighting_note(analysis.prepared)]
    if analysis.k > 1 and analysis.partition.row_count > get_exact_row_limit(
        analysis.partition.space
    ):
        sentences.append("Silhouettes were estimated against a random sample of each cluster.")
    return list(filter(None, sentences))


def _format_software_versions() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return f"clusterlab {__version__} (Python {platform.python_version()}, {libraries})"
