"""t-SNE (van der Maaten and Hinton 2008): a 2D embedding that preserves neighborhoods.

Each row attracts its nearest neighbors and repels all others. Distant rows are aggregated as in
Barnes-Hut t-SNE (van der Maaten 2014), but once per k-d tree leaf rather than per row, so that the
sums vectorize. An iteration costs about n log n.
"""

import numpy as np
from scipy import sparse

from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.geometry.kdtree import KDTree, build_kdtree
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import find_neighbors
from clusterlab.geometry.projections import compute_mds_layout
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine
from clusterlab.runtime.threads import map_row_chunks

PERPLEXITY = 30
_ITERATIONS, _EARLY_ITERATIONS, _EXAGGERATION = 500, 125, 12.0
_MAX_STEP_LENGTH = 5.0
_ANGLE = 0.7
"""A node is approximated by its centroid if its diagonal / distance is below this."""
_LEAF_SIZE, _CHUNK_SIZE = 24, 2500
_PCA_DIMENSIONS = 50
"""Data with over four times this many columns is first reduced to this many by PCA."""


def compute_tsne_layout(space: MetricSpace) -> FloatArray:
    """Return a t-SNE embedding of shape (rows, 2). Duplicate rows get equal coordinates."""
    distinct_rows, inverse_indices = np.unique(space.first_duplicate, return_inverse=True)
    with progress.track_stage("Finding neighbours for the t-SNE picture"):
        distinct_space = _reduce_dimensions(space.take_rows(distinct_rows))
        with progress.track_stage("Working"):
            initial_layout = compute_mds_layout(distinct_space, distinct_space, 2)
        if len(distinct_space) < 5:
            return initial_layout[inverse_indices]
        affinities = compute_joint_affinities(distinct_space)
    initial_layout /= initial_layout[:, 0].std() or 1.0
    initial_layout += np.random.default_rng(0).normal(0, 1e-3, initial_layout.shape)
    with progress.track_stage("Laying out the t-SNE picture"):
        return _optimize_layout(affinities, 1e-4 * initial_layout)[inverse_indices]


def _reduce_dimensions(space: MetricSpace) -> MetricSpace:
    if not space.is_euclidean or min(space.width, len(space)) <= 4 * _PCA_DIMENSIONS:
        return space
    return make_space(
        compute_principal_axes(space.get_sample(2000).points, _PCA_DIMENSIONS).project_points(
            space.points
        )
    )


def compute_joint_affinities(space: MetricSpace) -> sparse.csr_array:
    """Compute symmetric Gaussian neighbor weights that match `PERPLEXITY` and sum to 1."""
    row_count = len(space)
    perplexity = min(PERPLEXITY, (row_count - 1) / 3)
    neighbors = find_neighbors(space, round(3 * perplexity) + 1)
    squared_distances = (neighbors.distances[:, 1:] / neighbors.distances[:, -1:].clip(1e-300)) ** 2
    squared_distances -= squared_distances[:, :1]
    log_precision = np.zeros((row_count, 1))
    for step in 16 / 2.0 ** np.arange(16):  # A bisection.
        exponents = np.exp(log_precision) * squared_distances
        weights = np.exp(-exponents)
        totals = weights.sum(axis=1, keepdims=True)
        entropy = np.log(totals) + (weights * exponents).sum(axis=1, keepdims=True) / totals
        log_precision += np.where(entropy > np.log(perplexity), step, -step)
        progress.report_progress()
    edge_indices = (
        np.arange(row_count).repeat(squared_distances.shape[1]),
        neighbors.rows[:, 1:].ravel(),
    )
    conditional = sparse.csr_array(
        ((weights / totals).ravel(), edge_indices), (row_count, row_count)
    )
    return (conditional + conditional.T).tocsr() / (2 * row_count)


def _optimize_layout(affinities: sparse.csr_array, layout: FloatArray) -> FloatArray:
    """Run gradient descent with momentum, gains and the learning rate of Belkina et al. (2019)."""
    edges = affinities.indptr.astype(np.int64), affinities.indices.astype(np.int64), affinities.data
    velocity, gains = np.zeros_like(layout), np.ones_like(layout)
    for iteration in range(_ITERATIONS):
        exaggeration = _EXAGGERATION if iteration < _EARLY_ITERATIONS else 1.0
        with progress.track_stage("Working"):
            layout_gradient = compute_gradient(edges, layout, exaggeration)
        gains = np.where(layout_gradient * velocity < 0, gains + 0.2, gains * 0.8).clip(0.01)
        velocity = 0.8 * velocity - len(layout) / exaggeration * gains * layout_gradient
        velocity /= (np.hypot(*velocity.T)[:, None] / _MAX_STEP_LENGTH).clip(1)
        layout = layout + velocity
        progress.report_progress(iteration / _ITERATIONS)
    return layout - layout.mean(axis=0)


