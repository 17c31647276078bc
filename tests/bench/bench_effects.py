"""`circuit features` with a dictionary of each of GPT-2's twelve MLPs, on subject-verb agreement."""

import csv
import itertools
import json
import random
import shutil
from typing import Any

import torch
from harness import Bench, timed
from peer_effects import PlainEffects
from sae_lens import TopKSAE, TopKSAEConfig

LAYERS, LATENTS = 12, 4096
NOUNS = ["doctor", "teacher", "pilot", "driver", "farmer", "author", "guard", "senator", "singer", "worker"]
PLACES = ["near", "behind", "beside", "with", "from"]


def agreement_items(count: int) -> list[dict[str, str]]:
    """As in the feature-circuits repository, and five tokens long: The doctor near the pilots -> is."""
    choices = list(itertools.product(NOUNS, PLACES, NOUNS, ["", "s"], [False, True]))
    random.Random(0).shuffle(choices)
    items = []
    for subject, place, other, ending, is_plural in choices[:count]:
        sides = [(f"The {subject}{s} {place} the {other}{ending}", verb) for s, verb in (("", " is"), ("s", " are"))]
        (clean, good), (patch, bad) = sides[::-1] if is_plural else sides
        items.append({"clean_prefix": clean, "patch_prefix": patch, "clean_answer": good, "patch_answer": bad})
    return items


def random_dictionaries(bench: Bench) -> list[Any]:
    torch.manual_seed(0)
    dictionaries = []
    for layer in range(LAYERS):
        sae = TopKSAE(TopKSAEConfig(d_in=768, d_sae=LATENTS, k=32)).requires_grad_(False)
        sae.W_dec.copy_(torch.nn.functional.normalize(sae.W_dec, dim=1))
        sae.W_enc.copy_(sae.W_dec.T)
        metadata = {"model_name": "gpt2", "hook_name": f"blocks.{layer}.hook_mlp_out", "context_size": 128}
        for key, value in (metadata | {"prepend_bos": False}).items():
            setattr(sae.cfg.metadata, key, value)
        sae.save_model(bench.scratch / f"saes/{layer}")
        dictionaries.append(sae)
    return dictionaries


def compare(bench: Bench, dictionaries: list[Any], prompts: int) -> None:
    items = agreement_items(prompts)
    peer = PlainEffects(items)
    task, out = bench.scratch / "task.json", bench.scratch / "effects"
    task.write_text("".join(json.dumps(item) + "\n" for item in items))
    inputs = ("--task", task, "--split", "all", "--sae.name", bench.scratch / "saes/*", "--sae.center", "false")
    work = ("--steps", 10, "--ablate.top", 0, "--curve", "false", "--device", "cpu", "--threads", bench.threads)
    unchecked = ("--task.check", "false", "--sae.check", "false")
    peaks, expected = [], []

    def ours() -> None:
        shutil.rmtree(out, ignore_errors=True)
        peaks.append(
            bench.run("mechgraph", "circuit", "features", *inputs, *work, *unchecked, "--out", out, "--json")[1]
        )

    bench.interleave(
        {
            "mechgraph": lambda: timed(ours),
            "plain PyTorch, once loaded": lambda: timed(lambda: expected.append(peer.effects(dictionaries))),
        },
        ("circuit features", f"{LAYERS} dictionaries, {prompts} prompts"),
    )
    found = torch.zeros_like(expected[0])
    with (out / "effects.csv").open() as file:
        for row in csv.DictReader(file):
            found[int(row["dictionary"]), int(row["feature"])] = float(row["effect"])
    gap, largest = (found - expected[0]).abs().max(), found.abs().max()
    print(f"  {max(peaks):.2f} GB. The effects differ by at most {gap:.1e}; the largest is {largest:.2f}")


def run(bench: Bench) -> None:
    dictionaries = random_dictionaries(bench)
    for prompts in (5, 100):
        compare(bench, dictionaries, prompts)
