"""Format a result as lines of plain text for the terminal."""

import shlex
import textwrap
from collections.abc import Iterable

import numpy as np

from clusterlab.analysis import Analysis
from clusterlab.analysis.tracking import TrackingResult
from clusterlab.explanation.titles import shorten_text
from clusterlab.explanation.traits import format_percent
from clusterlab.export import methods_text
from clusterlab.export.narrator import Narrator
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import OverTime, ReshapeSuggestion, Table, suggest_reshape_steps
from clusterlab.tables.suggestions import SetLayout
from clusterlab.tables.unused import describe_unused_columns

_MAX_CLUSTERS = 20
_LINE_WIDTH = 96
_MAX_TEXT_LENGTH = 4000
"""Bounds the cost of line wrapping, which is quadratic in the length of a word."""


def summarize_analysis(analysis: Analysis) -> list[str]:
    table, verdict, description = analysis.table, analysis.verdict, analysis.description
    outcome, finding = description.outcome, Narrator(analysis).finding
    lines = [
        f"{table.name}: {format_count(analysis.k, 'cluster')} in "
        f"{format_count(len(table), 'row')}, "
        f"by {methods_text.get_method_name(analysis)}",
        *_wrap_lines(
            [
                f"Columns: {format_list(analysis.columns, 12)}",
                describe_unused_columns(table, analysis.columns),
            ]
        ),
        *_wrap_lines([methods_text.describe_filters(analysis), _format_reshape_hint(table)]),
        "",
        *_wrap_lines([f"{finding.headline}.", finding.detail]),
        *_wrap_lines([f"Verdict: {verdict.headline}"]),
        *_wrap_lines([*verdict.evidence, *methods_text.collect_warnings(analysis)], "  - "),
        "",
    ]
    for card, name in zip(description.cards[:_MAX_CLUSTERS], analysis.names, strict=False):
        lines.append(
            f"{card.number:>2}. {name}: {format_count(card.size, 'row')}, "
            f"{format_percent(card.share)}"
        )
        outcome_sentences = [outcome.format_sentence(card.number - 1)] if outcome else []
        lines += _wrap_lines([*outcome_sentences, card.sentence], "    ")
    lines += _format_remainder(analysis.k, len(table) - int(analysis.sizes.sum()))
    reason = [analysis.choice.reason] if analysis.choice else []
    return lines + _format_notes(
        [*table.notes, *analysis.prepared.receipt, *reason, *analysis.notes]
    )


def summarize_update(analysis: Analysis, update: TrackingResult) -> list[str]:
    prediction, changes = (
        update.predictions,
        [update.transitions.headline] if update.transitions else [],
    )
    sizes = np.bincount(prediction.frame["cluster"], minlength=analysis.k + 1).tolist()
    lines = [f"{prediction.table.name}: {methods_text.format_prediction_headline(prediction)}"]
    lines += [*_wrap_lines([*changes, update.warning]), ""]
    for number, name in enumerate(analysis.names[:_MAX_CLUSTERS], 1):
        lines.append(f"{number:>2}. {name}: {format_count(sizes[number], 'row')}")
    return lines + _format_remainder(analysis.k, sizes[0]) + _format_notes(prediction.notes)


def _format_reshape_hint(table: Table) -> str:
    options = [_format_option(suggestion) for suggestion in suggest_reshape_steps(table)]
    if not options:
        return ""
    return f"The rows were grouped as they are. To group other things, add: {' or '.join(options)}"


def _format_option(suggestion: ReshapeSuggestion) -> str:
    match suggestion.step:
        case OverTime(who, when, values):
            return shlex.join(["--over-time", who, when, *values])
        case SetLayout():
            return "--over-time"
    return shlex.join(["--reshape", suggestion.title])


def _format_remainder(k: int, unclustered_count: int) -> list[str]:
    omitted_count = k - _MAX_CLUSTERS
    lines = (
        [f"    and {format_count(omitted_count, 'smaller cluster')}"] if omitted_count > 0 else []
    )
    return (
        [*lines, f"    In no cluster: {format_count(unclustered_count, 'row')}"]
        if unclustered_count
        else lines
    )


def _format_notes(notes: Iterable[str]) -> list[str]:
    lines = _wrap_lines(notes, "  - ")
    return ["", "Notes:", *lines] if lines else []


def _wrap_lines(texts: Iterable[str], prefix: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(
        _LINE_WIDTH, prefix, " " * (len(prefix) or 2), break_on_hyphens=False
    )
    return [line for text in texts for line in wrapper.wrap(shorten_text(text, _MAX_TEXT_LENGTH))]
