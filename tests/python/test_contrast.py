"""`contrast` and `export documents` beside numpy and scipy, and their controls: test_contrast.py PROGRAM"""

import json
import random
import shutil
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
import scipy.stats
from collecting import FIXTURES, write_lines
from labelled import LAYERS, MODEL, RUN, TEXT, WORDS, Labelled, answer, read_activations
from planted import PROGRAM, mechgraph, rows_of

SAE = ("--sae.name", f"saes/{LAYERS[0]}", "--sae.check", "false", "--threads", 1)
SIDES = ("--label", "lang=de", "--against", "code", "--contrast.tokens", "20")


def peaks_of(documents, codes):
    return np.maximum.reduceat(codes, np.flatnonzero(np.r_[True, np.diff(documents) != 0]))


def numbers_of(file, key="feature"):
    return {
        int(row[key]): {name: float(cell) for name, cell in row.items() if name not in ("name", "words")}
        for row in rows_of(file)
    }


def write_fine_tune(folder, spread):
    """The tiny model, with noise on its MLPs' weights."""
    shutil.copytree(FIXTURES / "tiny-gpt2", folder)
    file = Path(folder, "model.safetensors")
    content = bytearray(file.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    for name, tensor in json.loads(content[8:start]).items():
        if name.endswith("mlp.c_proj.weight"):
            first, end = tensor["data_offsets"]
            weights = np.frombuffer(content, np.float32, (end - first) // 4, start + first)
            weights += spread * weights.std() * np.random.default_rng(0).standard_normal(len(weights), np.float32)
    file.write_bytes(content)


class Contrasts(Labelled):
    def collect(self, name, records, *fields):
        labels = [word for field in fields for word in ("--corpus.label-field", field)]
        mechgraph("collect", *SAE, "--corpus.path", write_lines(f"{name}.jsonl", records), *labels, "--out", name)
        return name

    def test_shares_rates_and_examples_are_those_of_the_activations(self):
        found = answer("contrast", RUN, *SIDES, "--out", "languages")
        is_early = np.arange(len(self.documents)) - np.searchsorted(self.documents, self.documents) < 20
        peaks = peaks_of(self.documents[is_early], self.codes[is_early])
        languages = np.array([record["lang"] for record in self.records])
        rows = numbers_of("languages/contrast.csv")
        self.assertEqual(sorted(rows), np.flatnonzero(peaks[np.isin(languages, ["de", "code"])].any(0)).tolist())
        for suffix, language in (("", "de"), ("_against", "code")):
            shares, rates = (
                (peaks[languages == language] > 0).mean(0),
                (self.codes[is_early & (self.languages == language)] > 0).mean(0),
            )
            np.testing.assert_allclose([row["share" + suffix] for row in rows.values()], shares[list(rows)], rtol=1e-5)
            np.testing.assert_allclose([row["rate" + suffix] for row in rows.values()], rates[list(rows)], rtol=1e-5)
            top = found["features"]["top" + suffix][0]
            for example in top["examples" + suffix]:
                self.assertEqual(example["activation"], peaks[self.documents[example["position"]], top["id"]])
            self.assertEqual({each["labels"]["lang"] for each in top["examples" + suffix]}, {language})
        families = numbers_of("languages/families.csv", "family")
        tested = [
            row
            for row in [*rows.values(), *families.values()]
            if not np.isnan([row["odds_ratio"], row["strong_odds_ratio"]]).all()
        ]
        expected = scipy.stats.false_discovery_control([row["p"] for row in tested])
        np.testing.assert_allclose([row["q"] for row in tested], expected, rtol=1e-4)
        self.assertEqual(
            sum(found[kind]["more"] + found[kind]["fewer"] for kind in ("features", "families")),
            (expected < 0.05).sum(),
        )
        self.assertEqual(found["features"]["shuffled"], 0)

        is_strong = peaks / np.maximum(self.codes.max(0), 1e-20) > 0.5
        for row in rows_of(f"{RUN}/families.csv"):
            fires = is_strong[languages == "de"][:, list(map(int, row["members"].split()))].any(1)
            self.assertAlmostEqual(
                families.get(int(row["family"]), {"strong_share": 0})["strong_share"], fires.mean(), 5
            )
        self.assertTrue(families)
        self.assertRegex(
            mechgraph("contrast", RUN, *SIDES[:4]), r"the power of 0% of their documents.*contrast.tokens \d+"
        )

    def test_documents_of_one_length_get_fishers_test(self):
        generator = random.Random(0)
        records = [
            {"input_ids": [generator.randrange(60, 90 + 20 * side) for _ in range(6)], "side": side}
            for side in [0] * 30 + [1] * 200
        ]
        answer("contrast", self.collect("even", records, "side"), "--label", "side=0", "--out", "fisher")
        peaks = peaks_of(*read_activations("even")[1:])
        for feature, row in numbers_of("fisher/contrast.csv").items():
            p = 1
            for prefix, level in (("", 0), ("strong_", peaks[:, feature].max() / 2)):
                table = [[own.sum(), (~own).sum()] for own in np.split(peaks[:, feature] > level, [30])]
                tails = [scipy.stats.fisher_exact(table, side) for side in ("less", "greater")]
                p = min(p, *(4 * tail.pvalue for tail in tails))
                np.testing.assert_allclose(row[prefix + "odds_ratio"], tails[0].statistic, rtol=1e-5)
            self.assertAlmostEqual(np.log(row["p"]), np.log(p), delta=0.25)

    def test_labels_that_hold_nothing_but_length_find_nothing(self):
        generator, words = random.Random(0), WORDS["de"] + WORDS["code"]
        records = [
            {"text": " ".join(generator.choices(words, k=int(2 * 25 ** generator.random())))} for _ in range(3000)
        ]
        for record in records:
            tokens = len(record["text"].encode())  # the tiny model's are bytes
            labels = {f"shuffled{i}": generator.random() < 0.1 + 0.2 * i for i in range(3)}
            labels |= {f"long{i}": generator.random() < tokens / 400 for i in range(3)} | {"longer": tokens > 70}
            record |= labels
        run = self.collect("null", records, *labels)
        found = [answer("contrast", run, "--label", f"{field}=true")["features"] for field in labels]
        self.assertLessEqual(sum(each["more"] + each["fewer"] > 0 for each in found), 1)
        self.assertTrue(all(each["tested"] > 20 for each in found[:-1]))

    def test_a_phrase_in_a_twentieth_of_one_side_is_found(self):
        generator = random.Random(0)
        texts = [" ".join(generator.choices(WORDS["de"], k=generator.randrange(2, 7))) for _ in range(3000)]
        records = [{"text": "QQQ " * (i % 40 == 0) + text, "side": i % 2} for i, text in enumerate(texts)]
        corpus = ("--corpus.path", write_lines("phrase.jsonl", records), "--threads", 1)
        mechgraph(
            "train",
            *MODEL,
            *corpus,
            "--sae.hook",
            LAYERS[0],
            "--train.latents",
            512,
            "--train.k",
            2,
            "--train.batch",
            256,
            "--out",
            "wide",
        )
        mechgraph(
            "collect",
            "--sae.name",
            "wide",
            "--sae.check",
            "false",
            *corpus,
            "--corpus.label-field",
            "side",
            "--out",
            "phrase",
        )
        top = answer("contrast", "phrase", "--label", "side=0")["features"]["top"][0]
        self.assertLess(top["q"], 0.01)
        mechgraph("export", "documents", "phrase", "--out", "phrase.npz")
        fires = scipy.sparse.load_npz("phrase.npz").toarray()[:, top["id"]] > 0
        has_phrase = np.array(["Q" in line for line in Path("phrase.jsonl").read_text().splitlines()])
        self.assertGreater(fires[has_phrase].mean(), 0.9)
        self.assertLess(fires[~has_phrase].mean(), 0.1)

    def test_a_fine_tune_passes_the_health_check_and_is_compared_in_pairs(self):
        write_fine_tune("tuned-model", 0.4)
        dictionary = ("--sae.name", f"saes/{LAYERS[0]}", *TEXT, "--threads", 1)
        own = answer("collect", *dictionary, "--out", "base")["explained_variance"]
        tuned = answer("collect", *dictionary, "--model.name", "tuned-model", "--out", "tuned")
        self.assertGreater(1 - tuned["explained_variance"], 1.3 * (1 - own))
        self.assertTrue(tuned["health"]["passed"])
        write_fine_tune("ruined-model", 10)
        self.assertIn(
            "fails the health check",
            self.refusal("collect", *dictionary, "--model.name", "ruined-model", "--out", "no"),
        )

        found = answer("contrast", "tuned", RUN, "--out", "change")
        self.assertTrue(found["paired"] and found["families"] and found["features"]["more"] > 0)
        self.assertEqual(found["features"]["shuffled"], 0)
        peaks = np.array([peaks_of(*read_activations(run)[1:]) for run in ("tuned", RUN)])
        for feature, row in numbers_of("change/contrast.csv").items():
            p = 1
            for prefix, level in (("", 0), ("strong_", peaks[..., feature].max() / 2)):
                after, before = peaks[..., feature] > level
                gained, changed = int((after & ~before).sum()), int((after != before).sum())
                p = min(p, 2 * scipy.stats.binomtest(gained, changed).pvalue) if changed else p
                self.assertAlmostEqual(row[prefix + "share"], after.mean(), 5)
            self.assertAlmostEqual(np.log(row["p"]), np.log(p), delta=0.25)
        self.assertFalse(answer("contrast", "tuned", self.collect("few", self.records[:100]))["paired"])

    def test_the_ranks_change_nothing_and_a_set_has_a_contrast_for_each_member(self):
        alone = answer("contrast", "set", *SIDES, "--out", "one")
        subprocess.run(
            ["mpirun", "-n", "3", PROGRAM, "contrast", "set", *SIDES, "--out", "three"], check=True, capture_output=True
        )
        self.assertEqual([member["name"] for member in alone["members"]], LAYERS)
        for name in ("contrast.csv", "families.csv", "summary.json"):
            self.assertEqual(*(Path(out, LAYERS[1], name).read_text() for out in ("one", "three")))

    def test_what_cannot_be_contrasted_is_named_and_nothing_is_lost(self):
        records = [{"text": f"die {i}", "all": "same", "few": int(i < 3)} for i in range(40)]
        run = self.collect("small", records, "all", "few")
        for arguments, cause in {
            (run, "--label", "all=same"): "every document has all=same",
            (run, "--label", "few=1"): '"few=1" has 3 documents',
            (run, "--label", "few=0", "--against", "same"): "37 documents are on both sides",
            (run, "--label", "few=2"): "few is one of 1, 0",
            (run, "--label", "few=0", "--against", "few=0"): "has 0 documents",
            (run,): "needs --label",
            (RUN, f"set/{LAYERS[1]}"): "different dictionaries",
            (RUN, RUN): "the very same activations",
            (RUN, "set"): "two sets with the same members",
            ("texts", "--label", "de"): "not a finished run",
        }.items():
            self.assertIn(cause, self.refusal("contrast", *arguments, "--out", "refused"))
            self.assertFalse(Path("refused").exists())
        mechgraph("contrast", RUN, *SIDES, "--out", "kept")
        self.assertIn("holds another contrast", self.refusal("contrast", RUN, "--label", "code", "--out", "kept"))
        self.assertIn("--force", self.refusal("contrast", RUN, *SIDES, "--out", f"set/{LAYERS[1]}"))
        shutil.copytree("kept", "copied", ignore=shutil.ignore_patterns(".*"))
        mechgraph("contrast", RUN, *SIDES, "--contrast.strong", 0.3, "--report.text", "false", "--out", "copied")
        self.assertNotIn('"before"', Path("copied/summary.json").read_text())

        shutil.copytree(RUN, "damaged")
        with h5py.File("damaged/activations/part-00000.h5", "r+") as file:
            file["values"][5] += 1
        self.assertIn("are damaged", self.refusal("contrast", "damaged", *SIDES))

    def test_exported_documents_are_pooled_activations_with_their_labels(self):
        starts = np.flatnonzero(np.r_[True, np.diff(self.documents) != 0])
        sums = np.add.reduceat(self.codes, starts)
        for pool, expected in {
            "max": peaks_of(self.documents, self.codes),
            "sum": sums,
            "mean": sums / np.bincount(self.documents)[:, None],
            "count": np.add.reduceat((self.codes > 0).astype(int), starts),
        }.items():
            mechgraph("export", "documents", RUN, "--pool", pool, "--out", f"{pool}.npz")
            matrix = scipy.sparse.load_npz(f"{pool}.npz")
            self.assertTrue(matrix.has_canonical_format)
            np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-5)
        with np.load("max.npz") as arrays:
            for key, name in (("label.lang", "lang"), ("label.file", "file"), ("document", "document")):
                self.assertEqual(arrays[key].tolist(), [record[name] for record in self.records])
        old = answer("export", "documents", FIXTURES / "version-1/run", "--out", "old.npz")
        self.assertEqual(scipy.sparse.load_npz("old.npz").shape, (old["documents"], old["features"]))


if __name__ == "__main__":
    unittest.main()