def compute_gradient(
    edges: tuple[IntArray, IntArray, FloatArray], layout: FloatArray, exaggeration: float
) -> FloatArray:
    """Return a quarter of the Kullback-Leibler gradient. `edges` are CSR arrays."""
    tree = build_kdtree(make_space(layout), _LEAF_SIZE)
    sums = np.concatenate([np.zeros((1, 2)), tree.points.cumsum(axis=0)])
    centers = (sums[tree.stop] - sums[tree.start]) / (tree.stop - tree.start)[:, None]
    attraction, repulsion = np.empty_like(layout), np.empty((len(layout), 3))

    def compute_forces(chunk: slice) -> None:
        _compute_attraction(*edges, layout, attraction, chunk.start, chunk.stop)
        _compute_repulsion(tree, centers, repulsion, chunk.start, chunk.stop)

    map_row_chunks(compute_forces, len(layout), _CHUNK_SIZE)
    return exaggeration * attraction - repulsion[:, :2] / (repulsion[:, 2].sum() - len(layout))


@kernel
def _compute_attraction(
    indptr: IntArray,
    indices: IntArray,
    weights: FloatArray,
    layout: FloatArray,
    attraction: FloatArray,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        x = y = 0.0
        for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            neighbor = np.uint64(indices[edge])
            dx, dy = layout[row, 0] - layout[neighbor, 0], layout[row, 1] - layout[neighbor, 1]
            force = weights[edge] / (1 + dx * dx + dy * dy)
            x, y = x + force * dx, y + force * dy
        attraction[row, 0], attraction[row, 1] = x, y


@kernel
def _compute_repulsion(
    tree: KDTree, centers: FloatArray, repulsion: FloatArray, first: int, last: int
) -> None:
    """Write each row's force and kernel sum, for leaves starting in `range(first, last)`."""
    sources, stack = (
        np.empty((3, len(repulsion)), np.float32),
        np.empty(len(tree.first_child), np.int64),
    )
    float_one = np.float32(1)
    for leaf in range(len(tree.first_child)):
        if tree.first_child[leaf] or not first <= tree.start[leaf] < last:
            continue
        source_count = _collect_sources(tree, centers, leaf, sources, stack)
        for position in range(tree.start[leaf], tree.stop[leaf]):
            point_x, point_y = (
                np.float32(tree.points[position, 0]),
                np.float32(tree.points[position, 1]),
            )
            x = y = total = np.float32(0)
            for i in range(source_count):
                dx, dy = point_x - sources[0, i], point_y - sources[1, i]
                similarity = float_one / (float_one + dx * dx + dy * dy)
                mass = sources[2, i] * similarity
                x, y, total = x + mass * similarity * dx, y + mass * similarity * dy, total + mass
            row = tree.order[position]
            repulsion[row, 0], repulsion[row, 1], repulsion[row, 2] = x, y, total


@routine
def _collect_sources(
    tree: KDTree, centers: FloatArray, leaf: int, sources: np.ndarray, stack: IntArray
) -> int:
    """Fill `sources` with the x, y and mass of near rows and distant nodes; return the count."""
    stack[0], stack_size, source_count = 0, 1, 0
    while stack_size:
        stack_size -= 1
        node, diagonal, distance = stack[stack_size], 0.0, 0.0
        for j in range(2):
            diagonal += (tree.high[node, j] - tree.low[node, j]) ** 2
            center = centers[node, j]
            distance += max(tree.low[leaf, j] - center, center - tree.high[leaf, j], 0.0) ** 2
        if diagonal < _ANGLE**2 * distance:
            sources[0, source_count], sources[1, source_count] = centers[node, 0], centers[node, 1]
            sources[2, source_count] = tree.stop[node] - tree.start[node]
            source_count += 1
        elif tree.first_child[node]:
            stack[stack_size], stack[stack_size + 1] = (
                tree.first_child[node],
                tree.first_child[node] + 1,
            )
            stack_size += 2
        else:
            for position in range(tree.start[node], tree.stop[node]):
                sources[0, source_count], sources[1, source_count] = (
                    tree.points[position, 0],
                    tree.points[position, 1],
                )
                sources[2, source_count] = 1
                source_count += 1
    return source_count
