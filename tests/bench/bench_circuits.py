"""Circuit discovery on GPT-2 small and IOI."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from harness import Bench, timed
from peer_discogp import PlainDiscoGp

ANY_LENGTH = 0
ONE_LENGTH = 15  # auto-circuit's batches are rectangular


def discogp(bench: Bench) -> None:
    peer = PlainDiscoGp(bench.run("bench_circuits", "prompts", "fp32", 1, 32, ANY_LENGTH)[0])
    peer.step()
    memory = {}

    def ours(precision: str) -> float:
        result, peak = bench.run("bench_circuits", "discogp", precision, bench.threads, 32, ANY_LENGTH)
        memory[precision] = f"{peak:.2f} GB ({result['memory_growth']:+.2f} after the first step)"
        return float(result["seconds"])

    print("a DiscoGP step, batch 32")
    fp32, bf16, plain, gemm = bench.interleave(
        {
            "mechgraph, fp32": partial(ours, "fp32"),
            "mechgraph, bf16": partial(ours, "bf16"),
            "plain PyTorch, fp32": lambda: timed(peer.step),
            "0.3 TFLOP as one fp32 GEMM": lambda: 300 / bench.gemm_gflops("fp32"),
        }
    ).values()
    print(
        f"  {plain / fp32:.1f}x PyTorch, {fp32 / gemm:.2f} of the GEMM's time, bf16 {fp32 / bf16:.2f}x again; {memory}"
    )


def search(bench: Bench) -> None:
    seconds = bench.run("bench_circuits", "search", "fp32", bench.threads, 2000, ANY_LENGTH)[0]
    first, last = seconds["first"], seconds["last"]
    print(f"a default search: a first step {first:.3f} s, a last one {last:.3f} s, {last / first:.2f} of it")


def evaluation(bench: Bench) -> None:
    seconds = bench.run("bench_circuits", "evaluate", "fp32", bench.threads, 128, ANY_LENGTH)[0]
    print(f"128 prompts: 1,000 random edges {seconds['sheaf']:.2f} s, the plain model {seconds['plain']:.2f} s")


def beside_auto_circuit(bench: Bench, method: str, prompts: int) -> None:
    here = Path(__file__).parent
    file = bench.scratch / "prompts.json"
    file.write_text(json.dumps(bench.run("bench_circuits", "prompts", "fp32", 1, prompts, ONE_LENGTH)[0]))
    python = here.parents[1] / ".env-lens2/bin/python"
    commands: dict[str, tuple[Any, ...]] = {
        "mechgraph": ("bench_circuits", method, "fp32", bench.threads, prompts, ONE_LENGTH),
        "auto-circuit": (python, here / "peer_auto_circuit.py", method, bench.threads, file),
    }
    results: dict[str, Any] = {}

    def seconds_of(name: str) -> float:
        results[name] = bench.run(*commands[name])[0]
        return float(results[name]["seconds"])

    print(f"{method}, {prompts} prompts, interchange")
    ours, theirs = bench.interleave({name: partial(seconds_of, name) for name in commands}).values()
    scores, reference = results["mechgraph"]["scores"], results["auto-circuit"].get("scores")
    print(f"  {theirs / ours:.1f}x auto-circuit; {len(scores)} edges")
    if reference:
        difference = max(abs(score - reference[edge]) for edge, score in scores.items())
        print(f"  their scores differ by at most {difference:.1e}; the largest is {max(map(abs, scores.values())):.2f}")


def run(bench: Bench) -> None:
    discogp(bench)
    search(bench)
    evaluation(bench)
    beside_auto_circuit(bench, "eap", 32)
    beside_auto_circuit(replace(bench, rounds=1), "acdc", 4)
