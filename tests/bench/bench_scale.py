"""The solvers, long corpora and two ranks, on generated activations or a tiny model."""

import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import MPIRUN, PAPERS_EVENTS, Bench

HERE = Path(__file__).parent
VOCABULARY, DOCUMENT_TOKENS, PART_TOKENS = 50_257, 250, 500_000


def generate(folder: Path, tokens: int, features: int, l0: int) -> Path:
    """Tokens follow Zipf's law. Half of the activations are decided by a token nearby, and half are random."""
    folder.mkdir()
    generator = np.random.default_rng(0)
    shares = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
    slots = np.arange(l0)
    for first in range(0, tokens, PART_TOKENS):
        count = min(PART_TOKENS, tokens - first)
        ids = shares.searchsorted(generator.random(count) * shares[-1])
        nearby = ids[(np.arange(count)[:, None] - slots % 3) % count]
        chosen = np.where(
            generator.random(nearby.shape) < 0.5, nearby * 7919 + slots, generator.integers(1 << 30, size=nearby.shape)
        )
        with h5py.File(folder / f"part-{first // PART_TOKENS}.h5", "w") as part:
            part.attrs["d_sae"] = features
            part["tokens"] = ids.astype(np.int32)
            part["document_offsets"] = np.append(np.arange(0, count, DOCUMENT_TOKENS), count)
            part["offsets"] = np.arange(count + 1) * l0
            part["features"] = (slots * (features // l0) + chosen % (features // l0)).ravel().astype(np.int32)
            part["values"] = generator.random(count * l0, np.float32) + 0.1
    return folder


def mechgraph(bench: Bench, ranks: int, *arguments: object) -> tuple[Any, float]:
    """Into a fresh folder `out`. The memory is that of the largest rank."""
    shutil.rmtree(bench.scratch / "out", ignore_errors=True)
    launcher = (*MPIRUN, ranks) if ranks > 1 else ()
    return bench.run(*launcher, bench.programs / "mechgraph", *arguments, "--out", bench.scratch / "out", "--json")


def solvers(bench: Bench) -> None:
    parts = generate(bench.scratch / "full", 78_749, 24_576, 64)
    results: dict[str, Any] = {}

    def ours(solver: str) -> float:
        options = (*PAPERS_EVENTS, "--kernel.type", "wl-binned", "--kernel.solver", solver, "--threads", bench.threads)
        summary, peak = mechgraph(bench, 1, "run", "--activations", parts, *options)
        with h5py.File(bench.scratch / "out/maps/wl-binned.h5") as file:
            results[solver] = summary["maps"]["wl-binned"] | {key: file[key][:] for key in ("embedding", "neighbors")}
        results[solver]["peak"] = peak
        return float(sum(summary["seconds"].values()))

    def peer() -> float:
        result, peak = bench.run(sys.executable, HERE / "peer_map.py", parts)
        results["peer"] = result | {"peak": peak}
        return float(result["seconds"])

    print("24,576 features, from activations to wl-binned clusters")
    gathered, _, theirs = bench.interleave(
        {"gathered": partial(ours, "gathered"), "implicit": partial(ours, "implicit"), "numpy, scikit-learn": peer}
    ).values()
    print(f"  gathered takes {gathered / theirs:.2f} of the peer's time")
    for name, result in results.items():
        print(
            f"  {name}: {result['peak']:.2f} GB, eigenvalues {result['eigenvalues']}, inertia {result['inertia']:.4f}"
        )
    a, b = results["gathered"], results["implicit"]
    print(f"  the solvers' points differ by {abs(a['embedding'] - b['embedding']).max():.1e}", end="; ")
    print(f"their neighbours are equal: {np.array_equal(a['neighbors'], b['neighbors'])}")


def tiny_collection(bench: Bench, tokens: int) -> tuple[object, ...]:
    dictionary = bench.scratch / "sae"
    dictionary.mkdir(exist_ok=True)
    shutil.copy(HERE.parent / "fixtures/tiny-sae/topk.json", dictionary / "cfg.json")
    shutil.copy(HERE.parent / "fixtures/tiny-sae/sae_weights.safetensors", dictionary)
    inputs = ("--model.name", HERE.parent / "fixtures/tiny-gpt2", "--sae.name", dictionary, "--sae.check", "false")
    return ("collect", *inputs, "--corpus.synthetic", "mixed", "--corpus.max-tokens", tokens, "--threads", 1)


def long_corpora(bench: Bench) -> None:
    for tokens in (1_000_000, 10_000_000):
        summary, peak = mechgraph(bench, 1, *tiny_collection(bench, tokens))
        print(
            f"{tokens:,} tokens: a tiny model's collection {summary['seconds']['collect']:.1f} s, {peak:.2f} GB",
            end="; ",
        )
        parts = generate(bench.scratch / "long", tokens, 4096, 32)
        summary, peak = mechgraph(bench, 1, "run", "--activations", parts, *PAPERS_EVENTS, "--threads", bench.threads)
        print(f"4,096 features at L0 32: {summary['seconds']}, {peak:.2f} GB")
        shutil.rmtree(parts)


def two_ranks(bench: Bench) -> None:
    def seconds(ranks: int) -> float:
        return float(mechgraph(bench, ranks, *tiny_collection(bench, 2_000_000))[0]["seconds"]["collect"])

    print("collecting 2,000,000 tokens of a tiny model")
    one, two = bench.interleave({f"{n} x 1 thread": partial(seconds, n) for n in (1, 2)}).values()
    print(f"  {one / two:.2f}x")


def past_32_bits(bench: Bench) -> None:
    """The same activations alone, and after 2^31 tokens that have none. Those take no room, since they are all 0."""
    parts = generate(bench.scratch / "late", 20_000, 512, 8)
    found = []
    for padding in (0, 1 << 31):
        if padding:
            (parts / "part-0.h5").rename(parts / "part-1.h5")
            with h5py.File(parts / "part-0.h5", "w") as part:
                part.attrs["d_sae"] = 512
                part["document_offsets"] = np.arange(0, padding + 1, 1 << 16)
                for name, length in {"tokens": padding, "offsets": padding + 1, "features": 0, "values": 0}.items():
                    part.create_dataset(name, (length,), np.float32 if name == "values" else np.int64)
        options = (*PAPERS_EVENTS, "--kernel.type", "wl-binned", "--threads", 1)
        summary, peak = mechgraph(bench, 2, "run", "--activations", parts, *options)
        with h5py.File(bench.scratch / "out/graphs.h5") as graphs:
            found.append([graphs["event_positions"][:] - padding, graphs["edges"][:]])
    is_same = all(np.array_equal(*pair) for pair in zip(*found, strict=True))
    print(f"{summary['tokens']:,} tokens: {summary['seconds']}, {peak:.2f} GB; the same graphs: {is_same}")
