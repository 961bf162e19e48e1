"""The jobs that `peers.py` times: each implementation, and the check of result quality."""

import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from inputs import make_latent_classes, make_overlapping_blobs, make_rings
from sklearn import cluster, metrics, mixture
from sklearn.neighbors import kneighbors_graph

import clusterlab as cl
from clusterlab.evaluation.elbow import compute_elbow_curve
from clusterlab.geometry.metrics import make_space
from clusterlab.methods.settings import Settings

Implementation = Callable[[np.ndarray], Any]
QualityCheck = Callable[[np.ndarray, Any, Any], tuple[bool, str]]


@dataclass(frozen=True)
class Job:
    name: str
    shape: tuple[int, int]
    implementation: Implementation
    peers: dict[str, tuple[Implementation, float]]
    """Each peer's implementation, and the target speedup over it."""
    check_quality: QualityCheck
    generator: Callable[[int, int, int], tuple[np.ndarray, np.ndarray]] = make_overlapping_blobs

    def make_data(self, scale: float, seed: int) -> np.ndarray:
        return self.generator(max(int(self.shape[0] * scale), 200), self.shape[1], seed)[0]


class TimedResult(NamedTuple):
    """A result with the time that an external program measured, excluding its startup."""

    value: Any
    seconds: float


def make_cost_check(tolerance: float) -> QualityCheck:
    def check_cost(X: np.ndarray, actual: Any, reference: Any) -> tuple[bool, str]:
        excess = np.max((np.asarray(actual) - reference) / np.abs(reference))
        return bool(excess <= tolerance), f"cost {excess:+.3%}"

    return check_cost


def check_equal(X: np.ndarray, actual: Any, reference: Any) -> tuple[bool, str]:
    is_equal = np.shape(actual) == np.shape(reference) and np.allclose(
        actual, reference, 1e-6, 1e-7
    )
    return is_equal, "equal" if is_equal else "differs"


def check_adjusted_rand(X: np.ndarray, actual: Any, reference: Any) -> tuple[bool, str]:
    score = metrics.adjusted_rand_score(actual, reference)
    return score > 0.95, f"adjusted Rand {score:.3f}"


def check_normalized_cut(X: np.ndarray, actual: Any, reference: Any) -> tuple[bool, str]:
    """Compare the normalized cuts of a k-nearest-neighbor graph, which is the peer's objective."""
    sources, targets = kneighbors_graph(X, 9).nonzero()
    cuts = [
        (
            np.bincount(labels[sources], labels[sources] != labels[targets])
            / np.bincount(labels[sources])
        ).mean()
        for labels in (actual, reference)
    ]
    return cuts[0] <= 1.1 * cuts[1] + 1e-3, f"links cut {cuts[0]:.2%} / {cuts[1]:.2%}"


def check_core_points(X: np.ndarray, actual: Any, reference: Any) -> tuple[bool, str]:
    """Compare only core points and their labels, since border assignments are ambiguous."""
    has_equal_cores = np.array_equal(actual[1], reference[1])
    is_equal = (
        has_equal_cores
        and metrics.adjusted_rand_score(actual[0][actual[1]], reference[0][actual[1]]) == 1
    )
    return is_equal, "equal" if is_equal else "differs"


def run_faiss_kmeans(X: np.ndarray) -> float:
    model = import_module("faiss").Kmeans(X.shape[1], 8, nredo=10, max_points_per_centroid=2500)
    X_float32 = X.astype(np.float32)
    model.train(X_float32)
    return float(model.index.search(X_float32, 1)[0].sum(dtype=float))


def compute_merge_heights(linkage: str, X: np.ndarray) -> np.ndarray:
    return cl.Agglomerative(8, linkage=linkage).fit(X).linkage_matrix_[:, 2]


def run_fastcluster(function: str, linkage: str, X: np.ndarray) -> np.ndarray:
    return getattr(import_module("fastcluster"), function)(X, linkage)[:, 2]


