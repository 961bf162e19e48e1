"""The smallest eigenpairs of a large, mesh-like graph's Laplacian, without factorization.

These eigenvectors are smooth, so a much coarser graph approximates them (smoothed aggregation:
Vaněk, Mandel and Brezina 1996). LOBPCG (Knyazev 2001) starts from the coarse graph's vectors and
uses that graph as its preconditioner. An iteration costs edges x vectors, and the iteration count
barely grows with the graph. Vectors are stored as rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.threads import map_parallel, map_row_chunks

_DAMPING = 0.9
"""Jacobi damping. The Laplacian's eigenvalues are at most 2, so every error mode shrinks."""
_TOLERANCE, _MAX_ITERATIONS = 3e-4, 25
"""A unit vector has converged when the norm of its correction is below the tolerance."""


def factorize_laplacian(laplacian: sparse.csr_array) -> Callable[[FloatArray], FloatArray]:
    """Return a direct solver for the positive definite `laplacian`."""
    return splu(
        laplacian.tocsc(),
        "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        panel_size=2,
        relax=2,
        options={"SymmetricMode": True},
    ).solve


@kernel
def _aggregate_nodes(indptr: IntArray, indices: IntArray, weights: FloatArray) -> IntArray:
    """Seed an aggregate at each node whose neighbors are all unassigned.

    The remaining nodes join the aggregate across their heaviest edge.
    """
    seed_aggregate, aggregate_count = np.full(len(indptr) - 1, -1), 0
    for node in range(len(seed_aggregate)):
        edge, edge_stop = indptr[node], indptr[node + 1]
        while edge < edge_stop and seed_aggregate[indices[edge]] < 0:
            edge += 1
        if edge == edge_stop:
            seed_aggregate[node] = aggregate_count
            for edge in range(indptr[node], edge_stop):
                seed_aggregate[indices[edge]] = aggregate_count
            aggregate_count += 1
    aggregate = seed_aggregate.copy()
    for node in range(len(seed_aggregate)):
        max_weight = -1.0
        for edge in range(indptr[node], indptr[node + 1] if seed_aggregate[node] < 0 else 0):
            if seed_aggregate[indices[edge]] >= 0 and weights[edge] > max_weight:
                aggregate[node], max_weight = seed_aggregate[indices[edge]], weights[edge]
    return aggregate


class _TwoGridPreconditioner(NamedTuple):
    laplacian: sparse.csr_array
    prolongation: sparse.csr_array
    restriction: sparse.csr_array
    """Coarse-to-fine (`prolongation`) and fine-to-coarse operators, with smoothed basis vectors."""
    null_vector: FloatArray
    """The first eigenvector, of unit norm. Solves amplify it, so it is projected out."""
    solve_coarse: Callable[[FloatArray], FloatArray]

    def remove_null_component(self, vector: FloatArray) -> FloatArray:
        return vector - (vector * self.null_vector).sum() * self.null_vector

    def solve_on_coarse_grid(self, right_hand_side: FloatArray) -> FloatArray:
        return self.prolongation @ self.solve_coarse(self.restriction @ right_hand_side)

    def compute_correction(self, residual: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Solve `laplacian @ x = residual` approximately; return `x` and `laplacian @ x`.

        Jacobi steps reduce the high-frequency error, and the coarse solve the low-frequency error.
        """
        solution = _DAMPING * residual
        solution += self.solve_on_coarse_grid(residual - self.laplacian @ solution)
        solution = self.remove_null_component(
            solution + _DAMPING * (residual - self.laplacian @ solution)
        )
        return solution, self.laplacian @ solution

    def compute_initial_vectors(self, count: int) -> FloatArray:
        """Return `count` orthonormal rows from a few inverse iterations on the coarse graph."""
        vectors = np.zeros((count, len(self.null_vector)))
        for index, vector in enumerate(np.random.default_rng(0).normal(size=vectors.shape)):
            for _ in range(3):
                vector = self.remove_null_component(
                    self.solve_on_coarse_grid(self.remove_null_component(vector))
                )
                vector -= (vectors @ vector) @ vectors
            vectors[index] = vector / np.linalg.norm(vector)
        return vectors


def _build_preconditioner(
    laplacian: sparse.csr_array, null_vector: FloatArray
) -> _TwoGridPreconditioner:
    indptr, indices = (
        np.asarray(array, np.int64) for array in (laplacian.indptr, laplacian.indices)
    )
    aggregate = _aggregate_nodes(indptr, indices, -laplacian.data)
    tentative_prolongation = sparse.csr_array(
        (null_vector, aggregate, np.arange(len(null_vector) + 1))
    )
    prolongation = tentative_prolongation - _DAMPING * (laplacian @ tentative_prolongation)
    restriction = prolongation.T.tocsr()
    coarse_blocks = map_row_chunks(
        lambda chunk: restriction[chunk] @ laplacian @ prolongation, restriction.shape[0], 512
    )
    return _TwoGridPreconditioner(
        laplacian,
        prolongation,
        restriction,
        null_vector,
        factorize_laplacian(sparse.vstack(coarse_blocks)),
    )


def compute_smallest_eigenpairs(
    laplacian: sparse.csr_array, null_vector: FloatArray, count: int
) -> tuple[FloatArray, FloatArray] | None:
    """Return the `count` eigenpairs after `null_vector`, or None if they do not converge."""
    preconditioner = _build_preconditioner(laplacian, null_vector)
    block_size = count + 1  # One extra vector, since a ring's eigenvalues come in pairs.
    # `basis` holds vectors, corrections and search directions; `images` is `laplacian` times each.
    basis, images = np.zeros((2, 3, block_size, len(null_vector)))
    basis[0] = preconditioner.compute_initial_vectors(block_size)
    images[0] = [laplacian @ vector for vector in basis[0]]
    for _ in range(_MAX_ITERATIONS):
        values, coefficients = _run_rayleigh_ritz(
            basis.reshape(3 * block_size, -1), images.reshape(3 * block_size, -1)
        )
        values, coefficients = values[:block_size], coefficients[:block_size]
        for rows in (basis, images):
            rows[2] = coefficients[:, block_size:] @ rows[1:].reshape(2 * block_size, -1)
            rows[0] = coefficients[:, :block_size] @ rows[0] + rows[2]
        residuals = images[0] - values[:, None] * basis[0]
        for index, correction in enumerate(
            map_parallel(preconditioner.compute_correction, list(residuals))
        ):
            basis[1, index], images[1, index] = correction
        if max(map(np.linalg.norm, basis[1, :count])) < _TOLERANCE:
            return values[:count], basis[0, :count]
    return None


def _run_rayleigh_ritz(basis: FloatArray, images: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the ascending Ritz values and the coefficients of their vectors in `basis`."""
    gram = basis @ basis.T
    scale = 1 / np.sqrt(gram.diagonal().clip(1e-24))
    gram_values, gram_vectors = linalg.eigh(gram * scale * scale[:, None])
    is_independent = gram_values > 1e-10  # Linearly dependent rows only add rounding error.
    orthonormal = (
        scale[:, None] * gram_vectors[:, is_independent] / np.sqrt(gram_values[is_independent])
    )
    values, coefficients = linalg.eigh(orthonormal.T @ (basis @ images.T) @ orthonormal)
    return values, (orthonormal @ coefficients).T
