"""Activations of any width that are as hard as real ones: each feature fires where two real features both do."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

# Of a pair, in the whole corpus. By default a run maps no rarer feature, and keeps no more events.
LEAST_ACTIVATIONS, MOST_ACTIVATIONS = 40, 1000


def parts_of(run: Path) -> Iterator[tuple[h5py.File, scipy.sparse.csr_array]]:
    for path in sorted(run.glob("activations/*.h5")):
        with h5py.File(path) as part:
            rows = tuple(part[name][:] for name in ("values", "features", "offsets"))
            yield part, scipy.sparse.csr_array(rows, shape=(len(part["tokens"]), part.attrs["d_sae"]))


def choose_pairs(run: Path) -> np.ndarray:
    """[pairs, 2], the lower feature first, in a seeded random order."""
    fires = scipy.sparse.vstack([codes > 0 for _, codes in parts_of(run)]).astype(np.int32)
    common = np.flatnonzero(fires.sum(0) >= LEAST_ACTIVATIONS)
    fires = fires[:, common]
    counts = (fires.T @ fires).tocoo()
    kept = (counts.row < counts.col) & (counts.data >= LEAST_ACTIVATIONS) & (counts.data <= MOST_ACTIVATIONS)
    pairs = common[np.stack([counts.row[kept], counts.col[kept]], 1)]
    return np.random.default_rng(0).permutation(np.unique(pairs, axis=0))


def pair_codes(codes: scipy.sparse.csr_array, pairs: np.ndarray) -> scipy.sparse.csr_array:
    """A pair's value is the geometric mean of its two."""
    roots = (codes * (codes > 0)).sqrt().tocsr()
    roots.eliminate_zeros()
    roots.sort_indices()
    width = int(roots.shape[1])
    numbers = np.zeros(width * width, np.int32)  # from 1
    numbers[pairs[:, 0] * width + pairs[:, 1]] = np.arange(len(pairs)) + 1
    features = roots.indices.astype(np.int64)
    lengths = np.diff(roots.indptr)
    tokens = np.repeat(np.arange(len(lengths)), lengths)
    found = []
    for gap in range(1, lengths.max()):
        first = np.flatnonzero(tokens[:-gap] == tokens[gap:])
        number = numbers[features[first] * width + features[first + gap]]
        first, number = first[number > 0], number[number > 0]
        found.append((roots.data[first] * roots.data[first + gap], tokens[first], number - 1))
    values, rows, columns = map(np.concatenate, zip(*found, strict=True))
    return scipy.sparse.csr_array((values, (rows, columns)), shape=(len(lengths), len(pairs)))


def write_pairs(run: Path, pairs: np.ndarray, folder: Path) -> Path:
    folder.mkdir(parents=True)
    shutil.copy(run / "activations/vocabulary.json", folder)
    for part, codes in parts_of(run):
        both = pair_codes(codes, pairs)
        with h5py.File(folder / Path(part.filename).name, "w") as out:
            out.attrs["d_sae"] = len(pairs)
            out["tokens"], out["document_offsets"] = part["tokens"][:], part["document_offsets"][:]
            out["offsets"], out["features"], out["values"] = both.indptr, both.indices.astype(np.int32), both.data
    return folder
