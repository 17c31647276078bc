"""The results of `attribute`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from .files import open_hdf5, read_json

KINDS = ["feature", "error", "token", "logit"]


class AttributionGraph:
    """One prompt's graph. A node's number is its row in `nodes`, and its row and column in `matrix`."""

    def __init__(self, folder: Path, slug: str) -> None:
        self.folder, self.slug = folder, slug
        self.summary = read_json(folder / f"{slug}.groups.json")

    def __repr__(self) -> str:
        return f"AttributionGraph({self.summary['prompt']!r}, {len(self.summary['groups'])} groups)"

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """`kind`, `layer`, `position`, `index`, `value`, `influence` and `kept`; for the kept `name` and `group`."""
        names = {"layer": "layers", "position": "positions", "index": "indices", "value": "values"}
        with open_hdf5(self.folder / f"{self.slug}.h5") as file:
            nodes = pd.DataFrame({column: file[f"node_{name}"][:] for column, name in names.items()})
            nodes.insert(0, "kind", np.array(KINDS)[file["node_kinds"][:]])
            nodes["influence"] = file["node_influence"][:]
        kept = pd.DataFrame(self.summary["nodes"]).set_index("node")
        groups = {node: group["group"] for group in self.summary["groups"] for node in group["members"]}
        return nodes.assign(
            kept=nodes.index.isin(kept.index), name=kept["name"], group=pd.Series(groups, dtype="Int64")
        )

    @cached_property
    def matrix(self) -> scipy.sparse.csr_array:
        """The weights before pruning, as [target, source]."""
        with open_hdf5(self.folder / f"{self.slug}.h5") as file:
            size = len(file["node_kinds"])
            return scipy.sparse.csr_array((file["weights"][:], file["sources"][:], file["offsets"][:]), (size, size))

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Those that pruning has kept: the nodes `source` and `target`, and `weight`."""
        pruned = read_json(self.folder / f"{self.slug}.json")
        pairs = zip(pruned["nodes"], self.summary["nodes"], strict=True)
        numbers = {theirs["node_id"]: ours["node"] for theirs, ours in pairs}
        edges = pd.DataFrame(pruned["links"], columns=["source", "target", "weight"])
        return edges.assign(source=edges["source"].map(numbers), target=edges["target"].map(numbers))

    @cached_property
    def groups(self) -> pd.DataFrame:
        """By number: `name`, `position`, `first_layer`, `last_layer`, `members`, `flow` and `promotes`."""
        columns = ["name", "position", "first_layer", "last_layer", "members", "flow", "promotes"]
        return pd.DataFrame(self.summary["groups"], columns=columns).rename_axis("group")

    @cached_property
    def interventions(self) -> pd.DataFrame:
        """For each group's ablation and each --intervene, a row for each logit: the `predicted` and `true` change."""
        outcomes: list[dict[str, Any]] = [
            {"name": f"group:{group['group']}", **group["ablated"]} for group in self.summary["groups"]
        ]
        rows = [
            (each["name"], logit["text"], each["predicted"][i] if each["predicted"] else np.nan, true, probability)
            for each in outcomes + self.summary["interventions"]
            for i, (logit, true, probability) in enumerate(
                zip(self.summary["logits"], each["true"], each["probabilities"], strict=True)
            )
        ]
        return pd.DataFrame(rows, columns=["intervention", "logit", "predicted", "true", "probability"])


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
                return AttributionGraph(self.folder, graph["slug"])
        raise KeyError(f"{self.folder} has no graph with the slug or prompt {key!r}")

    @cached_property
    def graphs(self) -> pd.DataFrame:
        """By slug: `prompt`, the next `token`, the sizes, `replacement` and `completeness`."""
        return pd.DataFrame(self.summary["graphs"]).drop(columns="check").set_index("slug")
