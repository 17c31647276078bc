"""Inputs for `contrast`, probes and `study labels`, for a tiny GPT-2."""

import random
from pathlib import Path

from labelled import WORDS

TAGS = {
    "NOUN": ["Straße", "Wetter", "設定"],
    "NUM": ["12", "345", "7"],
    "PUNCT": ["。", "=", ":"],
    "DET": ["die", "das"],
}


def labelled_texts(count, seed=0):
    """Each with the language of its last word, and a coin's toss."""
    generator = random.Random(seed)
    every = [word for words in WORDS.values() for word in words]
    rows = []
    for number in range(count):
        language = ["de", "code"][number % 2]
        words = [*generator.choices(every, k=3), generator.choice(WORDS[language])]
        rows.append({"prompt": " ".join(words), "target": language, "coin": generator.randrange(2)})
    return rows


def write_treebank(name, documents=120):
    """Returns each document's words, each with the space after it and its part of speech."""
    generator, lines, written = random.Random(0), [], []
    for _ in range(documents):
        lines.append("# newdoc id = d")
        words = []
        for _ in range(2):
            lines.append("# text = left out")
            for number in range(1, 7):
                tag = generator.choice(list(TAGS))
                form, is_joined = generator.choice(TAGS[tag]), generator.random() < 0.2
                feats = "Number=Sing" if tag == "NOUN" else "_"
                misc = "SpaceAfter=No" if is_joined else "_"
                lines.append("\t".join([str(number), form, form, tag, "_", feats, "0", "dep", "_", misc]))
                words.append((form + ("" if is_joined else " "), tag))
            lines.append("")
        written.append(words)
    Path(name).write_text("\n".join(lines) + "\n")
    return written
