"""stream_activations on real DistilBERT and on small models of other kinds: test_streaming.py PROGRAM"""

import json
import runpy
import unittest
from pathlib import Path
from unittest.mock import patch

import mechgraph
import numpy as np
import torch
from mechgraph import streaming
from mechgraph.activations import Activations
from mechgraph.tokenizing import vocabulary_of
from planted import ROOT
from planted import mechgraph as command
from scratch import InScratch
from tokenizers import decoders
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerFast

EXAMPLE = runpy.run_path(str(ROOT / "examples/distilbert.py"))
FIXTURES = ROOT / "tests/fixtures"
TEXTS = ["Tokenizing unbelievably long words, again and again. " * 5, "", "A [MASK] is typed.", "Größe 🙂", "b", "c"]


def stored(folder):
    """Each document's ids, and the dense codes of all."""
    activations = Activations(Path(folder))
    everything = [range(activations.part_offsets[-1])]
    documents = np.split(activations.tokens(everything), activations.document_offsets[1:-1])
    return [ids.tolist() for ids in documents], activations.codes(everything).toarray()


def unchanged(vectors):
    return vectors


class Recurrent(torch.nn.Module):
    """It takes no mask, reads both ways, puts the length first, and has dropout and a module that runs twice."""

    def __init__(self, vocabulary):
        super().__init__()
        self.embed, self.drop = torch.nn.Embedding(vocabulary, 6), torch.nn.Dropout(0.5)
        self.gru = torch.nn.GRU(6, 4, bidirectional=True)
        self.twice, self.pool = torch.nn.Tanh(), torch.nn.Linear(8, 3)

    def forward(self, ids):
        states, _ = self.gru(self.drop(self.embed(ids.T)))
        return self.pool(self.twice(self.twice(states)).mean(0))


