"""The benchmarks, each beside its peer and a plain GEMM: ./dev bench [NAME] [--rounds N] [--threads N]"""

import argparse
import ctypes
import os
import tempfile
from pathlib import Path

import bench_collect
import torch
from harness import Bench

BENCHMARKS = {"collect": bench_collect.run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("name", nargs="?", choices=BENCHMARKS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    # The peers at their best: freed memory is kept, which saves a quarter of the time of a large product.
    libc = ctypes.CDLL("libc.so.6")
    m_trim_threshold, m_mmap_max = -1, -4
    libc.mallopt(m_mmap_max, 0)
    libc.mallopt(m_trim_threshold, -1)
    torch.set_num_threads(arguments.threads)
    for name in [arguments.name] if arguments.name else BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Bench(arguments.programs, Path(scratch), arguments.rounds, arguments.threads))


if __name__ == "__main__":
    main()
