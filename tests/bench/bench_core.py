"""The core on an accelerator: bench_core.py PROGRAMS. It needs only torch, so that cmake/core.sh can run it."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from harness import Bench, timed
from torch.nn import functional

WIDTH, HEADS, BLOCKS, CONTEXT, K = 768, 12, 6, 128, 32
MILLION = 1 << 20


class PlainCollector:
    """Six blocks of GPT-2 small's shape and a TopK encoder, with fused attention and the largest batch that fits."""

    def __init__(self, latents: int, device: str, dtype: torch.dtype) -> None:
        options = {"device": device, "dtype": dtype}
        self.embedding = torch.nn.Embedding(50_257, WIDTH, **options)
        self.positions = torch.randn(CONTEXT, WIDTH, **options)
        shapes = ((WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH))
        self.blocks = [[torch.nn.Linear(*shape, **options) for shape in shapes] for _ in range(BLOCKS)]
        self.norm = torch.nn.LayerNorm(WIDTH, **options)
        self.encoder = torch.nn.Linear(WIDTH, latents, **options)
        self.rows = max(1, min(256, (1 << 30) // latents // CONTEXT))

    @torch.inference_mode()
    def collect(self, tokens: torch.Tensor) -> None:
        for batch in tokens.split(self.rows):
            x = self.embedding(batch.to(self.positions.device)) + self.positions
            for qkv, out, up, down in self.blocks:
                q, k, v = qkv(self.norm(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
                x = x + out(functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
                x = x + down(functional.gelu(up(self.norm(x)), approximate="tanh"))
            inputs = x[:, 1:].flatten(0, 1)
            for part in self.encoder(inputs - inputs.mean(1, keepdim=True)).topk(K, sorted=False):
                part.cpu()


def beside_pytorch(bench: Bench, precision: str, latents: int, tokens: int, device: str) -> None:
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    rows = torch.randint(50_257, (tokens // (CONTEXT - 1), CONTEXT))
    peer = PlainCollector(latents, device, torch.bfloat16 if precision == "bf16" else torch.float32)
    peer.collect(rows[: peer.rows])
    print(f"collect, {precision}, {latents:,} latents, {tokens:,} tokens, without loading")
    ours, theirs = bench.interleave(
        {
            "mechgraph": lambda: float(bench.run("bench_core", precision, latents, tokens)[0]["seconds"]),
            "plain PyTorch": partial(timed, partial(peer.collect, rows)),
        }
    ).values()
    print(f"  {theirs / ours:.2f}x PyTorch, {tokens / ours:,.0f} tokens/s")


def run(bench: Bench) -> None:
    found = bench.run("bench_core", "fp32", MILLION, 2048, 2 * 10**9)[0]
    print(
        f"{MILLION:,} latents on {found['device']}, with a budget of the weights ({found['weight_bytes'] / 1e9:.2f} GB)"
        f" plus 2 GB: the peak is {(found['peak_bytes'] - found['weight_bytes']) / 1e9:.2f} GB above the weights"
    )
    if not found["device"].startswith("cuda"):
        print(f"  copies to the host: {found['copies_to_host']}; batches: {found['batches']}")
        print("  There is no GPU here, so no speed was measured.")
        return
    for latents, tokens in ((24_576, 500_000), (MILLION, 50_000)):
        for precision in ("fp32", "tf32", "bf16"):
            beside_pytorch(bench, precision, latents, tokens, "cuda")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Bench(Path(sys.argv[1]), Path(scratch), rounds=3, threads=1))
