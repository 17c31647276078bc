"""Reads the results of mechgraph as pandas DataFrames, and writes activations for it.

run = mechgraph.open("runs/mine")
run.features, run.families, run.contexts(1234)
run.live().probe("Any text")  # only this runs the program
"""

from os import PathLike
from pathlib import Path

import pandas as pd

from .answers import read_answer
from .attribution import Effects, Explained
from .attribution_graphs import AttributionGraph
from .circuits import Circuits, Patching
from .files import read_json
from .findings import Contrast, Evaluation
from .groups import Attributions, RunSet, Sweep
from .live import Live
from .run import Run
from .steering import read_steering
from .streaming import stream_activations
from .writing import write_activations

__all__ = [
    "AttributionGraph",
    "Attributions",
    "Circuits",
    "Contrast",
    "Effects",
    "Evaluation",
    "Explained",
    "Live",
    "Patching",
    "Run",
    "RunSet",
    "Sweep",
    "open",
    "read_answer",
    "stream_activations",
    "write_activations",
]

Results = Run | RunSet | Sweep | Circuits | Patching | Effects | Explained | Attributions | Contrast | Evaluation
READERS: dict[str, type[Results]] = {
    "mechgraph.run": Run,
    "mechgraph.run-set": RunSet,
    "mechgraph.sweep": Sweep,
    "mechgraph.circuits": Circuits,
    "mechgraph.patching": Patching,
    "mechgraph.effects": Effects,
    "mechgraph.explained": Explained,
    "mechgraph.attributions": Attributions,
    "mechgraph.contrast": Contrast,
    "mechgraph.evaluation": Evaluation,
}


def open(path: str | PathLike[str]) -> Results | pd.DataFrame:
    """A folder of results, a circuit's file, or the --json of `probe`, `search`, `steer` or `evaluate --probes`."""
    place = Path(path).expanduser().absolute()
    if place.is_file():
        text = place.read_text(encoding="utf-8-sig")
        is_answer = any(
            f'"format": "mechgraph.{command}"' in text for command in ("probe", "search", "steering", "evaluation")
        )
        return read_answer(text) if is_answer else Circuits(place)
    if not place.is_dir():
        raise FileNotFoundError(f"there is no file or folder {place}")
    markers = [place / name for name in ("set.json", "summary.json") if (place / name).exists()]
    kind = read_json(markers[0]).get("format") if markers else None
    if kind == "mechgraph.steering":
        return read_steering(place)
    if kind in READERS:
        return READERS[kind](place)
    found = f"holds {kind}" if kind else "has no summary.json or set.json"
    raise ValueError(f"{place} is no finished result that this reads: it {found}")
