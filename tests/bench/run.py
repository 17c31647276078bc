"""The benchmarks, each beside its peer and a plain GEMM: ./dev bench [NAME] [--rounds N] [--threads N]"""

import argparse
import os
import tempfile
from pathlib import Path

import bench_circuits
import bench_collect
import bench_kernels
import bench_report
import bench_scale
import bench_screening
import bench_text
import torch
from harness import Bench, keep_freed_memory

BENCHMARKS = {
    "collect": bench_collect.run,
    "screening": bench_screening.run,
    "kernels": bench_kernels.run,
    "circuits": bench_circuits.run,
    "scale": bench_scale.run,
    "ranks": bench_scale.two_ranks,
    "offsets": bench_scale.past_32_bits,
    "report": bench_report.run,
    "text": bench_text.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("name", nargs="?", choices=BENCHMARKS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    keep_freed_memory()
    torch.set_num_threads(arguments.threads)
    for name in [arguments.name] if arguments.name else BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Bench(arguments.programs, Path(scratch), arguments.rounds, arguments.threads))


if __name__ == "__main__":
    main()
