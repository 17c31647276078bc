"""What the benchmarks share."""

import contextlib
import ctypes
import json
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

MPIRUN = (Path(__file__).parents[2] / ".env/bin/mpirun", "--allow-run-as-root", "--oversubscribe", "-n")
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
    # What `interleave` has timed for the table that `./dev bench` ends with.
    table: list[tuple[str, ...]] = field(default_factory=list)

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
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read_text()}")
        return json.loads(output.read_text()), peak_kb * 1024 / 1e9

    def answer(self, *arguments: object) -> Any:
        """What a command of mechgraph's prints with --json."""
        return self.run("mechgraph", *arguments, "--threads", self.threads, "--json")[0]

    def gemm_gflops(self, precision: str) -> float:
        return float(self.run("bench_gemm", precision, self.threads)[0])

    def interleave(
        self, contenders: Mapping[str, Callable[[], float]], row: tuple[str, str] | None = None
    ) -> dict[str, float]:
        """Each returns its seconds. They take turns, so that a change in the machine's speed reaches all.

        With the `row` of a work and its input, the first contender goes into the table beside each of the others.
        """
        if row:
            print(", ".join(row), flush=True)
        seconds: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(self.rounds):
            for name, contender in contenders.items():
                seconds[name].append(contender())
        for name, times in seconds.items():
            print(f"  {name:<28}{median(times):8.3f} s   ({min(times):.3f} to {max(times):.3f})", flush=True)
        medians = {name: median(times) for name, times in seconds.items()}
        (_, ours), *others = medians.items()
        if row:
            beside = "; ".join(f"{name} {theirs:.3g} s ({theirs / ours:.2f}x)" for name, theirs in others)
            self.table.append((*row, f"{ours:.3g} s", beside))
        return medians


def keep_freed_memory() -> None:
    """The peers at their best: this saves a quarter of the time of a large product."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL("libc.so.6")
    libc.mallopt(m_mmap_max, 0)
    libc.mallopt(m_trim_threshold, -1)


def pytorch_gflops(dtype: Any = None, device: str = "cpu") -> float:
    """The rate of one large product in PyTorch, by default in fp32."""
    import torch  # noqa: PLC0415 - the scripts without peers use this module too

    rows, inner, columns = (2048, 768, 3072) if device == "cpu" else (16_384, 4096, 14_336)
    x, weight, y = (
        torch.randn(shape, dtype=dtype, device=device) for shape in ((rows, inner), (inner, columns), (rows, columns))
    )
    seconds = median(timed(lambda: torch.mm(x, weight, out=y)[0, 0].item()) for _ in range(9))
    return 2e-9 * rows * inner * columns / seconds


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
