"""The tree of an analysis in Newick format, which ape, iTOL, FigTree and Biopython read.

A node lies at half the height of its merge, as in R's `as.phylo`, so the path between two leaves is
as long as the height at which they join. A merge below an earlier one is raised to it, since many
programs refuse a negative branch.
"""

import re

from clusterlab.analysis import Analysis
from clusterlab.methods.hierarchy import HierarchicalModel
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.cells.names import make_unique_names


def has_tree(analysis: Analysis) -> bool:
    return isinstance(analysis.fit.model, HierarchicalModel)


def export_newick(analysis: Analysis) -> bytes:
    """Serialize the tree with one leaf per fitted row. Duplicate names get a numeric suffix."""
    if not isinstance(fit := analysis.fit.model, HierarchicalModel):
        raise ClusterlabError(
            f"The method “{analysis.method}” makes no tree to write as Newick. Use the method "
            "“agglomerative” or “divisive”."
        )
    table_rows = analysis.prepared.rows[analysis.fit.rows]
    names = make_unique_names(
        [" ".join(name.split()) for name in analysis.table.get_row_names(table_rows)]
    )
    children = fit.linkage[:, :2].astype(int).tolist()
    heights = [0.0] * len(names)
    for (left, right), height in zip(children, fit.linkage[:, 2].tolist(), strict=True):
        heights.append(max(height / 2, heights[left], heights[right]))
    tokens: list[str] = []
    stack: list[int | str] = [";\n", len(heights) - 1]
    while stack:  # A chain of merges can be deeper than Python's stack.
        node = stack.pop()
        if isinstance(node, str):
            tokens.append(node)
        elif node < len(names):
            tokens.append(_quote_label(names[node]))
        else:
            left, right = children[node - len(names)]
            left_length, right_length = (
                f":{heights[node] - heights[child]:.12g}" for child in (left, right)
            )
            stack += [f"{right_length})", right, f"{left_length},", left, "("]
    return "".join(tokens).encode(errors="replace")


def _quote_label(name: str) -> str:
    """Quote `name` unless it is alphanumeric. An unquoted underscore stands for a space."""
    return (
        name if re.fullmatch(r"(?:[^\W_]|[.\-])+", name) else "'{}'".format(name.replace("'", "''"))
    )
