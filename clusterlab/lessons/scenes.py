"""A scene is a sequence of frames, which the browser plays without calling the server.

Plotly figures are slow to build, so frames share figures and differ only in lightweight layers.
`ui/learn/player.js` reads the fields of these classes by name.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

from clusterlab.runtime.array_types import FloatArray, IntArray

Layer = dict[str, Any]
"""A plotly trace as a plain dictionary."""


@dataclass(frozen=True, eq=False)
class Plot:
    figure: go.Figure
    layers: Sequence[Layer] = ()
    title: str = ""
    width: float = 1
    """Flex weight, relative to the other panels of the frame."""
    min_width: int = 0
    """In pixels. A narrower panel scrolls horizontally."""


@dataclass(frozen=True, eq=False)
class TextTable:
    """A small table of text. Its first row and first column are headings."""

    rows: Sequence[Sequence[str]]
    marked: Sequence[Sequence[int]] = ()
    """The (row, column) index of each highlighted cell."""
    title: str = ""
    width: float = 1
    is_prose: bool = False
    """Whether its first column holds sentences, which may wrap."""


@dataclass(frozen=True, eq=False)
class Frame:
    text: str
    panels: Sequence[Plot | TextTable]
    numbers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Handles:
    """Draggable points on the first panel. Dragging writes `positions` to the setting `key`."""

    key: str
    positions: FloatArray
    names: list[str]
    colors: Sequence[str]
    symbol: str = "diamond"
    selects_point: bool = False
    """Whether a click on a placed point moves the handle there, instead of adding a point."""


@dataclass(frozen=True, eq=False)
class Scene:
    frames: Sequence[Frame]
    initial_frame_index: int = 0
    """-1 opens on the last frame, so that a changed setting shows its effect immediately."""
    handles: Handles | None = None
    labels: IntArray | None = None
    """The final cluster labels."""
    answer: str = ""
    """For a "By hand" part: its one-line result, for the answer key."""


def serialize_scene(scene: Scene) -> str:
    """Serialize `scene` to JSON. Each figure or array is sent once and referenced as `{"$": i}`."""
    pool_indices: dict[object, int] = {}
    pool: list[Any] = []

    def intern_value(key: object, serialize: Callable[[], Any]) -> dict[str, int]:
        if key not in pool_indices:
            pool_indices[key] = len(pool)
            pool.append(serialize())
        return {"$": pool_indices[key]}

    def encode_value(value: Any) -> Any:
        if isinstance(value, go.Figure):
            return intern_value(id(value), value.to_plotly_json)
        if isinstance(value, np.ndarray):
            return intern_value((value.dtype, value.shape, value.tobytes()), value.round(5).tolist)
        if isinstance(value, Mapping):
            return {key: encode_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [encode_value(item) for item in value]
        if is_dataclass(value):
            return {
                scene_field.name: encode_value(getattr(value, scene_field.name))
                for scene_field in fields(value)
            }
        return value

    return to_json_plotly({"scene": encode_value(scene), "pool": pool})
