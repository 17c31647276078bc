"""Folders that hold many results: a set of runs, a sweep, and the graphs of `attribute`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from . import version_1
from .attribution_graphs import AttributionGraph
from .circuits import Circuits
from .files import joined, read_json, read_table
from .live import Live
from .run import Run


class RunSet(Mapping[str, Run]):
    """The runs of several dictionaries, by name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._hooks = {member["name"]: member.get("hook", "") for member in read_json(folder / "set.json")["members"]}
        self._runs: dict[str, Run] = {}

    def __repr__(self) -> str:
        return f"RunSet({self.folder.name!r}: {len(self)} runs)"

    def __len__(self) -> int:
        return len(self._hooks)

    def __iter__(self) -> Iterator[str]:
        return iter(self._hooks)

    def __getitem__(self, name: str) -> Run:
        if name not in self._hooks:
            raise KeyError(f"the set has no run {name!r}, only {', '.join(self)}")
        if name not in self._runs:
            self._runs[name] = Run(self.folder / name)
        return self._runs[name]

    def live(self, program: str | PathLike[str] | None = None, **options: Any) -> Live:
        """Starts the program, to probe, steer and trace. The options are those of `mechgraph serve`."""
        return Live(self.folder, program, **options)

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row for each run, with the main figures of its summary.json."""
        keys = ("tokens", "d_sae", "l0", "explained_variance", "features")
        return pd.DataFrame(
            {"run": name, "hook": self._hooks[name]} | {key: run.summary.get(key) for key in keys}
            for name, run in self.items()
        )

    @cached_property
    def features(self) -> pd.DataFrame:
        """Those of all runs, with the `run` of each."""
        return joined({name: run.features for name, run in self.items()})

    @cached_property
    def families(self) -> pd.DataFrame:
        """Those of all runs, with the `run` of each."""
        return joined({name: run.families for name, run in self.items()})

    @cached_property
    def lineage(self) -> pd.DataFrame:
        """Each family of five or more features, with its `origin` in the layer before and its `fate` in the next."""
        rows = [
            {"run": layer["run"]} | family | {"name": self[layer["run"]].families["name"][family["family"]]}
            for layer in self._layers
            for family in layer["families"]
        ]
        return pd.DataFrame(rows, columns=["run", "family", "name", "size", "origin", "fate"])

    @cached_property
    def links(self) -> pd.DataFrame:
        """Where a family goes on in the next layer, with the shares of both whose counterparts are in the other."""
        rows = [
            (layer["run"], link["from"], following["run"], link["to"], link["forward"], link["backward"])
            for layer, following in zip(self._layers, self._layers[1:], strict=False)
            for link in layer["links"]
        ]
        return pd.DataFrame(rows, columns=["run", "family", "next_run", "next_family", "forward", "backward"])

    @cached_property
    def matches(self) -> pd.DataFrame:
        """Each feature's match in the next layer, with the columns that `compare` writes."""
        folder = self.folder / "comparisons"
        files = {layer["run"]: folder / layer["matches"]["file"] for layer in self._layers if layer["matches"]}
        return joined({name: read_table(file, "parts", "name", "match_name") for name, file in files.items()})

    @cached_property
    def _layers(self) -> list[dict[str, Any]]:
        file = self.folder / "comparisons/lineage.json"
        lineage = read_json(file) if file.exists() else {"layers": []}
        layers: list[dict[str, Any]] = lineage["layers"]
        fingerprints = {name: run.families_fingerprint for name, run in self.items()}
        if {layer["run"]: layer["fingerprint"] for layer in layers} != fingerprints:
            raise FileNotFoundError(f"these runs have not been matched. `mechgraph compare {self.folder}` does that")
        if lineage["version"] == 1:
            version_1.upgrade_lineage(layers)
        return layers


class Sweep:
    """`table` is sweep.csv, and `sweep[point]` opens the results of one of its points."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = read_json(folder / "summary.json")
        self.table = read_table(folder / "sweep.csv", "folder")

    def __repr__(self) -> str:
        return f"Sweep({self.folder.name!r}: {self.table['point'].nunique()} points)"

    def __getitem__(self, point: int) -> Run | Circuits:
        done = self.table[(self.table["point"] == point) & (self.table["state"] == "done")]
        if done.empty:
            raise KeyError(f"the sweep has no finished point {point}")
        folder = self.folder / done["folder"].iloc[0]
        return Run(folder) if read_json(folder / "summary.json")["format"] == "mechgraph.run" else Circuits(folder)


class Attributions(Mapping[str, AttributionGraph]):
    """A folder of graphs, by their slugs. A prompt's text finds its graph too."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = read_json(folder / "summary.json")

    def __repr__(self) -> str:
        return f"Attributions({self.summary['model']['name']}, {len(self)} graphs)"

    def __iter__(self) -> Iterator[str]:
        return (graph["slug"] for graph in self.summary["graphs"])

    def __len__(self) -> int:
        return len(self.summary["graphs"])

    def __getitem__(self, key: str) -> AttributionGraph:
        for graph in self.summary["graphs"]:
            if key in (graph["slug"], graph["prompt"]):
                return AttributionGraph(self.folder, graph)
        raise KeyError(f"{self.folder} has no graph with the slug or prompt {key!r}")

    def live(self, program: str | PathLike[str] | None = None, **options: Any) -> Live:
        """Starts the program, to trace and regroup. The options are those of `mechgraph serve`."""
        return Live(self.folder, program, **options)

    @cached_property
    def graphs(self) -> pd.DataFrame:
        """By slug: `prompt`, the next `token`, the sizes, `replacement` and `completeness`."""
        return (
            pd.DataFrame(self.summary["graphs"])
            .drop(columns=["check", "fingerprint"], errors="ignore")
            .set_index("slug")
        )
