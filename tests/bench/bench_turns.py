"""GPT-2 and twelve dictionaries in a budget of half their weights, beside the same job in memory."""

import os
import resource
import shutil
from typing import Any

from harness import Bench

LAYERS, LATENTS, TOKENS, COMPARED_TOKENS = 12, 2048, 32_000, 8_000
EMBEDDING, BLOCK, DICTIONARY = 4 * 768 * (50_257 + 1024), 4 * 12 * 768 * 768, 8 * 768 * LATENTS
HALF = (EMBEDDING + LAYERS * (BLOCK + DICTIONARY)) // 2
# Beside the weights, this leaves a dictionary in memory the batches of 1,024 tokens that the twelve get in turn.
FOR_THE_SAME_BATCHES = 300_000_000


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(bench: Bench, device: str) -> None:
    def collect(name: str, tokens: int, memory: int) -> tuple[list[Any], float]:
        shutil.rmtree(bench.scratch / "run", ignore_errors=True)
        # The stand-in refuses an allocation past its size.
        os.environ["STAND_IN_MEMORY"] = str(memory)
        inputs = ("--sae.name", bench.scratch / "saes" / name, "--sae.check", "false")
        text = ("--corpus.synthetic", "mixed", "--corpus.max-tokens", tokens)
        where = ("--device", device, "--precision", "fp32", "--threads", bench.threads, "--memory", f"{memory / 1e6}MB")
        result, peak = bench.run(
            "mechgraph", "collect", *inputs, *text, *where, "--out", bench.scratch / "run", "--json"
        )
        summaries = result.get("members", [result])
        return [(each["activations_checksum"], each["explained_variance"]) for each in summaries], peak

    peaks = {}

    def seconds(memory: int) -> float:
        start = processor_seconds()
        peaks[memory] = collect("", TOKENS, memory)[1]
        return processor_seconds() - start

    plenty = 16_000_000_000
    held, in_turn = bench.interleave({"in memory": lambda: seconds(plenty), "in turn": lambda: seconds(HALF)}).values()
    print(f"  {held / in_turn:.0%} of the speed; the process held {peaks[HALF]:.2f} GB, against {peaks[plenty]:.2f}")
    alone = []
    for layer in range(LAYERS):
        memory = EMBEDDING + (layer + 1) * BLOCK + DICTIONARY + FOR_THE_SAME_BATCHES
        alone += collect(f"blocks.{layer}.hook_resid_post", COMPARED_TOKENS, memory)[0]
    print(f"  the same bits as each in memory, in the same batches: {alone == collect('', COMPARED_TOKENS, HALF)[0]}")


def run(bench: Bench) -> None:
    hooks = ("--model.name", "gpt2", "--sae.hook", f"blocks.{{0..{LAYERS - 1}}}.hook_resid_post")
    text = ("--corpus.synthetic", "mixed", "--corpus.max-tokens", 12_000)
    training = ("--train.latents", LATENTS, "--train.loss-tokens", 0, "--threads", bench.threads)
    bench.run("mechgraph", "train", *hooks, *text, *training, "--out", bench.scratch / "saes", "--json")
    print(f"collect, fp32, {LAYERS} dictionaries, {TOKENS:,} tokens, in {HALF / 1e6:.0f} MB: the processor's seconds")
    compare(bench, "cpu")
    print("the same on the stand-in")
    os.environ["LD_PRELOAD"] = str(bench.programs.parent / "tests/libstand_in.so")
    try:
        compare(bench, "cuda")
    finally:
        del os.environ["LD_PRELOAD"], os.environ["STAND_IN_MEMORY"]
