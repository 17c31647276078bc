"""Role maps in scipy, their exact neighbours, and those of pynndescent."""

from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from pynndescent import NNDescent
from sklearn.preprocessing import normalize

NEIGHBORS, SAMPLE = 15, 1024
ROLE_LENGTHS = (1.5, 1, 1, 1, 1)


def role_maps(graphs: Path) -> scipy.sparse.csr_matrix:
    """As unit rows, at the default kernel.role-power."""
    with h5py.File(graphs) as file:
        kinds, tokens, scores, offsets = (file[f"role_{name}"][:] for name in ("kinds", "tokens", "scores", "offsets"))
    width = tokens.max() + 1
    maps = scipy.sparse.csr_matrix(
        (np.sqrt(scores), kinds * width + tokens, offsets), shape=(len(offsets) - 1, len(ROLE_LENGTHS) * width)
    )
    roles = [length * normalize(maps[:, i * width : (i + 1) * width]) for i, length in enumerate(ROLE_LENGTHS)]
    return normalize(scipy.sparse.hstack(roles, format="csr")).astype(np.float32).sorted_indices()


class ExactSample:
    def __init__(self, maps: scipy.sparse.csr_matrix) -> None:
        self.rows = np.random.default_rng(0).choice(maps.shape[0], SAMPLE, replace=False)
        self.cosines = (maps[self.rows] @ maps.T).toarray()
        self.cosines[np.arange(SAMPLE), self.rows] = -1

    def recall(self, neighbors: np.ndarray) -> float:
        """`neighbors` has rows of the maps, and may hold a row itself. One that ties with the last exact one counts."""
        bars = np.partition(self.cosines, -NEIGHBORS, axis=1)[:, -NEIGHBORS, None]
        hits = (np.take_along_axis(self.cosines, neighbors[self.rows], 1) >= bars - 1e-6).sum(1)
        return float(np.minimum(hits, NEIGHBORS).mean() / NEIGHBORS)


def descend(maps: scipy.sparse.csr_matrix, count: int, threads: int) -> np.ndarray:
    index = NNDescent(maps, metric="cosine", n_neighbors=count, n_jobs=threads, random_state=0)
    return np.asarray(index.neighbor_graph[0])