class Streaming(InScratch):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        torch.manual_seed(0)
        torch.set_num_threads(1)
        cls.tokenizer = AutoTokenizer.from_pretrained(EXAMPLE["NAME"])
        cls.recurrent = Recurrent(len(cls.tokenizer))

    def stream(self, folder, **changes):
        given = {"module": "gru", "encoder": unchanged, "tokenizer": self.tokenizer, "texts": TEXTS} | changes
        return mechgraph.stream_activations(folder, self.recurrent, **given)

    def test_distilbert_gives_the_hidden_states_of_a_padded_batch(self):
        model = AutoModel.from_pretrained(EXAMPLE["NAME"])
        mechgraph.stream_activations(
            "bert", model, "transformer.layer.1", torch.relu, self.tokenizer, TEXTS, context_size=16
        )
        whole = self.tokenizer([text for text in TEXTS if text], add_special_tokens=False)["input_ids"]
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        pieces = [[first, *ids[at : at + 14], last] for ids in whole for at in range(0, len(ids), 14)]
        rows = self.tokenizer.pad({"input_ids": pieces}, return_tensors="pt")
        ids, mask = rows["input_ids"], rows["attention_mask"]
        with torch.no_grad():
            hidden = model(ids, attention_mask=mask, output_hidden_states=True).hidden_states[2]
        is_text = (mask == 1) & (ids != first) & (ids != last)
        documents, codes = stored("bert")
        self.assertEqual(documents, whole)
        np.testing.assert_allclose(codes, hidden[is_text].relu(), atol=1e-4)

    def test_the_example_reaches_a_report_that_shows_whole_words(self):
        command("corpus", "--corpus.synthetic", "mixed", "--corpus.max-tokens", 6000, "--out", "text.jsonl")
        EXAMPLE["main"]("text.jsonl", "neurons")
        command("run", "--activations", "neurons", "--select.count", 100, "--family.resamples", 0, "--out", "run")
        run = mechgraph.open("run")
        self.assertTrue(Path("run/report/index.html").exists())
        self.assertTrue(any(run.features["name_source"] == "motif"))
        self.assertNotIn("##", "".join(run.features["name"].dropna()) + "".join(map(str, run.features["tokens"])))

    def test_a_model_without_a_mask_gives_what_it_gives_for_each_text_alone(self):
        # Four rows of four tokens would be a square batch.
        texts = ["a b", "c d", "e f", "g h", *TEXTS]
        self.stream("outputs", texts=texts, encoder=lambda vectors: vectors.to_sparse())
        self.stream("inputs", texts=texts, side="input", prefix=[7, 8], batch_tokens=1)
        self.assertTrue(self.recurrent.drop.training)
        self.assertFalse(self.recurrent.gru._forward_hooks or self.recurrent.gru._forward_pre_hooks)
        with torch.no_grad():
            embedded = [self.recurrent.embed(torch.tensor(self.tokenizer.encode(text))) for text in texts]
            states = [self.recurrent.gru(vectors)[0] for vectors in embedded]
        for folder, expected in (("inputs", embedded), ("outputs", states)):
            np.testing.assert_allclose(stored(folder)[1], torch.cat([each[1:-1] for each in expected]), atol=1e-5)

    def test_a_prefix_is_seen_by_the_model_and_is_not_stored(self):
        self.stream("prefixed", texts=["a b"], prefix=[7, 8])
        ids = self.tokenizer.encode("a b")[1:]
        with torch.no_grad():
            states = self.recurrent.gru(self.recurrent.embed(torch.tensor([7, 8, *ids])))[0]
        self.assertEqual(stored("prefixed")[0], [ids[:-1]])
        np.testing.assert_allclose(stored("prefixed")[1], states[2:-1], atol=1e-5)

    def test_a_part_is_written_before_more_texts_are_read(self):
        written = []

        def texts():
            for _ in range(400):
                written.append(len(list(Path("long").glob(".*/activations/*.h5"))))
                yield "one two three four five six seven eight nine ten"

        with patch.object(streaming, "PART_NONZEROS", 4000):
            self.stream("long/parts", texts=texts())
        # After the first part, 50 texts of 10 tokens with 8 codes each fill one.
        self.assertEqual(np.bincount(written).tolist(), [103, 50, 50, 50, 50, 50, 47])
        documents, codes = stored("long/parts")
        self.assertEqual(len(documents), 400)
        np.testing.assert_allclose(codes, np.tile(codes[:10], (400, 1)), atol=1e-5)

    def test_word_pieces_join_into_words(self):
        texts = vocabulary_of(self.tokenizer)
        ids = self.tokenizer.encode("Tokenizing words, again.", add_special_tokens=False)
        self.assertEqual([texts[token] for token in ids], [" token", "izing", " words", ",", " again", "."])

    def test_the_vocabulary_is_the_one_that_the_program_writes(self):
        Path("tiny.jsonl").write_text(json.dumps({"text": "the world " * 20}))
        of_characters = decoders.Sequence([decoders.Replace("\u2581", " "), decoders.ByteFallback()])
        for name, decoder in (("tiny-llama", decoders.ByteLevel()), ("tiny-mistral", of_characters)):
            model = ("--model.name", FIXTURES / name, "--corpus.path", "tiny.jsonl")
            sizes = ("--sae.hook", "blocks.0.hook_resid_post", "--sae.context-size", 16, "--train.latents", 64)
            command("train", *model, *sizes, "--out", f"{name}/sae")
            command("collect", *model, "--sae.name", f"{name}/sae", "--sae.check", "false", "--out", f"{name}/run")
            tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(FIXTURES / name / "tokenizer.json"))
            tokenizer.backend_tokenizer.decoder = decoder
            self.assertEqual(vocabulary_of(tokenizer), Activations(Path(name, "run")).vocabulary())

    def test_bad_input_is_named_and_leaves_no_folder(self):
        for changes, message in (
            ({"module": "gur"}, "no module 'gur'. The nearest names are gru"),
            ({"module": "twice"}, "'twice' 2 times"),
            ({"module": "pool"}, "no vector for each token"),
            ({"side": "left"}, "side is 'left'"),
            ({"encoder": lambda vectors: vectors.topk(2)}, "the encoder gave a topk"),
            ({"encoder": lambda vectors: vectors.T}, r"the encoder gave \[8, "),
            ({"encoder": lambda vectors: vectors / 0}, "not finite"),
            ({"tokenizer": self.tokenizer.backend_tokenizer}, "one of transformers"),
            ({"texts": "one text"}, "one string"),
            ({"texts": ["a", {"text": "b"}]}, "text 1 is a dict"),
            ({"texts": ["", " "]}, "no tokens"),
            ({"context_size": 513}, "allows 512"),
            ({"context_size": 2}, "2 special tokens"),
        ):
            with self.subTest(message), self.assertRaisesRegex((TypeError, ValueError), message):
                self.stream("refused/parts", **changes)
        self.assertEqual(list(Path("refused").iterdir()), [])
        self.assertRaisesRegex(FileExistsError, "not empty", self.stream, ".")


if __name__ == "__main__":
    unittest.main()
