"""Twelve TopK dictionaries of 4,096 latents, one for each block of GPT-2: in one pass, and one after another."""

import shutil

import torch
from harness import Bench
from sae_lens import TopKSAE, TopKSAEConfig

LAYERS, LATENTS, TOKENS = 12, 4096, 30_000
FLOP_PER_TOKEN = 2 * LAYERS * (12 * 768 * 768 + 768 * LATENTS)


def run(bench: Bench) -> None:
    torch.manual_seed(0)
    for layer in range(LAYERS):
        sae = TopKSAE(TopKSAEConfig(d_in=768, d_sae=LATENTS, k=32))
        metadata = {"model_name": "gpt2", "hook_name": f"blocks.{layer}.hook_resid_post", "context_size": 128}
        for key, value in metadata.items():
            setattr(sae.cfg.metadata, key, value)
        sae.save_model(bench.scratch / f"saes/{layer}")
    checksums: dict[str, list[str]] = {}

    def collect(*names: str) -> float:
        seconds = 0.0
        found = checksums[names[0]] = []
        for name in names:
            shutil.rmtree(bench.scratch / "run", ignore_errors=True)
            inputs = ("--sae.name", bench.scratch / "saes" / name, "--sae.check", "false")  # the weights are random
            text = ("--corpus.synthetic", "mixed", "--corpus.max-tokens", TOKENS)
            where = ("--device", "cpu", "--threads", bench.threads, "--out", bench.scratch / "run")
            result = bench.run("mechgraph", "collect", *inputs, *text, *where, "--json")[0]
            summaries = result.get("members", [result])
            found += [summary["activations_checksum"] for summary in summaries]
            seconds += summaries[0]["seconds"]["collect"]
        return seconds

    print(f"collect, fp32, {LAYERS} dictionaries, {TOKENS:,} tokens, with loading and writing")
    together, apart, limit = bench.interleave(
        {
            "one pass": lambda: collect("*"),
            "twelve collections": lambda: collect(*map(str, range(LAYERS))),
            "the same FLOPs as one GEMM": lambda: TOKENS * FLOP_PER_TOKEN / bench.gemm_gflops("fp32") / 1e9,
        }
    ).values()
    same = checksums["*"] == checksums["0"]
    print(f"  {apart / together:.2f}x, {limit / together:.0%} of the GEMM's speed; same codes: {same}")
