"""Collects with a tiny model and a random dictionary, to see which tokens a corpus gives."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
from planted import PROGRAM, ROOT

FIXTURES = ROOT / "tests/fixtures"
TINY = ("--model.name", FIXTURES / "tiny-gpt2", "--sae.name", "sae", "--sae.check", "false")


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def stored(folder):
    """Each document's ids, and each token's number of active features."""
    documents, active = [], []
    for part in sorted(Path(folder, "activations").glob("*.h5")):
        with h5py.File(part) as file:
            tokens, starts, offsets = file["tokens"][:].tolist(), file["document_offsets"][:], file["offsets"][:]
        documents += [tokens[start:end] for start, end in zip(starts, starts[1:], strict=False)]
        active += (offsets[1:] - offsets[:-1]).tolist()
    return documents, active


class Collecting(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.environment = dict(os.environ)
        self.write_dictionary()

    def write_dictionary(self, **metadata):
        os.makedirs("sae", exist_ok=True)
        shutil.copy(FIXTURES / "tiny-sae/sae_weights.safetensors", "sae")
        config = json.loads((FIXTURES / "tiny-sae/topk.json").read_text())
        config["metadata"].update(metadata)
        Path("sae/cfg.json").write_text(json.dumps(config))

    def call(self, *arguments, before=()):
        command = [*before, PROGRAM, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=self.environment)

    def result(self, *arguments, before=()):
        ending = self.call(*arguments, "--json", before=before)
        self.assertEqual(ending.returncode, 0, ending.stderr)
        return json.loads(ending.stdout)

    def collect(self, corpus, *options, source=TINY, before=()):
        """The summary. The activations are in `out`."""
        shutil.rmtree("out", ignore_errors=True)
        arguments = ("collect", *source, "--threads", 1, "--corpus.path", corpus, *options, "--out", "out")
        return self.result(*arguments, before=before)

    def refusal(self, corpus, *options, before=()):
        ending = self.call(
            "collect", *TINY, "--threads", 1, "--corpus.path", corpus, *options, "--out", "refused", before=before
        )
        self.assertEqual(ending.returncode, 2, ending.stderr)
        self.assertFalse(Path("refused").exists())
        return ending.stderr
