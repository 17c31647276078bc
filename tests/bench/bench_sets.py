"""Twelve TopK dictionaries of 4,096 latents, one for each block of GPT-2: in one pass, and one after another."""

import shutil

import torch
from harness import Bench
from sae_lens import TopKSAE, TopKSAEConfig

LAYERS, LATENTS = 12, 4096
# Twelve collections of the whole corpus would take too long.
SHORT, WHOLE = 30_000, 78_749
FLOP_PER_TOKEN = 2 * LAYERS * (12 * 768 * 768 + 768 * LATENTS)


def run(bench: Bench) -> None:
    torch.manual_seed(0)
    for layer in range(LAYERS):
        sae = TopKSAE(TopKSAEConfig(d_in=768, d_sae=LATENTS, k=32))
        metadata = {"model_name": "gpt2", "hook_name": f"blocks.{layer}.hook_resid_post", "context_size": 128}
        for key, value in metadata.items():
            setattr(sae.cfg.metadata, key, value)
        sae.save_model(bench.scratch / f"saes/{layer}")
    checksums: dict[tuple[int, str], list[str]] = {}

    def collect(tokens: int, *names: str) -> float:
        seconds = 0.0
        found = checksums[tokens, names[0]] = []
        for name in names:
            shutil.rmtree(bench.scratch / "run", ignore_errors=True)
            inputs = ("--sae.name", bench.scratch / "saes" / name, "--sae.check", "false")  # the weights are random
            text = ("--corpus.synthetic", "mixed", "--corpus.max-tokens", tokens)
            where = ("--device", "cpu", "--threads", bench.threads, "--out", bench.scratch / "run")
            result = bench.run("mechgraph", "collect", *inputs, *text, *where, "--json")[0]
            summaries = result.get("members", [result])
            found += [summary["activations_checksum"] for summary in summaries]
            seconds += summaries[0]["seconds"]["collect"]
        return seconds

    print(f"collect, fp32, {LAYERS} dictionaries, with loading and writing")
    apart, together, whole, limit = bench.interleave(
        {
            "twelve collections, short": lambda: collect(SHORT, *map(str, range(LAYERS))),
            "one pass, short": lambda: collect(SHORT, "*"),
            "one pass, whole": lambda: collect(WHOLE, "*"),
            "the same FLOPs as one GEMM": lambda: WHOLE * FLOP_PER_TOKEN / bench.gemm_gflops("fp32") / 1e9,
        }
    ).values()
    same = checksums[SHORT, "*"] == checksums[SHORT, "0"]
    print(f"  {apart / together:.2f}x on {SHORT:,} tokens, with the same codes: {same}")
    print(f"  {limit / whole:.0%} of the GEMM's speed on {WHOLE:,} tokens")
