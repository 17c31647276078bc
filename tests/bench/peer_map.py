"""From activations to wl-binned clusters with numpy and scikit-learn, at the default options: peer_map.py FOLDER"""

import json
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from harness import keep_freed_memory
from sklearn.cluster import KMeans
from sklearn.decomposition import KernelPCA

WINDOW, TOP_TOKENS, MAX_EVENTS, BINS = 10, 30, 200, 64


def graph_of(events: np.ndarray, tokens: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The matrix of edge weights. Both arrays have WINDOW places of padding at each end."""
    places = events[:, None] + np.arange(2 * WINDOW + 1)
    inside = documents[places] == documents[events + WINDOW, None]
    _, nodes, counts = np.unique(tokens[places][inside], return_inverse=True, return_counts=True)
    ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), TOP_TOKENS)
    cells = np.nonzero(inside)[0] * (TOP_TOKENS + 1) + ranks[nodes]
    by_window = np.bincount(cells, minlength=len(events) * (TOP_TOKENS + 1)).reshape(len(events), -1)
    present = by_window[:, : min(TOP_TOKENS, len(counts))].astype(np.float64)
    weights = present.T @ present
    np.fill_diagonal(weights, 0)
    return np.where(weights >= 3, weights, 0)


def histogram_of(weights: np.ndarray) -> np.ndarray:
    strengths = weights.sum(1)
    labels = np.minimum(BINS - 1, np.floor(BINS * np.log1p(strengths) / np.log1p(MAX_EVENTS * WINDOW * (WINDOW + 1))))
    for _ in range(3):
        labels = np.where(strengths > 0, np.floor(weights @ labels / np.maximum(strengths, 1) + 0.5), labels)
    return np.bincount(labels.astype(int), minlength=BINS)


def cluster(histograms: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The eigenvalues of the embedding, and the inertia of its clusters."""
    vectors = np.array(histograms, np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    pca = KernelPCA(2, kernel="precomputed", copy_X=False, random_state=0)
    inertia = KMeans(10, n_init=20, random_state=42).fit(pca.fit_transform(vectors @ vectors.T)).inertia_
    return pca.eigenvalues_, float(inertia)


def main(folder: str) -> None:
    keep_freed_memory()
    start = time.perf_counter()
    (path,) = Path(folder).glob("*.h5")
    with h5py.File(path) as part:
        tokens = np.pad(part["tokens"], WINDOW)
        lengths = np.diff(part["document_offsets"])
        codes = scipy.sparse.csr_array((part["values"][:], part["features"][:], part["offsets"][:])).tocsc()
    documents = np.pad(np.arange(len(lengths)).repeat(lengths), WINDOW, constant_values=-1)
    histograms = []
    for begin, end in zip(codes.indptr[:-1], codes.indptr[1:], strict=True):
        values = codes.data[begin:end].astype(np.float64)
        strongest = np.argsort(-values, kind="stable")[:MAX_EVENTS]
        events = codes.indices[begin:end][strongest[values[strongest] > np.median(values)]]
        if len(events) >= 5:
            histograms.append(histogram_of(graph_of(events, tokens, documents)))
    eigenvalues, inertia = cluster(histograms)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "eigenvalues": eigenvalues.tolist(), "inertia": inertia}))


if __name__ == "__main__":
    main(*sys.argv[1:])
