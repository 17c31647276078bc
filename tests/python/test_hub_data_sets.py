"""Corpora by their id on the hub, against a mock of it: test_hub_data_sets.py PROGRAM"""

import json
import shutil
import unittest
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from collecting import FIXTURES, TINY, Collecting, stored
from mock_hub import MockHub

CARD = b"""---
configs:
- config_name: english
  data_files:
  - split: train
    path: en/part-*
  - split: test
    path: en/other.parquet
- config_name: german
  data_files: ["de/*.jsonl"]
---
A card.
"""


def parquet(token, rows=1):
    """Rows of 100 ids, all `token`."""
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"input_ids": [[token] * 100] * rows}), sink)
    return sink.getvalue().to_pybytes()


class HubDataSets(Collecting):
    def setUp(self):
        super().setUp()
        self.hub = self.enterContext(MockHub())
        self.environment.update(
            HF_ENDPOINT=self.hub.url, HF_HUB_CACHE="cache", HF_HUB_OFFLINE="0", no_proxy="127.0.0.1"
        )
        self.shards = {f"data/train-0000{i}-of-00005.parquet": parquet(10 + i, 10) for i in range(5)}
        others = {"README.md": b"A card.", ".gitattributes": b"", "data/test-00000-of-00001.parquet": parquet(20)}
        self.commit = self.hub.push("a/b", self.shards | others)

    def tokens_of(self, address, *options):
        self.collect(address, *options)
        return sorted({document[0] for document in stored("out")[0]})

    def test_only_the_files_that_the_budget_needs_are_fetched_into_the_standard_cache(self):
        for budget, files in ((1000, 1), (1001, 2), (10**6, 5)):
            summary = self.collect("hf://datasets/a/b", "--corpus.max-tokens", budget)
            self.assertEqual(summary["tokens"], min(budget, 5000))
            self.assertEqual(self.hub.downloads, ["README.md", *list(self.shards)[:files]])
        for name, content in self.shards.items():
            self.assertEqual(Path("cache/datasets--a--b/snapshots", self.commit, name).read_bytes(), content)
        self.assertEqual(Path("cache/datasets--a--b/refs/main").read_text(), self.commit)

    def test_a_pattern_chooses_among_a_repositorys_dictionaries_and_then_works_offline(self):
        folders = ("layer_10/wide", "layer_2/wide", "layer_2/narrow")
        self.hub.push("a/saes", {f"{f}/{p.name}": p.read_bytes() for f in folders for p in Path("sae").iterdir()})
        options = (*TINY[:2], "--sae.name", "a/saes/layer_*/wide")
        fetched = self.result("fetch", *options)["members"]
        self.assertEqual([member["name"] for member in fetched], ["layer_2/wide", "layer_10/wide"])
        self.assertFalse(any("narrow" in name for name in self.hub.downloads))
        self.environment["HF_HUB_OFFLINE"], self.hub.requests = "1", 0
        Path("a.txt").write_text("Some text.")
        self.collect("a.txt", source=(*options, "--sae.check", "false"))
        self.assertEqual((stored("out/layer_10/wide"), self.hub.requests), (stored("out/layer_2/wide"), 0))

    def test_a_config_of_circuit_tracer_is_a_set_with_or_without_a_list(self):
        config = (FIXTURES / "current/tracer/config.yaml").read_text()
        weights = (FIXTURES / "current/tracer/layer_1.safetensors").read_bytes()
        files = {f"set/layer_{layer}.safetensors": weights for layer in range(2)}
        self.hub.push("a/own", files | {"set/config.yaml": config.encode()})
        listed = json.dumps(json.loads(config) | {"transcoders": [f"hf://a/own/{name}" for name in files]})
        self.hub.push("a/list", {"config.yaml": listed.encode()})
        for offline, name in (("0", "a/list/layer_*"), ("0", "a/own/set"), ("1", "a/own/set"), ("1", "a/list")):
            self.environment["HF_HUB_OFFLINE"] = offline
            members = self.result("fetch", *TINY[:2], "--sae.name", name)["members"]
            self.assertEqual([member["name"] for member in members], ["layer_0.safetensors", "layer_1.safetensors"])

    def test_an_adapter_finds_its_base_model_and_then_needs_no_request(self):
        files = {path.name: path.read_bytes() for path in (FIXTURES / "adapters/conv1d").iterdir()}
        files["adapter_config.json"] = files["adapter_config.json"].replace(b"tiny-gpt2", b"a/base")
        self.hub.push("a/lora", files)
        self.hub.push("a/base", {path.name: path.read_bytes() for path in (FIXTURES / "tiny-gpt2").iterdir()})
        Path("a.txt").write_text("Some text.")

        def checksum(model):
            return self.collect("a.txt", source=("--model.name", model, *TINY[2:]))["activations_checksum"]

        first, self.hub.requests = checksum("a/lora"), 0
        self.assertEqual(checksum("a/lora"), first)
        self.assertNotEqual(checksum("a/base"), first)
        self.assertEqual(self.hub.requests, 0)

    def test_ids_of_another_tokenizer_are_refused_before_they_are_downloaded(self):
        self.hub.push("a/model", {"tokenizer.json": (FIXTURES / "tiny-gemma2/tokenizer.json").read_bytes()})
        self.hub.push("a/ids", self.shards | {"sae_lens.json": b'{"tokenizer_name": "a/model"}'})
        self.assertIn("of the tokenizer a/model", self.refusal("hf://datasets/a/ids"))
        self.assertEqual(self.hub.downloads, ["sae_lens.json", "tokenizer.json"])

    def test_two_ranks_fetch_each_file_once_and_give_the_same_run(self):
        budget = ("--corpus.max-tokens", 2500)
        two = self.collect("hf://datasets/a/b", *budget, before=("mpirun", "-n", "2"))
        self.assertEqual(len(self.hub.downloads), 4)
        one = self.collect("hf://datasets/a/b", *budget)
        self.assertEqual((two["inputs"], two["activations_checksum"]), (one["inputs"], one["activations_checksum"]))

    def test_a_path_is_a_file_a_pattern_a_subset_or_a_folder(self):
        files = {"en/part-1.parquet": parquet(1), "en/other.parquet": parquet(2), "de/a b.jsonl": b"[3, 3]"}
        self.hub.push("a/c", {"README.md": CARD, **files})
        self.hub.push("a/c", {"default/train/0000.parquet": parquet(4)}, "refs/convert/parquet")
        for path, tokens in {
            "a/b/data": [10, 11, 12, 13, 14],
            "a/b/data/test-*": [20],
            "a/c/english": [1],
            "a/c/german": [3],
            "a/c/en/other.parquet": [2],
            "a/c/**/*.parquet": [1, 2],
            "a/c@~parquet": [4],
        }.items():
            self.assertEqual(self.tokens_of(f"hf://datasets/{path}"), tokens, path)
        self.assertEqual(
            self.collect("hf://datasets/a/c/english", "--corpus.path", "hf://datasets/a/c/en")["tokens"], 200
        )
        for address, cause in {
            "hf://datasets/a/c": "several subsets: english, german",
            "hf://datasets/a/c/fr": "names no file of data",
            "hf://datasets/a/c@absent": "no such branch",
            "hf://datasets/a/absent": "no such repository",
            "hf://a/c": "Write hf://datasets/OWNER/NAME",
        }.items():
            self.assertIn(cause, self.refusal(address))

    def test_a_config_repeats_its_run_after_the_branch_has_moved(self):
        first = self.collect("hf://datasets/a/b", "--corpus.max-tokens", 500)
        self.hub.push("a/b", {"train.parquet": parquet(30)})
        shutil.rmtree("cache")
        again = self.result("collect", "--config", "out/config.ini", "--out", "again")
        self.assertEqual(again["activations_checksum"], first["activations_checksum"])
        self.assertEqual(self.tokens_of("hf://datasets/a/b"), [30])

    def test_a_sweep_takes_addresses(self):
        corpora = ("--vary.corpus.path", "hf://datasets/a/b,hf://datasets/a/b/data/test-*")
        self.result("sweep", "collect", *TINY, *corpora, "--corpus.max-tokens", 150, "--out", "grid")
        self.assertEqual(sorted(stored(folder)[0][0][0] for folder in Path("grid/collections").iterdir()), [10, 20])

    def test_a_dry_run_downloads_neither_weights_nor_data(self):
        weights = 0
        for name, folder in (("a/model", FIXTURES / "tiny-gpt2"), ("a/sae", Path("sae"))):
            files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
            weights += len(files.get("model.safetensors") or files["sae_weights.safetensors"])
            self.hub.push(name, files)
        job = ("collect", "--model.name", "a/model", "--sae.name", "a/sae", "--sae.check", "false", "--out", "job")
        job += ("--corpus.path", "hf://datasets/a/b")
        plan = self.result(*job, "--dry-run")
        self.assertEqual([name for name in self.hub.downloads if not name.endswith((".json", ".md"))], [])
        self.assertEqual(plan["download_bytes"], weights + sum(map(len, self.shards.values())))
        self.assertEqual(plan["warnings"], [])
        # The job then gets them, and its folder is found to be done.
        self.result(*job)
        plan = self.result(*job, "--dry-run")
        self.assertEqual((plan["download_bytes"], plan["stages"]), (0, []))

    def test_fetch_and_submit_prepare_for_nodes_without_a_network(self):
        corpus = ("hf://datasets/a/b", "--corpus.max-tokens", 1500)
        Path("site.ini").touch()
        for command in (("fetch",), ("submit", "--site", "site.ini", "--dry-run", "--", "run", "--out", "job")):
            self.environment["HF_HUB_OFFLINE"] = "1"
            shutil.rmtree("cache", ignore_errors=True)
            self.assertIn("mechgraph fetch", self.refusal(*corpus))
            self.environment["HF_HUB_OFFLINE"] = "0"
            ending = self.call(*command, *TINY, "--corpus.path", *corpus)
            self.assertEqual(ending.returncode, 0, ending.stderr)
            self.environment["HF_HUB_OFFLINE"], self.hub.requests = "1", 0
            self.assertEqual((self.tokens_of(*corpus), self.hub.requests), ([10, 11], 0))
            self.assertIn("train-00002", self.refusal(corpus[0]))


if __name__ == "__main__":
    unittest.main()
