"""Printable worksheets with one version per student, and their answer key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode, urlsplit

import jinja2
import numpy as np

from clusterlab.lessons.by_hand import trees
from clusterlab.lessons.by_hand.problems import TOPICS, Topic
from clusterlab.lessons.by_hand.scaling import DIVISORS
from clusterlab.lessons.linkages import LINKAGE_DESCRIPTIONS
from clusterlab.lessons.scenes import Frame, Scene, TextTable
from clusterlab.lessons.small_table import SmallTable
from clusterlab.lessons.tree_replay import TreeReplay
from clusterlab.methods.declaration import SEED_PARAMETER, Parameter
from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError

VERSIONS = Parameter(
    "versions",
    "Number of students",
    "Each gets other numbers.",
    1,
    low=1,
    high=500,
    is_integer=True,
)
LINKAGE = Parameter(
    "linkage", "Linkage", "", "average", {k: v[0] for k, v in LINKAGE_DESCRIPTIONS.items()}
)
SCALING = Parameter("scaling", "For the variance, divide by", "", "standard", DIVISORS)
_TOPIC = Parameter("topics", "A topic", "", "kmeans", {k: v.title for k, v in TOPICS.items()})
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


@dataclass(frozen=True, eq=False)
class Problem:
    topic: Topic
    table: SmallTable
    tasks: list[str]
    query_params: Mapping[str, str]
    link: str

    @cached_property
    def scene(self) -> Scene:
        """The lesson's step-by-step solution of this problem."""
        return self.topic.part.build_scene(self.query_params, self.table)

    def get_steps(self) -> list[tuple[Frame, list[TextTable]]]:
        """Return each frame with its tables, excluding the input table."""
        input_rows = self.table.to_text_table().rows
        return [
            (
                frame,
                [
                    panel
                    for panel in frame.panels
                    if isinstance(panel, TextTable) and panel.rows != input_rows
                ],
            )
            for frame in self.scene.frames
        ]

    def build_tree(self) -> TreeReplay | None:
        """Return the dendrogram that the student must draw, or None for other topics."""
        if self.topic.part is not trees.PART:
            return None
        return trees.replay_merges(self.table, self.query_params["linkage"], "euclidean")[0]


@dataclass(frozen=True, eq=False)
class Worksheet:
    """A set of problems for each student. Made by `worksheet`."""

    versions: tuple[tuple[Problem, ...], ...]
    seed: int

    def questions(self, links: bool = False) -> str:
        """Render the questions as printable HTML. `links` adds links to the worked answers."""
        return self._render_html(is_key=False, links=links)

    def answer_key(self) -> str:
        """Render HTML with all results, followed by each problem's step-by-step solution."""
        return self._render_html(is_key=True, links=True)

    def _render_html(self, is_key: bool, links: bool) -> str:
        template = _TEMPLATES.get_template("worksheet.html")
        return template.render(versions=self.versions, seed=self.seed, is_key=is_key, links=links)


def worksheet(
    topics: str | Iterable[str] = tuple(TOPICS),
    versions: int = 1,
    seed: int = 0,
    *,
    linkage: str = "average",
    scaling: str = "standard",
    url: str = "http://localhost:8501",
) -> Worksheet:
    """Generate tie-free problems with small integers, for students to solve by hand.

    Parameters
    ----------
    topics : str or iterable of str, default: all
        Any of "scaling", "distances", "kmeans", "trees" and "dbscan".
    versions : int, default=1
        The number of students. Adding more leaves the earlier versions as they were.
    seed : int, default=0
        The random seed of the problems.
    linkage : {"average", "single", "complete", "centroid", "ward"}, default="average"
        The linkage of the tree.
    scaling : {"standard", "sample"}, default="standard"
        Whether the scaling problem divides the sum of squares by n or by n - 1.
    url : str, default="http://localhost:8501"
        The base URL of the app, for the links.

    Returns
    -------
    Worksheet
        With `questions()` and `answer_key()`, each a page of HTML.

    Examples
    --------
    >>> "Version 2" in worksheet("distances", versions=2).answer_key()
    True
    """
    requested_topics = {
        _TOPIC.validate_value(name) for name in ([topics] if isinstance(topics, str) else topics)
    }
    version_count, seed = VERSIONS.validate_value(versions), SEED_PARAMETER.validate_value(seed)
    options = {
        "linkage": LINKAGE.validate_value(linkage),
        "scaling": SCALING.validate_value(scaling),
    }
    if not requested_topics:
        raise ClusterlabError(f"A worksheet needs a topic. Choose from {', '.join(TOPICS)}.")
    if urlsplit(url).scheme not in ("http", "https"):
        raise ClusterlabError(f"The app's address is {url!r}. Begin it with http:// or https://.")

    def generate_problem(version: int, topic_index: int, topic: Topic) -> Problem:
        progress.report_progress(version / version_count)
        table = topic.sample_table(np.random.default_rng([seed, version, topic_index]), options)
        query_params = topic.build_query_params(table, options)
        link = f"{url.rstrip('/')}/{topic.page}?{urlencode(query_params, safe=',')}"
        return Problem(topic, table, topic.get_tasks(options), query_params, link)

    indexed_topics = [
        (index, topic)
        for index, (name, topic) in enumerate(TOPICS.items())
        if name in requested_topics
    ]
    problem_sets = (
        tuple(generate_problem(version, *indexed_topic) for indexed_topic in indexed_topics)
        for version in range(version_count)
    )
    return Worksheet(tuple(problem_sets), seed)
