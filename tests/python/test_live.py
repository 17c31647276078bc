"""A live model in Python, on tiny models and beside transformers on real ones: test_live.py PROGRAM"""

import os
import signal
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

import mechgraph
import numpy as np
import pandas as pd
import torch
from explained import NAME, make_attributed
from labelled import MODEL, TRAINING
from mechgraph.files import open_hdf5
from planted import PROGRAM
from planted import mechgraph as command
from safetensors.torch import load_file
from scratch import InScratch
from transformers import AutoModelForCausalLM, AutoTokenizer

MEMBER = "blocks.1.mlp.hook_in"
os.environ["MECHGRAPH"] = PROGRAM


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


class Tiny(InScratch):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        make_attributed()
        cls.model = cls.enterClassContext(mechgraph.open("mapped").live(threads=1))

    def test_a_probe_is_that_of_the_command(self):
        texts = ["die Straße", None, "", "設定 x = 1"]
        pd.DataFrame({"text": texts}).to_json("rows.jsonl", orient="records", lines=True)
        expected = mechgraph.read_answer(command("probe", "mapped", "--file", "rows.jsonl", "--json", "--threads", 1))
        found = self.model.probe(pd.Series(texts))
        for column in ("run", "row", "id", "text", "feature", "value", "family", "name"):
            self.assertEqual(found[column].dropna().tolist(), expected[column].dropna().tolist(), column)
        codes, tokens = self.model.activations(texts, MEMBER), self.model.tokens(texts, MEMBER)
        own = found[found["run"] == MEMBER]
        rows = tokens.reset_index().merge(own, on=["row", "position"])
        np.testing.assert_array_equal(codes.toarray()[rows["index"], rows["feature"]], rows["value"])
        self.assertEqual((codes.shape, codes.nnz), ((len(tokens), 96), len(own)))
        self.assertEqual(set(self.model.lens("die Straße")["lens"]), {"logit", "model"})

    def test_names_follow_the_runs_files(self):
        feature = self.model.probe("die", MEMBER)["feature"][0]
        self.model.rename("mine", MEMBER, feature=feature)
        self.assertEqual(self.model.probe("die", MEMBER)["name"][0], "mine")
        command("rename", f"mapped/{MEMBER}", "--feature", feature, "theirs")
        self.assertEqual(self.model.probe("die", MEMBER)["name"][0], "theirs")

    def test_features_of_two_members_are_steered_as_the_command_does(self):
        features = [
            f"{run}:{rows['feature'].iloc[0]}" for run, rows in mechgraph.open("mapped").features.groupby("run")
        ]
        command("steer", "mapped", "die", "--feature", *features, "--set", 2, "--threads", 1, "--out", "steered")
        found = self.model.steer("die", feature=features, set=2)
        pd.testing.assert_frame_equal(found, mechgraph.open("steered"))
        self.assertEqual(len(found.attrs["steered"]), 2)

    def test_a_graph_is_traced_and_regrouped_and_shows_itself(self):
        graph = self.model.attribute("/die <b>Straße", groups=6, prune_nodes=0.99)
        self.assertEqual(
            graph.groups["members"].tolist(), mechgraph.open("graphs")[graph.slug].groups["members"].tolist()
        )
        shown = self.model.regroup(graph, group=2, name=NAME)._repr_html_()
        self.assertIn("&lt;/script&gt;", shown)
        self.assertNotIn("<b>", shown)
        with mechgraph.open("graphs").live() as other:
            self.assertEqual(len(other.regroup(merge=[0, 1]).groups), 5)
            self.assertRaisesRegex(ValueError, "open a run", other.probe, "die")

    def test_errors_are_exceptions_and_the_model_goes_on(self):
        self.assertRaisesRegex(ValueError, "no feature 96", self.model.steer, "die", MEMBER, feature=96)
        self.assertRaisesRegex(ValueError, "strength", self.model.steer, "die", MEMBER, feature=1, strenght=2)
        self.assertRaisesRegex(ValueError, "member=", self.model.activations, "die")
        self.assertRaisesRegex(ValueError, "threads", mechgraph.open("mapped").live, threads=0)
        self.assertRaisesRegex(FileNotFoundError, "./dev install", mechgraph.open("mapped").live, "./absent")
        self.assertGreater(len(self.model.probe("die")), 0)
        with mechgraph.open("mapped").live() as other:
            os.kill(other.pid, signal.SIGKILL)
            self.assertRaisesRegex(RuntimeError, "has ended", other.probe, "die")
        self.assertRaisesRegex(RuntimeError, "closed", other.probe, "die")

    def test_ctrl_c_stops_a_call(self):
        before = self.model.probe("die")
        # A shell starts its background jobs with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        with self.assertRaises(KeyboardInterrupt):
            self.model.steer(["die"] * 900, MEMBER, family=0, strength=1, samples=300)
        pd.testing.assert_frame_equal(self.model.probe("die"), before)

    def test_the_child_ends_with_a_parent_that_is_killed_during_a_call(self):
        script = (
            "import mechgraph; model = mechgraph.open('mapped').live(threads=1); print(model.pid, flush=True);"
            f"model.steer(['die'] * 900, '{MEMBER}', family=0, strength=1, samples=300)"
        )
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
            child = int(parent.stdout.readline())
            time.sleep(0.5)
            parent.kill()
        for _ in range(200):
            time.sleep(0.1 * is_running(child))
        self.assertFalse(is_running(child))


