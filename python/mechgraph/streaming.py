"""The activations of any PyTorch model, written a part at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse

from .files import Array
from .tokenizing import frame_of, ids_of, vocabulary_of
from .writing import Part, write_parts

# A part has about so many tokens, or so many nonzero codes if that is less. The first is small, to learn their rate.
FIRST_PART_TOKENS, PART_TOKENS, PART_NONZEROS = 1 << 10, 1 << 18, 1 << 22


def stream_activations(
    folder: str | PathLike[str],
    model: Any,
    module: str,
    encoder: Callable[[Any], Any],
    tokenizer: Any,
    texts: Iterable[str],
    *,
    side: Literal["input", "output"] = "output",
    context_size: int = 128,
    prefix: Sequence[int] | None = None,
    batch_tokens: int = 2048,
) -> Path:
    """Runs the model on the texts, and writes a folder for `mechgraph run --activations` as `write_activations` does.

    model: a torch module that takes token ids [rows, length].
    module: a name of `model.named_modules()`. Its output is read, or with `side` its input.
    encoder: from vectors [tokens, width] to a dense or sparse tensor [tokens, features], such as `sae.encode`.
    tokenizer: one of transformers.
    texts: each is a document. They are read once, as they are needed.
    context_size: the most tokens of a row, with those that the tokenizer adds. A longer text is cut into rows.
    prefix: the ids before each row, such as a BOS. By default they are those that the tokenizer puts there.
    batch_tokens: the most tokens of one pass, unless a row has more.
    """
    from .tapping import TappedModel  # the rest of the package works without torch

    if isinstance(texts, str | bytes):
        raise TypeError("texts is one string, but must be a list or another iterable of them")
    if not hasattr(tokenizer, "model_max_length"):
        raise TypeError("the tokenizer must be one of transformers, as from AutoTokenizer or PreTrainedTokenizerFast")
    if context_size > tokenizer.model_max_length:
        raise ValueError(f"context_size is {context_size}, but the tokenizer allows {tokenizer.model_max_length}")
    before, after = frame_of(tokenizer)
    before = before if prefix is None else list(prefix)
    if context_size <= len(before + after):
        raise ValueError(f"context_size is {context_size}, but each row has {len(before + after)} special tokens")
    rows = Rows(TappedModel(model, module, side, encoder).codes, before, after, context_size, batch_tokens)
    return write_parts(folder, parts_of(documents_of(tokenizer, texts), rows), vocabulary_of(tokenizer))


@dataclass
class Rows:
    """Cuts documents into a model's rows. A pass has rows of one length, so nothing is padded and no mask is needed."""

    run: Callable[[Array, slice], scipy.sparse.csr_matrix]
    before: list[int]
    after: list[int]
    context_size: int
    batch_tokens: int

    def codes(self, documents: list[Array]) -> scipy.sparse.csr_matrix:
        """Of the documents' own tokens, in their order."""
        tokens, added = np.concatenate(documents), len(self.before + self.after)
        blocks, places = [], []
        for length, starts in self._starts_by_length(documents, self.context_size - added).items():
            for batch in self._batches(starts, length + added):
                positions = np.add.outer(batch, np.arange(length))
                ids = np.array([[*self.before, *row, *self.after] for row in tokens[positions].tolist()])
                blocks.append(self.run(ids, slice(len(self.before), len(self.before) + length)))
                places.append(positions.ravel())
        return scipy.sparse.vstack(blocks, format="csr")[np.argsort(np.concatenate(places))]

    @staticmethod
    def _starts_by_length(documents: list[Array], longest: int) -> dict[int, list[int]]:
        starts, end = defaultdict(list), 0
        for document in documents:
            first, end = end, end + len(document)
            for start in range(first, end, longest):
                starts[min(longest, end - start)].append(start)
        return starts

    def _batches(self, starts: list[int], width: int) -> Iterator[list[int]]:
        while starts:
            count = min(len(starts), max(1, self.batch_tokens // width))
            # In a square batch, nothing would tell a module that puts the length first from one that does not.
            count -= count == width > 1
            yield starts[:count]
            starts = starts[count:]


def documents_of(tokenizer: Any, texts: Iterable[str]) -> Iterator[Array]:
    """Those that have tokens."""
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is a {type(text).__name__}, not a string")
        if ids := ids_of(tokenizer, text):
            yield np.array(ids)


def parts_of(documents: Iterable[Array], rows: Rows) -> Iterator[Part]:
    held, tokens, wanted = [], 0, FIRST_PART_TOKENS
    for document in documents:
        held.append(document)
        tokens += len(document)
        if tokens >= wanted:
            codes = rows.codes(held)
            yield held, codes
            held, tokens, wanted = [], 0, min(PART_TOKENS, PART_NONZEROS * tokens // max(codes.nnz, 1))
    if held:
        yield held, rows.codes(held)
