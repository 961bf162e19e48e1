"""Tell lists of option codes, such as 1,2 and 1,2,4, from numbers with a decimal comma."""

import re

import pyarrow.compute as pc

from clusterlab.tables.cells.strings import StringArray, is_missing, match_cells

_LIST_PATTERN = r"\d\d?(?:, ?[1-9]\d?)*"
_MIN_PAIRS = 6
_PREFILTER_ROWS = 2000


def has_option_lists(text: StringArray) -> bool:
    """Return whether the trimmed cells of `text` list numbered options.

    Either some cells hold three codes, or the pairs ascend and use the options 1 to n.
    """
    head = text[:_PREFILTER_ROWS]
    with_comma = head.filter(pc.match_substring(head, ","))[:3].to_pylist()
    if not any(re.fullmatch(_LIST_PATTERN, cell) for cell in with_comma):
        return False
    cells = pc.unique(text.filter(~is_missing(text)).drop_null())
    is_list = match_cells(cells, _LIST_PATTERN)
    if is_list.sum() < 0.9 * len(cells):
        return False
    lists = [tuple(map(int, cell.split(","))) for cell in cells.filter(is_list).to_pylist()]
    pairs = [codes for codes in lists if len(codes) == 2]
    is_ascending = all(first < second for first, second in pairs)
    # One cell such as 1,2,5 among decimals is a typing error.
    if sum(len(codes) > 2 for codes in lists) > (not is_ascending):
        return True
    options = {code for codes in lists for code in codes}
    return (
        is_ascending
        and len(pairs) >= _MIN_PAIRS
        and len({first for first, _ in pairs}) >= 3
        and options == set(range(1, len(options) + 1))
    )