class Real(InScratch):
    def check(self, name, block, prompt, **options):
        """Greedy text and its loss are those of transformers with a hook."""
        common = ("--corpus.synthetic", "mixed", "--corpus.max-tokens", 3000, "--precision", "fp32", "--force")
        recipe = ("--model.name", name, "--sae.hook", "blocks.1.hook_resid_post", "--sae.context-size", 64)
        command("train", *recipe, *common, "--train.latents", 64, "--train.loss-tokens", 0, "--out", "sae")
        command("run", "--sae.name", "sae", *common, "--sae.check", "false", "--family.resamples", 0, "--out", "run")
        run = mechgraph.open("run")
        feature = run.features.query("not high_norm")["feature"].iloc[0]
        with run.live() as live:
            found = live.steer(prompt, feature=feature, strength=2, temperature=0, tokens=16, **options)
            first = live.tokens(prompt, **options)["id"].tolist()
        with open_hdf5(Path("run/profiles.h5")) as file:
            vector = 2 * float(file["highest"][feature]) * load_file("sae/sae_weights.safetensors")["W_dec"][feature]

        tokenizer, model = (
            AutoTokenizer.from_pretrained(name),
            AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32),
        )
        ids = [tokenizer.bos_token_id, *tokenizer.encode(prompt)]
        if options:
            ids = tokenizer.apply_chat_template([{"role": "user", "content": prompt}], add_generation_prompt=True)[
                "input_ids"
            ]
        self.assertEqual(first[-len(ids) + 1 :], ids[1:])

        def written():
            return model.generate(torch.tensor([ids]), do_sample=False, max_new_tokens=16)[0, len(ids) :].tolist()

        def push(_module, _inputs, stream):
            stream[:, int(stream.shape[1] > 1) :] += vector

        plain = written()
        with model.get_submodule(block).register_forward_hook(push):
            steered = written()
        self.assertNotEqual(plain, steered)
        self.assertEqual(found["ids"][:2].tolist(), [plain, steered])
        loss = model(torch.tensor([ids + steered]), labels=torch.tensor([[-100] * len(ids) + steered])).loss
        self.assertAlmostEqual(found["loss"][1], loss.item(), 3)
        return found

    def test_a_lens_reads_a_stream_to_first_order_around_its_mean(self):
        common = ("--corpus.sample", 3000, "--precision", "fp32")
        command("train", *MODEL, "--sae.hook", "h.0", *TRAINING, *common, "--out", "tiny-sae")
        command("run", "--sae.name", "tiny-sae", "--sae.check", "false", *common, "--out", "tiny")
        command("lens", "tiny", "--lens.texts", 3)
        with mechgraph.open("tiny").live() as live, open_hdf5(Path("tiny/lens.h5")) as file:
            found = live.lens("a b c", top=1).query("block == 0")
            ids = torch.tensor([[0, *live.tokens("a b c")["id"]]])
            names = ("blocks.0.hook_resid_post", "blocks.0.hook_resid_post.centre", "last.centre")
            jacobian, centre, last = (torch.tensor(file[name][:]) for name in names)
        model = AutoModelForCausalLM.from_pretrained(MODEL[1])
        stream = model(ids, output_hidden_states=True).hidden_states[1][0, 1:]
        expected = model.lm_head(model.transformer.ln_f(last + (stream - centre) @ jacobian.T)).softmax(1).max(1)
        self.assertEqual(found["predicted_id"].tolist(), expected.indices.tolist())
        np.testing.assert_allclose(found["probability"], expected.values.detach(), rtol=1e-3)
        self.assertEqual(mechgraph.open("tiny").lens["better"].sum(), 1)

    def test_gpt2(self):
        self.check("openai-community/gpt2", "transformer.h.1", "The weather today is")
        with mechgraph.open("run").live(memory="300MB") as live:
            self.assertRaisesRegex(
                ValueError, "whole model", live.steer, "The", feature=live.probe("The")["feature"][0]
            )

    def test_a_chat_ends_with_its_turn(self):
        found = self.check(
            "HuggingFaceTB/SmolLM2-135M-Instruct", "model.layers.1", "What is the capital of France?", chat=True
        )
        self.assertTrue(found["text"][0].endswith("<|im_end|>"), found["text"][0])


if __name__ == "__main__":
    unittest.main()
