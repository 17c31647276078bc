"""Collecting the demo's corpus through GPT-2's first six blocks and a 768 x 24,576 dictionary."""

import json
import shutil
from typing import Any

import torch
from harness import Bench, timed
from sae_lens import SAE, StandardSAE, StandardSAEConfig
from tokenizers import Tokenizer
from transformers import GPT2Model

MODEL = "openai-community/gpt2"
BOS = 50256
CONTEXT = 128
LATENTS = 24_576
L0 = 51  # that of the paper's dictionary
BATCH_TOKENS = 2048
FLOP_PER_TOKEN = 2 * (6 * 12 * 768 * 768 + 768 * LATENTS)


class Peer:
    """transformers and SAELens, used with care: six blocks only, rows sorted by length, and no padding encoded."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.tokenizer = Tokenizer.from_pretrained(MODEL)
        self.model = GPT2Model.from_pretrained(MODEL, dtype=dtype).eval()
        self.model.h = self.model.h[:6]
        self.model.ln_f = torch.nn.Identity()

    def batches(self, texts: list[str]) -> list[list[list[int]]]:
        documents = [encoding.ids for encoding in self.tokenizer.encode_batch(texts)]
        rows = [[BOS, *ids[i : i + CONTEXT - 1]] for ids in documents for i in range(0, len(ids), CONTEXT - 1)]
        rows.sort(key=len, reverse=True)
        batches = []
        while rows:
            count = BATCH_TOKENS // len(rows[0])
            batches.append(rows[:count])
            rows = rows[count:]
        return batches

    def inputs(self, rows: list[list[int]]) -> torch.Tensor:
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        positions = torch.arange(tokens.shape[1])
        wanted = (positions > 0) & (positions < torch.tensor([len(row) for row in rows])[:, None])
        residual = self.model(tokens, use_cache=False).last_hidden_state[wanted]
        return residual - residual.mean(1, keepdim=True)

    @torch.inference_mode()
    def collect(self, texts: list[str], sae: Any) -> int:
        nonzeros = 0
        for rows in self.batches(texts):
            codes = sae.encode(self.inputs(rows))
            nonzeros += len(codes[codes.nonzero(as_tuple=True)])
        return nonzeros


@torch.no_grad()
def random_dictionary(texts: list[str]) -> Any:
    """Random directions, with the bias that gives a realistic number of active features."""
    torch.manual_seed(0)
    sae = StandardSAE(StandardSAEConfig(d_in=768, d_sae=LATENTS))
    metadata = {
        "model_name": "gpt2",
        "hook_name": "blocks.6.hook_resid_pre",
        "context_size": CONTEXT,
        "prepend_bos": True,
        "model_from_pretrained_kwargs": {"center_writing_weights": True},
    }
    for key, value in metadata.items():
        setattr(sae.cfg.metadata, key, value)
    peer = Peer(torch.float32)
    sample = torch.cat([peer.inputs(rows) for rows in peer.batches(texts[:40])])
    sae.b_dec.copy_(sample.mean(0))
    sae.b_enc.fill_(-((sample - sae.b_dec) @ sae.W_enc[:, :2048]).flatten().quantile(1 - L0 / LATENTS))
    return sae


def compare(bench: Bench, texts: list[str], precision: str) -> None:
    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}[precision]
    peer, sae = Peer(dtype), SAE.load_from_disk(bench.scratch / "sae").to(dtype)
    peer.collect(texts[:40], sae)
    last: dict[str, Any] = {}

    def ours() -> float:
        shutil.rmtree(bench.scratch / "run", ignore_errors=True)
        options = {
            "out": bench.scratch / "run",
            "sae.name": bench.scratch / "sae",
            "sae.check": "false",  # its weights are random
            "corpus.path": bench.scratch / "corpus.jsonl",
            "precision": precision,
            "threads": bench.threads,
            "device": "cpu",
        }
        summary, memory = bench.run("mechgraph", "collect", "--json", *(f"--{k}={v}" for k, v in options.items()))
        last.update(summary, memory=memory)
        return float(summary["seconds"]["collect"])

    print(f"collect, {precision}, {bench.threads} threads (only mechgraph's time includes loading and writing)")
    seconds = bench.interleave(
        {
            "mechgraph": ours,
            "transformers + SAELens": lambda: timed(lambda: last.update(peer_nonzeros=peer.collect(texts, sae))),
            "the same FLOPs as one GEMM": lambda: last["tokens"] * FLOP_PER_TOKEN / bench.gemm_gflops(precision) / 1e9,
        }
    )
    mine, theirs, limit = seconds.values()
    print(
        f"  {theirs / mine:.2f}x the peer, {limit / mine:.0%} of the GEMM's speed, {last['tokens'] / mine:,.0f} "
        f"tokens/s, {last['memory']:.2f} GB; L0 {last['l0']:.3f} and the peer's "
        f"{last['peer_nonzeros'] / last['tokens']:.3f} on {last['tokens']:,} tokens"
    )


def run(bench: Bench, precision: str) -> None:
    corpus = bench.scratch / "corpus.jsonl"
    bench.run("mechgraph", "corpus", "--json", "--out", corpus)
    with corpus.open() as lines:
        texts = [json.loads(line)["text"] for line in lines]
    random_dictionary(texts).save_model(bench.scratch / "sae")
    compare(bench, texts, precision)
