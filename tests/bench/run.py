"""The benchmarks, each beside its peer and a plain GEMM: ./dev bench [NAME] [--rounds N] [--threads N]"""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bench_attribute
import bench_avx2
import bench_circuits
import bench_collect
import bench_core
import bench_dry_run
import bench_effects
import bench_families
import bench_kernels
import bench_motifs
import bench_questions
import bench_scale
import bench_screening
import bench_sets
import bench_text
import bench_train
import bench_turns
import bench_widths
import check_evaluation
import check_registry
import torch
from harness import Bench, keep_freed_memory

BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "collect-fp32": partial(bench_collect.run, precision="fp32"),
    "collect-bf16": partial(bench_collect.run, precision="bf16"),
    "sets": bench_sets.run,
    "families": bench_families.run,
    "turns": bench_turns.run,
    "dry-run": bench_dry_run.run,
    "train": bench_train.run,
    "registry": check_registry.run,
    "evaluation": check_evaluation.run,
    "avx2": bench_avx2.run,
    "core": bench_core.run,
    "screening": bench_screening.run,
    "kernels": bench_kernels.run,
    "circuits": bench_circuits.run,
    "effects": bench_effects.run,
    "attribute": bench_attribute.run,
    "scale-widths": bench_widths.run,
    "scale-million": bench_widths.million,
    "solvers": bench_scale.solvers,
    "corpora": bench_scale.long_corpora,
    "ranks": bench_scale.two_ranks,
    "offsets": bench_scale.past_32_bits,
    "motifs": bench_motifs.run,
    "questions": bench_questions.run,
    "text": bench_text.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("name", nargs="?", choices=[*BENCHMARKS, "collect", "scale"], help="or the start of several")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    keep_freed_memory()
    torch.set_num_threads(arguments.threads)
    for name in (name for name in BENCHMARKS if name.startswith(arguments.name or "")):
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Bench(arguments.programs, Path(scratch), arguments.rounds, arguments.threads))


if __name__ == "__main__":
    main()
