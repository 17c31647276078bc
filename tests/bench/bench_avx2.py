"""As on a processor that has only AVX2. The peer, the GEMM and mechgraph are all held to it."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import Bench

# torch reads its variables when it is imported, so the peer needs a new process.
CAPS = {
    "MECHGRAPH_MAX_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def step_seconds(bench: Bench, isa: str) -> float:
    program = (bench.programs / "bench_circuits", "discogp", "int16", bench.threads, 32, 0)
    return float(bench.run("/usr/bin/env", f"MECHGRAPH_MAX_ISA={isa}", *program)[0]["seconds"])


def run(bench: Bench) -> None:
    print("a DiscoGP step, batch 32")
    narrow, wide = bench.interleave({isa: partial(step_seconds, bench, isa) for isa in ("avx2", "avx512")}).values()
    print(f"  {narrow / wide:.2f} times as long with AVX2", flush=True)
    options = ("collect", "--rounds", bench.rounds, "--threads", bench.threads)
    command = (sys.executable, Path(__file__).parent / "run.py", bench.programs, *options)
    subprocess.run(list(map(str, command)), env=os.environ | CAPS, check=True)
