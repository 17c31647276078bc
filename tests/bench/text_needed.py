"""How well the halves of a corpus agree, by its length: text_needed.py PROGRAM RUN [OPTION...]

It maps all of the run's text, and then half as much, five times over. It needs the package of python/.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import mechgraph
import numpy as np


def main(program: str, folder: str, *options: str) -> None:
    run = mechgraph.open(folder)
    assert isinstance(run, mechgraph.Run)
    print("tokens in a half, median activations there, features in both, own graph first, ARI of families")
    for halvings in reversed(range(5)):
        documents = slice(run.summary["documents"] >> halvings)
        codes = run.activations(documents)
        texts = [group["id"] for _, group in run.tokens(documents).groupby("document")]
        with tempfile.TemporaryDirectory() as scratch:
            parts = mechgraph.write_activations(Path(scratch, "parts"), texts, codes, run.vocabulary)
            common = ("--kernel.type", "role", "--json")
            out = f"{scratch}/run"
            subprocess.run(
                [program, "run", "--activations", parts, "--out", out, *common, *options],
                check=True,
                capture_output=True,
            )
            subprocess.run([program, "study", out, "stability", *common], check=True, capture_output=True)
            study = json.loads(Path(out, "studies/stability.json").read_text())
        role = study["kernels"]["role"]
        print(
            f"{codes.shape[0] // 2:>9,} {np.median(codes.getnnz(0)) / 2:>7,.0f} {study['in_both']:>7,}",
            f"{role['first']:7.1%} {role['families_ari']:6.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
