"""Preprocess a table into the matrix to cluster, with a transform that applies to new rows."""

from clusterlab.preparation.advice import Advice
from clusterlab.preparation.config import (
    MISSING_VALUE_STRATEGIES,
    ROW_SCALINGS,
    SCALINGS,
    Filter,
    PreprocessingConfig,
)
from clusterlab.preparation.embedding_models import download_embedding_model
from clusterlab.preparation.fitting import prepare_table, restore_prepared
from clusterlab.preparation.kinds import DataKind
from clusterlab.preparation.prepared import PreparedData
from clusterlab.preparation.row_filter import KeepRows
from clusterlab.preparation.transform import Transform

__all__ = [
    "MISSING_VALUE_STRATEGIES",
    "ROW_SCALINGS",
    "SCALINGS",
    "Advice",
    "DataKind",
    "Filter",
    "KeepRows",
    "PreparedData",
    "PreprocessingConfig",
    "Transform",
    "download_embedding_model",
    "prepare_table",
    "restore_prepared",
]
