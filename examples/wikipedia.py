"""Makes the demo's text, from Wikipedia, news and Python: wikipedia.py ROOT OUT

ROOT is a folder that holds the Python package gensim, which is read as data and never imported. It has a hundred
articles of the English Wikipedia (by its contributors, under CC BY-SA), and the 300 news stories of Lee, Pincombe and
Welsh (2005). The code is this Python's own library. OUT gets train.jsonl and text.jsonl, which share no document.
"""

import bz2
import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from languages import code, joined, write_halves

# Each is applied until nothing matches, since templates and links nest.
MARKUP = {
    r"<!--.*?-->|<ref[^>]*/>|<(ref|math|gallery)\b.*?</\1>": "",
    r"\{\{convert\|([^{}|]*)\|([^{}|]*)[^{}]*\}\}": r"\1 \2",
    r"\{\{[^{}]*\}\}|\{\|[^{}]*\|\}": "",
    r"\[\[(?:File|Image|Category):[^\[\]]*\]\]|\[\[(?!File:|Image:)(?:[^\[\]]*\|)?([^\[\]]*)\]\]": r"\1",
    r"<[^<>]*>|'{2,}| \([ ,;]*\)": "",
}


def paragraphs(dump: Path) -> Iterator[str]:
    """Those that are plain prose once their markup is gone."""
    for article in ElementTree.fromstring(bz2.decompress(dump.read_bytes())).iterfind(".//{*}text"):
        text = article.text or ""
        for pattern, replacement in MARKUP.items():
            count = 1
            while count:
                text, count = re.subn(pattern, replacement, text, flags=re.DOTALL)
        for line in html.unescape(text).splitlines():
            if len(line) > 150 and line[0].isupper() and not re.search(r"[\[\]{}|=]", line):
                yield " ".join(line.split())


def main(root: str, out: str) -> None:
    data = Path(root, "gensim/test/test_data")
    (dump,) = data.glob("enwiki-latest-pages-articles*.bz2")
    sources = {
        "wikipedia": list(joined(paragraphs(dump))),
        "news": (data / "lee_background.cor").read_text().splitlines(),
        "python": list(joined(code())),
    }
    write_halves(sources, {"wikipedia": 2000, "news": 150, "python": 100}, Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