def run_r_diana(X: np.ndarray) -> TimedResult:
    script = (
        "x <- read.table(commandArgs(TRUE)[1]); library(cluster); "
        "t <- system.time(d <- diana(x, keep.diss = FALSE))[['elapsed']]; "
        "cat(format(c(t, sort(d$height)), digits = 15))"
    )
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(Path(directory, "rows"), X)
        output = subprocess.check_output(["Rscript", "-e", script, Path(directory, "rows")])
    values = np.array(output.split(), dtype=float)
    return TimedResult(values[1:], values[0])


def run_dbscan(estimator_class: type, eps: float, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fitted = estimator_class(eps, min_samples=10).fit(X)
    return fitted.labels_, fitted.core_sample_indices_


def run_grid_dbscan(eps: float, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels, core = import_module("dbscan").DBSCAN(X, eps=eps, min_samples=10)
    return labels, np.flatnonzero(core)


def run_sklearn_spectral(k: int, solver: str, X: np.ndarray) -> np.ndarray:
    return cluster.SpectralClustering(
        k, affinity="nearest_neighbors", eigen_solver=solver, random_state=0, n_jobs=-1
    ).fit_predict(X)


def run_sklearn_mixture(X: np.ndarray) -> float:
    return -mixture.GaussianMixture(8, max_iter=30, tol=0, random_state=0).fit(X).lower_bound_


def run_stepmix(X: np.ndarray) -> float:
    """Fit with StepMix's default of one start (clusterlab uses ten) and clusterlab's tolerance."""
    model = import_module("stepmix").StepMix(
        5, measurement="categorical", abs_tol=1e-6, random_state=0, progress_bar=0
    )
    return -model.fit(X).lower_bound_


def run_skfuzzy(X: np.ndarray) -> float:
    return import_module("skfuzzy").cmeans(X.T, 8, 2, error=0, maxiter=31, seed=0)[4][-1]


def run_fasterpam(X: np.ndarray) -> float:
    distances = metrics.pairwise_distances(X)
    return import_module("kmedoids").fasterpam(distances, 8, random_state=0).loss


def compute_octant_silhouettes(
    silhouette_function: Callable[..., np.ndarray], X: np.ndarray
) -> np.ndarray:
    return silhouette_function(X, (X[:, :3] > np.median(X[:, :3], axis=0)) @ [1, 2, 4])


def build_linkage_job(linkage: str, shape: tuple[int, int], function: str, target: float) -> Job:
    peers = {"fastcluster": (partial(run_fastcluster, function, linkage), target)}
    return Job(
        f"{linkage.title()} linkage",
        shape,
        partial(compute_merge_heights, linkage),
        peers,
        check_equal,
    )


def build_spanning_tree_jobs(shape: tuple[int, int], target: float) -> list[Job]:
    def run_quitefastmst(X: np.ndarray) -> np.ndarray:
        return import_module("quitefastmst").mst_euclid(X)[0]

    def run_clusterlab_genie(X: np.ndarray) -> np.ndarray:
        return cl.Agglomerative(8, linkage="genie").fit_predict(X)

    def run_genieclust(X: np.ndarray) -> np.ndarray:
        return import_module("genieclust").Genie(8).fit_predict(X)

    single_linkage_peers = {"quitefastmst": (run_quitefastmst, target)}
    return [
        Job(
            "Single linkage",
            shape,
            partial(compute_merge_heights, "single"),
            single_linkage_peers,
            check_equal,
        ),
        Job(
            "Genie linkage",
            shape,
            run_clusterlab_genie,
            {"genieclust": (run_genieclust, target)},
            check_adjusted_rand,
        ),
    ]


def build_spectral_job(
    name: str, shape: tuple[int, int], k: int, solvers: list[str], **job_options: Any
) -> Job:
    peers = {f"scikit-learn, {s}": (partial(run_sklearn_spectral, k, s), 2.0) for s in solvers}
    return Job(
        name,
        shape,
        lambda X: cl.Spectral(k).fit_predict(X),
        peers,
        check_normalized_cut,
        **job_options,
    )


JOBS = [
    Job(
        "k-means, 10 starts",
        (1_000_000, 10),
        lambda X: cl.KMeans(8, n_init=10).fit(X).inertia_,
        {
            "scikit-learn": (lambda X: cluster.KMeans(8, n_init=10).fit(X).inertia_, 10),
            "faiss": (run_faiss_kmeans, 1),
        },
        make_cost_check(0.001),
    ),
    Job(
        "Elbow, k = 1 to 12",
        (100_000, 10),
        lambda X: compute_elbow_curve(make_space(X), Settings("kmeans"), range(1, 13)).inertia,
        {
            "scikit-learn": (
                lambda X: [cluster.KMeans(k, n_init=10).fit(X).inertia_ for k in range(1, 13)],
                10,
            )
        },
        make_cost_check(0.005),
    ),
    build_linkage_job("ward", (20_000, 10), "linkage_vector", 3),
    build_linkage_job("ward", (50_000, 2), "linkage_vector", 3),
    build_linkage_job("average", (20_000, 10), "linkage", 2),
    build_linkage_job("complete", (20_000, 10), "linkage", 2),
    *build_spanning_tree_jobs((150_000, 2), 1),
    *build_spanning_tree_jobs((50_000, 10), 1),
    Job(
        "DIANA",
        (2000, 10),
        lambda X: cl.Divisive(8).fit(X).linkage_matrix_[:, 2],
        {"R's diana": (run_r_diana, 20)},
        check_equal,
    ),
    Job(
        "DBSCAN",
        (200_000, 2),  # With more rows the peer's memory would pass 5 GB.
        partial(run_dbscan, cl.DBSCAN, 0.3),
        {"scikit-learn": (partial(run_dbscan, cluster.DBSCAN, 0.3), 50)},
        check_core_points,
    ),
    Job(
        "DBSCAN",
        (300_000, 2),
        partial(run_dbscan, cl.DBSCAN, 0.3),
        {"dbscan": (partial(run_grid_dbscan, 0.3), 1)},
        check_core_points,
    ),
    Job(
        "DBSCAN",
        (50_000, 10),
        partial(run_dbscan, cl.DBSCAN, 2.0),
        {"scikit-learn": (partial(run_dbscan, cluster.DBSCAN, 2.0), 4)},
        check_core_points,
    ),
    Job(
        "HDBSCAN",
        (20_000, 10),
        # The peer's min_samples does not count the row itself.
        lambda X: cl.HDBSCAN(50, min_samples=11).fit_predict(X),
        {
            "fast-hdbscan": (
                lambda X: (
                    import_module("fast_hdbscan")
                    .HDBSCAN(min_cluster_size=50, min_samples=10)
                    .fit_predict(X)
                ),
                2,
            )
        },
        check_adjusted_rand,
    ),
    build_spectral_job("Spectral, rings", (50_000, 2), 2, ["arpack", "amg"], generator=make_rings),
    build_spectral_job("Spectral", (10_000, 10), 8, ["lobpcg", "amg"]),
    Job(
        "Mixture, full, 30 steps",
        (100_000, 10),
        lambda X: (
            -cl.GaussianMixture(8, n_init=1, max_iter=30, tol=0).fit(X).log_likelihood_ / len(X)
        ),
        {"scikit-learn": (run_sklearn_mixture, 5)},
        make_cost_check(0.001),
    ),
    Job(
        "Latent classes",
        (100_000, 30),
        lambda X: -cl.LatentClass(5).fit(X).log_likelihood_ / len(X),
        {"StepMix": (run_stepmix, 10)},
        make_cost_check(0.0001),
        make_latent_classes,
    ),
    Job(
        "Fuzzy c-means, 30 steps",
        (100_000, 10),
        lambda X: cl.FuzzyCMeans(8, m=2, n_init=1, max_iter=30, tol=0).fit(X).objective_,
        {"scikit-fuzzy": (run_skfuzzy, 10)},
        make_cost_check(0.001),
    ),
    Job(
        "k-medoids",
        (10_000, 10),
        lambda X: cl.KMedoids(8).fit(X).inertia_,
        {"kmedoids": (run_fasterpam, 2)},
        make_cost_check(0.001),
    ),
    Job(
        "Silhouette",
        (30_000, 10),
        partial(compute_octant_silhouettes, cl.silhouette_samples),
        {"scikit-learn": (partial(compute_octant_silhouettes, metrics.silhouette_samples), 5)},
        check_equal,
    ),
]
