"""The schema of a saved analysis. Files use these record names, never class or module names.

Every released format must stay loadable: keep each stored key, and give new fields a default.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from clusterlab.methods import METHODS
from clusterlab.methods.declaration import FittedModel
from clusterlab.methods.settings import Settings
from clusterlab.preparation import Filter, KeepRows, PreprocessingConfig, Transform
from clusterlab.preparation.circular import CircularEncoder
from clusterlab.preparation.imputation import Imputer
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.one_hot import OneHotEncoder
from clusterlab.preparation.rating_factors import RatingFactors
from clusterlab.preparation.scaling import ColumnScaler
from clusterlab.preparation.sentence_encoder import SentenceEncoder
from clusterlab.preparation.series import Timeline
from clusterlab.preparation.text_cleaning import TextCleaner
from clusterlab.preparation.tfidf import TextEncoder
from clusterlab.preparation.transform import Encoding
from clusterlab.runtime.array_types import IntArray
from clusterlab.selection.automatic import Alternative, Choice
from clusterlab.selection.diagnosis import Remedy
from clusterlab.selection.verdict import Verdict
from clusterlab.tables import (
    AggregateSales,
    Column,
    ComputeColumn,
    Join,
    OverTime,
    PivotIndicators,
    PivotPurchases,
    Reading,
    Retype,
    SalesColumns,
    Summarise,
    Table,
    Transpose,
    Widen,
)

type SavedEditArgument = int | str | IntArray | tuple[str, ...]
type SavedEdit = tuple[str, tuple[SavedEditArgument, ...]]
"""The name of an edit's type, and its fields in order."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedAnalysis:
    """An `Analysis` as plain data, with the field meanings of `Analysis` and its `fit`."""

    table: Table
    config: PreprocessingConfig
    transform: Transform
    rows: IntArray
    requested_settings: Settings
    settings: Settings
    choice: Choice | None
    model: FittedModel
    fitted_rows: IntArray
    raw_labels: IntArray
    labels: IntArray
    edits: tuple[SavedEdit, ...]
    custom_names: Mapping[int, str]
    suggested_names: tuple[str, ...]
    colors: tuple[int, ...]
    verdict: Verdict | None
    names_before_edits: Mapping[int, Mapping[int, str]] = field(default_factory=dict)
    top_two: bool = False
    outcome_event: str = ""
    row_noun: str = ""


SCHEMA: dict[str, type] = {
    "analysis": SavedAnalysis,
    "table": Table,
    "column": Column,
    "reading": Reading,
    "retype": Retype,
    "transpose": Transpose,
    "summarise": Summarise,
    "widen": Widen,
    "over_time": OverTime,
    "sales_columns": SalesColumns,
    "aggregate_sales": AggregateSales,
    "pivot_purchases": PivotPurchases,
    "pivot_indicators": PivotIndicators,
    "join": Join,
    "compute_column": ComputeColumn,
    "keep_rows": KeepRows,
    "recipe": PreprocessingConfig,
    "filter": Filter,
    "preparation": Transform,
    "input": InputColumn,
    "encoding": Encoding,
    "timeline": Timeline,
    "scale": ColumnScaler,
    "indicators": OneHotEncoder,
    "circle": CircularEncoder,
    "words": TextEncoder,
    "sentence_encoder": SentenceEncoder,
    "text_cleaner": TextCleaner,
    "filler": Imputer,
    "tastes": RatingFactors,
    "settings": Settings,
    "choice": Choice,
    "candidate": Alternative,
    "remedy": Remedy,
    "verdict": Verdict,
} | {
    name: record_type for method in METHODS.values() for name, record_type in method.records.items()
}
"""The class of each record, by its stored name."""

_STORED_KEYS = {
    "analysis": {
        "config": "recipe",
        "transform": "preparation",
        "requested_settings": "asked",
        "model": "fit",
        "raw_labels": "found",
        "custom_names": "typed_names",
        "colors": "colours",
        "names_before_edits": "earlier_names",
    },
    "reading": {"sample_line": "sample_word"},
    "choice": {"alternatives": "runners_up", "requested_config": "asked_recipe"},
    "candidate": {"config": "recipe"},
    "preparation": {"rating_factors": "tastes"},
    "encoding": {
        "numeric_indices": "numbers",
        "scaler": "scale",
        "categorical_indices": "categories",
        "one_hot_encoders": "indicators",
        "tfidf": "words",
        "text_scale": "text_spread",
        "imputer": "filler",
        "weight_factors": "stretch",
    },
    "timeline": {"period_counts": "sizes"},
    "scale": {
        "log_offsets": "knees",
        "centers": "centres",
        "scales": "spreads",
        "clip_bounds": "limits",
    },
    "indicators": {
        "encoded_levels": "shown",
        "level_vectors": "patterns",
        "mode_code": "commonest",
    },
    "words": {"idf": "rarity", "components": "themes"},
    "filler": {"fallback_values": "typical", "column_weights": "importance"},
    "tastes": {"item_means": "appeal"},
    "kmeans": {"centers": "centres", "n_iter": "steps"},
    "tree": {"linkage_method": "rule"},
    "dbscan": {"is_core": "core"},
    "hdbscan": {"probabilities": "strength", "birth_distances": "reach"},
    "mixture": {"n_iter": "steps"},
    "gaussians": {"covariances": "spreads"},
    "fuzzy": {"centers": "centres", "n_iter": "steps"},
    "latent": {"n_iter": "steps"},
    "items": {
        "level_columns": "questions",
        "level_values": "answers",
        "numeric_columns": "numbers",
        "centers": "centres",
        "min_variances": "floors",
    },
}
"""By record, the stored key of each attribute whose name differs from it."""


def get_stored_fields(record: str) -> dict[str, str]:
    """Map the stored keys of `record` to attribute names. Table cells are stored separately."""
    names = [
        record_field.name
        for record_field in fields(SCHEMA[record])
        if record_field.name not in ("frame", "typed")
    ]
    return {_STORED_KEYS.get(record, {}).get(name, name): name for name in names}
