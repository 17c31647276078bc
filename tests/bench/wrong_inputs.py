"""What the health check makes of wrong inputs and of unusual text: wrong_inputs.py PROGRAM TEXT OUT

TEXT is the folder that natural_text.py wrote. Prints what the health check makes of each input.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

# For each model: its right hook, and the options that make each wrong input.
MODELS = {
    "openai-community/gpt2": {
        "the right one": "--sae.hook blocks.2.hook_resid_pre",
        "the MLP's output": "--sae.hook blocks.2.hook_mlp_out",
        "attention's output": "--sae.hook blocks.2.hook_attn_out",
        "scaled by 0.1": "--sae.scale 0.1",
        "without BOS": "--sae.prepend-bos false",
        "a far layer": "--sae.hook blocks.8.hook_resid_pre",
        "the next layer": "--sae.hook blocks.3.hook_resid_pre",
        "another model": "--model.name distilbert/distilgpt2",
        "a context of 1,024": "--sae.context-size 1024",
        "not centred": "--sae.center false",
    },
    "HuggingFaceTB/SmolLM2-135M": {
        "the right one": "--sae.hook layers.3",
        "the MLP's output": "--sae.hook layers.3.mlp",
        "attention's output": "--sae.hook layers.3.self_attn",
        "scaled by 0.1": "--sae.scale 0.1",
        "without BOS": "--sae.prepend-bos false",
        "a far layer": "--sae.hook layers.12",
        "the next layer": "--sae.hook layers.4",
        "another model": "--model.name HuggingFaceTB/SmolLM2-135M-Instruct",
        "a context of 1,024": "--sae.context-size 1024",
    },
}


def texts_of(source: str, corpus: Path, out: Path) -> Path:
    lines = [line for line in corpus.read_text().splitlines(keepends=True) if json.loads(line)["source"] == source]
    path = out / f"{corpus.stem}-{source}.jsonl"
    path.write_text("".join(lines))
    return path


def without_record(dictionary: Path) -> Path:
    """As another library would have written it, with no figures of its training."""
    copy = dictionary.with_name(dictionary.name + "-bare")
    copy.mkdir(exist_ok=True)
    shutil.copy(dictionary / "sae_weights.safetensors", copy)
    config = json.loads((dictionary / "cfg.json").read_text())
    del config["metadata"]["mechgraph"]
    (copy / "cfg.json").write_text(json.dumps(config))
    return copy


def verdict(program: str, dictionary: Path, corpus: Path, options: str) -> str:
    """The explained variance on plain English and on the corpus, and whether a run would stop."""
    inputs = ["--sae.name", str(dictionary), "--corpus.path", str(corpus), "--corpus.max-tokens", "2048"]
    out = ["--out", str(dictionary.parent / "run"), "--force", "--sae.check", "false", "--threads", "1", "--json"]
    shutil.rmtree(out[1], ignore_errors=True)
    summary = json.loads(subprocess.check_output([program, "collect", *inputs, *options.split(), *out]))
    health = summary["health"]
    figures = f"{health['english']['explained_variance']:.3f} / {summary['explained_variance']:.3f}"
    return figures + ("" if health["passed"] else " stops")


def main(program: str, text: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    prose = texts_of("fortunes", text / "train.jsonl", out)
    others = {source: texts_of(source, text / "measure.jsonl", out) for source in ("fortunes", "japanese", "python")}
    for model, rows in MODELS.items():
        dictionary = out / Path(model).name
        inputs = ["--model.name", model, *rows["the right one"].split(), "--corpus.path", str(prose)]
        sizes = ["--corpus.max-tokens", "60000", "--train.latents", "2048", "--threads", "1"]
        subprocess.run([program, "train", *inputs, *sizes, "--out", str(dictionary)], check=True)
        bare = without_record(dictionary)
        cases = [(name, others["fortunes"], options) for name, options in rows.items()]
        cases += [(f"the right one, on {source}", others[source], "") for source in ("japanese", "python")]
        for name, corpus, options in cases:
            cells = [verdict(program, each, corpus, options) for each in (dictionary, bare)]
            print(f"| {model} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
