"""Times auto-circuit on GPT-2 small, in its own environment: peer_auto_circuit.py eap|acdc THREADS PROMPTS.json"""

import json
import random
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
from auto_circuit.data import PromptDataLoader, PromptDataset
from auto_circuit.experiment_utils import load_tl_model
from auto_circuit.prune_algos.ACDC import acdc_prune_scores
from auto_circuit.prune_algos.mask_gradient import mask_gradient_prune_scores
from auto_circuit.utils.graph_utils import patchable_model
from harness import keep_freed_memory, timed

SAMPLED_EDGES = 60


def eap_ig_name(name: str) -> str:
    name = name.replace("Resid Start", "input").replace("Resid End", "logits").replace("MLP ", "m")
    return re.sub(r"\.([QKV])$", r"<\1>", re.sub(r"A(\d+)\.(\d+)", r"a\1.h\2", name)).lower()


def eap(model: Any, loader: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    seconds = timed(lambda: found.update(mask_gradient_prune_scores(model, loader, None, "logit", "avg_diff", 0.0)))
    return {"seconds": seconds, "scores": {eap_ig_name(e.name): e.prune_score(found).item() for e in model.edges}}


def acdc(model: Any, loader: Any) -> dict[str, Any]:
    """A whole search takes hours. An edge's cost depends only on its layer, so a sample of edges is scaled up."""
    edges = sorted(model.edges, key=lambda edge: edge.name)

    def search(count: int) -> float:
        model.edges = set(random.Random(0).sample(edges, count))
        return timed(lambda: acdc_prune_scores(model, loader, None, tao_exps=[-3], tao_bases=[4]))

    search(1)
    setup = search(0)
    return {"seconds": setup + (search(SAMPLED_EDGES) - setup) * len(edges) / SAMPLED_EDGES}


def main(method: str, threads: str, prompts_file: str) -> None:
    keep_freed_memory()
    torch.set_num_threads(int(threads))
    prompts = json.loads(Path(prompts_file).read_text())
    dataset = PromptDataset(
        *(torch.tensor([prompt[key] for prompt in prompts]) for key in ("tokens", "corrupt")),
        *([torch.tensor([prompt[key]]) for prompt in prompts] for key in ("good", "bad")),
    )
    loader = PromptDataLoader(dataset, seq_len=None, diverge_idx=0, batch_size=len(prompts))
    with redirect_stdout(sys.stderr):
        model = patchable_model(load_tl_model("gpt2", torch.device("cpu")), True, "last_seq", separate_qkv=True)
        result = {"eap": eap, "acdc": acdc}[method](model, loader)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
