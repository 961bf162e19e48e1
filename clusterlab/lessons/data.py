"""Input points for a lesson: generated, placed by the user, or two columns of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import plotly.graph_objects as go

from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.lessons import drawing
from clusterlab.lessons.formatting import format_score
from clusterlab.lessons.settings import Coordinates, Number, PointList, Select
from clusterlab.lessons.shapes import SHAPES
from clusterlab.preparation import PreprocessingConfig
from clusterlab.preparation.scaling import fit_scaler
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Table
from clusterlab.tables.table import Kind

PLACED, TABLE = "placed", "table"
DATA_KEYS = ("data", "size", "noise", "seed", "x", "y")
CANVAS_SIDE = 10.0
"""Generated points are scaled to this extent, so that a radius is comparable across shapes."""
_NUMERIC_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.LATITUDE, Kind.LONGITUDE, Kind.ORDERED)


def format_adjusted_rand(first_labels: IntArray, second_labels: IntArray) -> str:
    return format_score(compute_adjusted_rand(first_labels, second_labels))


@dataclass(frozen=True, eq=False)
class PointCloud:
    points: FloatArray
    note: str
    """Caption that describes the origin of the points."""
    groups: IntArray | None = None
    """Ground-truth group labels of generated points."""
    axis_titles: tuple[str, str] = ("", "")
    is_user_placed: bool = False
    names: tuple[str, ...] = ()
    """Row names, if the points come from a table."""

    @cached_property
    def space(self) -> MetricSpace:
        return make_space(self.points)

    def build_axes(self, *extra_points: FloatArray) -> go.Figure:
        if not self.is_user_placed:
            return drawing.build_axes(np.vstack([self.points, *extra_points]), self.axis_titles)
        # Fix the size and position of the axes under the pointer, whatever the other panels show.
        figure = drawing.build_axes(
            np.vstack([self.points, [[0, 0], [CANVAS_SIDE, CANVAS_SIDE]], *extra_points])
        )
        figure.update_xaxes(constrain="domain", constraintoward="left")
        return figure.update_yaxes(constrain="domain", constraintoward="top")

    def require_distinct_points(self, min_count: int) -> None:
        distinct_count = len(np.unique(self.points, axis=0))
        if distinct_count < min_count:
            remedy = (
                "Click to place more."
                if self.is_user_placed
                else "Choose other columns or fewer clusters."
            )
            raise ClusterlabError(
                f"This needs at least {min_count} different points, and has {distinct_count}. "
                f"{remedy}"
            )

    def format_agreements(self, labels_by_method: Mapping[str, IntArray]) -> dict[str, str]:
        """Format each labeling's adjusted Rand index against `groups`.

        Empty without true groups.
        """
        if self.groups is None or not np.ptp(self.groups):
            return {}
        first_method, *other_methods = labels_by_method
        titles = [f"Agreement with the true groups (1 is perfect): {first_method}", *other_methods]
        scores = (format_adjusted_rand(self.groups, labels) for labels in labels_by_method.values())
        return dict(zip(titles, scores, strict=True))


def generate_cloud(shape: str, size: int, noise: float = 1, seed: int = 0) -> PointCloud:
    """Generate `size` points of `shape`. `noise` multiplies the shape's default noise."""
    points, groups = SHAPES[shape].generate_points(size, noise * SHAPES[shape].noise, seed)
    points = points - points.min(axis=0)
    return PointCloud((points * CANVAS_SIDE / points.max()).round(3), "Simulated points.", groups)


def build_placed_cloud(coordinates: Coordinates) -> PointCloud:
    note = "Click the first picture to place a point. Drag a mark to move it."
    return PointCloud(np.array(coordinates, dtype=float).reshape(-1, 2), note, is_user_placed=True)


def get_numeric_columns(table: Table) -> list[str]:
    names = [column.name for column in table.columns if column.kind in _NUMERIC_KINDS]
    if len(names) < 2:
        raise ClusterlabError(
            f"A lesson needs two columns of numbers, and “{table.name}” has {len(names)}. "
            "Open another table on the Data page, or choose other data here."
        )
    return names


def build_cloud_from_table(table: Table, x: str, y: str, max_points: int) -> PointCloud:
    """Sample up to `max_points` complete rows of columns `x` and `y`, with default scaling."""
    names = x, y
    values = np.column_stack([np.asarray(table.numbers(name)) for name in names])
    rows = np.flatnonzero(np.isfinite(values).all(axis=1))
    complete_values = values[rows]
    if not len(complete_values):
        raise ClusterlabError(f"No row has both “{x}” and “{y}”. Choose other columns.")
    is_measure = np.array([table.column(name).kind == Kind.MEASURE for name in names])
    scale, _ = fit_scaler(complete_values, names, PreprocessingConfig(), is_measure)
    note = f"From “{table.name}”: {format_count(len(complete_values), 'row')}"
    if len(complete_values) < len(table):
        note += f" of {len(table):,} with both values"
    if len(complete_values) > max_points:
        rows = np.random.default_rng(0).choice(rows, max_points, replace=False)
        note += f", of which a random {max_points} are used"
    x_title, y_title = (
        f"{name} ({'log, ' if knee else ''}scaled)"
        for name, knee in zip(names, scale.log_offsets, strict=True)
    )
    row_names = tuple(table.get_row_names(rows))
    return PointCloud(
        scale.transform(values[rows]), f"{note}.", axis_titles=(x_title, y_title), names=row_names
    )


@dataclass(frozen=True)
class DataSource:
    """The default data of a lesson part, and its limit on the number of points."""

    shape: str
    size: int = 150
    noise: float = 1.0
    max_points: int = 400

    @property
    def selector(self) -> Select:
        user_data_options = {TABLE: "Two columns of my table", PLACED: "Points that I place"}
        titles = {name: shape.title for name, shape in SHAPES.items()}
        return Select("data", "Data", user_data_options | titles, default=self.shape)

    @property
    def sliders(self) -> tuple[Number, Number, Number]:
        return (
            Number("size", "Points", self.size, 10, self.max_points, 10),
            Number("noise", "Noise", self.noise, 0.2, 4, 0.1, "1 is the shape's usual scatter."),
            Number("seed", "Sample", 0, 0, 30, help="The random seed of the points."),
        )

    @property
    def point_list(self) -> PointList:
        return PointList("points", "the points", self.max_points)

    def load_cloud(self, query_params: Mapping[str, str]) -> PointCloud:
        """Build the points that `query_params` encode. They never encode the user's table."""
        shape = self.selector.parse_query(query_params.get("data"))
        if shape == PLACED:
            return build_placed_cloud(self.point_list.parse_query(query_params.get("points")))
        size, noise, seed = (
            slider.parse_query(query_params.get(slider.key)) for slider in self.sliders
        )
        return generate_cloud(shape if shape in SHAPES else self.shape, int(size), noise, int(seed))
