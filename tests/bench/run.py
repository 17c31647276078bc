"""The benchmarks, each beside its peer or a limit: ./dev bench [NAME] [--rounds N] [--threads N]

Without a name, it times the commands and ends with their table.
"""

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
import bench_commands
import bench_contrast
import bench_core
import bench_dry_run
import bench_effects
import bench_families
import bench_kernels
import bench_live
import bench_motifs
import bench_patching
import bench_probes
import bench_questions
import bench_scale
import bench_screening
import bench_sets
import bench_text
import bench_train
import bench_turns
import bench_widths
import check_evaluation
import check_precision
import check_registry
import torch
from harness import Bench, keep_freed_memory

TABLE: dict[str, Callable[[Bench], None]] = {
    "collect": bench_collect.run,
    "train": bench_train.run,
    "circuits": bench_circuits.steps,
    "patch": bench_patching.run,
    "effects": bench_effects.run,
    "attribute": bench_attribute.run,
    "live": bench_live.run,
    "lens": bench_live.lens,
    "contrast-speed": bench_contrast.speed,
    "probes-speed": bench_probes.speed,
    "feature-commands": bench_commands.features,
    "circuit-commands": bench_commands.circuits,
    "two-ranks": bench_commands.ranks,
}
BENCHMARKS: dict[str, Callable[[Bench], None]] = TABLE | {
    "bf16": partial(bench_collect.run, precision="bf16"),
    "precision": check_precision.run,
    "searches": bench_circuits.searches,
    "sets": bench_sets.run,
    "families": bench_families.run,
    "turns": bench_turns.run,
    "dry-run": bench_dry_run.run,
    "registry": check_registry.run,
    "evaluation": check_evaluation.run,
    "avx2": bench_avx2.run,
    "core": bench_core.run,
    "screening": bench_screening.run,
    "kernels": bench_kernels.run,
    "scale-widths": bench_widths.run,
    "scale-million": bench_widths.million,
    "solvers": bench_scale.solvers,
    "corpora": bench_scale.long_corpora,
    "ranks": bench_scale.two_ranks,
    "offsets": bench_scale.past_32_bits,
    "contrast-controls": bench_contrast.controls,
    "contrast-fine-tune": bench_contrast.fine_tune,
    "probes-kinds": bench_probes.kinds,
    "motifs": bench_motifs.run,
    "questions": bench_questions.run,
    "text": bench_text.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("name", nargs="?", choices=[*BENCHMARKS, "scale"], help="or the start of several")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    keep_freed_memory()
    torch.set_num_threads(arguments.threads)
    table: list[tuple[str, ...]] = [("command", "input", "time", "beside, and its time over ours"), ("---",) * 4]
    for name in [name for name in BENCHMARKS if name.startswith(arguments.name)] if arguments.name else TABLE:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Bench(arguments.programs, Path(scratch), arguments.rounds, arguments.threads, table))
    for row in table if len(table) > 2 else []:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
