"""Makes the tutorial's text, in five languages and Python: languages.py ROOT OUT

ROOT is / where these Debian packages are installed, or the folder into which `dpkg-deb -x` has unpacked them:
fortunes, fortunes-de, fortunes-es and debian-reference-{en,de,es,fr,ja}. The code is this Python's own library.
OUT gets train.jsonl and text.jsonl, which share no document. Each has about a million tokens of GPT-2.
"""

import gzip
import json
import random
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

QUOTATIONS = {
    "en": "art computers cookie definitions education food law literature people science wisdom work",
    "de": "de/zitate de/hauptgericht de/dessert de/mathematiker",
    "es": " ".join(f"es/{name}.fortunes" for name in ["arte", "ciencia", "filosofia", "refranes", "sabiduria", "vida"]),
}
# The most documents that a source gives to each file.
DOCUMENTS = {"en": 1000, "de": 700, "es": 450, "fr": 250, "ja": 220, "python": 750}
DOCUMENT_BYTES = 800


def joined(passages: Iterable[str]) -> Iterator[str]:
    """Whole passages, a line each, of at least DOCUMENT_BYTES together."""
    document = ""
    for passage in passages:
        document += passage + "\n"
        if len(document.encode()) >= DOCUMENT_BYTES:
            yield document
            document = ""


def quotations(root: Path, language: str) -> Iterator[str]:
    for name in QUOTATIONS.get(language, "").split():
        for entry in (root / "usr/share/games/fortunes" / name).read_text().split("\n%\n")[:6000]:
            yield " ".join(entry.split())


def paragraphs(root: Path, language: str) -> Iterator[str]:
    """Those of the Debian Reference, without its tables."""
    book = root / f"usr/share/debian-reference/debian-reference.{language}.txt.gz"
    for paragraph in re.split(r"\n\s*\n", gzip.decompress(book.read_bytes()).decode()):
        if len(paragraph.strip()) > 60 and not re.search(r"^\s*(\||\+-|\d+\.\d+\.)", paragraph, re.MULTILINE):
            yield " ".join((re.sub(r"\n\s*", "", paragraph) if language == "ja" else paragraph).split())


def code() -> Iterator[str]:
    """With tabs, since GPT-2 takes each space of an indentation as a token."""
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        yield from file.read_text().replace("    ", "\t").splitlines()


def write_halves(sources: dict[str, list[str]], most: dict[str, int], out: Path) -> None:
    """Deals each source's documents to train.jsonl and text.jsonl, up to `most` to each, and mixes the sources."""
    generator = random.Random(0)
    files: dict[str, list[dict[str, str]]] = {"train": [], "text": []}
    for source, documents in sources.items():
        generator.shuffle(documents)
        for first, records in enumerate(files.values()):
            records += [{"source": source, "text": text} for text in documents[first::2][: most[source]]]
    out.mkdir(parents=True, exist_ok=True)
    for name, records in files.items():
        generator.shuffle(records)
        (out / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def main(root: str, out: str) -> None:
    sources = {
        language: [*joined(quotations(Path(root), language)), *joined(paragraphs(Path(root), language))]
        for language in DOCUMENTS
        if language != "python"
    }
    write_halves({**sources, "python": list(joined(code()))}, DOCUMENTS, Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
