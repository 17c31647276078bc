"""Trains dictionaries of real GPT-2, loads them in SAELens, and compares `evaluate` with SAELens's own figures."""

import json
import sys
from pathlib import Path

import torch
from harness import Bench
from sae_lens import SAE
from sae_lens.load_model import boot_transformer_bridge
from tokenizers import Tokenizer

sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
from make_spliced import by_saelens

BOS, ROWS, CONTEXT = 50256, 8, 128
SITES = {
    "the stream": ("--sae.hook", "blocks.2.hook_resid_pre"),
    "BatchTopK": ("--sae.hook", "blocks.2.hook_resid_pre", "--train.kind", "batchtopk"),
    "Matryoshka": ("--sae.hook", "blocks.2.hook_resid_pre", "--train.kind", "matryoshka"),
    "hook_z": ("--sae.hook", "blocks.1.attn.hook_z"),
    "a transcoder": ("--sae.hook", "blocks.1.mlp.hook_in", "--sae.output-hook", "hook_mlp_out"),
    "a transcoder with a skip": (
        "--sae.hook",
        "blocks.1.mlp.hook_in",
        "--sae.output-hook",
        "hook_mlp_out",
        "--train.skip",
    ),
}


def write_rows(bench: Bench, file: Path) -> torch.Tensor:
    bench.run("mechgraph", "corpus", "--corpus.seed", 7, "--out", bench.scratch / "text.jsonl", "--json")
    text = " ".join(json.loads(line)["text"] for line in (bench.scratch / "text.jsonl").read_text().splitlines()[:200])
    ids = torch.tensor(Tokenizer.from_pretrained("openai-community/gpt2").encode(text).ids[: ROWS * (CONTEXT - 1)])
    rows = torch.nn.functional.pad(ids.view(ROWS, -1), (1, 0), value=BOS)
    file.write_text("".join(json.dumps({"input_ids": row}) + "\n" for row in rows.tolist()))
    return rows


@torch.no_grad()
def run(bench: Bench) -> None:
    rows = write_rows(bench, bench.scratch / "rows.jsonl")
    for number, (name, site) in enumerate(SITES.items()):
        folder = bench.scratch / str(number)
        options = (
            "--corpus.synthetic",
            "mixed",
            "--train.latents",
            2048,
            "--train.batch",
            256,
            "--train.loss-tokens",
            0,
        )
        bench.run("mechgraph", "train", *site, *options, "--out", folder, "--json")
        ours = bench.run(
            "mechgraph", "evaluate", "--sae.name", folder, "--corpus.path", bench.scratch / "rows.jsonl", "--json"
        )[0]
        sae = SAE.load_from_disk(folder)
        metadata = sae.cfg.metadata
        model = boot_transformer_bridge("gpt2", device="cpu", **metadata.model_from_pretrained_kwargs)
        sae.turn_off_forward_pass_hook_z_reshaping()
        cache = model.run_with_cache(rows, stop_at_layer=3)[1]
        x, y = (
            cache[hook][:, 1:].flatten(0, 1).flatten(1)
            for hook in (metadata.hook_name, metadata.hook_name_out or metadata.hook_name)
        )
        theirs = {
            "l0": (sae.encode(x) > 0).sum().item() / len(x),
            "explained_variance": 1 - ((sae(x) - y).square().sum() / (y - y.mean(0)).square().sum()).item(),
        }
        if not metadata.hook_name_out:  # its evaluation takes no transcoder
            theirs |= by_saelens(sae, model, rows)
        print(f"{name}: loss recovered {ours['spliced']['loss_recovered']:.4f}", flush=True)
        for key, value in theirs.items():
            print(f"  {key:<20}{(ours | ours['spliced'])[key]:10.5f}, and by SAELens {value:10.5f}")
