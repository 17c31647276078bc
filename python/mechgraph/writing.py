"""Activations from elsewhere, for `mechgraph run --activations`."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .files import FORMAT_VERSION

# The token ids of each document, and a matrix [the tokens of all of them, features].
Part = tuple[Sequence[ArrayLike], ArrayLike]


def write_activations(
    folder: str | PathLike[str],
    documents: Sequence[ArrayLike],
    codes: ArrayLike,
    vocabulary: Sequence[str] | None = None,
) -> Path:
    """Writes a folder that is new or empty. It appears whole or not at all, and only its owner can read it.

    documents: the token ids of each.
    codes: a sparse or dense matrix [the tokens of all documents, features].
    vocabulary: each token id's text.
    """
    return write_parts(folder, [(documents, codes)], vocabulary)


def write_parts(folder: str | PathLike[str], parts: Iterable[Part], vocabulary: Sequence[str] | None) -> Path:
    """As `write_activations`, with a file for each part. The folder is checked before the first part is asked for."""
    place = Path(folder).expanduser()
    if place.exists() and any(place.iterdir()):
        raise FileExistsError(f"{place} is not empty. Choose another folder")
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as scratch:
        unfinished = Path(scratch, "activations")
        unfinished.mkdir(mode=0o700)
        for number, (documents, codes) in enumerate(parts):
            write_part(unfinished / f"part-{number:05}.h5", documents, codes, vocabulary)
        if not any(unfinished.iterdir()):
            raise ValueError("the texts have no tokens")
        if vocabulary is not None:
            (unfinished / "vocabulary.json").write_text(json.dumps(list(vocabulary)))
        unfinished.replace(place)
    return place


def write_part(path: Path, documents: Sequence[ArrayLike], codes: ArrayLike, vocabulary: Sequence[str] | None) -> None:
    rows = [np.asarray(document) for document in documents]
    if any(row.ndim != 1 or (row.size > 0 and row.dtype.kind not in "iu") for row in rows):
        raise ValueError("each document must be a flat list of token ids")
    tokens = np.concatenate([np.zeros(0, np.int64), *(row.astype(np.int64) for row in rows)])
    matrix = scipy.sparse.csr_matrix(codes, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    if matrix.shape[0] != len(tokens) or len(tokens) == 0:
        raise ValueError(f"the documents have {len(tokens)} tokens, and the codes {matrix.shape[0]} rows")
    if not np.isfinite(matrix.data).all():
        raise ValueError("the codes have a value that is not finite")
    if tokens.min() < 0 or (vocabulary is not None and tokens.max() >= len(vocabulary)):
        raise ValueError(f"the token ids go from {tokens.min()} to {tokens.max()}, outside the vocabulary")
    with h5py.File(path, "w") as file:
        file.attrs.update(format="mechgraph.activations", version=FORMAT_VERSION, d_sae=matrix.shape[1])
        file["tokens"], file["document_offsets"] = tokens, np.cumsum([0, *map(len, rows)])
        file["offsets"], file["features"], file["values"] = matrix.indptr, matrix.indices, matrix.data
