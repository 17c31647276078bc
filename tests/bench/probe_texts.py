"""Tasks and corpora from the labelled files of sae-probes, and dictionaries of them, kept in runs/bench/labelled.

tasks/ has twenty of its binary tasks with short texts, of as many kinds as it has. train.jsonl and held-out.jsonl
have other texts from its other files, joined into documents, with the file as their `source`.
"""

import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pyarrow
from harness import Bench

KEPT = Path(__file__).parents[2] / "runs/bench/labelled"
SITES = {
    "gpt2-6": ("openai-community/gpt2", "blocks.6.hook_resid_pre"),
    "pythia-3": ("EleutherAI/pythia-70m", "blocks.3.hook_resid_post"),
}
TASKS = [22, 41, 96, 114, 118, 123, 129, 133, 149, 155, 5, 24, 26, 66, 72, 87, 92, 105, 127, 141]
CHARACTERS, DOCUMENT_CHARACTERS = 28_000, 500


def package_files() -> dict[int, Path]:
    data = Path(__file__).parents[2].glob(".env-probes/lib/*/site-packages/sae_probes/data/cleaned_data/*.csv.zst")
    return {int(file.name.split("_")[0]): file for file in sorted(data)}


def prompts_of(file: Path) -> list[str]:
    return [str(prompt) for prompt in pd.read_csv(pyarrow.input_stream(file, compression="zstd"))["prompt"]]


def write_all(out: Path) -> None:
    files = package_files()
    (out / "tasks").mkdir(parents=True, exist_ok=True)
    seen = {prompt for number in TASKS for prompt in prompts_of(Path(shutil.copy(files[number], out / "tasks")))}
    corpora: dict[str, list[dict[str, str]]] = {"train": [], "held-out": []}
    for file in files.values():
        prompts = (prompt for prompt in prompts_of(file) if prompt not in seen)
        for documents in corpora.values():
            size, text = 0, ""
            while size < CHARACTERS and (prompt := next(prompts, None)) is not None:
                seen.add(prompt)
                text += prompt[: 4 * DOCUMENT_CHARACTERS] + "\n"
                if len(text) >= DOCUMENT_CHARACTERS:
                    documents.append({"source": file.name.split(".")[0].split("_", 1)[1], "text": text})
                    size, text = size + len(text), ""
    for name, documents in corpora.items():
        random.Random(0).shuffle(documents)
        (out / f"{name}.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))


def trained_set(bench: Bench, site: str) -> Path:
    """4,096 latents of each kind, with k = 16 and 32."""
    if not (KEPT / "held-out.jsonl").exists():
        write_all(KEPT)
    model, hook = SITES[site]
    grid = ("--train.kind", "topk,batchtopk,matryoshka", "--train.k", "16,32", "--train.buffer-tokens", 1_000_000)
    inputs = ("--model.name", model, "--sae.hook", hook, "--corpus.path", KEPT / "train.jsonl")
    bench.answer("train", *inputs, *grid, "--train.loss-tokens", 0, "--out", KEPT / site)
    return KEPT / site


def mapped_set(bench: Bench, site: str) -> Path:
    text = ("--corpus.path", KEPT / "held-out.jsonl", "--corpus.label-field", "source", "--kernel.type", "role")
    bench.answer("run", "--sae.name", trained_set(bench, site), *text, "--out", KEPT / f"{site}-runs")
    return KEPT / f"{site}-runs"
