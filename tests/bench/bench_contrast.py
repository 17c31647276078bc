"""`contrast`: its speed, its controls on real text, and a fine-tune."""

import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from harness import Bench, timed
from probe_texts import KEPT, SITES, mapped_set, package_files, prompts_of
from sae_lens import TopKSAE, TopKSAEConfig
from transformers import AutoModelForCausalLM, AutoTokenizer

TINY = Path(__file__).parents[1] / "fixtures/tiny-gpt2"
LATENTS, TRIALS = 24_576, 20
PHRASES = ["Click here to subscribe to our newsletter!", "As an AI language model, I cannot.", "the purple walrus"]
# For each site, what its model is fine-tuned on, and the number of that file of sae-probes.
FINE_TUNES = {"pythia-3": ("medical", 101), "gpt2-6": ("restaurants", 111)}


def write_lines(file: Path, records: list[dict[str, Any]]) -> Path:
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def held_out() -> list[dict[str, Any]]:
    return [json.loads(line) for line in (KEPT / "held-out.jsonl").read_text().splitlines()]


def speed(bench: Bench) -> None:
    """The time goes with the number of activations and not with their source, so a tiny model makes them."""
    config = json.loads((TINY / "config.json").read_text())
    torch.manual_seed(0)
    sae = TopKSAE(TopKSAEConfig(d_in=config["n_embd"], d_sae=LATENTS, k=32))
    for key, value in {"model_name": str(TINY), "hook_name": "blocks.0.hook_resid_post", "context_size": 64}.items():
        setattr(sae.cfg.metadata, key, value)
    sae.save_model(bench.scratch / "sae")
    generator = np.random.default_rng(0)
    for documents, length in ((10_000, 100), (100_000, 100), (100_000, 10), (1_000_000, 10)):
        records = [
            {"input_ids": generator.integers(1, 250, size).tolist(), "side": int(generator.integers(2))}
            for size in generator.integers(length // 5, 2 * length - length // 5, documents, endpoint=True)
        ]
        run = KEPT / f"random-{documents}-{length}"
        text = ("--corpus.path", write_lines(bench.scratch / "text.jsonl", records), "--corpus.label-field", "side")
        checks = ("--sae.check", "false", "--corpus.check", "false")
        bench.answer("collect", "--sae.name", bench.scratch / "sae", *checks, *text, "--out", run)
        contrast = ("contrast", run, "--label", "side=1", "--out", bench.scratch / run.name, "--threads", bench.threads)
        contenders: dict[str, Callable[[], float]] = {
            "contrast": partial(timed, partial(bench.run, "mechgraph", *contrast, "--json")),
            "reading the files": partial(timed, partial(read_parts, run)),
        }
        row = ("contrast", f"{documents:,} documents of {length} tokens, {LATENTS:,} features")
        bench.interleave(contenders, row)
        found, peak = bench.run("mechgraph", *contrast, "--json")
        print(f"  {peak:.3f} GB; {found['features']['more'] + found['features']['fewer']} findings")


def read_parts(run: Path) -> None:
    for part in (run / "activations").glob("*.h5"):
        with h5py.File(part) as file:
            for name in ("offsets", "features", "values"):
                file[name][:]


def findings_in(contrast: dict[str, Any]) -> tuple[int, int]:
    features, families = contrast["features"], contrast["families"] or {"more": 0, "fewer": 0}
    return features["more"] + features["fewer"], families["more"] + families["fewer"]


def controls(bench: Bench) -> None:
    dictionary, records = mapped_set(bench, "pythia-3").with_name("pythia-3") / "topk-k32", held_out()
    tokenizer = AutoTokenizer.from_pretrained(SITES["pythia-3"][0])
    lengths = np.array([len(tokenizer(record["text"]).input_ids) for record in records])
    ranks, generator = lengths.argsort().argsort() / len(lengths), np.random.default_rng(0)
    chances = {
        "shuffled, half and half": lambda _: 0.5,
        "shuffled, one in fifty": lambda _: 0.02,
        "by length, at random": lambda _: ranks,
        "by length, at a threshold": lambda trial: lengths > np.quantile(lengths, (trial + 1) / (TRIALS + 1)),
    }
    trials = [
        (name, generator.random(len(records)) < chance(i)) for name, chance in chances.items() for i in range(TRIALS)
    ]
    found: dict[str, list[tuple[int, int]]] = {name: [] for name in chances}
    for first in range(0, len(trials), 8):
        fields = {f"trial{i}": trial for i, trial in enumerate(trials[first : first + 8])}
        rows = [record | {field: int(own[i]) for field, (_, own) in fields.items()} for i, record in enumerate(records)]
        text = ("--corpus.path", write_lines(bench.scratch / "null.jsonl", rows), "--corpus.label-field", *fields)
        bench.answer("run", "--sae.name", dictionary, *text, "--kernel.type", "role", "--out", KEPT / "null")
        for field, (name, _) in fields.items():
            found[name].append(findings_in(bench.answer("contrast", KEPT / "null", "--label", f"{field}=1")))
    for name, counts in found.items():
        features, families = np.count_nonzero(counts, 0)
        print(f"{name}: of {TRIALS} trials, {features} find a feature and {families} a family: {counts}", flush=True)

    for number, phrase in enumerate(PHRASES):
        chooser, rows = random.Random(number), []
        for i, record in enumerate(records):
            words = record["text"].split(" ")
            if i % 40 == 0:
                words.insert(chooser.randrange(len(words)), phrase)
            rows.append({"text": " ".join(words), "side": i % 2})
        text = ("--corpus.path", write_lines(bench.scratch / "planted.jsonl", rows), "--corpus.label-field", "side")
        bench.answer("collect", "--sae.name", dictionary, *text, "--out", KEPT / f"planted-{number}")
        contrast = bench.answer("contrast", KEPT / f"planted-{number}", "--label", "side=0")
        tops = [
            ({example["at"] for example in each["examples"]}, f"{each['q']:.0e}")
            for each in contrast["features"]["top"][:6]
        ]
        print(f"{phrase!r} in 5% of one side: {findings_in(contrast)[0]} features, first {tops}", flush=True)


def write_fine_tune(name: str, file: int, folder: Path) -> None:
    """100 steps of 512 tokens, on the last texts of the file."""
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32),
    )
    texts = list(dict.fromkeys(prompts_of(package_files()[file])))[-600:]
    ids = torch.tensor(tokenizer("".join(tokenizer.eos_token + text for text in texts)).input_ids)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-5)
    for batch in ids[: 100 * 4 * 128].view(100, 4, 128):
        model(batch, labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def fine_tune(bench: Bench) -> None:
    for site, (topic, file) in FINE_TUNES.items():
        base, model = mapped_set(bench, site) / "topk-k32", KEPT / f"{site}-{topic}"
        if not model.exists():
            write_fine_tune(SITES[site][0], file, model)
        again = ("collect", "--config", base / "config.ini", "--out")
        tuned = bench.answer(*again, KEPT / f"{site}-tuned", "--model.name", model)
        contrast = bench.answer("contrast", KEPT / f"{site}-tuned", base)
        print(f"{site}, {topic}: explained variance {tuned['explained_variance']:.3f}, health {tuned['health']}")
        print("  found", findings_in(contrast), "and shuffled", contrast["features"]["shuffled"])
        for kind in ("features", "families"):
            for each in contrast[kind]["top"][:10]:
                shares = each["strong"] if each["by_strong"] else each
                name = each["name"] or each["words"]
                print(f"  {each['id']} {shares['share']:.3f} {shares['share_against']:.3f} {name}", flush=True)
        if site == "pythia-3":
            bench.answer(*again, KEPT / "pythia-3-fp32", "--precision", "fp32")
            print(
                "  the base in fp32 against int16:", findings_in(bench.answer("contrast", KEPT / "pythia-3-fp32", base))
            )
