"""One graph of `attribute`."""

import html
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from .files import open_hdf5, read_json

KINDS = ["feature", "error", "token", "logit"]


class AttributionGraph:
    """One prompt's graph. A node's number is its row in `nodes`, and its row and column in `matrix`."""

    def __init__(self, folder: Path, listed: dict[str, Any]) -> None:
        """`listed` is its entry in summary.json."""
        self.folder, self.slug = folder, listed["slug"]
        self.summary = read_json(folder / f"{self.slug}.groups.json")
        if any(self.summary.get(key) != listed[key] for key in ("slug", "edges", "fingerprint") if listed.get(key)):
            self._refuse("groups.json")

    def _refuse(self, ending: str) -> NoReturn:
        raise ValueError(
            f"{self.folder / self.slug}.{ending} is of another graph. Make it again with `mechgraph attribute --force`"
        )

    def _open_matrix(self) -> h5py.File:
        file = open_hdf5(self.folder / f"{self.slug}.h5")
        influence = file["node_influence"][:]
        kept = self.summary["nodes"]
        if kept[-1]["node"] + 1 != len(influence) or any(influence[node["node"]] != node["influence"] for node in kept):
            file.close()
            self._refuse("h5")
        return file

    def __repr__(self) -> str:
        return f"AttributionGraph({self.summary['prompt']!r}, {len(self.summary['groups'])} groups)"

    def _repr_html_(self) -> str:
        """For a notebook: each group, with what ablating it does to the first logit."""
        logit = self.summary["logits"][0]
        table = self.groups.assign(
            members=self.groups["members"].map(len),
            ablated=[group["ablated"]["true"][0] for group in self.summary["groups"]],
        )
        title = f"{self.summary['prompt']!r} → {logit['text']!r} ({logit['probability']:.0%})"
        return f"<p>{html.escape(title)}</p>{table.to_html(float_format='{:.3f}'.format)}"

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """`kind`, `layer`, `position`, `index`, `value`, `influence` and `kept`; for the kept `name` and `group`."""
        names = {"layer": "layers", "position": "positions", "index": "indices", "value": "values"}
        with self._open_matrix() as file:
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
        with self._open_matrix() as file:
            size = len(file["node_kinds"])
            return scipy.sparse.csr_array((file["weights"][:], file["sources"][:], file["offsets"][:]), (size, size))

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Those that pruning has kept: the nodes `source` and `target`, and `weight`."""
        pruned = read_json(self.folder / f"{self.slug}.json")
        places = [(node["ctx_idx"], node["activation"]) for node in pruned["nodes"]]
        expected = [
            (node["position"], node["value"] if node["kind"] == "feature" else None) for node in self.summary["nodes"]
        ]
        if pruned["metadata"]["slug"] != self.slug or places != expected:
            self._refuse("json")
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
        """For each group's ablation and each --intervene, a row for each logit with its `predicted` change.

        The change in the real model is `true`. One that was measured with a part frozen is `frozen` instead, and
        `freeze` names that part.
        """
        ablations = [{"name": f"group:{group['group']}", **group["ablated"]} for group in self.summary["groups"]]
        rows = []
        for each in ablations + self.summary["interventions"]:
            freeze = each.get("freeze", self.summary["freeze"])
            for i, logit in enumerate(each.get("logits", self.summary["logits"]) if each["features"] else []):
                rows.append(
                    {
                        "intervention": each["name"],
                        "logit": logit["text"],
                        "predicted": each["predicted"][i] if each["predicted"] else np.nan,
                        "true" if freeze == "none" else "frozen": each["true"][i],
                        "freeze": freeze,
                        "probability": each["probabilities"][i],
                    }
                )
        columns = ["intervention", "logit", "predicted", "true", "frozen", "freeze", "probability"]
        return pd.DataFrame(rows, columns=columns)
