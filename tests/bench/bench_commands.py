"""The commands that have no peer, as whole processes on real GPT-2, each beside a limit.

One that runs a model stands beside the FLOPs of its dry run at the rate of PyTorch's GEMM, and one that reads a run
beside the start of the program. What they read is made once, and kept in runs/bench.
"""

import shutil
from functools import partial
from pathlib import Path

from check_precision import KEPT, ROOT, collected, natural_text
from harness import MPIRUN, Bench, pytorch_gflops, timed

CIRCUITS = sorted((ROOT / "examples/circuits/ioi").glob("*.txt"))
SENTENCE = "Das Wetter ist schön, und die Sonne scheint über der Stadt."
Command = tuple[object, ...]


def seconds_of(bench: Bench, command: Command, launcher: Command = ()) -> float:
    """Its results go to `out` in the scratch folder, or to a file whose name starts with that."""
    for old in bench.scratch.glob("out*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    return timed(lambda: bench.run(*launcher, bench.programs / "mechgraph", *command, "--json"))


def beside_gemm(bench: Bench, name: str, size: str, *arguments: object) -> None:
    command = (*name.split(), *arguments, "--threads", bench.threads)
    shutil.rmtree(bench.scratch / "out", ignore_errors=True)
    flop = bench.run("mechgraph", *command, "--dry-run", "--json")[0]["flop"]
    limit = {"its FLOPs as one GEMM of PyTorch's": lambda: flop / pytorch_gflops() / 1e9}
    bench.interleave({"mechgraph": partial(seconds_of, bench, command)} | limit, (name, size))


def beside_start(bench: Bench, name: str, size: str, *arguments: object) -> None:
    contenders = {"mechgraph": (*name.split(), *arguments), "the program's start": ("--version",)}
    bench.interleave({key: partial(seconds_of, bench, each) for key, each in contenders.items()}, (name, size))


def kept(bench: Bench, name: str, *command: object) -> Path:
    bench.run("mechgraph", *command, "--out", KEPT / name, "--threads", bench.threads, "--json")
    return KEPT / name


def training(tokens: int, *hooks: str, latents: int = 4096) -> Command:
    text = ("--corpus.path", natural_text() / "train.jsonl", "--corpus.max-tokens", tokens)
    return ("--sae.hook", *hooks, "--train.latents", latents, "--train.loss-tokens", 0, *text)


def features(bench: Bench) -> None:
    out = ("--out", bench.scratch / "out")
    large = kept(bench, "large-run", "run", "--activations", collected(bench, "int16"))
    inputs = ("--sae.name", KEPT / "narrow-dictionary", "--corpus.path", natural_text() / "text.jsonl")
    small = kept(bench, "small-run", "run", *inputs, "--corpus.max-tokens", 20_000)
    for tokens in (4000, 20_000):
        beside_gemm(bench, "train", f"{tokens:,} tokens", *training(tokens, "blocks.2.hook_resid_pre"), *out)
        beside_gemm(bench, "run", f"{tokens:,} tokens", *inputs, "--corpus.max-tokens", tokens, *out)
        beside_gemm(bench, "evaluate", f"{tokens // 10:,} tokens", *inputs, "--evaluate.tokens", tokens // 10)
    beside_gemm(bench, "probe", "a sentence", small, SENTENCE)
    beside_gemm(bench, "probe", "a page of the manual", small, "--file", ROOT / "docs/inputs.md")
    for folder, size in ((small, "20,000 tokens"), (large, "a million tokens")):
        feature = (folder / "features.csv").read_text().split("\n", 2)[1].partition(",")[0]
        beside_start(bench, "show", size, folder, feature)
        beside_start(bench, "search", size, folder, "--text", "nicht")
        beside_start(bench, "compare", size, folder, folder, "--out", bench.scratch / "out.csv")
        beside_start(bench, "export features", size, folder, "--out", bench.scratch / "out.jsonl")
        beside_start(bench, "export graphs", size, folder, "--family", 0, *out)
        beside_start(bench, "export map", size, folder, "--out", bench.scratch / "out.npz")
        beside_start(bench, "report", size, folder, *out)


def circuits(bench: Bench) -> None:
    out = ("--out", bench.scratch / "out")
    hooks = ("blocks.{9..10}.attn.hook_z", "blocks.0.hook_mlp_out")
    nodes = ("--sae.name", kept(bench, "nodes", "train", *training(10_000, *hooks)), "--sae.check", "false")
    for prompts in (8, 48):
        size = f"{prompts} prompts"
        splits = (item for split in ("train", "validation", "test") for item in (f"--task.{split}-size", prompts))
        task = ("--task", "ioi", "--task.check", "false", *splits)
        search = ("--method", "eap", "--eap.prompts", prompts, *task)
        beside_gemm(bench, "circuit discover", size, *search, *out)
        found = kept(bench, f"eap-{prompts}", "circuit", "discover", *search) / "circuit-00.json"
        beside_gemm(bench, "circuit faithfulness", size, found)
        sheaves = (*task, "--ablation", "zero")
        beside_gemm(bench, "circuit evaluate", size, CIRCUITS[0], *sheaves)
        beside_gemm(bench, "circuit explain", size, CIRCUITS[0], *sheaves, *nodes, "--partial", "--steps", 2, *out)


def ranks(bench: Bench) -> None:
    out = ("--out", bench.scratch / "out", "--threads", 1)
    hook = "blocks.2.hook_resid_pre"
    for name, size, command in (
        ("train", "40,000 tokens, 4,096 latents", ("train", *training(40_000, hook), *out)),
        ("train", "120,000 tokens, 24,576 latents", ("train", *training(120_000, hook, latents=24_576), *out)),
        ("run from activations", "a million tokens", ("run", "--activations", collected(bench, "int16"), *out)),
    ):
        contenders = {"two": partial(seconds_of, bench, command, (*MPIRUN, 2))}
        contenders["one rank"] = partial(seconds_of, bench, command)
        bench.interleave(contenders, (f"{name} on two ranks", size))
