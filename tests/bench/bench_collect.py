"""`collect` with a ReLU dictionary of 24,576 latents, beside transformers with SAELens."""

import json
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from harness import Bench, pytorch_gflops, timed
from sae_lens import SAE, StandardSAE, StandardSAEConfig
from tokenizers import Tokenizer
from transformers import AutoModel

LATENTS = 24_576
L0 = 51  # that of the paper's dictionary
BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Case:
    label: str
    model: str
    blocks: int
    context: int
    sizes: tuple[int, ...]

    @property
    def is_gpt2(self) -> bool:
        return self.model.endswith("gpt2")


CASES = (
    Case("GPT-2's block 6", "openai-community/gpt2", 6, 128, (6_000, 57_000)),
    Case("SmolLM2-135M's block 12, rows of 1,024", "HuggingFaceTB/SmolLM2-135M", 12, 1024, (4_000, 32_000)),
)


class Peer:
    """transformers and SAELens, used with care: no later blocks, rows sorted by length, and no padding encoded."""

    def __init__(self, case: Case, dtype: torch.dtype) -> None:
        self.case = case
        self.tokenizer = Tokenizer.from_pretrained(case.model)
        self.model = AutoModel.from_pretrained(case.model, dtype=dtype).eval()
        blocks, norm = ("h", "ln_f") if case.is_gpt2 else ("layers", "norm")
        setattr(self.model, blocks, getattr(self.model, blocks)[: case.blocks])
        setattr(self.model, norm, torch.nn.Identity())

    def batches(self, texts: list[str]) -> list[list[list[int]]]:
        bos, step = self.model.config.bos_token_id, self.case.context - 1
        documents = [encoding.ids for encoding in self.tokenizer.encode_batch(texts)]
        rows = [[bos, *ids[i : i + step]] for ids in documents for i in range(0, len(ids), step)]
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
        residual: torch.Tensor = self.model(tokens, use_cache=False).last_hidden_state[wanted]
        return residual - residual.mean(1, keepdim=True) if self.case.is_gpt2 else residual

    @torch.inference_mode()
    def collect(self, texts: list[str], sae: Any) -> int:
        nonzeros = 0
        for rows in self.batches(texts):
            codes = sae.encode(self.inputs(rows))
            nonzeros += len(codes[codes.nonzero(as_tuple=True)])
        return nonzeros


def texts_for(bench: Bench, peer: Peer, tokens: int) -> list[str]:
    """The demo's corpus for GPT-2. For long rows, modules of Python's library."""
    if peer.case.is_gpt2:
        bench.run("mechgraph", "corpus", "--json", "--force", "--out", bench.scratch / "demo.jsonl")
        texts = [json.loads(line)["text"] for line in (bench.scratch / "demo.jsonl").read_text().splitlines()]
    else:
        modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
        texts = [text[:16_000] for text in map(Path.read_text, modules) if len(text) > 16_000]
    lengths = torch.tensor([len(encoding.ids) for encoding in peer.tokenizer.encode_batch(texts)])
    return texts[: int((lengths.cumsum(0) < tokens).sum()) + 1]


@torch.no_grad()
def random_dictionary(peer: Peer, texts: list[str]) -> Any:
    """Random directions, with the bias that gives a realistic number of active features."""
    torch.manual_seed(0)
    sample = torch.cat([peer.inputs(rows) for rows in peer.batches(texts)]).float()
    sae = StandardSAE(StandardSAEConfig(d_in=sample.shape[1], d_sae=LATENTS))
    metadata = {
        "model_name": peer.case.model,
        "hook_name": f"blocks.{peer.case.blocks}.hook_resid_pre",
        "context_size": peer.case.context,
        "prepend_bos": True,
        "model_from_pretrained_kwargs": {"center_writing_weights": peer.case.is_gpt2},
    }
    for key, value in metadata.items():
        setattr(sae.cfg.metadata, key, value)
    sae.b_dec.copy_(sample.mean(0))
    sae.b_enc.fill_(-((sample - sae.b_dec) @ sae.W_enc[:, :1024]).flatten().quantile(1 - L0 / LATENTS))
    return sae


def compare(bench: Bench, peer: Peer, tokens: int, precision: str) -> None:
    texts = texts_for(bench, peer, tokens)
    corpus, out = bench.scratch / "corpus.jsonl", bench.scratch / "run"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    sae = SAE.load_from_disk(bench.scratch / "sae").to(peer.model.dtype)
    # Its weights are random, so it would fail the health check.
    inputs = ("--sae.name", bench.scratch / "sae", "--sae.check", "false", "--corpus.path", corpus)
    command = ("mechgraph", "collect", *inputs, "--precision", precision, "--threads", bench.threads, "--device", "cpu")
    shutil.rmtree(out, ignore_errors=True)
    plan = bench.run(*command, "--out", out, "--json", "--dry-run")[0]
    last: dict[str, Any] = {}

    def ours() -> None:
        shutil.rmtree(out, ignore_errors=True)
        summary, memory = bench.run(*command, "--out", out, "--json")
        last.update(summary, memory=memory)

    def as_one_gemm() -> float:
        """PyTorch's MKL is slow on some of AMD's processors, and oneDNN then shows what the peer leaves unused."""
        onednn = bench.gemm_gflops("bf16" if precision == "bf16" else "fp32")
        return float(plan["flop"] / max(onednn, pytorch_gflops(peer.model.dtype)) / 1e9)

    mine, *_ = bench.interleave(
        {
            "mechgraph": lambda: timed(ours),
            "transformers and SAELens, once loaded": lambda: timed(lambda: last.update(peer=peer.collect(texts, sae))),
            "its FLOPs as the fastest GEMM": as_one_gemm,
        },
        (
            "collect" if precision == "auto" else f"collect in {precision}",
            f"{peer.case.label}, {plan['tokens']:,} tokens",
        ),
    ).values()
    rate, peer_l0 = pytorch_gflops(peer.model.dtype), last["peer"] / last["tokens"]
    print(
        f"  {last['tokens'] / mine:,.0f} tokens/s in {last['inputs']['precision']}, {last['memory']:.2f} GB", end="; "
    )
    print(f"L0 {last['l0']:.3f}, the peer's {peer_l0:.3f}; PyTorch's GEMM has {rate:.0f} GFLOP/s")


def run(bench: Bench, precision: str = "auto") -> None:
    """mechgraph's time is that of the whole process, with loading, the health check and writing."""
    for case in CASES:
        peer = Peer(case, torch.bfloat16 if precision == "bf16" else torch.float32)
        random_dictionary(peer, texts_for(bench, peer, 4000)).save_model(bench.scratch / "sae")
        for tokens in case.sizes:
            compare(bench, peer, tokens, precision)
