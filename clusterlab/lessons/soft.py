"""Soft clusters: fuzzy c-means, and a Gaussian mixture fitted by EM."""

import numpy as np

from clusterlab.figures.matrices import plot_membership_heatmap
from clusterlab.figures.scatter import add_ellipses
from clusterlab.lessons import drawing as draw
from clusterlab.lessons import latent
from clusterlab.lessons.data import DataSource, PointCloud
from clusterlab.lessons.formatting import format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.membership_display import build_membership_markers, summarize_certainty
from clusterlab.lessons.scenes import Frame, Layer, Plot, Scene
from clusterlab.lessons.settings import Number, Select, build_k_setting, build_start_setting
from clusterlab.methods import fuzzy, mixture
from clusterlab.methods.centers import initialize_centers
from clusterlab.methods.declaration import to_hard_labels
from clusterlab.methods.gaussians import Gaussians
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.formatting import format_count

FUZZINESS_VALUES = (1.1, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0)
_MAX_DISPLAYED_ITERATIONS = 20


def build_fuzziness_scene(cloud: PointCloud, k: int) -> Scene:
    axes, frames = cloud.build_axes(), []
    for m in FUZZINESS_VALUES:
        fit = fuzzy.fit_fuzzy(cloud.space, k, m=m)
        median_max_membership = np.median(fit.memberships.max(axis=1))
        most_ambiguous_row = fit.memberships.max(axis=1).argmin()
        membership_text = ", ".join(
            f"{membership:.0%}" for membership in fit.memberships[most_ambiguous_row]
        )
        layers = [
            build_membership_markers(cloud.points, fit.memberships),
            draw.build_center_markers(fit.centers),
        ]
        heatmap = plot_membership_heatmap(fit.memberships)
        heatmap.update_yaxes(title_text="Points, from sure to shared", tickvals=[])
        heatmap.update_xaxes(
            ticktext=[str(cluster + 1) for cluster in range(k)], title_text="Cluster"
        )
        frames.append(
            Frame(
                f"At m = {m:g}, the typical point gives {median_max_membership:.0%} "
                f"to its strongest cluster. The most divided one, ringed, gives {membership_text}.",
                [
                    Plot(
                        axes,
                        [*layers, draw.build_rings(cloud.points[[most_ambiguous_row]])],
                        width=1.5,
                    ),
                    Plot(heatmap),
                ],
                {"Fuzziness m": f"{m:g}"} | summarize_certainty(fit.memberships),
            )
        )
    return Scene(frames, FUZZINESS_VALUES.index(2))


def _select_displayed_iterations(iteration_count: int) -> list[int]:
    """Return the indices of the first iterations and the last; the others change little."""
    return sorted({*range(min(iteration_count, _MAX_DISPLAYED_ITERATIONS)), iteration_count - 1})


def _sample_initial_centers(cloud: PointCloud, k: int, seed: int) -> FloatArray:
    distinct_points = np.unique(cloud.points, axis=0)
    return initialize_centers(distinct_points, k, "random", np.random.default_rng(seed))


def build_fuzzy_iterations_scene(cloud: PointCloud, k: int, m: float, start: int) -> Scene:
    points, axes = cloud.points, cloud.build_axes()
    steps = list(fuzzy.iter_fuzzy_steps(points, _sample_initial_centers(cloud, k, start), m))
    iterations, objectives = np.arange(len(steps)), [step.objective for step in steps]
    objective_axes, frames = draw.build_curve_axes("Round", "Objective", iterations, objectives), []
    for iteration in _select_displayed_iterations(len(steps)):
        memberships = fuzzy.compute_memberships(points, steps[iteration].centers, m)
        trajectories = np.stack([step.centers for step in steps[: iteration + 1]], axis=1)
        layers = [
            build_membership_markers(points, memberships),
            *map(draw.build_line, trajectories),
        ]
        text = (
            f"Round {iteration}: each centre moves to a mean of all the points, "
            "weighted by membership "
            f"to the power {m:g}. Then the points are shared out again."
            if iteration
            else "Start from random points, and share each point among the centres by nearness."
        )
        if iteration == len(steps) - 1:
            text = (
                f"Done after {format_count(iteration, 'round')}: "
                "the objective has all but stopped falling."
            )
        panels = [
            Plot(axes, [*layers, draw.build_center_markers(steps[iteration].centers)], width=2),
            Plot(objective_axes, draw.build_partial_curve(iterations, objectives, iteration)),
        ]
        frames.append(
            Frame(
                text,
                panels,
                {"Objective": format_quantity(objectives[iteration])}
                | summarize_certainty(memberships),
            )
        )
    return Scene(frames, -1, labels=to_hard_labels(memberships))


def _build_ellipse_layers(model: Gaussians) -> list[Layer]:
    covariances = np.array([model.get_covariance(cluster) for cluster in range(len(model.means))])
    outlines = draw.capture_layers(add_ellipses, model.means, covariances)
    thick_outlines = [outline | {"line": outline["line"] | {"width": 3}} for outline in outlines]
    return [*thick_outlines, draw.build_center_markers(model.means)]


