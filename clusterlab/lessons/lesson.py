"""The declaration of a lesson, from which its page, controls and query parameters derive."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clusterlab.lessons.data import DataSource, PointCloud
from clusterlab.lessons.scenes import Scene
from clusterlab.lessons.settings import Select, Setting
from clusterlab.lessons.small_table import SmallTable, load_small_table

_MIN_POINTS = 3


@dataclass(frozen=True, eq=False)
class Part:
    key: str
    title: str
    introduction: str
    """One line shown above the player."""
    scene_builder: Callable[..., Scene]
    """Called with each setting's key as a keyword, plus `cloud` for `source` or `table` for
    `example`.
    """
    settings: Sequence[Setting] = ()
    source: DataSource | None = None
    exercises: Sequence[str] = ()
    example: str | None = None
    """For a "By hand" part: its default table, as CSV text."""

    def parse_settings(self, query_params: Mapping[str, str]) -> dict[str, Any]:
        return {
            setting.key: setting.parse_query(query_params.get(setting.key))
            for setting in self.settings
        }

    def build_scene(
        self, query_params: Mapping[str, str], data: PointCloud | SmallTable | None = None
    ) -> Scene:
        """Build the scene for `query_params`, on `data` if given, else on the data they encode."""
        values = self.parse_settings(query_params)
        if self.example is not None:
            return self.scene_builder(
                table=data or load_small_table(query_params, self.example), **values
            )
        if self.source is None:
            return self.scene_builder(**values)
        cloud = data if isinstance(data, PointCloud) else self.source.load_cloud(query_params)
        cloud.require_distinct_points(max(_MIN_POINTS, values.get("k", 0)))
        return self.scene_builder(cloud=cloud, **values)


@dataclass(frozen=True, eq=False)
class Lesson:
    question: str
    parts: Sequence[Part]
    review_questions: Mapping[str, str]
    """Self-test questions, mapped to their answers."""
    formula: str
    """The mathematics behind the lesson, in Markdown."""

    @property
    def menu(self) -> Select:
        return Select("part", "Part", {part.key: part.title for part in self.parts})

    def get_part(self, key: str | None) -> Part:
        return next(part for part in self.parts if part.key == self.menu.parse_query(key))
