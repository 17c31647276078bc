"""Sparse probes, sets of kinds of dictionary, and labels on words: test_probes.py PROGRAM"""

import csv
import gzip
import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from collecting import write_lines
from findings import labelled_texts, write_treebank
from labelled import LAYERS, MODEL, RUN, TEXT, Labelled, answer, read_activations
from planted import PROGRAM, mechgraph, rows_of

SET = ("--sae.name", "saes", "--sae.check", "false", "--threads", 1)
SAE = ("--sae.name", f"saes/{LAYERS[0]}", "--sae.check", "false", "--threads", 1)


def aucs(evaluation, task):
    return {
        (each["probe"], each["source"], each["k"]): each["auc"] for each in evaluation["probes"] if each["task"] == task
    }


class Probes(Labelled):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.texts = labelled_texts(900)
        Path("tasks").mkdir()
        write_lines("tasks/language.jsonl", cls.texts)
        write_lines("tasks/coin.jsonl", [{"text": row["prompt"], "label": row["coin"]} for row in labelled_texts(2400)])
        write_lines("tasks/years.jsonl", [row | {"target": i} for i, row in enumerate(cls.texts)])
        cls.found = answer("evaluate", *SET, "--probes", "tasks", "--run", "set", "--out", "probed")

    def test_a_real_label_is_found_and_a_coin_is_not(self):
        self.assertEqual([task["name"] for task in self.found["tasks"]], ["coin", "language"])
        self.assertRegex(self.found["skipped"][0], r"years.jsonl has \d+ different labels")
        language = aucs(self.found, "language")
        for key in (("features", LAYERS[0], 16), ("activations", LAYERS[1], None)):
            self.assertGreater(language[key], 0.75)
        self.assertGreater(language["words", "", None], 0.65)
        self.assertEqual(len(language), 2 * (3 + 1 + 1) + 1)
        for auc in aucs(self.found, "coin").values():
            self.assertAlmostEqual(auc, 0.5, delta=0.05)
        self.assertEqual(len(rows_of("probed/probes.csv")), 22)
        self.assertTrue(Path("probed/report/figures/evaluation-probes.svg").exists())

    def test_a_probe_reads_the_last_tokens_codes_and_names_its_features(self):
        # Each class has 450 texts, and all but 50 of them are trained on.
        records = [{"text": row["prompt"]} for row in self.texts]
        mechgraph("collect", *SAE, "--corpus.path", write_lines("same.jsonl", records), "--out", "same")
        _, documents, codes = read_activations("same")
        last = codes[np.r_[np.diff(documents) != 0, True]]
        differences = np.abs(last[::2].mean(0) - last[1::2].mean(0)) / (
            last.sum(0) / np.maximum((last > 0).sum(0), 1) + 1e-9
        )
        probe = next(
            each
            for each in self.found["probes"]
            if (each["task"], each["source"], each["k"]) == ("language", LAYERS[0], 4)
        )
        self.assertIn(differences.argmax(), probe["features"][:2])
        names = {int(row["feature"]): row["name"] for row in rows_of(f"{RUN}/features.csv")}
        self.assertEqual(probe["names"], [names[feature].removeprefix("'") for feature in probe["features"]])

    def test_copies_of_training_texts_do_not_count(self):
        coins = [{"text": row["prompt"], "label": row["coin"]} for row in labelled_texts(1200)]
        found = answer("evaluate", *SAE, "--probes", write_lines("copied.jsonl", coins[:200] * 8 + coins))
        words = next(each for each in found["probes"] if each["probe"] == "words")
        self.assertGreater(found["tasks"][0]["copies"], 800)
        self.assertAlmostEqual(words["auc"], 0.5, delta=0.07)
        self.assertGreater(words["auc_with_copies"], words["auc"] + 0.03)

    def test_any_form_of_a_file_and_any_ranks_give_the_same(self):
        Path("saved").mkdir()
        with gzip.open("saved/Language.CSV.gz", "wt", encoding="utf-8-sig", newline="") as file:
            rows = [
                [" " + row["target"].upper() if i % 3 else row["target"], row["prompt"]]
                for i, row in enumerate(self.texts)
            ]
            csv.writer(file, delimiter=";").writerows(
                [
                    ["My texts"],
                    [],
                    ["Label", "Prompt"],
                    *rows,
                    [],
                    ["", "unlabelled"],
                    ["NaN", "also"],
                    ["dee", "mistyped"],
                ]
            )
        for key, auc in aucs(answer("evaluate", *SET, "--probes", "saved"), "Language").items():
            if key[0] != "shuffled":
                self.assertEqual(auc, aucs(self.found, "language")[key])
        command = ["mpirun", "-n", 2, PROGRAM, "evaluate", *SET, "--probes", "tasks", "--run", "set", "--json"]
        on_two = json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)
        self.assertEqual(on_two["probes"], self.found["probes"])

    def test_several_labels_give_a_task_each_and_bad_files_are_named(self):
        three = [row | {"target": "abc"[i % 3]} for i, row in enumerate(self.texts[:150])]
        found = answer("evaluate", *SAE, "--probes", write_lines("three.jsonl", three), "--probes.k", 2)
        self.assertEqual([task["name"] for task in found["tasks"]], ["three: a", "three: b", "three: c"])
        for cause, rows in {
            "only one label, de": self.texts[::2],
            "no label that 20 different texts have": self.texts[:30],
            "has no labels": [{"text": "a"}],
        }.items():
            for dry in ((), ("--dry-run",)):
                self.assertIn(cause, self.refusal("evaluate", *SAE, "--probes", write_lines("bad.jsonl", rows), *dry))
        self.assertIn(
            "other dictionaries or texts", self.refusal("evaluate", *SAE, "--probes", "tasks", "--out", "probed")
        )
        self.assertIn(
            "another dictionary", self.refusal("evaluate", *SAE, "--probes", "tasks", "--run", f"set/{LAYERS[1]}")
        )
        Path("run.ini").write_text(f"out = {RUN}\nforce = true\n")
        self.assertNotIn("report", answer("evaluate", *SAE, "--config", "run.ini", "--probes", "tasks/language.jsonl"))

    def test_a_grid_of_kinds_shares_a_pass_and_each_member_is_as_it_would_be_alone(self):
        training = (*MODEL, *TEXT, "--sae.hook", LAYERS[0], "--train.batch", 128, "--train.passes", 3, "--threads", 1)
        grid = answer(
            "train",
            *training,
            "--train.kind",
            "topk,batchtopk,matryoshka",
            "--train.k",
            "4,8",
            "--train.latents",
            96,
            "--out",
            "grid",
        )
        names = [f"{kind}-k{k}" for kind in ("topk", "batchtopk", "matryoshka") for k in (4, 8)]
        self.assertEqual([member["name"] for member in grid["members"]], names)
        for member in grid["members"]:
            self.assertAlmostEqual(member["l0"], int(member["name"][-1]), delta=0.6)
            self.assertGreater(member["explained_variance"], 0.3)
        mechgraph(
            "train", *training, "--train.kind", "matryoshka", "--train.k", 8, "--train.latents", 96, "--out", "alone"
        )
        self.assertEqual(
            *(Path(each, "sae_weights.safetensors").read_bytes() for each in ("alone", "grid/matryoshka-k8"))
        )
        shown = mechgraph(
            "evaluate",
            "--sae.name",
            "grid",
            "--sae.check",
            "false",
            *TEXT,
            "--probes",
            "tasks/language.jsonl",
            "--threads",
            1,
        )
        self.assertRegex(shown, r"dictionary +\| L0 +\| explained variance \| KL +\| AUC, 1 feature")
        self.assertIn(
            "one number or several", self.refusal("train", *training, "--train.latents", "16,384", "--out", "no")
        )


