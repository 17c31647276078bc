"""What the default precision costs: the error of real models' streams, and whether a run's families change."""

import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import Bench

ROOT = Path(__file__).parents[2]
KEPT = ROOT / "runs/bench"
MODELS = (
    "openai-community/gpt2",
    "distilbert/distilgpt2",
    "EleutherAI/pythia-70m",
    "HuggingFaceTB/SmolLM2-135M",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)


def natural_text() -> Path:
    """The tutorial's, which needs the Debian packages of examples/languages.py."""
    if not (KEPT / "text").exists():
        subprocess.run([sys.executable, ROOT / "examples/languages.py", "/", KEPT / "text"], check=True)
    return KEPT / "text"


def collected(bench: Bench, precision: str) -> Path:
    """A million tokens through a dictionary of 4,096 latents after GPT-2's second block. Both are kept."""
    common = ("--threads", bench.threads, "--json")
    dictionary, out = KEPT / "narrow-dictionary", KEPT / f"collected-{precision}"
    training = ("--sae.hook", "blocks.2.hook_resid_pre", "--train.latents", 4096, "--train.passes", 2)
    brief = ("--train.loss-tokens", 0, "--corpus.path", natural_text() / "train.jsonl", "--corpus.max-tokens", 150_000)
    bench.run("mechgraph", "train", *training, *brief, "--out", dictionary, *common)
    inputs = ("--sae.name", dictionary, "--corpus.path", natural_text() / "text.jsonl", "--precision", precision)
    bench.run("mechgraph", "collect", *inputs, "--out", out, *common)
    return out


def families(bench: Bench, precision: str, seed: int) -> dict[str, str]:
    out = bench.scratch / f"{precision}-{seed}"
    options = ("--kernel.type", "role", "--seed", seed, "--threads", bench.threads, "--json")
    bench.run("mechgraph", "run", "--activations", collected(bench, precision), *options, "--out", out)
    with (out / "features.csv").open(encoding="utf-8-sig") as file:
        return {row["feature"]: row["family"] for row in csv.DictReader(file) if row["family"] not in {"", "-1"}}


def adjusted_rand_index(a: dict[str, str], b: dict[str, str]) -> float:
    """Over the features that have a family in both."""
    shared = a.keys() & b.keys()
    both, in_a, in_b = (
        sum(count * (count - 1) for count in Counter(labels).values())
        for labels in (((a[i], b[i]) for i in shared), map(a.get, shared), map(b.get, shared))
    )
    by_chance = in_a * in_b / (len(shared) * (len(shared) - 1))
    return (both - by_chance) / ((in_a + in_b) / 2 - by_chance)


def streams(bench: Bench) -> None:
    for model in MODELS:
        errors = bench.run("bench_rounding", model, bench.threads, ROOT / "LICENSE", ROOT / "examples/languages.py")[0]
        cells = [f"{each['median']:.1e}, {each['worst']:.1e}" for name in ("int16", "bf16") for each in errors[name]]
        print("|", " | ".join([model, *cells]), "|", flush=True)


def run(bench: Bench) -> None:
    print("| model | int16, halfway | after the last block | bf16, halfway | after the last block |")
    streams(bench)
    exact, other_seed, rounded = (families(bench, *each) for each in (("fp32", 1), ("fp32", 2), ("int16", 1)))
    print(f"ARI of families: two seeds in fp32 {adjusted_rand_index(exact, other_seed):.3f}", end="; ")
    print(f"int16 with fp32's seed {adjusted_rand_index(exact, rounded):.3f}", end="; ")
    print(f"int16 with the other seed {adjusted_rand_index(other_seed, rounded):.3f}")
