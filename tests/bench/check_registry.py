"""Every entry of SAELens's registry, as a tiny dictionary at its published place: what `inspect` makes of it.

An entry is supported if mechgraph finds it by its release and id, fits it to its model, and names the model and the
hooks that SAELens's own loader names. The weights are random, and a config holds only what is known of its layout.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from harness import Bench
from sae_lens.loading.pretrained_sae_loaders import NAMED_PRETRAINED_SAE_CONFIG_GETTERS
from sae_lens.loading.pretrained_saes_directory import get_pretrained_saes_directory

FIXTURES = Path(__file__).parents[1] / "fixtures"
sys.path.append(str(FIXTURES))
import registry_layouts as layouts  # noqa: E402

# The first pattern that a model's name has gives its family.
FAMILIES = {
    "gpt2": "gpt2",
    "pythia": "neox",
    "gemma-3": "gemma3",
    "gemma-2-": "gemma2",
    "gemma": "gemma",
    "gpt-oss": "gpt-oss",
    "qwen3.5-35b": "qwen3.5-moe",
    "qwen3.5": "qwen3.5",
    "a3b": "qwen3-moe",
}
FAMILIES |= {"qwen3": "qwen3", "qwen2": "qwen2", "mistral": "mistral", "llama": "llama"}
SET_LIMIT = 512


def snapshot(cache: Path, repository: str) -> Path:
    folder = cache / f"models--{repository.replace('/', '--')}"
    (folder / "refs").mkdir(parents=True, exist_ok=True)
    (folder / "refs/main").write_text("0")
    return folder / "snapshots/0"


def write_model(folder: Path, name: str) -> Path:
    """As deep as the deepest model. `inspect` reads no weights."""
    family = next(family for pattern, family in FAMILIES.items() if pattern in name.lower())
    tiny = FIXTURES / f"tiny-{family}"
    config = json.loads((tiny / "config.json").read_text())
    config.get("text_config", config).update(n_layer=80, num_hidden_layers=80, layer_types=None)
    layouts.save(folder / family / "config.json", config)
    (folder / family / "tokenizer.json").write_bytes((tiny / "tokenizer.json").read_bytes())
    return folder / family


def write_entry(release: Any, name: str, root: Path) -> dict[str, Any]:
    """Returns the model and hooks by SAELens."""
    place = str(release.saes_map[name])
    loader = release.conversion_func
    if loader is None:
        hook = re.sub(r"_\d+$", "", name)
        config = {"d_in": layouts.WIDTH, "d_sae": layouts.LATENTS, "hook_name": hook, "model_name": release.model}
        is_scaled = release.norm_scaling_factor.get(name) not in (None, 1)
        layouts.save(root / place / "cfg.json", config | {"context_size": 32, "normalize_activations": is_scaled})
        layouts.save(root / place / "sae_weights.safetensors", layouts.plain())
        return config
    layouts.WRITERS[loader](root / place, release.model)
    with layouts.served_from(root):
        found: dict[str, Any] = NAMED_PRETRAINED_SAE_CONFIG_GETTERS[loader](release.repo_id, place, "cpu", False, {})
    # Where SAELens's names are not those of the dictionaries' authors.
    if loader == "gemma_3":
        found["hook_name"] = found["hook_name"].replace("hook_mlp_in", "mlp.hook_in")
    if loader == "llama_scope_r1_distill":
        found["model_name"] = release.model
    if found["hook_name"] == "hook_embed":
        found["hook_name"] = "blocks.0.hook_resid_pre"
    return found


def disagreement(ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    if ours["problem"]:
        return str(ours["problem"])
    found = (ours["named_model"].split("/")[-1].lower(), ours["reads"], ours["predicts"])
    wanted = (
        theirs["model_name"].split("/")[-1].lower(),
        theirs["hook_name"],
        theirs.get("hook_name_out", theirs["hook_name"]),
    )
    return "" if found == wanted else f"mechgraph says {found}, and SAELens {wanted}"


def verdicts(bench: Bench, name: str, release: Any) -> list[str]:
    """For each entry, why it is not supported. Empty if it is."""
    cache = bench.scratch / "hub"

    def inspect(ids: list[str], *options: object) -> subprocess.CompletedProcess[str]:
        command = [
            bench.programs / "mechgraph",
            "inspect",
            "--json",
            "--sae.name",
            name,
            "--sae.subfolder",
            *ids,
            *options,
        ]
        offline = os.environ | {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
        return subprocess.run(list(map(str, command)), env=offline, capture_output=True, text=True, check=False)

    ids = list(release.saes_map)
    if refusal := re.search(r"cannot be run: (.*)\. Collect", inspect(ids[:1]).stderr):
        return [refusal[1]] * len(ids)
    model, found = write_model(bench.scratch, release.model), []
    for first in range(0, len(ids), SET_LIMIT):
        some = ids[first : first + SET_LIMIT]
        wanted = [write_entry(release, each, snapshot(cache, release.repo_id)) for each in some]
        done = inspect(some, "--model.name", model)
        if not done.stdout:
            found += [done.stderr.strip()] * len(some)
            continue
        result = json.loads(done.stdout)
        found += [disagreement(*pair) for pair in zip(result.get("members", [result]), wanted, strict=True)]
    return found


def run(bench: Bench) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for name, release in get_pretrained_saes_directory().items():
        counts.update((name if reason else "", reason) for reason in verdicts(bench, name, release))
    total, supported = counts.total(), counts.pop(("", ""), 0)
    for (name, reason), count in counts.items():
        print(f"{count:6,}  {name}: {reason}")
    print(f"{supported:,} of {total:,} entries are supported: {supported / total:.2%}")
    if supported < 0.999 * total:
        sys.exit("That is below 99.9%.")
