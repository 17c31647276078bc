"""The core on an accelerator: bench_core.py PROGRAMS. It needs only torch, so that cmake/core.sh can run it."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from harness import Bench, pytorch_gflops, timed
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


def beside_pytorch(bench: Bench, precision: str, peer_precision: str, latents: int, tokens: int) -> None:
    torch.backends.cuda.matmul.allow_tf32 = peer_precision == "tf32"
    rows = torch.randint(50_257, (tokens // (CONTEXT - 1), CONTEXT))
    peer = PlainCollector(latents, "cuda", torch.bfloat16 if peer_precision == "bf16" else torch.float32)
    peer.collect(rows[: peer.rows])
    ours = bench.run("bench_core", "collect", "gpt2", precision, latents, tokens)[0]["seconds"]
    theirs = timed(partial(peer.collect, rows))
    print(f"collect, GPT-2's shape, {latents:,} latents, {precision}: {tokens / ours:,.0f} tokens/s", end=", ")
    print(f"{theirs / ours:.2f}x plain PyTorch in {peer_precision}", flush=True)
    del peer
    torch.cuda.empty_cache()


def beside_gemm(bench: Bench) -> None:
    found = bench.run("bench_core", "collect", "llama", "bf16", 131_072, 200_000)[0]
    rate, limit = found["flop"] / found["seconds"] / 1e9, pytorch_gflops(torch.bfloat16, "cuda")
    print(f"collect, 16 blocks of Llama-3-8B's shape, 131,072 latents, bf16: {rate / 1000:.0f} TFLOP/s", end=", ")
    print(f"{rate / limit:.0%} of one GEMM's", flush=True)


def run(bench: Bench) -> None:
    """Nothing counts the loading. The stand-in gets less to do, and its seconds say nothing."""
    found = bench.run("bench_core", "collect", "gpt2", "fp32", MILLION, 512, 2 * 10**9)[0]
    print(
        f"{MILLION:,} latents on {found['device']}, with a budget of the weights ({found['weight_bytes'] / 1e9:.2f} GB)"
        f" plus 2 GB: the peak is {(found['peak_bytes'] - found['weight_bytes']) / 1e9:.2f} GB above the weights"
    )
    has_gpu = found["device"].startswith("cuda")
    for what, size, unit in (
        ("generate", 16 if has_gpu else 1, "sequences"),
        ("train", 24_576, "latents"),
        ("edges", 64 if has_gpu else 2, "prompts"),
        ("trace", 16 if has_gpu else 3, "tokens"),
    ):
        result = bench.run("bench_core", what, "gpt2", "tf32", size)[0]
        figure = f"{result['seconds']:.3f} s" if has_gpu else f"{result['waits']} waits"
        print(f"{what}, GPT-2's shape, {size:,} {unit}, tf32: {figure}", flush=True)
    if not has_gpu:
        block = bench.run("bench_core", "traffic", "llama", "bf16")[0]
        print(f"collect: {found['waits']} waits. Outside its products, a block of Llama-3-8B's shape moves", end=" ")
        print(f"{block['bytes_per_token'] / 1e6:.3f} MB a token; it has {block['launches']} launches")
        print("There is no GPU here, so no speed was measured.")
        return
    beside_gemm(bench)
    for precision, peer_precision in (("tf32", "fp32"), ("tf32", "tf32"), ("bf16", "bf16")):
        beside_pytorch(bench, precision, peer_precision, 24_576, 500_000)
    beside_pytorch(bench, "bf16", "bf16", MILLION, 50_000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Bench(Path(sys.argv[1]), Path(scratch), rounds=1, threads=1))