def build_em_scene(cloud: PointCloud, k: int, begin: str, shape: str, start: int) -> Scene:
    """Show each EM step. `begin` is the initialization, `shape` the covariance,
    `start` the seed.
    """
    points, axes, min_variance = (
        cloud.points,
        cloud.build_axes(),
        mixture.compute_variance_floor(cloud.points),
    )
    centers = _sample_initial_centers(cloud, k, start)
    if begin == "kmeans":
        centers = fit_kmeans(points, k, start).centers
    initial_model = mixture.initialize_gaussians(points, centers, shape, min_variance)
    steps = list(mixture.iter_em_steps(points, initial_model, shape, min_variance))
    iterations, likelihoods = np.arange(len(steps)), [step.log_likelihood for step in steps]
    likelihood_axes = draw.build_curve_axes("Round", "Log-likelihood", iterations, likelihoods)
    frames, point_layer = [], draw.build_markers(points)
    for iteration in _select_displayed_iterations(len(steps)):
        model = steps[iteration].model
        ellipses, memberships = (
            _build_ellipse_layers(model),
            mixture.compute_memberships(points, model),
        )
        likelihood_plot = Plot(
            likelihood_axes, draw.build_partial_curve(iterations, likelihoods, iteration)
        )
        numbers = {"Log-likelihood": f"{likelihoods[iteration]:,.1f}".replace("-", "−")}
        numbers["Weights"] = ", ".join(f"{weight:.0%}" for weight in model.weights)
        m_step_text = (
            f"Round {iteration}, M step: each bell takes the mean, "
            "shape and weight of its share of the "
            "points. The log-likelihood gains "
            f"{format_quantity(likelihoods[iteration] - likelihoods[iteration - 1])}."
            if iteration
            else f"Start with {k} rough bells. Each ellipse holds 95% of its bell."
        )
        e_step_text = (
            "E step: the bells stay still, and each point is shared by how likely it is to have "
            "come from each. Faint points are in doubt."
            if iteration < len(steps) - 1
            else f"Done after {format_count(iteration, 'round')}: "
            "the likelihood has all but stopped rising. "
            "Faint points could have come from more than one bell."
        )
        if iteration < _MAX_DISPLAYED_ITERATIONS:
            frames.append(
                Frame(
                    m_step_text,
                    [Plot(axes, [point_layer, *ellipses], width=2), likelihood_plot],
                    numbers,
                )
            )
        point_layer = build_membership_markers(points, memberships)
        panels = [Plot(axes, [point_layer, *ellipses], width=2), likelihood_plot]
        frames.append(Frame(e_step_text, panels, numbers | summarize_certainty(memberships)))
    return Scene(frames, -1, labels=to_hard_labels(memberships))


_BLOBS_SOURCE = DataSource("overlapping", size=240)
_K = build_k_setting(4, low=2)
_START = build_start_setting(4)
_COVARIANCE_TITLES = {
    "full": "Any oval",
    "tied": "One shared oval",
    "diag": "Upright ovals",
    "spherical": "Round",
}
LESSON = Lesson(
    "Can a point belong to two clusters?",
    [
        Part(
            "fuzziness",
            "Fuzziness",
            "Fuzzy c-means shares each point among the clusters. Play to raise the fuzziness m; "
            "faint points are the most shared.",
            build_fuzziness_scene,
            [_K],
            _BLOBS_SOURCE,
            [
                "Go to the lowest m. How does the result differ from k-means?",
                "Go to the highest. Which points are still sure of their cluster?",
                "Rest the pointer on a point to read its memberships.",
            ],
        ),
        Part(
            "fuzzy",
            "Fuzzy c-means in steps",
            "The two steps of k-means, except that every point pulls on every centre.",
            build_fuzzy_iterations_scene,
            [_K, Number("m", "Fuzziness m", 2.0, 1.1, 6, 0.1), _START],
            _BLOBS_SOURCE,
            [
                "Try other random starts. Do the centres end in the same places?",
                "Raise m. Does it take more rounds or fewer?",
            ],
        ),
        Part(
            "em",
            "Bells and EM",
            "A Gaussian mixture explains the points as draws from k bells. EM shares out the "
            "points (E), then refits the bells (M).",
            build_em_scene,
            [
                _K,
                Select("begin", "Start from", {"random": "Random points", "kmeans": "k-means"}),
                Select("shape", "Bells", _COVARIANCE_TITLES),
                _START,
            ],
            _BLOBS_SOURCE,
            [
                "Step through a round. E changes only the points, and M only the bells.",
                "Try other random starts: EM can get stuck too. Then start from k-means, as the "
                "Cluster page does.",
                "Choose the moons and 6 clusters. Several bells can follow one curve.",
            ],
        ),
        latent.PART,
    ],
    {
        "At m = 2, a point is 1 from one centre and 2 from the only other. What are its "
        "memberships?": "They go as 1/1² to 1/2², so 80% and 20%.",
        "Is a membership of 80% a probability?": "In a mixture it is, if the groups really are "
        "bells. In fuzzy c-means it is not: it changes with m, which you chose.",
    },
    r"""Fuzzy c-means lowers $\sum_{i,j} u_{ij}^m d_{ij}^2$, where $d_{ij}$
is the distance from point $i$ to centre $j$:

$$
u_{ij} = \frac{d_{ij}^{-2/(m-1)}}{\sum_l d_{il}^{-2/(m-1)}}, \qquad
c_j = \frac{\sum_i u_{ij}^m x_i}{\sum_i u_{ij}^m} .
$$

EM raises $\sum_i \log \sum_j \pi_j \, N(x_i \mid \mu_j, \Sigma_j)$. The E step makes $r_{ij}$
proportional to $\pi_j \, N(x_i \mid \mu_j, \Sigma_j)$. The M step sets $\pi_j$, $\mu_j$ and
$\Sigma_j$ to the share, mean and covariance of the points, weighted by $r_{ij}$.

Latent classes replace the bell by $\prod_q p_{jq}^{x_{iq}} (1 - p_{jq})^{1 - x_{iq}}$, where
$p_{jq}$ is the chance of a yes to question $q$ in class $j$.""",
)
