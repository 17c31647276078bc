"""The results of `contrast` and `evaluate`."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from .files import indexed_by, read_json, read_table

EXAMPLE = ["activation", "before", "at", "after", "file", "document"]
PROBE = ["task", "probe", "source", "k", "auc", "error", "auc_with_copies", "features", "names"]


class Contrast:
    """The folder of `mechgraph contrast`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = read_json(folder / "summary.json")

    def __repr__(self) -> str:
        return f"Contrast({self.summary['side']['name']!r} against {self.summary['against']['name']!r})"

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns of contrast.csv, from the surest feature of the first side to the surest of the second."""
        return indexed_by(read_table(self.folder / "contrast.csv", "name", "words"), "feature")

    @cached_property
    def families(self) -> pd.DataFrame:
        """The same for the families."""
        if self.summary["families"] is None:
            raise FileNotFoundError(f"{self.folder} has no families, since `mechgraph run` had not found any")
        return indexed_by(read_table(self.folder / "families.csv", "name", "words"), "family").drop(columns="words")

    @cached_property
    def examples(self) -> pd.DataFrame:
        """Contexts of the surest findings, from each `side`. Only those of a family have a `family`."""
        rows = [
            {"feature": example.get("feature", each["id"]), "family": each["id"] if kind == "families" else None}
            | {"side": self.summary[side]["name"]}
            | {key: example[key] for key in EXAMPLE}
            for kind in ("features", "families")
            if (found := self.summary[kind])
            for each in found["top"] + found["top_against"]
            for side, examples in (("side", each["examples"]), ("against", each["examples_against"]))
            for example in examples
        ]
        return pd.DataFrame(rows, columns=["feature", "family", "side", *EXAMPLE]).astype({"family": "Int64"})


def probes_of(evaluation: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(evaluation["probes"], columns=PROBE).astype({"k": "Int64"})


class Evaluation:
    """The folder of `mechgraph evaluate`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = read_json(folder / "summary.json")

    def __repr__(self) -> str:
        return f"Evaluation({len(self.summary['members'])} dictionaries, {len(self.summary['tasks'])} tasks)"

    @cached_property
    def probes(self) -> pd.DataFrame:
        """A row for each task and probe."""
        return probes_of(self.summary)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """Each task's `positive` label, and its numbers of texts."""
        return pd.DataFrame(self.summary["tasks"], columns=["name", "positive", "train", "test", "copies"])

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row for each dictionary: its `l0`, its figures on the corpus, and for each k its mean AUC, as `auc_4`."""
        rows = []
        for member in self.summary["members"]:
            row = {"name": member["name"], "l0": member.get("probed_l0")}
            if scores := member.get("scores"):
                row |= {"l0": scores["l0"], "explained_variance": scores["explained_variance"]} | scores["spliced"]
            own = self.probes[(self.probes["probe"] == "features") & (self.probes["source"] == member["name"])]
            rows.append(row | {f"auc_{k}": auc for k, auc in own.groupby("k")["auc"].mean().items()})
        return indexed_by(pd.DataFrame(rows), "name")
