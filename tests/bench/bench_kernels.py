"""From graphs in memory to wl-binned clusters, and to the matrix of wl-subtree."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import grakel
import h5py
import numpy as np
from bench_scale import generate, mechgraph
from harness import PAPERS_EVENTS, Bench, timed
from peer_map import cluster, histogram_of

FEATURES = 24_576
SUBTREE_FEATURES = 2048  # the paper's; GraKeL's memory grows as graphs x distinct subtrees


def read_graphs(file: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each one's tokens, and its matrix of weights."""
    with h5py.File(file) as stored:
        tokens, edges = stored["node_tokens"][:], stored["edges"][:]
        bounds = zip(pairwise(stored["node_offsets"][:]), pairwise(stored["edge_offsets"][:]), strict=True)
    graphs = []
    for (first, end), edge_bounds in bounds:
        a, b, weight = edges[slice(*edge_bounds)].T
        weights = np.zeros((end - first, end - first))
        weights[a, b] = weights[b, a] = weight
        graphs.append((tokens[first:end], weights))
    return graphs


def run(bench: Bench) -> None:
    parts = generate(bench.scratch / "parts", 78_749, FEATURES, 64)
    mechgraph(
        bench,
        1,
        "run",
        "--activations",
        parts,
        *PAPERS_EVENTS,
        "--kernel.type",
        "wl-binned",
        "--kernel.solver",
        "implicit",
    )
    file = bench.scratch / "out/graphs.h5"
    graphs = read_graphs(file)
    last: dict[str, Any] = {}

    def ours(kernel: str, count: int) -> float:
        last.update(bench.run("bench_map", kernel, file, count, bench.threads)[0])
        return float(last["seconds"])

    print(f"{len(graphs):,} graphs to wl-binned clusters")
    mine, theirs = bench.interleave(
        {
            "mechgraph, implicit": lambda: ours("wl-binned", len(graphs)),
            "numpy, scikit-learn": lambda: timed(
                lambda: last.update(peer=cluster([histogram_of(w) for _, w in graphs]))
            ),
        }
    ).values()
    print(f"  {theirs / mine:.1f}x; {last['with_neighbors']:.2f} s with the neighbours, which the peer does not find")
    print(f"  inertia {last['inertia']:.4f} and the peer's {last['peer'][1]:.4f}")

    def subtrees() -> float:
        # Its constructor changes a graph's format, so each round gets new ones.
        given = [grakel.Graph((w > 0) * 1.0, dict(enumerate(t.tolist()))) for t, w in graphs[:SUBTREE_FEATURES]]
        return timed(lambda: last.update(peer=grakel.WeisfeilerLehman(n_iter=3).fit_transform(given).sum()))

    print(f"{SUBTREE_FEATURES:,} graphs to the matrix of wl-subtree")
    mine, theirs = bench.interleave(
        {"mechgraph": lambda: ours("wl-subtree", SUBTREE_FEATURES), "GraKeL": subtrees}
    ).values()
    print(f"  {theirs / mine:.0f}x; the entries add up to {last['sum']:,.0f} and {last['peer']:,.0f}")
