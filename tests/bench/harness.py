"""What the benchmarks share."""

import ctypes
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

PAPERS_EVENTS = ("--graph.percentile", 50, "--graph.min-events", 5, "--graph.max-events", 200)


def peak_of(process: int) -> int:
    """In kB, of that process or of a descendant."""
    try:
        status = Path(f"/proc/{process}/status").read_text().split()
        children = [
            child
            for task in Path(f"/proc/{process}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        return 0
    own = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else 0
    return max([own, *map(peak_of, map(int, children))])


@dataclass
class Bench:
    programs: Path
    scratch: Path
    rounds: int
    threads: int

    def run(self, program: object, *arguments: object) -> tuple[Any, float]:
        """The JSON that a program prints, and the peak memory in GB of the largest of its processes."""
        command = [str(self.programs / str(program)), *map(str, arguments)]
        output, log = self.scratch / "stdout", self.scratch / "stderr"
        peak_kb = 0
        with output.open("w") as stdout, log.open("w") as stderr:
            process = subprocess.Popen(command, stdout=stdout, stderr=stderr)
            # wait4 would report the memory of this Python process, which the child starts as.
            while process.poll() is None:
                peak_kb = max(peak_kb, peak_of(process.pid))
                time.sleep(0.1)
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read_text()}")
        return json.loads(output.read_text()), peak_kb * 1024 / 1e9

    def gemm_gflops(self, precision: str) -> float:
        return float(self.run("bench_gemm", precision, self.threads)[0])

    def interleave(self, contenders: dict[str, Callable[[], float]]) -> dict[str, float]:
        """Each returns its seconds. They take turns, so that a change in the machine's speed reaches all."""
        seconds: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(self.rounds):
            for name, contender in contenders.items():
                seconds[name].append(contender())
        for name, times in seconds.items():
            print(f"  {name:<28}{median(times):8.3f} s   ({min(times):.3f} to {max(times):.3f})", flush=True)
        return {name: median(times) for name, times in seconds.items()}


def keep_freed_memory() -> None:
    """The peers at their best: this saves a quarter of the time of a large product."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL("libc.so.6")
    libc.mallopt(m_mmap_max, 0)
    libc.mallopt(m_trim_threshold, -1)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
