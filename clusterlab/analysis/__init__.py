"""From a table to one immutable `Analysis`, from which every view and download is derived."""

from clusterlab.analysis.edits import Edit, Merge, MinClusterSize, Split
from clusterlab.analysis.pipeline import analyze, run_analysis
from clusterlab.analysis.result import Analysis
from clusterlab.analysis.row_edits import KeepSubclusters, Learn, LearnLabels, MoveRows, RowEdit
from clusterlab.analysis.serialization import load
from clusterlab.methods.settings import Settings

__all__ = [
    "Analysis",
    "Edit",
    "KeepSubclusters",
    "Learn",
    "LearnLabels",
    "Merge",
    "MinClusterSize",
    "MoveRows",
    "RowEdit",
    "Settings",
    "Split",
    "analyze",
    "load",
    "run_analysis",
]
