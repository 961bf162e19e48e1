"""Add the appendix to a slide deck: the profile table, the evidence and the method."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, groupby

import numpy as np

from clusterlab.explanation.crosstab import MARKS, CrosstabRow
from clusterlab.explanation.traits import TraitType
from clusterlab.export import methods_text
from clusterlab.export.deck import BACKGROUND_COLOR, Deck, TableCell, create_full_width_box
from clusterlab.export.markup import compute_opaque_shading
from clusterlab.export.narrator import Narrator
from clusterlab.export.text_fitting import can_fit_text

_MIN_READABLE_FONT_SIZE = 13
"""Text that needs a smaller font size continues on another slide."""
_CLUSTERS_PER_TABLE, _ROWS_PER_TABLE, _MAX_PROFILE_ROWS = 8, 12, 24
_BODY_BOX = create_full_width_box(1.3, 5.5)


def add_appendix(deck: Deck, narrator: Narrator, clusters: Sequence[int]) -> None:
    """Add the appendix. Its tables show only `clusters`."""
    analysis = narrator.analysis
    if analysis.k > 1:
        _add_profile_slides(deck, narrator, clusters)
    verdict = analysis.verdict
    evidence = [verdict.headline, *methods_text.collect_warnings(analysis), *verdict.evidence]
    _add_text_slides(deck, "Appendix: the evidence", [*evidence, narrator.explain_retest()])
    if analysis.k > 1:
        _add_reliability_slides(deck, narrator, clusters)
    sentences = [
        *analysis.table.notes,
        *methods_text.build_methods_sentences(analysis),
        *methods_text.get_methods_references(analysis),
    ]
    _add_text_slides(deck, "Appendix: the method", sentences)


def _add_profile_slides(deck: Deck, narrator: Narrator, clusters: Sequence[int]) -> None:
    crosstab = narrator.analysis.description.crosstab
    clusters = [cluster for cluster in clusters if cluster <= crosstab.k]
    line_count = _MAX_PROFILE_ROWS if len(clusters) <= _CLUSTERS_PER_TABLE else _ROWS_PER_TABLE
    lines = crosstab.select_strongest_rows(line_count, {TraitType.WORD})
    notes = ["The small figure is the multiple of the overall figure.", *crosstab.notes]
    if len(lines) < len(crosstab.lines):
        notes.append(f"The workbook has all {len(crosstab.lines):,} lines.")
    pages = [
        (page_clusters.tolist(), page_lines)
        for page_clusters in np.array_split(clusters, -(-len(clusters) // _CLUSTERS_PER_TABLE))
        for page_lines in _paginate_lines(lines)
    ]
    for number, (page_clusters, page_lines) in enumerate(pages, 1):
        suffix = f", {number} of {len(pages)}" if len(pages) > 1 else ""
        slide = deck.add_slide(f"Appendix: what sets them apart{suffix}")
        headers = ["", *map(narrator.format_name, page_clusters), narrator.all_rows_label]
        rows = [
            [TableCell(header, BACKGROUND_COLOR) for header in headers],
            *(_build_profile_row(line, page_clusters) for line in page_lines),
        ]
        column_count = len(page_clusters) + 1
        width = min((_BODY_BOX.width - 2.7) / column_count, 1.9)
        widths = [_BODY_BOX.width - width * column_count, *[width] * column_count]
        slide.add_table(1.25, widths, [1.0, *[0.37] * len(page_lines)], rows)
        slide.add_footer(*notes)


def _paginate_lines(lines: Iterable[CrosstabRow]) -> Iterator[list[CrosstabRow]]:
    """Yield pages of `lines`, keeping an ordered question's answers together where they fit."""
    page: list[CrosstabRow] = []
    for (_, is_ordered), question in groupby(
        lines, lambda line: (line.trait.column, line.is_ordered_answer)
    ):
        for answers in batched(question, _ROWS_PER_TABLE if is_ordered else 1, strict=False):
            if len(page) + len(answers) > _ROWS_PER_TABLE:
                yield page
                page = []
            page += answers
    if page:
        yield page


def _build_profile_row(line: CrosstabRow, clusters: Sequence[int]) -> list[TableCell]:
    cells = [
        TableCell(
            line.texts[index] + MARKS[line.marks[index]],
            compute_opaque_shading(line.effects[index]),
            line.format_index(index),
        )
        for index in np.array(clusters) - 1
    ]
    label = line.trait.label if line.trait.is_share else f"{line.trait.label} ({line.statistic})"
    return [TableCell(label), *cells, TableCell(line.texts[-1])]


def _add_reliability_slides(deck: Deck, narrator: Narrator, clusters: Sequence[int]) -> None:
    headers, *rows = narrator.build_reliability_table(clusters)
    widths = [4.2, *[(_BODY_BOX.width - 4.2) / (len(headers) - 1)] * (len(headers) - 1)]
    for page in batched(rows, _ROWS_PER_TABLE, strict=False):
        cells = [
            [TableCell(header, BACKGROUND_COLOR) for header in headers],
            *([*map(TableCell, row)] for row in page),
        ]
        slide = deck.add_slide(f"Appendix: how firm each {narrator.groups.singular} is")
        slide.add_table(1.25, widths, [0.6, *[0.4] * len(page)], cells)
        slide.add_footer(narrator.explain_stability())


def _add_text_slides(deck: Deck, title: str, sentences: Iterable[str]) -> None:
    pages: list[list[str]] = [[]]
    for sentence in dict.fromkeys(filter(None, sentences)):
        if pages[-1] and not can_fit_text(
            [*pages[-1], sentence], _BODY_BOX, _MIN_READABLE_FONT_SIZE
        ):
            pages.append([])
        pages[-1].append(sentence)
    for index, page in enumerate(pages):
        deck.add_slide(f"{title}, continued" if index else title).add_text(_BODY_BOX, page, 16)
