"""A run with its model loaded, for questions that come one after another."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from .attribution_graphs import AttributionGraph
from .child import Child, Record, find_program
from .files import Array, joined, read_json
from .steering import continuations_of

# A text, or a chat as a list of messages with `role` and `content`.
Prompt = str | list[Mapping[str, str]]
Prompts = Prompt | Iterable[Prompt | None]


def as_request(prompts: Prompts) -> Record:
    if isinstance(prompts, str):
        return {"prompt": prompts}
    listed: list[Any] = [None if pd.isna(each) is True else each for each in prompts]
    return {"prompt": listed} if listed and isinstance(listed[0], Mapping) else {"prompts": listed}


def as_options(options: Mapping[str, Any]) -> Record:
    """prune_nodes stands for --prune.nodes, and max_features for --max-features."""
    sections = ("sae", "model", "logits", "prune", "groups", "intervene", "neuronpedia")
    return {
        (name.replace("_", ".", 1) if name.partition("_")[0] in sections else name).replace("_", "-"): value
        for name, value in options.items()
    }


class Live:
    """The model behind a run, a set of runs or a folder of graphs. Its weights load at the first call that needs them.

    The keywords of each method are the options of the command of its name, with _ for each dot and dash.
    """

    def __init__(self, folder: Path, program: str | PathLike[str] | None = None, **options: Any) -> None:
        """The options are those of `mechgraph serve`, such as device, threads and transcoders."""
        self.folder = folder
        given = [f"--{name}={value}" for name, value in as_options(options).items() if value is not None]
        self._child = Child([find_program(program), "serve", str(folder), "--pipe", *given])
        self._names: dict[str, Record] = {}

    def __repr__(self) -> str:
        return f"Live({self.folder.name!r}{'' if self._child.close.alive else ', closed'})"

    def __enter__(self) -> "Live":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the weights. It also happens when nothing refers to this object any more, and when Python ends."""
        self._child.close()

    @property
    def pid(self) -> int:
        """Of the process that holds the weights."""
        return self._child.pid

    def probe(self, texts: Prompts, member: str = "", **options: Any) -> pd.DataFrame:
        """A row for each feature that fires on each token, the strongest first. For a set, `run` names the member."""
        tables = {name: self._features(name, arrays) for name, arrays in self._probed(texts, member, options).items()}
        return tables[""] if "" in tables else joined(tables)

    def activations(self, texts: Prompts, member: str = "", **options: Any) -> scipy.sparse.csr_array:
        """[the tokens of the texts, all features of the dictionary]"""
        arrays = self._probed_one(texts, member, options)[1]
        shape = (len(arrays["ids"]), arrays["width"])
        return scipy.sparse.csr_array((arrays["values"], arrays["features"], arrays["offsets"]), shape)

    def tokens(self, texts: Prompts, member: str = "", **options: Any) -> pd.DataFrame:
        """A row for each row of `activations`: its text's `row` if there are several, `position`, `id` and `text`."""
        return pd.DataFrame(self._token_columns(*self._probed_one(texts, member, options)))

    def lens(self, texts: Prompts, **options: Any) -> pd.DataFrame:
        """As `probe --lens`: for each token and `block`, the likeliest next tokens by their `rank`."""
        answer = self._call("lens", options, **as_request(texts))
        return pd.DataFrame(
            {key: token[key] for key in ("row", "position", "text") if key in token}
            | {"block": block, "lens": answer["lenses"][block], "rank": rank}
            | {"predicted": each["text"], "predicted_id": each["id"], "probability": each["probability"]}
            for token in answer["tokens"]
            for block, likeliest in enumerate(token["blocks"])
            for rank, each in enumerate(likeliest)
        )

    def steer(self, prompts: Prompts, member: str = "", **options: Any) -> pd.DataFrame:
        """A row for each continuation, as in steer("The weather is", feature=1234, strength=[1, 2])."""
        return continuations_of(self._call("steer", options, member=member, **as_request(prompts)))

    def rename(self, name: str, member: str = "", **options: Any) -> None:
        """Names a `feature` or a `family`, in the run's files."""
        self._call("rename", options | {"name": name}, member=member)

    def attribute(self, prompt: str, **options: Any) -> AttributionGraph:
        """Traces the prompt, and keeps its graph in the folder of graphs."""
        return self._graph(self._call("attribute", options, prompt=prompt))

    def regroup(self, graph: AttributionGraph | str = "", **options: Any) -> AttributionGraph:
        """Edits or ablates the groups of a graph, given also by its slug or prompt. Returns it as it is then."""
        return self._graph(self._call("regroup", options | {"graph": graph if isinstance(graph, str) else graph.slug}))

    def _call(self, call: str, options: Mapping[str, Any], **more: Any) -> Record:
        return self._child.call({"call": call, "options": as_options(options)} | more)

    @staticmethod
    def _graph(answer: Record) -> AttributionGraph:
        folder = Path(answer["folder"])
        (listed,) = (each for each in read_json(folder / "summary.json")["graphs"] if each["slug"] == answer["slug"])
        return AttributionGraph(folder, listed)

    def _probed(self, texts: Prompts, member: str, options: Record) -> dict[str, Record]:
        answer = self._call("probe", options, member=member, **as_request(texts))
        each = len(answer["arrays"]) // len(answer["members"])
        return {
            run["name"]: dict(
                answer["arrays"][i * each : (i + 1) * each], width=run["features"], revision=answer["revision"]
            )
            for i, run in enumerate(answer["members"])
        }

    def _probed_one(self, texts: Prompts, member: str, options: Record) -> tuple[str, Record]:
        first, *others = self._probed(texts, member, options).items()
        if others:
            raise ValueError(f"{self.folder} is a set of runs. Name one of them, as in member={first[0]!r}")
        return first

    def _names_of(self, member: str, revision: int) -> Record:
        """Columns by feature id, and the `vocabulary`. They are asked for again when the run's files have changed."""
        if self._names.get(member, {}).get("revision") != revision:
            answer = self._call("names", {}, member=member)
            columns = answer["columns"]
            self._names[member] = {
                "revision": answer["revision"],
                "vocabulary": pd.Series(answer["vocabulary"]).array,
                "family": pd.array([None if family < 0 else family for family in columns["family"]], "Int64"),
            } | {name: pd.Series(columns[name]).array for name in ("family_name", "name")}
        return self._names[member]

    def _token_columns(self, member: str, arrays: Record, chosen: Array | slice = slice(None)) -> Record:
        starts = arrays["text_offsets"]
        texts = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        positions, ids = (np.arange(len(texts)) - starts[texts])[chosen], arrays["ids"][chosen]
        rows = {"row": arrays["rows"][texts[chosen]]} if len(arrays["rows"]) else {}
        vocabulary = self._names_of(member, arrays["revision"])["vocabulary"]
        return rows | {"position": positions, "id": ids, "text": vocabulary.take(ids) if len(vocabulary) else None}

    def _features(self, member: str, arrays: Record) -> pd.DataFrame:
        tokens = np.repeat(np.arange(len(arrays["ids"])), np.diff(arrays["offsets"]))
        order = np.lexsort((-arrays["values"], tokens))
        features, names = arrays["features"][order], self._names_of(member, arrays["revision"])
        columns = self._token_columns(member, arrays, tokens) | {"feature": features, "value": arrays["values"][order]}
        return pd.DataFrame(
            columns | {key: names[key].take(features) for key in ("name", "family", "family_name")}, copy=False
        )
