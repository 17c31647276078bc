"""circuit-tracer on GPT-2 with random transcoders, in its own environment.

peer_circuit_tracer.py fixtures FILE.npz: its graphs of the tests' cases.
peer_circuit_tracer.py prepare FOLDER: transcoders with the benchmark's number of active features.
peer_circuit_tracer.py time FOLDER THREADS BATCH: its seconds on those, and how our graph in FOLDER/ours compares.
"""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from circuit_tracer import ReplacementModel, attribute
from circuit_tracer.frontend import graph_models
from circuit_tracer.graph import compute_graph_scores
from circuit_tracer.transcoder import SingleLayerTranscoder, TranscoderSet
from circuit_tracer.transcoder.activation_functions import JumpReLU
from circuit_tracer.transcoder.cross_layer_transcoder import CrossLayerTranscoder
from circuit_tracer.utils import create_graph_files
from harness import keep_freed_memory

sys.path.append(str(Path(__file__).parents[1] / "python"))
from random_transcoders import CASES, D_MODEL, LAYERS, PROMPT, RandomTranscoders

LONG_PROMPT = "When Mary and John went to the store together, John gave a drink to"
WIDE = RandomTranscoders("mlp.hook_in", width=4096)
CPU = torch.device("cpu")


def transcoders_of(case: RandomTranscoders, thresholds: np.ndarray) -> Any:
    weights = [{name: torch.tensor(each) for name, each in case.weights(layer).items()} for layer in range(LAYERS)]
    limits = torch.tensor(thresholds, dtype=torch.float32)[:, None].repeat(1, case.width)
    options = {"skip_connection": case.has_skip, "device": CPU, "dtype": torch.float32}
    if not case.is_cross_layer:
        layers = {
            i: SingleLayerTranscoder(D_MODEL, case.width, JumpReLU(limits[i]), i, **options) for i in range(LAYERS)
        }
        for i, transcoder in layers.items():
            transcoder.load_state_dict(weights[i] | {"activation_function.threshold": limits[i]})
        return TranscoderSet(layers, case.hook, "hook_mlp_out", scan="random")
    hooks = {"feature_input_hook": case.hook, "feature_output_hook": "hook_mlp_out", "scan": "random"}
    whole = CrossLayerTranscoder(LAYERS, case.width, D_MODEL, "jump_relu", lazy_decoder=False, **hooks, **options)
    state = {f"W_dec.{i}": each.pop("W_dec") for i, each in enumerate(weights)}
    state |= {name: torch.stack([each[name] for each in weights]) for name in weights[0]}
    if case.has_skip:
        state["W_skip"] = state["W_skip"].mT
    whole.load_state_dict(state | {"activation_function.threshold": limits[:, None]})
    return whole


def model_with(case: RandomTranscoders, thresholds: np.ndarray) -> Any:
    # TransformerLens announces the model on the standard output, which is for the result.
    with contextlib.redirect_stdout(sys.stderr):
        return ReplacementModel.from_pretrained_and_transcoders("gpt2", transcoders_of(case, thresholds), device=CPU)


def thresholds_for(case: RandomTranscoders, prompt: str, active: int, leeway: int) -> np.ndarray:
    """For each layer, the middle of the widest gap between pre-activations that leaves about that many active."""
    found = model_with(case, np.zeros(LAYERS)).get_activations(prompt, apply_activation_function=False)[1]
    values = found[:, 1:].flatten(1).sort(descending=True).values[:, active - leeway - 1 : active + leeway + 1].numpy()
    widest = (-np.diff(values)).argmax(1)
    return (values[range(LAYERS), widest] + values[range(LAYERS), widest + 1]) / 2


def pruned_files(graph: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        create_graph_files(graph, "graph", folder)
        return json.loads(Path(folder, "graph.json").read_text())


def intervened(model: Any, graph: Any) -> dict[str, np.ndarray]:
    """One early feature is doubled, alone and with a later one at its value. Changes are less the mean logit's."""
    value = 2 * graph.activation_values[5].item()
    clamps = [(*node, value) for node in graph.active_features[[5, len(graph.active_features) // 2]].tolist()]
    before = model(graph.input_tokens)[0, -1]
    results = {"clamps": np.array(clamps)}
    ways: dict[str, Any] = {
        "attention": {},
        "none": {"freeze_attention": False},
        "all": {"constrained_layers": range(LAYERS)},
    }
    for name, options in ways.items():
        after = [
            model.feature_intervention(graph.input_tokens, clamps[:count], **options)[0][0, -1] for count in (1, 2)
        ]
        change = (torch.stack(after) - before).detach()
        results[f"change-{name}"] = (change - change.mean(1, keepdim=True))[:, graph.logit_token_ids].numpy()
    return results


def fixtures(file: str) -> None:
    arrays: dict[str, Any] = {}
    for name, case in CASES.items():
        thresholds = thresholds_for(case, PROMPT, 12, 3)
        model = model_with(case, thresholds)
        graph = attribute(PROMPT, model, batch_size=32)
        files = pruned_files(graph)
        results = intervened(model, graph) | {
            "thresholds": thresholds,
            "features": graph.active_features.numpy(),
            "matrix": graph.adjacency_matrix.numpy(),
            "scores": np.array(compute_graph_scores(graph)),
            "pruned": np.frombuffer(json.dumps(files).encode(), np.uint8),
        }
        arrays |= {f"{name}:{key}": value for key, value in results.items()}
    np.savez_compressed(file, **arrays)


def prepare(folder: str) -> None:
    thresholds = thresholds_for(WIDE, LONG_PROMPT, 500, 4)
    np.save(Path(folder, "thresholds.npy"), thresholds)
    print(json.dumps({"prompt": LONG_PROMPT, "name": WIDE.write(Path(folder, "transcoders"), thresholds)}))


def measure(folder: str, threads: str, batch: str) -> None:
    keep_freed_memory()
    torch.set_num_threads(int(threads))
    model = model_with(WIDE, np.load(Path(folder, "thresholds.npy")))
    start = time.perf_counter()
    graph = attribute(LONG_PROMPT, model, batch_size=int(batch))
    scores = compute_graph_scores(graph)
    files = pruned_files(graph)
    seconds = time.perf_counter() - start
    (slug,) = (each["slug"] for each in json.loads(Path(folder, "ours/graph-metadata.json").read_text())["graphs"])
    ours = graph_models.Model.model_validate_json(Path(folder, f"ours/{slug}.json").read_text(), strict=True)
    # We respell an error whose id is also a feature's.
    links = [
        {(link["source"].replace("error", "0"), link["target"]) for link in each}
        for each in (files["links"], ours.links)
    ]
    counts = {"edges": len(links[0]), "differing": len(links[0] ^ links[1])}
    print(json.dumps({"seconds": seconds, "scores": scores, **counts}))


if __name__ == "__main__":
    commands: dict[str, Any] = {"fixtures": fixtures, "prepare": prepare, "time": measure}
    commands[sys.argv[1]](*sys.argv[2:])
