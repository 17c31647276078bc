"""Sparse probes beside sae-probes, and the kinds of dictionary by probes, motifs and KL."""

import shutil
from pathlib import Path
from statistics import mean
from typing import Any

from harness import Bench, timed
from probe_texts import KEPT, SITES, TASKS, mapped_set, package_files, trained_set

PEER = (Path(__file__).parents[2] / ".env-probes/bin/python", Path(__file__).with_name("peer_probes.py"))


def speed(bench: Bench) -> None:
    """Ours is the whole command, with its probes on words and its controls. The peer has loaded its model."""
    dictionary = trained_set(bench, "gpt2-6") / "topk-k32"
    files = [package_files()[number] for number in TASKS[:10]]
    found: dict[str, Any] = {}

    def ours() -> float:
        return timed(lambda: found.update(ours=bench.answer("evaluate", "--sae.name", dictionary, "--probes", *files)))

    def peer() -> float:
        shutil.rmtree(bench.scratch / "peer", ignore_errors=True)
        names = [file.name.split(".")[0] for file in files]
        found["peer"] = bench.run(*PEER, dictionary, bench.scratch / "peer", bench.threads, *names)[0]
        return float(found["peer"]["seconds"])

    bench.interleave(
        {"evaluate --probes": ours, "sae-probes": peer}, ("evaluate --probes", "ten tasks, GPT-2, block 6")
    )
    for k in (1, 4, 16, None):
        scores = [
            each for each in found["ours"]["probes"] if each["k"] == k and each["probe"] in ("features", "activations")
        ]
        gaps = [each["auc_with_copies"] - found["peer"]["aucs"][f"{each['task']} {k}"] for each in scores]
        print(f"  {k or 'raw'}: ours less the peer's is", " ".join(f"{gap:+.4f}" for gap in gaps), end="; ")
        print(f"copies add {mean(each['auc_with_copies'] - each['auc'] for each in scores):.3f} to the mean AUC")


def kinds(bench: Bench) -> None:
    for site in SITES:
        runs = mapped_set(bench, site)
        text = ("--corpus.path", KEPT / "held-out.jsonl", "--evaluate.tokens", 6000)
        found = bench.answer("evaluate", "--sae.name", KEPT / site, *text, "--probes", KEPT / "tasks")
        for member in found["members"]:
            own = [each for each in found["probes"] if (each["probe"], each["source"]) == ("features", member["name"])]
            motifs = bench.answer(
                "run", "--config", runs / member["name"] / "config.ini", "--out", runs / member["name"]
            )["motifs"]
            scores = member["scores"]
            print(
                f"{site} {member['name']}: L0 {scores['l0']:.1f}, KL {scores['spliced']['spliced_kl']:.3f}, "
                f"AUC {mean(each['auc'] for each in own):.3f}, motifs {motifs['mean_score']:.3f}",
                flush=True,
            )
