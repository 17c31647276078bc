"""Random transcoders of GPT-2's MLPs, as circuit-tracer's files. They are the same on every machine."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LAYERS, D_MODEL = 12, 768


def save_tensors(path: Path, tensors: dict[str, np.ndarray]) -> None:
    ends = np.cumsum([0, *(4 * tensor.size for tensor in tensors.values())]).tolist()
    header = {
        name: {"dtype": "F32", "shape": tensor.shape, "data_offsets": ends[i : i + 2]}
        for i, (name, tensor) in enumerate(tensors.items())
    }
    text = json.dumps(header).encode()
    values = (tensor.astype("<f4").tobytes() for tensor in tensors.values())
    path.write_bytes(b"".join([len(text).to_bytes(8, "little"), text, *values]))


@dataclass
class RandomTranscoders:
    hook: str
    is_cross_layer: bool = False
    has_skip: bool = False
    width: int = 24

    def weights(self, layer: int) -> dict[str, np.ndarray]:
        """W_skip is [out, in]."""
        drawn = np.random.RandomState(layer).standard_normal
        decoder = (self.width, LAYERS - layer, D_MODEL) if self.is_cross_layer else (self.width, D_MODEL)
        weights = {
            "W_enc": drawn((self.width, D_MODEL)) / D_MODEL**0.5,
            "b_enc": drawn(self.width) / 10,
            "W_dec": drawn(decoder) / (30 if self.is_cross_layer else 1),
            "b_dec": drawn(D_MODEL) / 10,
        }
        if self.has_skip:
            weights["W_skip"] = drawn((D_MODEL, D_MODEL)) / D_MODEL**0.5 / 5
        return {name: tensor.astype(np.float32) for name, tensor in weights.items()}

    def write(self, folder: Path, thresholds: np.ndarray) -> str:
        """Each layer has one threshold for all of its features. Returns the value of --sae.name."""
        folder.mkdir()
        kind = "cross_layer_transcoder" if self.is_cross_layer else "transcoder_set"
        lines = f"model_name: gpt2\nmodel_kind: {kind}\nfeature_input_hook: {self.hook}\n"
        (folder / "config.yaml").write_text(lines + "feature_output_hook: hook_mlp_out\n")
        for layer in range(LAYERS):
            weights, threshold = self.weights(layer), np.full(self.width, thresholds[layer])
            if not self.is_cross_layer:
                save_tensors(
                    folder / f"layer_{layer}.safetensors", weights | {"activation_function.threshold": threshold}
                )
                continue
            save_tensors(folder / f"W_dec_{layer}.safetensors", {f"W_dec_{layer}": weights.pop("W_dec")})
            named = {name if name == "W_skip" else f"{name}_{layer}": tensor for name, tensor in weights.items()}
            save_tensors(folder / f"W_enc_{layer}.safetensors", named | {f"threshold_{layer}": threshold})
        return f"{folder}/{'W_enc' if self.is_cross_layer else 'layer'}_*"


PROMPT = "The opposite of cold is"
CASES = {
    "per-layer": RandomTranscoders("mlp.hook_in"),
    "per-layer-skip": RandomTranscoders("mlp.hook_in", has_skip=True),
    "cross-layer": RandomTranscoders("hook_resid_mid", is_cross_layer=True),
    "cross-layer-skip": RandomTranscoders("hook_resid_mid", is_cross_layer=True, has_skip=True),
}
