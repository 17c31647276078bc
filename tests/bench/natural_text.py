"""Cuts the text of six Debian 12 packages into the corpora of docs/feature-paper.md: natural_text.py UNPACKED OUT

No source file gives text to two of `train`, `tune` and `measure`. `held-out` is as large as `train`, and `long` is
larger. Both come from the files of `tune` and `measure`. Each corpus has the same mix as far as its files allow, in a
seeded random order.
"""

import gzip
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

# Where each source lies under usr/, and its share of the documents.
SOURCES = {
    "linux": ("share/doc/linux-doc-6.1/html/_sources/**/*.txt", 0.25),
    "python-doc": ("share/doc/python3.11/html/_sources/**/*.txt", 0.2),
    "perl": ("share/perl/*/pod/*.pod", 0.15),
    "python": ("lib/python3.11/**/*.py", 0.12),
    "fortunes": ("share/games/fortunes/*.u8", 0.23),
    "japanese": ("share/debian-reference/*.ja.txt.gz", 0.05),
}
DOCUMENTS = {"train": 3200, "tune": 600, "measure": 600, "held-out": 3200, "long": 6000}
DOCUMENT_CHARACTERS = 1000
FILE_CHARACTERS = 50_000


def pieces(text: str, size: int) -> Iterator[str]:
    """Whole lines, of at least `size` characters together."""
    piece = ""
    for line in text.splitlines(keepends=True):
        piece += line
        if len(piece) >= size:
            yield piece
            piece = ""


def files_of(source: str, root: Path) -> list[str]:
    paths = sorted(root.glob("usr/" + SOURCES[source][0]))
    if not paths:
        sys.exit(f"{root} has no usr/{SOURCES[source][0]}")
    if source == "japanese":  # one book, whose stretches count as files
        return list(pieces(gzip.decompress(paths[0].read_bytes()).decode(), FILE_CHARACTERS))
    return [path.read_text(errors="replace") for path in paths if path.exists()]


def main(unpacked: str, out: str) -> None:
    rng = random.Random(0)
    generators = dict.fromkeys(DOCUMENTS, rng) | {"held-out": random.Random(1), "long": random.Random(2)}
    corpora: dict[str, list[dict[str, str]]] = {name: [] for name in DOCUMENTS}
    for source, (_, share) in SOURCES.items():
        files = files_of(source, Path(unpacked))
        rng.shuffle(files)
        owned = {"tune": files[0::5], "measure": files[1::5], "train": files[2::5] + files[3::5] + files[4::5]}
        owned["held-out"] = owned["long"] = owned["tune"] + owned["measure"]
        for name, count in DOCUMENTS.items():
            pool = [piece for text in owned[name] for piece in pieces(text, DOCUMENT_CHARACTERS)]
            chosen = generators[name].sample(pool, min(len(pool), round(count * share)))
            corpora[name] += [{"source": source, "text": text} for text in chosen]
    Path(out).mkdir(parents=True, exist_ok=True)
    for name, documents in corpora.items():
        generators[name].shuffle(documents)
        Path(out, f"{name}.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))


if __name__ == "__main__":
    main(*sys.argv[1:])
