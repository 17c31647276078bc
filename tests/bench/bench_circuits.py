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


def our_seconds(bench: Bench, what: str, precision: str, prompts: int) -> float:
    return float(bench.run("bench_circuits", what, precision, bench.threads, prompts, ANY_LENGTH)[0]["seconds"])


def discogp(bench: Bench, batch: int) -> None:
    peer = PlainDiscoGp(bench.run("bench_circuits", "prompts", "fp32", 1, batch, ANY_LENGTH)[0])
    peer.step()
    contenders = {
        "mechgraph": partial(our_seconds, bench, "discogp", "int16", batch),
        "our fp32": partial(our_seconds, bench, "discogp", "fp32", batch),
        "plain PyTorch": partial(timed, peer.step),
    }
    bench.interleave(contenders, ("a step of DiscoGP", f"{batch} prompts"))


def eap_ig(bench: Bench, prompts: int) -> None:
    contenders = {
        name: partial(our_seconds, bench, "eap-ig", precision, prompts)
        for name, precision in (("mechgraph", "int16"), ("our fp32", "fp32"))
    }
    bench.interleave(contenders, ("EAP-IG", f"{prompts} prompts"))


def search(bench: Bench) -> None:
    seconds = bench.run("bench_circuits", "search", "int16", bench.threads, 2000, ANY_LENGTH)[0]
    first, last = seconds["first"], seconds["last"]
    print(f"a default search: a first step {first:.3f} s, a last one {last:.3f} s, {last / first:.2f} of it")


def evaluation(bench: Bench) -> None:
    seconds = bench.run("bench_circuits", "evaluate", "int16", bench.threads, 128, ANY_LENGTH)[0]
    print(f"128 prompts: 1,000 random edges {seconds['sheaf']:.2f} s, the plain model {seconds['plain']:.2f} s")


def beside_auto_circuit(bench: Bench, method: str, prompts: int) -> None:
    here = Path(__file__).parent
    file = bench.scratch / "prompts.json"
    file.write_text(json.dumps(bench.run("bench_circuits", "prompts", "fp32", 1, prompts, ONE_LENGTH)[0]))
    python = here.parents[1] / ".env-lens2/bin/python"
    commands: dict[str, tuple[Any, ...]] = {
        "mechgraph": ("bench_circuits", method, "int16", bench.threads, prompts, ONE_LENGTH),
        "auto-circuit": (python, here / "peer_auto_circuit.py", method, bench.threads, file),
    }
    results: dict[str, Any] = {}

    def seconds_of(name: str) -> float:
        results[name] = bench.run(*commands[name])[0]
        return float(results[name]["seconds"])

    row = (method.upper(), f"{prompts} prompts")
    ours, theirs = bench.interleave({name: partial(seconds_of, name) for name in commands}, row).values()
    scores, reference = results["mechgraph"]["scores"], results["auto-circuit"].get("scores")
    print(f"  {theirs / ours:.1f}x auto-circuit; {len(scores)} edges")
    if reference:
        difference = max(abs(score - reference[edge]) for edge, score in scores.items())
        print(f"  their scores differ by at most {difference:.1e}; the largest is {max(map(abs, scores.values())):.2f}")


def steps(bench: Bench) -> None:
    for prompts in (8, 32):
        discogp(bench, prompts)
        eap_ig(bench, prompts)
    beside_auto_circuit(bench, "eap", 4)


def searches(bench: Bench) -> None:
    search(bench)
    evaluation(bench)
    beside_auto_circuit(bench, "eap", 32)
    beside_auto_circuit(replace(bench, rounds=1), "acdc", 4)
