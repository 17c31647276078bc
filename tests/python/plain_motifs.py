"""The language of motifs and the parts of a corpus, as docs/features.md and motif.hpp define them, in plain numpy."""

import re
import shutil
import unicodedata
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

FIT, CHOOSE, SCORE = range(3)
TOKEN, WORD, ENDING, LIKE = range(4)
SHAPES = ["lower", "capital", "upper", "piece", "Piece", "number", "sign", "space", "line", "cjk", "script", "partial"]
LONG, START, REPEATED, BRACKETED, OTHERWISE = range(16, 21)
REACH = 16


def mixed(x):
    x %= 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def read_parts(folder):
    """The tokens, where the documents start and end, and the codes."""
    tokens, bounds, codes = [], [0], []
    for path in sorted(Path(folder).glob("*.h5")):
        with h5py.File(path) as part:
            tokens.append(part["tokens"][:])
            bounds += list(bounds[-1] + part["document_offsets"][1:])
            rows = part["values"][:], part["features"][:], part["offsets"][:]
            codes.append(scipy.sparse.csr_array(rows, shape=(len(tokens[-1]), part.attrs["d_sae"])))
    return np.concatenate(tokens).astype(np.int64), np.array(bounds), scipy.sparse.vstack(codes).tocsc()


def parts_of(tokens, bounds, seed=42):
    parts, longest = np.zeros(len(tokens), int), max(len(tokens) // 64, 128)
    for first, end in zip(bounds, bounds[1:], strict=False):
        for begin in range(first, end, longest):
            block, value = slice(begin, min(begin + longest, end)), 0
            for token in tokens[block].tolist():
                value = mixed(value + token + 1)
            parts[block] = ([FIT] * 7 + [CHOOSE] + [SCORE] * 2)[mixed(value + seed) % 10]
    return parts


def shape_of(text):
    if re.search("<0x[0-9A-F]{2}>", text):
        return "partial"
    if "\n" in text:
        return "line"
    if not text.strip(" \t\r\f\v"):
        return "space"
    letters = [c for c in text if c.isalpha()]
    if not letters:
        return "number" if any(c.isdecimal() for c in text) else "sign"
    points, capitals = [ord(c) for c in letters], [unicodedata.category(c) == "Lu" for c in letters]
    if max(points) >= 0x2E80:
        return "cjk"
    if any(point > 0x24F and not 0x1E00 <= point <= 0x1EFF for point in points):
        return "script"
    if len(letters) > 1 and all(capitals):
        return "upper"
    return [["piece", "Piece"], ["lower", "capital"]][text[0] == " "][capitals[0]]


def ending_of(text):
    word = text.strip().lower()
    endings = ("ing", "ion", "ss", "s", word[-2:]) if re.fullmatch("[a-z]{5,}", word) else ()
    return next((ending for ending in endings if word.endswith(ending)), "")


class PlainMotifs:
    """Those of a run, on some documents."""

    def __init__(self, run, tokens, bounds):
        with h5py.File(Path(run, "motifs.h5")) as file, h5py.File(Path(run, "graphs.h5")) as graphs:
            self.file = {name: file[name][:] for name in file}
            text, offsets = graphs["vocabulary"][:].tobytes(), graphs["vocabulary_offsets"][:]
        texts = [text[a:b].decode() for a, b in zip(offsets, offsets[1:], strict=False)]
        self.tokens, self.holds = tokens, np.diff(self.file["names_offsets"]) > 0
        self.depth = np.concatenate([np.arange(length) for length in np.diff(bounds)])
        shapes = [shape_of(text) for text in texts]
        is_word = [shape not in ("partial", "line") for shape in shapes]
        words = [unicodedata.normalize("NFC", text.strip(" \t\r\f\v").casefold()) for text in texts]
        self.keys = {
            TOKEN: np.arange(len(texts)),
            WORD: np.unique(
                [word if ok else "\n" for word, ok in zip(words, is_word, strict=True)], return_inverse=True
            )[1],
            ENDING: np.unique([ending_of(text) for text in texts], return_inverse=True)[1],
        }
        self.kinds = {4 + i: (np.array(shapes) == shape)[tokens] for i, shape in enumerate(SHAPES)}
        self.kinds[LONG] = (np.array([sum(map(str.isalpha, text)) >= 7 for text in texts]) & is_word)[tokens]
        self.kinds[REPEATED] = np.any([self.shifted(tokens + 1, back) == tokens + 1 for back in range(1, 65)], 0)
        self.kinds[BRACKETED], opened = np.zeros(len(tokens), bool), 0
        change = [np.clip(sum(map(text.count, "([{")) - sum(map(text.count, ")]}")), -8, 8) for text in texts]
        for at, token in enumerate(tokens.tolist()):
            opened = opened if self.depth[at] else 0
            self.kinds[BRACKETED][at] = opened > 0
            opened = 0 if shapes[token] == "line" else max(opened + change[token], 0)

    def shifted(self, values, back):
        return np.where(self.depth >= back, np.roll(values, back), 0)

    def matches(self, place, kind, token):
        if kind == OTHERWISE:
            return True
        if kind == START:
            return [False, self.depth == 0, self.depth == 1, self.depth < REACH][place]
        if kind == LIKE:
            own = np.isin(self.tokens, self.file["alike_tokens"][slice(*self.file["alike_offsets"][token : token + 2])])
        else:
            own = self.keys[kind][self.tokens] == self.keys[kind][token] if kind < LIKE else self.kinds[kind]
        if place < 3:
            return self.shifted(own, place)
        before, at = np.concatenate([[0], np.cumsum(own)]), np.arange(len(own))
        return before[at] > before[at - np.minimum(self.depth, REACH)]

    def terms(self, feature):
        own = slice(*self.file["term_offsets"][feature : feature + 2])
        columns = ("rules", "places", "kinds", "tokens", "weights")
        return list(zip(*(self.file[f"term_{name}"][own].tolist() for name in columns), strict=True))

    def predict(self, feature):
        rules = {}
        for rule, place, kind, token, weight in self.terms(feature):
            conditions = rules.setdefault(rule, {})
            conditions[place] = conditions.get(place, 0) + weight * np.asarray(self.matches(place, kind, token))
        total = np.zeros(len(self.tokens))
        for conditions in rules.values():
            total += np.prod(np.broadcast_arrays(*conditions.values()), 0)
        return np.maximum(total, 0)


def write_as_from_elsewhere(parts, folder, shuffled=False):
    """If the rows of the codes are shuffled, features still fire together, but not on any text."""
    tokens, bounds, codes = read_parts(parts)
    codes = codes.tocsr()[np.random.default_rng(0).permutation(len(tokens)) if shuffled else slice(None)]
    Path(folder).mkdir()
    shutil.copy(Path(parts, "vocabulary.json"), folder)
    with h5py.File(Path(folder, "part-0.h5"), "w") as file:
        file.attrs["d_sae"] = codes.shape[1]
        file["tokens"], file["document_offsets"] = tokens, bounds
        file["offsets"], file["features"], file["values"] = codes.indptr, codes.indices, codes.data
