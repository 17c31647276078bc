"""Families from decoder rows and from correlations, by igraph's Leiden: family_baselines.py RUN DICTIONARY

Like `study stability`, it takes the run's features that are eligible in the even and in the odd documents, with the
same number of neighbours and the same resolution as the run's families. RUN has --select.min-fraction 0.001.
"""

import csv
import random
import sys
from pathlib import Path

import igraph
import numpy as np
import scipy.sparse
from pair_features import parts_of
from safetensors.numpy import load_file
from sklearn.metrics import adjusted_rand_score

LEAST_FRACTION, LEAST_ACTIVATIONS = 0.001, 41


def halves_of(run: Path) -> list[scipy.sparse.csr_array]:
    codes, lengths = [], []
    for part, part_codes in parts_of(run):
        codes.append(part_codes)
        lengths.extend(np.diff(part["document_offsets"][:]))
    whole, parity = scipy.sparse.vstack(codes), np.repeat(np.arange(len(lengths)) % 2, lengths)
    return [whole[parity == half] for half in (0, 1)]


def correlations(codes: scipy.sparse.csr_array) -> np.ndarray:
    means = codes.mean(0)
    covariances = (codes.T @ codes).toarray() / codes.shape[0] - np.outer(means, means)
    return np.asarray(covariances / np.sqrt(np.outer(covariances.diagonal(), covariances.diagonal())))


def families(similarities: np.ndarray, seed: int) -> list[int]:
    count = min(round(len(similarities) ** 0.5), 64)
    others = similarities - 3 * np.eye(len(similarities))
    is_near = others >= np.partition(others, -count, axis=1)[:, -count, None]
    a, b = np.nonzero(np.triu((is_near | is_near.T) & (others > 0)))
    random.seed(seed)
    graph = igraph.Graph(len(others), np.stack([a, b], 1))
    found = graph.community_leiden("modularity", others[a, b], resolution=count / 9, n_iterations=10)
    return list(found.membership)


def main(run: Path, dictionary: Path) -> None:
    with (run / "features.csv").open(newline="") as file:
        ours = {int(row["feature"]): int(row["family"]) for row in csv.DictReader(file)}
    halves = halves_of(run)
    is_eligible = [(half > 0).sum(0) >= max(LEAST_FRACTION * half.shape[0], LEAST_ACTIVATIONS) for half in halves]
    features = [feature for feature in ours if is_eligible[0][feature] and is_eligible[1][feature]]
    roles = np.array([ours[feature] for feature in features])
    rows = load_file(dictionary / "sae_weights.safetensors")["W_dec"][features]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    print(f"{len(features):,} features")
    for name, matrices in {
        "decoder cosines, by two seeds": [rows @ rows.T] * 2,
        "correlations, by two halves": [correlations(half[:, features].astype(np.float64)) for half in halves],
    }.items():
        first, second = (np.array(families(matrix, seed)) for seed, matrix in enumerate(matrices))
        with_ours = adjusted_rand_score(first[roles >= 0], roles[roles >= 0])
        print(f"{name}: {first.max() + 1} families, ARI {adjusted_rand_score(first, second):.2f}", end="; ")
        print(f"with the families of role {with_ours:.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
