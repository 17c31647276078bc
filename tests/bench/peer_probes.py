"""sae-probes on some of its tasks, as JSON: peer_probes.py DICTIONARY SCRATCH THREADS TASK..."""

import contextlib
import json
import sys
import time
from pathlib import Path

import torch
from sae_lens import SAE
from sae_probes import run_sae_evals
from sae_probes.generate_model_activations import ensure_dataset_activations
from sae_probes.utils_data import get_dataset_sizes, get_xy_traintest
from sae_probes.utils_training import find_best_reg
from transformer_lens import HookedTransformer

KS = [1, 4, 16]


def main(dictionary: str, scratch: str, threads: str, *tasks: str) -> dict[str, object]:
    torch.set_num_threads(int(threads))
    sae = SAE.load_from_disk(dictionary)
    hook, cache, results = sae.cfg.metadata.hook_name, Path(scratch, "cache"), Path(scratch, "results")
    # By itself it would load the model without the centring that this dictionary was trained with.
    model = HookedTransformer.from_pretrained_no_processing("gpt2", center_writing_weights=True, device="cpu")
    start = time.perf_counter()
    ensure_dataset_activations("gpt2", list(tasks), [hook], cache, device="cpu", model=model)
    run_sae_evals(
        sae,
        "gpt2",
        hook,
        "l1",
        "normal",
        ks=KS,
        results_path=results,
        model_cache_path=cache,
        datasets=list(tasks),
        device="cpu",
    )
    aucs = {
        f"{each['dataset']} {each['k']}": each["test_auc"]
        for file in results.rglob("*.json")
        for each in json.loads(file.read_text())
    }
    for task in tasks:
        x, y, x_test, y_test = get_xy_traintest(min(get_dataset_sizes()[task] - 100, 1024), task, hook, "gpt2", cache)
        aucs[f"{task} None"] = find_best_reg(x, y, x_test, y_test, penalty="l2", seed=42).metrics.test_auc
    return {"seconds": time.perf_counter() - start, "aucs": aucs}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = main(*sys.argv[1:])
    print(json.dumps(found))
