"""Circuits: those of a search, or one file; and the maps of activation patching."""

import json
import math
import re
from functools import cached_property
from pathlib import Path

import pandas as pd

from .files import read_json, read_table, require_version

EDGE = re.compile(r"(input|m\d+|a\d+\.h\d+)\s*->\s*(logits|m\d+|a\d+\.h\d+)\s*(?:<([qkv])>)?")


def scored_edges(file: Path) -> dict[str, float]:
    """Those that are in the circuit. A list of names has no scores."""
    text = file.read_text(encoding="utf-8-sig")
    if not text.lstrip().startswith("{"):
        return {name: math.nan for line in text.splitlines() if (name := line.partition("#")[0].strip())}
    content = json.loads(text)
    if not isinstance(content.get("edges"), dict):
        raise ValueError(f"{file} is no circuit, and no answer of `probe` or `search`")
    require_version(file, content.get("mechgraph", {}).get("version", 1))
    return {name: edge.get("score", math.nan) for name, edge in content["edges"].items() if edge["in_graph"]}


class Circuits:
    def __init__(self, place: Path) -> None:
        self._listed = [] if place.is_file() else read_json(place / "summary.json")["circuits"]
        self.files = [place] if place.is_file() else [place / circuit["file"] for circuit in self._listed]

    def __repr__(self) -> str:
        return f"Circuits({', '.join(file.name for file in self.files)})"

    @cached_property
    def edges(self) -> pd.DataFrame:
        """`circuit` (its place in `files`), `source`, `destination`, `input` (q, k or v of a head) and `score`."""
        rows = []
        for circuit, file in enumerate(self.files):
            for name, score in scored_edges(file).items():
                ends = EDGE.fullmatch(name.lower())
                if not ends:
                    raise ValueError(f"{file}: {name[:60]!r} is no edge, such as m0->a1.h2<v>")
                rows.append((circuit, *ends.groups(""), score))
        return pd.DataFrame(rows, columns=["circuit", "source", "destination", "input", "score"])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each circuit of a search, with its size, accuracy and other scores. Empty for a lone file."""
        return pd.json_normalize(self._listed)


class Patching:
    """The folder of `mechgraph circuit patch`. A figure is a share of the gap between prompts and corrupt prompts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = read_json(folder / "summary.json")

    def __repr__(self) -> str:
        return f"Patching({self.summary['task']['name']!r})"

    def _map(self, name: str) -> pd.DataFrame:
        found = self.summary[name]
        return pd.DataFrame(found["shares"], columns=found["columns"], dtype=float).rename_axis("layer")

    @cached_property
    def stream(self) -> pd.DataFrame:
        """A row for the stream before each block, and a column for each token."""
        return self._map("stream")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each layer, a column for each head, and `mlp`."""
        return self._map("nodes")

    @cached_property
    def patches(self) -> pd.DataFrame:
        """The columns of patching.csv: a row for each patch, with its standard `error`."""
        return read_table(self.folder / "patching.csv", "token", "node").astype({"position": "Int64"})
