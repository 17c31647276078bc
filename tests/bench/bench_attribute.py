"""`attribute` on 16 tokens of GPT-2 with 6,000 active features, beside circuit-tracer."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from harness import Bench, timed

HERE = Path(__file__).resolve().parent
PEER = (HERE.parents[1] / ".env-lens2/bin/python", HERE / "peer_circuit_tracer.py")
# It suits a CPU better than its command line's default of 256.
BATCH = 32


def run(bench: Bench) -> None:
    task = bench.run(*PEER, "prepare", bench.scratch)[0]
    results: dict[str, tuple[Any, float]] = {}

    def ours(name: str, prompt: str, *options: object) -> None:
        shutil.rmtree(bench.scratch / "ours", ignore_errors=True)
        inputs = (prompt, "--sae.name", task["name"], "--device", "cpu", "--threads", bench.threads)
        results[name] = bench.run(
            "mechgraph",
            "attribute",
            "--sae.check",
            "false",
            *inputs,
            *options,
            "--out",
            bench.scratch / "ours",
            "--json",
        )

    def theirs(name: str, batch: int) -> float:
        results[name] = bench.run(*PEER, "time", bench.scratch, bench.threads, batch)
        return float(results[name][0]["seconds"])

    bench.interleave(
        {"mechgraph": lambda: timed(partial(ours, "small", "When Mary went", "--groups", 0))}
        | {"our fp32": lambda: timed(partial(ours, "small", "When Mary went", "--groups", 0, "--precision", "fp32"))},
        ("attribute", "3 tokens"),
    )
    whole = (task["prompt"], "--groups", 0)
    bench.interleave(
        {
            "mechgraph": lambda: timed(partial(ours, "mechgraph", *whole)),
            "circuit-tracer, once loaded": partial(theirs, "circuit-tracer", BATCH),
            "our fp32": lambda: timed(partial(ours, "fp32", *whole, "--precision", "fp32")),
        },
        ("attribute", "16 tokens, 5,993 features"),
    )
    print(f"  with groups, their ablations and their check: {timed(partial(ours, 'groups', task['prompt'])):.1f} s")
    graph, peer = results["mechgraph"][0]["graph"], results["circuit-tracer"][0]
    print(f"  {len(graph['tokens'])} tokens, {graph['features']:,} features, {graph['kept_edges']:,} kept edges")
    print("  peak memory: " + "; ".join(f"{name} {peak:.2f} GB" for name, (_, peak) in results.items()))
    gap = max(abs(a - b) for a, b in zip(peer["scores"], (graph["replacement"], graph["completeness"]), strict=True))
    print(f"  {peer['differing']} kept edges differ from circuit-tracer's, and the scores by {gap:.0e}")
