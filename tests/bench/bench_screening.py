"""Collecting through a trained dictionary of 131,072 latents, with the encoder screened in int8 and dense."""

import shutil
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from harness import Bench

# It takes some minutes to train, so it is kept.
DICTIONARY = Path(__file__).parents[2] / "runs/bench-131072"
TRAINING = (
    *("--sae.hook", "blocks.6.hook_resid_pre", "--corpus.synthetic", "mixed", "--corpus.max-tokens", 200_000),
    *("--train.latents", 131_072, "--train.passes", 1, "--train.batch", 2048, "--precision", "bf16"),
)
# The same fp32 kernels as by default, but none for int8, so nothing is screened. For processors with AVX-512.
DENSE = "ONEDNN_MAX_CPU_ISA=AVX512_CORE"


def run(bench: Bench) -> None:
    bench.run("mechgraph", "train", *TRAINING, "--out", DICTIONARY, "--json")
    codes = {}

    def collect(name: str, *variables: str) -> float:
        out = bench.scratch / name
        shutil.rmtree(out, ignore_errors=True)
        inputs = (
            "--sae.name",
            DICTIONARY,
            "--corpus.synthetic",
            "mixed",
            "--corpus.seed",
            7,
            "--device",
            "cpu",
            "--precision",
            "fp32",
        )
        command = (bench.programs / "mechgraph", "collect", *inputs, "--threads", bench.threads, "--out", out)
        summary, _ = bench.run("/usr/bin/env", *variables, *command, "--json")
        parts = [h5py.File(path) for path in sorted(out.glob("activations/part-*.h5"))]
        codes[name] = [np.concatenate([part[key] for part in parts]) for key in ("features", "values")]
        for part in parts:
            part.close()
        return float(summary["seconds"]["collect"])

    print("collect, fp32, GPT-2's first six blocks and 131,072 latents")
    screened, dense = bench.interleave(
        {"screened": partial(collect, "screened"), "dense": partial(collect, "dense", DENSE)}
    ).values()
    (ids, values), (dense_ids, dense_values) = codes["screened"], codes["dense"]
    same = ids == dense_ids
    print(f"  {dense / screened:.2f}x; {(~same).sum()} of {len(ids):,} places hold another feature", end="; ")
    print(f"the others differ by at most {abs(values - dense_values)[same].max():.1e}")
