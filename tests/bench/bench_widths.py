"""The default run with its report, from 24,576 features to a million, beside release 0.1.0 and pynndescent."""

import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from bench_questions import KEPT, ROOT, make_run
from bench_scale import mechgraph
from harness import Bench
from pair_features import choose_pairs, write_pairs
from peer_neighbors import ExactSample, descend, role_maps

RELEASE = "5894375"


def activations(bench: Bench, features: int) -> Path:
    """They are kept, like the run that they are made from."""
    folder, real = KEPT / f"pairs-{features}", KEPT / "run-1000000"
    if not folder.exists():
        if not (real / "summary.json").exists():
            make_run(bench, 1_000_000)
        write_pairs(real, choose_pairs(real)[:features], bench.scratch / "pairs")
        shutil.move(bench.scratch / "pairs", folder)
    return folder


def released_program() -> Path:
    """Built with today's compiler and libraries."""
    source = KEPT / "release"
    program = source / "build/bin/mechgraph"
    if not program.exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        compilers = {"CC": "x86_64-conda-linux-gnu-gcc", "CXX": "x86_64-conda-linux-gnu-g++"}
        configure = ("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={ROOT / '.env'}")
        subprocess.run(configure, cwd=source, env=os.environ | compilers, check=True)
        subprocess.run(["cmake", "--build", "build", "--target", "mechgraph"], cwd=source, check=True)
    return program


def whole_run(bench: Bench, parts: Path, ranks: int, threads: int) -> float:
    """Seconds, without those of deleting the run before."""
    shutil.rmtree(bench.scratch / "out", ignore_errors=True)
    start = time.perf_counter()
    summary, peak = mechgraph(bench, ranks, "run", "--activations", parts, "--threads", threads)
    seconds = time.perf_counter() - start
    stages = ", ".join(f"{stage} {taken:.1f}" for stage, taken in summary["seconds"].items())
    recalls = ", ".join(f"{kernel} {entry['recall']:.3f}" for kernel, entry in summary["maps"].items())
    print(f"  {summary['features']:,} mapped: {seconds:.1f} s ({stages}), {peak:.2f} GB; recall {recalls}", flush=True)
    return seconds


def time_views(bench: Bench) -> None:
    # Selenium is in the project's environment, not among the peers.
    viewer = (ROOT / ".env/bin/python", ROOT / "tests/python/first_view.py")
    subprocess.run([*viewer, bench.scratch / "out/report", "3"], check=True)


def beside_the_release(bench: Bench, parts: Path) -> None:
    def released(program: Path) -> float:
        out = bench.scratch / "released"
        start = time.perf_counter()
        summary, peak = bench.run(program, "run", "--activations", parts, "--out", out, "--json")
        seconds = time.perf_counter() - start
        print(f"  release 0.1.0, {summary['features']:,} mapped: {seconds:.1f} s ({summary['seconds']}), {peak:.2f} GB")
        shutil.rmtree(out)
        return seconds

    print("24,576 features, beside release 0.1.0")
    theirs, ours = bench.interleave(
        {
            "release 0.1.0": partial(released, released_program()),
            "today": lambda: whole_run(bench, parts, 1, bench.threads),
        }
    ).values()
    print(f"  {ours / theirs:.3f} of the release's time")


def beside_pynndescent(bench: Bench) -> None:
    """On the role maps of the last run. The peer widens its lists until it has our recall."""
    graphs = bench.scratch / "out/graphs.h5"
    maps = role_maps(graphs)
    sample = ExactSample(maps)
    with h5py.File(bench.scratch / "out/maps/role.h5") as file:
        stored = np.searchsorted(file["feature_ids"][:], file["neighbors"][:])
    print(f"the search alone. By scipy, the run's neighbours have a recall of {sample.recall(stored):.3f}")
    ours = bench.run("bench_map", "role", graphs, maps.shape[0], bench.threads)[0]
    print(f"  mechgraph: {ours['seconds']:.1f} s, recall {ours['recall']:.3f}", flush=True)
    descend(maps[:1000], 16, bench.threads)  # compiles it
    for count in (16, 24, 32, 48, 64, 96):
        start = time.perf_counter()
        found = descend(maps, count, bench.threads)
        seconds, recall = time.perf_counter() - start, sample.recall(found)
        print(f"  pynndescent, {count} neighbours: {seconds:.1f} s, recall {recall:.3f}", flush=True)
        if recall >= ours["recall"]:
            break
    print(f"  {seconds / ours['seconds']:.1f}x")


def stored_arrays(folder: Path) -> dict[str, str]:
    digests = {}
    for path in sorted(folder.rglob("*.h5")):
        with h5py.File(path) as file:
            for name, data in file.items():
                digests[f"{path.relative_to(folder)}/{name}"] = hashlib.sha256(data[:].tobytes()).hexdigest()
    return digests


def on_two_ranks(bench: Bench, parts: Path) -> None:
    arrays = {}

    def seconds(ranks: int) -> float:
        taken = whole_run(bench, parts, ranks, 1)
        arrays[ranks] = stored_arrays(bench.scratch / "out")
        return taken

    print("ranks of one thread")
    one, two = bench.interleave({f"{n} x 1 thread": partial(seconds, n) for n in (1, 2)}).values()
    print(f"  {one / two:.2f}x; the {len(arrays[1])} stored arrays are equal: {arrays[1] == arrays[2]}")


def run(bench: Bench) -> None:
    parts = activations(bench, 24_576)
    beside_the_release(bench, parts)
    beside_pynndescent(bench)
    on_two_ranks(bench, parts)
    wide: dict[str, Callable[[], float]] = {
        f"{features:,} features": partial(whole_run, bench, activations(bench, features), 1, bench.threads)
        for features in (32_768, 131_072)
    }
    print("four times the features")
    few, many = bench.interleave(wide).values()
    print(f"  {many / few:.2f} times as long")
    time_views(bench)


def million(bench: Bench) -> None:
    """One round, which needs 25 GB of disk."""
    print("1,048,576 features")
    whole_run(bench, activations(bench, 1_048_576), 1, bench.threads)
    time_views(bench)
