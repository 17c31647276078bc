"""One dictionary's run."""

import json
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from . import version_1
from .activations import Activations
from .contexts import context_at
from .descriptions import description_table
from .documents import Pooling, document_matrix, document_table
from .files import (
    Array,
    indexed_by,
    open_hdf5,
    ragged_row,
    read_config,
    read_json,
    read_table,
    read_texts,
    rows_of_values,
)
from .live import Live
from .motifs import examples_of, terms_of
from .names import feature_names, warn_of_changed_names
from .sources import label_table, sources_at

INTERVALS = 5
LIKENESS = ["role_similarity", "correlation", "decoder_cosine"]
Documents = slice | int | Iterable[int]


class Run:
    """Opening it reads only summary.json. Each table is read when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = read_json(folder / "summary.json")

    def __repr__(self) -> str:
        return f"Run({self.folder.name!r}: {self.summary['d_sae']:,} features on {self.summary['tokens']:,} tokens)"

    def live(self, program: str | PathLike[str] | None = None, **options: Any) -> Live:
        """Starts the program, to probe and steer. The options are those of `mechgraph serve`."""
        return Live(self.folder, program, **options)

    @cached_property
    def features(self) -> pd.DataFrame:
        """A row for each mapped feature: the columns of features.csv, with its `name` and `motif`, and `high_norm`."""
        table = read_table(self.folder / "features.csv", "tokens", "family_name", "name", "motif", "name_llm")
        table["tokens"] = table["tokens"].map(json.loads)
        warn_of_changed_names(self.folder)
        if "name" not in table:  # it was stored without motifs
            table = table.assign(name=table["feature"].map(feature_names(self.folder)), name_score=np.nan, motif=np.nan)
            table = table.assign(motif_items=0, motif_score=np.nan, name_llm=np.nan)
            table["name_source"] = np.where(table["name"].notna(), "user", "none")
        table["high_norm"] = self._is_high_norm[table["feature"]]
        return indexed_by(table, "feature")

    @cached_property
    def families(self) -> pd.DataFrame:
        """`family`, `name`, `size`, `stability`, `members`, `name_score`, `motif` and `motif_score`."""
        with self._map() as file:
            members = pd.Series(file["feature_ids"][:]).groupby(file["family"][:]).agg(list).drop(-1, errors="ignore")
            stability = file["family_stability"][:] if "family_stability" in file else np.nan
        warn_of_changed_names(self.folder)
        stored = read_table(self.folder / "families.csv", "name", "motif").set_index("family")
        table = pd.DataFrame({"family": range(len(members))})
        table = table.assign(name=stored["name"], size=members.map(len), stability=stability, members=members)
        return table.join(stored.reindex(columns=["name_score", "motif", "motif_score"]))

    @cached_property
    def descriptions(self) -> pd.DataFrame:
        """A row for each description and judge: the `text`, the `llm` that wrote it, its `source` and its scores."""
        dictionary = self.summary["inputs"].get("dictionary", {}).get("sha256")
        return description_table(self.folder, dictionary or self.summary["activations_checksum"])

    @cached_property
    def vocabulary(self) -> list[str]:
        """Each token id's text. Empty for activations that came without."""
        if "kernels" not in self.summary:
            return self._activations.vocabulary()
        with self._open("graphs.h5") as file:
            return read_texts(file, "vocabulary")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each feature's `share` of activation in the documents with a `field` and `value`, and its `lift` there."""
        with self._open("profiles.h5") as file:
            features, ids, shares = rows_of_values(file["label_offsets"][:]), file["labels"][:], file["label_shares"][:]
        with self._open("sources.h5") as file:
            table = label_table(file).iloc[ids].reset_index(drop=True)
        table.insert(0, "feature", features)
        return table.assign(share=shares, lift=shares / table["corpus_share"]).drop(columns="corpus_share")

    @cached_property
    def logits(self) -> pd.DataFrame:
        """For each mapped feature the tokens that it promotes most (`side` is top) and suppresses most (bottom)."""
        sides = []
        with self._open("logits.h5") as file:
            for side in ("top", "bottom"):
                tokens = file[f"{side}_tokens"][:]
                features = file["feature_ids"][:].repeat(tokens.shape[1])
                columns = {"feature": features, "side": side, "id": tokens.ravel(), "text": self._texts(tokens.ravel())}
                sides.append(pd.DataFrame(columns | {"value": file[f"{side}_values"][:].ravel()}))
        return pd.concat(sides).sort_values("feature", kind="stable", ignore_index=True)

    @cached_property
    def lens(self) -> pd.DataFrame:
        """How well each lens predicts ablations, as `mechgraph lens` has measured it, and which is the `better`."""
        trial = read_json(self.folder / "lens.json")
        rows = [{"lens": name} | trial[name] | {"better": name == trial["better"]} for name in ("logit", "jacobian")]
        return pd.DataFrame(rows).set_index("lens")

    @cached_property
    def label_scores(self) -> pd.DataFrame:
        """After `mechgraph study RUN labels`: for each `kernel` and `figure`, its interval and `chance` level."""
        study = self._study("labels")
        rows = [
            {"kernel": kernel, "figure": figure} | value
            for kernel in study["order"]
            for figure, value in study["kernels"][kernel].items()
            if figure != "families"
        ]
        return pd.DataFrame(rows, columns=["kernel", "figure", "estimate", "low", "high", "chance"])

    @cached_property
    def word_labels(self) -> pd.DataFrame:
        """From that study: each feature whose activation lies mostly on words of one `label`, with that `share`."""
        return indexed_by(
            pd.DataFrame(self._study("labels")["labelled"], columns=["feature", "label", "share"]), "feature"
        )

    @cached_property
    def duplicates(self) -> pd.DataFrame:
        """All pairs `a` < `b` of neighbours, by the mean of their three figures. High-norm features come last."""
        with self._map() as file, self._open("neighbors.h5") as likeness:
            others = file["neighbors"][:]
            own = file["feature_ids"][:].repeat(others.shape[1])
            figures = {name: likeness[f"{self.main_kernel}.{name}"][:].ravel() for name in LIKENESS}
        pairs = pd.DataFrame({"a": np.minimum(own, others.ravel()), "b": np.maximum(own, others.ravel())} | figures)
        pairs = pairs[pairs["a"] >= 0].drop_duplicates(["a", "b"])
        pairs = pairs.assign(**{f"{side}_name": pairs[side].map(self.features["name"]) for side in "ab"})
        pairs["mean"] = pairs[LIKENESS].astype(float).mean(axis=1)
        pairs["high_norm"] = self._is_high_norm[pairs["a"]] | self._is_high_norm[pairs["b"]]
        return pairs.sort_values(
            ["high_norm", "mean", "a", "b"], ascending=[True, False, True, True], ignore_index=True
        )

    def fires_on(self, feature: int) -> pd.DataFrame:
        """The tokens with the largest `share` of its summed activation."""
        with self._open("profiles.h5") as file:
            ids, shares = ragged_row(file, "token_offsets", self._checked(feature), "tokens", "token_shares")
        return pd.DataFrame({"id": ids, "text": self._texts(ids), "share": shares})

    def motif(self, feature: int) -> pd.DataFrame:
        """A row for each term of its motif: `rule`, `place`, `kind`, `token` and `weight`. Empty if it has none."""
        with self._open("motifs.h5") as file:
            return terms_of(file, self._checked(feature), self._texts)

    def motif_examples(self, feature: int) -> pd.DataFrame:
        """Held-out contexts with what its motif has `predicted`, and the `outcome`: right, missed or wrong."""
        with self._open("motifs.h5") as file:
            examples = examples_of(file, self._checked(feature))
        return pd.DataFrame(
            {"outcome": outcome, "predicted": predicted} | self._context(feature, position, value)
            for outcome, position, value, predicted in examples
        )

    def intervals(self, feature: int) -> pd.DataFrame:
        """The fifths of its range, from the weakest, with the shares of the tokens that it fires on in each."""
        rows = []
        with self._open("profiles.h5") as file:
            step = float(file["highest"][self._checked(feature)]) / INTERVALS
            for i, count in enumerate(file["interval_counts"][feature]):
                row = feature * INTERVALS + i
                ids, shares = ragged_row(
                    file, "interval_token_offsets", row, "interval_tokens", "interval_token_shares"
                )
                fires_on = dict(zip(self._texts(ids), shares.astype(float).round(3).tolist(), strict=True))
                rows.append(
                    {"interval": i, "low": i * step, "high": (i + 1) * step, "count": count, "fires_on": fires_on}
                )
        return pd.DataFrame(rows)

    def contexts(self, feature: int, strongest: int = 10) -> pd.DataFrame:
        """Its strongest contexts, whose `interval` is missing, and then those drawn from each interval."""
        with self._open("graphs.h5") as file:
            row = self._row_in(file, feature)
            positions, values = ragged_row(file, "event_offsets", row, "event_positions", "event_values")
        distinct: dict[tuple[int, ...], dict[str, Any]] = {}
        for event in np.argsort(-values, kind="stable"):
            if len(distinct) == strongest:
                break
            context = self._context(feature, positions[event], values[event])
            distinct.setdefault(tuple(context["tokens"]), {"interval": None} | context)
        rows = [*distinct.values(), *self._drawn_contexts(feature)]
        if (self.folder / "sources.h5").exists():
            with self._open("sources.h5") as file:
                sources = sources_at(file, [context["position"] for context in rows])
            # A field named as one of the context's columns gives way to it.
            rows = [context | source | context for context, source in zip(rows, sources, strict=True)]
        return pd.DataFrame(rows).astype({"interval": "Int64"}) if rows else pd.DataFrame()

    def neighbors(self, feature: int, kernel: str | None = None) -> pd.DataFrame:
        """The most similar features by that kernel, with all three figures of their likeness."""
        with self._map(kernel) as file:
            row = self._row_in(file, feature)
            table = pd.DataFrame({"feature": file["neighbors"][row], "similarity": file["similarity"][row]})
        table[LIKENESS] = np.nan
        if (self.folder / "neighbors.h5").exists():
            with self._open("neighbors.h5") as file:
                table = table.assign(**{name: file[f"{kernel or self.main_kernel}.{name}"][row] for name in LIKENESS})
        return table[table["feature"] >= 0].join(
            self.features[["name", "family", "family_name", "tokens"]], on="feature"
        )

    def activations(self, documents: Documents = slice(None)) -> scipy.sparse.csr_matrix:
        """[the tokens of those documents, all features of the dictionary]"""
        return self._activations.codes(self._activations.stretches(documents))

    def documents(self, pool: Pooling = "max") -> tuple[scipy.sparse.csr_matrix, pd.DataFrame]:
        """For a classifier: [documents, all features of the dictionary], and a table of the documents' labels."""
        if (self.folder / "sources.h5").exists():
            with (
                self._open("sources.h5") if "kernels" in self.summary else open_hdf5(self.folder / "sources.h5") as file
            ):
                offsets = file["document_offsets"][:]
                table = document_table(offsets, file)
        else:
            offsets = self._activations.document_offsets
            table = document_table(offsets, None)
        return document_matrix(self._activations, offsets, pool), table

    def tokens(self, documents: Documents = slice(None)) -> pd.DataFrame:
        """A row for each row of `activations`: its `document`, `position`, `id` and `text`."""
        stretches = self._activations.stretches(documents)
        positions = np.concatenate([np.zeros(0, np.int64), *(np.arange(each.start, each.stop) for each in stretches)])
        ids = self._activations.tokens(stretches)
        numbers = np.searchsorted(self._activations.document_offsets, positions, "right") - 1
        return pd.DataFrame({"document": numbers, "position": positions, "id": ids, "text": self._texts(ids)})

    @property
    def main_kernel(self) -> str:
        """The one whose families and neighbours stand for the run."""
        if "kernels" not in self.summary:
            raise FileNotFoundError(f"{self.folder} has only activations. `mechgraph run` makes the rest")
        return "role" if "role" in self.summary["kernels"] else str(self.summary["kernels"][0])

    @property
    def families_fingerprint(self) -> str:
        """That of the main map, by which a lineage knows the families."""
        with self._map() as file:
            return str(file.attrs["fingerprint"])

    @cached_property
    def _is_high_norm(self) -> Array:
        """By feature id."""
        if (self.folder / "profiles.h5").exists():
            with self._open("profiles.h5") as file:
                if "high_norm_shares" in file:
                    return np.asarray(file["high_norm_shares"][:] > 0.5)
        return np.zeros(self.summary["d_sae"], bool)

    @cached_property
    def _config(self) -> dict[str, str]:
        return read_config(self.folder / "config.ini")

    @cached_property
    def _activations(self) -> Activations:
        """Its own, or those that it was given."""
        found = Activations(self.folder / self._config.get("activations", ""))
        has_size = (found.part_offsets[-1], found.d_sae) == (self.summary["tokens"], self.summary["d_sae"])
        if not has_size or found.checksum not in (None, self.summary["activations_checksum"]):
            raise ValueError(f"{found.folder} no longer holds the activations of {self.folder}")
        return found

    def _open(self, name: str) -> h5py.File:
        """Refuses a file of another run."""
        again = f"mechgraph run --config {self.folder / 'config.ini'} --out {self.folder}"
        if not (self.folder / name).exists():
            raise FileNotFoundError(f"{self.folder} has no {name}. `{again}` adds it, or says why it cannot")
        if "kernels" not in self.summary:
            raise FileNotFoundError(f"{self.folder} has only activations. `{again}` makes the rest")
        file = open_hdf5(self.folder / name)
        if "fingerprints" in self.summary:
            is_own = file.attrs.get("fingerprint", "") == self.summary["fingerprints"].get(name)
        else:
            is_own = version_1.is_of_run(file, name, self.folder, self.summary, self._config)
        if not is_own:
            file.close()
            raise ValueError(
                f"{self.folder / name} does not belong with the run's other files: one is another run's. "
                f"`mechgraph report {self.folder}` says which"
            )
        return file

    def _study(self, name: str) -> dict[str, Any]:
        file = self.folder / "studies" / f"{name}.json"
        study = read_json(file) if file.exists() else {"skipped": f"`mechgraph study {self.folder} {name}` makes it"}
        if "skipped" in study:
            raise FileNotFoundError(f"{self.folder} has no study {name}: {study['skipped']}")
        return study

    def _map(self, kernel: str | None = None) -> h5py.File:
        main = self.main_kernel
        if kernel not in (None, *self.summary["kernels"]):
            raise KeyError(f"{self.folder} has no {kernel} map, only {', '.join(self.summary['kernels'])}")
        return self._open(f"maps/{kernel or main}.h5")

    def _checked(self, feature: int) -> int:
        if not 0 <= feature < self.summary["d_sae"]:
            raise KeyError(f"there is no feature {feature}: the dictionary's go from 0 to {self.summary['d_sae'] - 1}")
        return feature

    def _row_in(self, file: h5py.File, feature: int) -> int:
        rows = np.flatnonzero(file["feature_ids"][:] == self._checked(feature))
        if len(rows) == 0:
            raise KeyError(f"feature {feature} is not mapped. `features` lists those that are")
        return int(rows[0])

    def _texts(self, tokens: Array) -> list[str]:
        return [self.vocabulary[token] if self.vocabulary else f"#{token}" for token in tokens]

    def _context(self, feature: int, position: int, value: float) -> dict[str, Any]:
        context = context_at(
            self._activations, self.vocabulary, feature, int(position), int(self._config["graph.window"])
        )
        if max(context["activation"], 0) != max(value, 0):
            raise ValueError(f"{self._activations.folder} no longer holds the activations of {self.folder}")
        return context

    def _drawn_contexts(self, feature: int) -> Iterable[dict[str, Any]]:
        if not (self.folder / "profiles.h5").exists():
            return
        with self._open("profiles.h5") as file:
            for i in reversed(range(INTERVALS)):
                drawn = ragged_row(file, "drawn_offsets", feature * INTERVALS + i, "drawn_positions", "drawn_values")
                for position, value in zip(*drawn, strict=True):
                    yield {"interval": i} | self._context(feature, position, value)
