"""A run's activations, pooled over each document."""

import itertools
from typing import Literal

import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from .activations import Activations
from .files import Array, read_texts
from .sources import label_table

Pooling = Literal["max", "sum", "mean", "count"]
TOKENS_AT_ONCE = 1 << 14


def pooled_rows(codes: scipy.sparse.csr_matrix, offsets: Array, pool: Pooling) -> scipy.sparse.csr_matrix:
    """A row for each run of the tokens that `offsets` cut."""
    # By columns, a feature's activations in one document lie side by side.
    shape = (len(offsets) - 1, codes.shape[1])
    by_feature = scipy.sparse.csr_matrix((codes.data, codes.indices, codes.indptr[offsets]), shape=shape).tocsc()
    if by_feature.nnz and by_feature.data.min() <= 0:
        by_feature.data = by_feature.data.clip(0)
        by_feature.eliminate_zeros()
    is_first = np.r_[True, np.diff(by_feature.indices) != 0, True][: by_feature.nnz + 1]
    is_first[by_feature.indptr] = True
    bounds = np.flatnonzero(is_first)
    documents = by_feature.indices[bounds[:-1]]
    if pool == "count":
        values = np.diff(bounds)
    else:
        values = (np.maximum if pool == "max" else np.add).reduceat(by_feature.data, bounds[:-1])
    if pool == "mean":
        values = values / np.diff(offsets)[documents]
    columns = (values.astype(np.float32), documents, np.searchsorted(bounds, by_feature.indptr))
    return scipy.sparse.csc_matrix(columns, shape=shape).tocsr()


def document_matrix(activations: Activations, offsets: Array, pool: Pooling) -> scipy.sparse.csr_matrix:
    if pool not in ("max", "sum", "mean", "count"):
        raise ValueError(f"pool is {pool!r}, but must be max, sum, mean or count")
    firsts = np.searchsorted(offsets, np.arange(0, offsets[-1], TOKENS_AT_ONCE))
    blocks = []
    for first, end in itertools.pairwise(np.unique([*firsts, len(offsets) - 1])):
        codes = activations.codes([range(offsets[first], offsets[end])])
        blocks.append(pooled_rows(codes, offsets[first : end + 1] - offsets[first], pool))
    return scipy.sparse.vstack(blocks, format="csr")


def document_table(offsets: Array, sources: h5py.File | None) -> pd.DataFrame:
    """Each document's number within its file, its `tokens`, and a column for each field of labels."""
    table = pd.DataFrame({"document": np.arange(len(offsets) - 1), "tokens": np.diff(offsets)})
    if sources is None:
        return table
    table["document"] = sources["document_numbers"][:]
    values = np.array([*label_table(sources)["value"], None], object)  # the label -1 is none
    for field, labels in zip(read_texts(sources, "fields"), sources["document_labels"][:].T, strict=True):
        table[f"label.{field}" if field in table else field] = values[labels]
    return table