class WordLabels(Labelled):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.written = write_treebank("words.conllu")
        training = ("--train.latents", 256, "--train.k", 12, "--train.batch", 128, "--train.passes", 6, "--threads", 1)
        mechgraph("train", *MODEL, "--sae.hook", LAYERS[0], "--corpus.path", "words.conllu", *training, "--out", "sae")
        cls.mapping = (
            "--sae.name",
            "sae",
            "--sae.check",
            "false",
            "--kernel.type",
            "role",
            "--family.resamples",
            3,
            "--threads",
            1,
        )
        mechgraph("run", *cls.mapping, "--corpus.path", "words.conllu", "--out", "tagged")
        cls.study = answer("study", "tagged", "labels", "--kernel.type", "role", "--threads", 1)["labels"]

    def test_labels_and_figures_are_those_of_the_treebank(self):
        tokens, documents, codes = read_activations("tagged")
        spelled = [
            re.sub(rb"<0x(..)>", lambda match: bytes.fromhex(match[1].decode()), text.encode())
            for text in self.vocabulary
        ]
        tags = []
        for number, words in enumerate(self.written):
            pieces = [spelled[token] for token in tokens[documents == number]]
            self.assertEqual(b"".join(pieces).decode(), "".join(word for word, _ in words).rstrip())
            by_byte = [tag for word, tag in words for _ in word.encode()]
            tags += [
                by_byte[end - 1] if piece.strip() else ""
                for piece, end in zip(pieces, np.cumsum(list(map(len, pieces))), strict=True)
            ]
        sums = {tag: codes[np.array(tags) == tag].sum(0) for tag in set(tags) - {""}}
        with h5py.File("tagged/maps/role.h5") as file:
            mapped, neighbors = file["feature_ids"][:].tolist(), file["neighbors"][:, :5].tolist()
        is_common = (codes > 0).sum(0) >= 10
        labels = {
            f: tag for f in mapped for tag, own in sums.items() if is_common[f] and own[f] > codes[:, f].sum() / 2
        }
        self.assertEqual({each["feature"]: each["label"] for each in self.study["labelled"]}, labels)

        pairs = [
            labels[f] == labels[other]
            for f, near in zip(mapped, neighbors, strict=True)
            for other in near
            if f in labels and other in labels
        ]
        role = self.study["kernels"]["role"]
        self.assertAlmostEqual(role["neighbors"]["estimate"], np.mean(pairs))
        self.assertGreater(role["neighbors"]["low"], role["neighbors"]["chance"])
        self.assertAlmostEqual(role["families_ami"]["chance"], 0, delta=0.01)
        self.assertEqual(self.study["order"], ["wl-binned", "role"])

    def test_a_run_on_other_text_is_scored_on_a_treebank_in_any_form(self):
        clean = Path("words.conllu").read_text()
        Path("saved.txt").write_text(clean.replace("\n\n", "\n\n\n").replace("\n", "\r\n"), "utf-8-sig", newline="")
        records = [{"text": "".join(word for word, _ in words).rstrip()} for words in self.written[:100]]
        mechgraph("run", *self.mapping, "--corpus.path", write_lines("plain.jsonl", records), "--out", "plain")
        self.assertIn("--labels.path", self.refusal("study", "plain", "labels"))
        study = answer(
            "study", "plain", "labels", "--labels.path", "saved.txt", "--kernel.type", "role", "--threads", 1
        )["labels"]
        self.assertEqual(study["tokens"], self.study["tokens"])
        self.assertEqual(study["labelled"], [each for each in self.study["labelled"] if each in study["labelled"]])

    def test_what_has_no_labels_is_named(self):
        shutil.copytree("tagged", "again")
        self.assertIn("only the label Sing", self.refusal("study", "again", "labels", "--labels.field", "number"))
        self.assertIn("no label in the field xpos", self.refusal("study", "again", "labels", "--labels.field", "xpos"))
        Path("short.conllu").write_text("# newdoc\n1\tword\tNOUN\n")
        self.assertIn("short.conllu, line 2", self.refusal("study", "again", "labels", "--labels.path", "short.conllu"))

    def test_words_that_are_written_together_are_read_as_written(self):
        rows = ["1-2 du", "1 de", "2 le", "2.1 unsaid", "3-4 don't", "3 do", "4 n't", "5 go"]
        Path("joined.conllu").write_text(
            2 * ("".join("\t".join([*row.split(), *"________"]) + "\n" for row in rows) + "\n")
        )
        mechgraph("collect", *SAE, "--corpus.path", "joined.conllu", "--out", "joined")
        tokens, documents, _ = read_activations("joined")
        self.assertEqual("".join(self.vocabulary[token] for token in tokens[documents == 1]), "du don't go")


if __name__ == "__main__":
    unittest.main()
