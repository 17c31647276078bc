"""The commands that answer questions, on 24,576 features of GPT-2 and a million tokens of natural text.

It needs the Debian packages of examples/languages.py. The dictionary and the runs are kept in runs/bench.
"""

import resource
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from check_precision import KEPT, ROOT, natural_text
from harness import PAPERS_EVENTS, Bench

QUESTIONS = {
    "search --text": ("search", "--text", "nicht"),
    "search --regex": ("search", "--regex", '"(?<span>[^"\\n]*)"'),
    "search --label": ("search", "--label", "source=de"),
    "search --promotes": ("search", "--promotes", " die"),
    "search --duplicates": ("search", "--duplicates"),
    "show --family": ("show", "--family", 3),
    "probe": ("probe", "Das Wetter ist schön, und die Sonne scheint über der Stadt."),
}
OPEN = "import mechgraph, sys, time; t = time.time(); mechgraph.open(sys.argv[1]).features; print(time.time() - t)"


def make_run(bench: Bench, tokens: int) -> tuple[Path, Any]:
    """With the summary of when it was made."""
    text, dictionary, folder = natural_text(), KEPT / "dictionary", KEPT / f"run-{tokens}"
    common = ("--threads", bench.threads, "--json")
    training = ("--sae.hook", "blocks.2.hook_resid_pre", "--train.latents", 24_576, "--corpus.max-tokens", 200_000)
    brief = ("--train.passes", 2, "--train.loss-tokens", 0, "--corpus.path", text / "train.jsonl")
    bench.run("mechgraph", "train", *training, *brief, "--out", dictionary, *common)
    corpus = ("--corpus.path", text / "text.jsonl", "--corpus.label-field", "source", "--corpus.max-tokens", tokens)
    plain = (*PAPERS_EVENTS, "--family.resamples", 0)  # a shorter run makes the share of the logits larger
    return folder, bench.run("mechgraph", "run", "--sae.name", dictionary, *corpus, *plain, "--out", folder, *common)[0]


def measure(*command: object) -> tuple[float, float]:
    """Seconds, and the peak memory in GB. A small process starts it, since a child begins with its parent's peak."""
    script = (
        "import resource, subprocess, sys, time; start = time.time();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        f"print(time.time() - start, resource.getrusage({resource.RUSAGE_CHILDREN}).ru_maxrss * 1024 / 1e9)"
    )
    seconds, peak = subprocess.check_output([sys.executable, "-c", script, *map(str, command)]).split()
    return float(seconds), float(peak)


def run(bench: Bench) -> None:
    for tokens in (100_000, 1_000_000):
        folder, summary = make_run(bench, tokens)
        seconds = summary["seconds"]
        added = seconds["logits"] + seconds["profiles"] + seconds["sources"]
        print(f"{summary['tokens']:,} tokens, {summary['features']:,} features: {seconds}")
        print(f"  logits, intervals and labels add {added / (sum(seconds.values()) - added):.1%}")
        feature = (folder / "features.csv").read_text().split("\n", 2)[1].partition(",")[0]
        for name, (command, *more) in (QUESTIONS | {"show": ("show", feature)}).items():
            rounds = sorted(measure(bench.programs / "mechgraph", command, folder, *more) for _ in range(bench.rounds))
            print(f"  {name:<22}{rounds[len(rounds) // 2][0]:6.2f} s {max(peak for _, peak in rounds):6.2f} GB")
        bare = bench.scratch / folder.name
        shutil.copytree(folder, bare, ignore=shutil.ignore_patterns("activations", "report"))
        opening = subprocess.check_output([sys.executable, "-c", OPEN, bare], cwd=ROOT / "python")
        print(f"  Python reads `features` of a copy without activations in {float(opening):.2f} s", flush=True)
