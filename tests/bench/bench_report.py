"""The report of 24,576 features: writing it, and its first view in headless Chromium."""

import shutil
import subprocess

from bench_scale import HERE, generate, mechgraph
from harness import PAPERS_EVENTS, Bench, timed


def run(bench: Bench) -> None:
    parts = generate(bench.scratch / "parts", 78_749, 24_576, 64)
    summary, _ = mechgraph(bench, 1, "run", "--activations", parts, *PAPERS_EVENTS, "--family.resamples", 0)
    report = bench.scratch / "out/report"
    shutil.rmtree(report)
    seconds = timed(lambda: bench.run("mechgraph", "report", report.parent, "--json"))
    size = sum(file.stat().st_size for file in report.rglob("*"))
    print(f"the report of {summary['features']:,} features: {seconds:.1f} s to write, {size / 1e6:.0f} MB", flush=True)
    # Selenium is in the project's environment, not among the peers.
    python = HERE.parents[1] / ".env/bin/python"
    subprocess.run([python, HERE.parent / "python/first_view.py", report, str(bench.rounds)], check=True)
