"""Activations of any width that are as hard as real ones: each feature fires where two real features both do."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

# Of a pair, in the whole corpus.
LEAST_ACTIVATIONS, MOST_ACTIVATIONS = 100, 1000
STRETCH = 16_384


def parts_of(run: Path) -> Iterator[tuple[h5py.File, scipy.sparse.csr_array]]:
    for path in sorted(run.glob("activations/*.h5")):
        with h5py.File(path) as part:
            rows = tuple(part[name][:] for name in ("values", "features", "offsets"))
            yield part, scipy.sparse.csr_array(rows, shape=(len(part["tokens"]), part.attrs["d_sae"]))


def choose_pairs(run: Path) -> np.ndarray:
    """[pairs, 2], in a seeded random order."""
    fires = scipy.sparse.vstack([codes > 0 for _, codes in parts_of(run)]).astype(np.int32)
    common = np.flatnonzero(fires.sum(0) >= LEAST_ACTIVATIONS)
    fires = fires[:, common]
    counts = scipy.sparse.triu(fires.T @ fires, 1).tocoo()
    kept = (counts.data >= LEAST_ACTIVATIONS) & (counts.data <= MOST_ACTIVATIONS)
    pairs = common[np.stack([counts.row[kept], counts.col[kept]], 1)]
    return np.random.default_rng(0).permutation(np.unique(pairs, axis=0))


def write_pairs(run: Path, pairs: np.ndarray, folder: Path) -> Path:
    """A pair's value is the geometric mean of its two."""
    folder.mkdir(parents=True)
    shutil.copy(run / "activations/vocabulary.json", folder)
    for part, codes in parts_of(run):
        columns = codes.tocsc().sqrt()
        stretches = [pairs[first : first + STRETCH] for first in range(0, len(pairs), STRETCH)]
        both = scipy.sparse.hstack([columns[:, some[:, 0]] * columns[:, some[:, 1]] for some in stretches]).tocsr()
        with h5py.File(folder / Path(part.filename).name, "w") as out:
            out.attrs["d_sae"] = len(pairs)
            out["tokens"], out["document_offsets"] = part["tokens"][:], part["document_offsets"][:]
            out["offsets"], out["features"], out["values"] = both.indptr, both.indices, both.data
    return folder
