"""Detect the latitude and longitude columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from clusterlab.tables.inference.cues import Cue, normalize_header
from clusterlab.tables.metadata import Column, Kind

_MAX_COLUMNS = 1000
_COORDINATE_KINDS = (Kind.LATITUDE, Kind.LONGITUDE)
_COORDINATE_WORD_PATTERN = f"{Cue.LATITUDE}|{Cue.LONGITUDE}|[nsewxy]|north|south|east|west"


def assign_coordinate_kinds(columns: Sequence[Column], frame: pd.DataFrame) -> Sequence[Column]:
    """Mark the first matching pair of `columns` as latitude and longitude."""
    if len(columns) > _MAX_COLUMNS:
        return columns
    latitude_names = _find_candidate_columns(columns, frame, Cue.LATITUDE, 90)
    longitude_names = (
        _find_candidate_columns(columns, frame, Cue.LONGITUDE, 360) if latitude_names else []
    )
    pairs = (
        pair for pair in product(latitude_names, longitude_names) if _is_coordinate_pair(*pair)
    )
    kinds = dict(zip(next(pairs, ()), _COORDINATE_KINDS, strict=False))

    def assign_kind(column: Column) -> Column:
        if column.name in kinds:
            return replace(column, kind=kinds[column.name], reason="a place on the map")
        is_unpaired = column.kind in _COORDINATE_KINDS
        return replace(column, kind=Kind.MEASURE, reason="a measurement") if is_unpaired else column

    return list(map(assign_kind, columns))


def _find_candidate_columns(
    columns: Sequence[Column], frame: pd.DataFrame, cue: Cue, max_degrees: int
) -> list[str]:
    numeric_columns = [
        candidate
        for candidate in columns
        if candidate.kind in _COORDINATE_KINDS
        or (candidate.kind == Kind.MEASURE and not candidate.kind_chosen)
    ]
    matching_names = [
        column.name for column in numeric_columns if re.search(cue, normalize_header(column.header))
    ]
    return [name for name in matching_names if np.nanmax(frame[name].abs()) <= max_degrees]


def _is_coordinate_pair(latitude_name: str, longitude_name: str) -> bool:
    """Return whether the names are unabbreviated, or differ only in their coordinate words."""
    word_sets = [set(normalize_header(name).split()) for name in (latitude_name, longitude_name)]
    other_words = [
        {word for word in word_set if not re.fullmatch(_COORDINATE_WORD_PATTERN, word)}
        for word_set in word_sets
    ]
    has_full_names = "latitude" in word_sets[0] and "longitude" in word_sets[1]
    return latitude_name != longitude_name and (has_full_names or other_words[0] == other_words[1])
