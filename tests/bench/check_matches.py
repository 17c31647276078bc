"""Holds `mechgraph compare` against the decoders: check_matches.py MATCHES.csv RUN_B DICTIONARY_A DICTIONARY_B

Both dictionaries must read the same hook of one model.
"""

import csv
import sys
from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import load_file


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True)


def main(matches: str, run_b: str, *dictionaries: str) -> None:
    a, b = (unit_rows(load_file(Path(folder, "sae_weights.safetensors"))["W_dec"]) for folder in dictionaries)
    with open(matches, newline="") as file:
        rows = list(csv.DictReader(file))
    candidates = h5py.File(Path(run_b, "graphs.h5"))["feature_ids"][:]
    features, chosen = (np.array([int(row[key]) for row in rows]) for key in ("feature", "match"))
    cosines = a[features] @ b[candidates].T
    twins = cosines.max(1) > 0.8
    same = candidates[cosines.argmax(1)] == chosen
    print(f"{twins.sum()} of {len(rows)} have a decoder cosine above 0.8; the same partner: {same[twins].mean():.1%}")

    relations = np.array([row["relation"] for row in rows])
    with_match = (a[features] * b[chosen]).sum(1)
    for relation in ("mutual", "split", "one-way", "none"):
        these = relations == relation
        print(
            f"{relation}: {these.sum()}, of median cosine {np.median(with_match[these]):.2f} with the match,", end=" "
        )
        print(f"of which {twins[these].sum()} have such a partner")
    nearer = [
        a[feature] @ unit_rows(b[list(map(int, row["parts"].split()))].sum(0)) > cosine
        for feature, row, cosine in zip(features, rows, with_match, strict=True)
        if row["relation"] == "split"
    ]
    print(f"splits whose parts' decoder rows together are nearer than the match's: {np.mean(nearer):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
