"""The installed Python package reads what the commands print: test_package.py PROGRAM"""

import json
import shutil
import time
import unittest
from pathlib import Path

import mechgraph
import numpy as np
import scipy.sparse
from collecting import FIXTURES, write_lines
from explained import EDGES, FIRST_MLP, NAME, make_attributed, make_explained
from findings import labelled_texts
from labelled import LAYERS, RUN, STORED, TEXT, Labelled, answer, swapped
from planted import make_run, planted_documents, rows_of, shuffled
from planted import mechgraph as command


class Package(Labelled):
    def test_a_feature_is_what_show_says(self):
        run = mechgraph.open(RUN)
        self.assertEqual(run.features["feature"].tolist(), self.mapped)
        for feature in self.mapped[::20]:
            shown = answer("show", RUN, feature, "--neighbors", 15)
            self.assertEqual(run.features.loc[feature, "family_name"], shown["family"]["name"])
            self.assertEqual(run.fires_on(feature).to_dict("records"), shown["fires_on"])
            self.assertEqual(run.intervals(feature)["count"].tolist(), [i["count"] for i in shown["intervals"]][::-1])
            contexts = shown["contexts"] + [each for interval in shown["intervals"] for each in interval["contexts"]]
            for key in ("position", "before", "at", "after", "activations", "file", "document"):
                self.assertEqual(run.contexts(feature)[key].tolist(), [context[key] for context in contexts], key)
            self.assertEqual(run.contexts(feature)["lang"].tolist(), [each["labels"]["lang"] for each in contexts])
            for key in ("feature", "similarity", "correlation", "decoder_cosine"):
                self.assertEqual(run.neighbors(feature)[key].tolist(), [near[key] for near in shown["neighbors"]])
            logits = run.logits[run.logits["feature"] == feature][["id", "text", "value"]]
            self.assertEqual(logits.to_dict("records"), shown["logits"]["top"] + shown["logits"]["bottom"])
            labels = run.labels[run.labels["feature"] == feature]
            np.testing.assert_allclose(labels["lift"], [label["lift"] for label in shown["labels"]], rtol=1e-6)
        self.assertRaisesRegex(KeyError, "go from 0 to 95", run.contexts, 96)

    def test_documents_are_those_that_the_command_exports(self):
        for pool in ("max", "sum", "mean", "count"):
            command("export", "documents", RUN, "--pool", pool, "--out", f"{pool}.npz")
            matrix, table = mechgraph.open(RUN).documents(pool)
            np.testing.assert_allclose(matrix.toarray(), scipy.sparse.load_npz(f"{pool}.npz").toarray(), rtol=1e-5)
        keys = ["document", "file", "lang"]
        self.assertEqual(table[keys].to_dict("records"), [{key: row[key] for key in keys} for row in self.records])
        self.assertRaisesRegex(ValueError, "max, sum, mean or count", mechgraph.open(RUN).documents, "median")

    def test_contrasts_and_probes_are_tables(self):
        found = answer("contrast", RUN, "--label", "=ja<b>", "--contrast.tokens", 20, "--out", "difference")
        contrast, first = mechgraph.open("difference"), found["features"]["top"][0]
        self.assertEqual(contrast.features.index[0], first["id"])
        self.assertAlmostEqual(contrast.features.loc[first["id"], "share"], first["share"], 5)
        self.assertEqual(contrast.examples.loc[0, ["side", "at"]].tolist(), ["lang==ja<b>", first["examples"][0]["at"]])
        self.assertEqual(contrast.families.index[0], int(rows_of("difference/families.csv")[0]["family"]))

        probing = (
            "evaluate",
            "--sae.name",
            "saes",
            "--sae.check",
            "false",
            "--probes",
            write_lines("task.jsonl", labelled_texts(300)),
        )
        printed = command(*probing, *TEXT, "--out", "probed", "--json")
        evaluation = mechgraph.open("probed")
        self.assertTrue(evaluation.probes.equals(mechgraph.read_answer(printed)))
        self.assertEqual(evaluation.members["auc_4"].tolist(), evaluation.probes.query("k == 4")["auc"].tolist())
        self.assertEqual(evaluation.members.index.tolist(), LAYERS)
        self.assertGreater(evaluation.members["spliced_kl"].min(), 0)

    def test_stored_patching_opens(self):
        maps = mechgraph.open(FIXTURES / "version-2-faithful/patching")
        self.assertEqual(maps.nodes.columns.tolist(), ["0", "1", "2", "3", "mlp"])
        patches = maps.patches.set_index("node")
        self.assertAlmostEqual(patches.loc["a1.h2", "share"], maps.nodes.loc[1, "2"], 5)
        np.testing.assert_allclose(patches.query("site == 'stream'")["share"], maps.stream.to_numpy().ravel(), 1e-5)

    def test_stored_findings_open(self):
        stored = FIXTURES / "version-2-findings"
        self.assertEqual(
            len(mechgraph.open(stored / "contrast").features), len(rows_of(stored / "contrast/contrast.csv"))
        )
        self.assertEqual(mechgraph.open(stored / "evaluation").tasks["name"].tolist(), ["task"])
        self.assertEqual(
            scipy.sparse.load_npz(stored / "documents.npz").shape[0],
            len(np.load(stored / "documents.npz")["label.file"]),
        )
        run = mechgraph.open(stored / "treebank")
        self.assertEqual(run.label_scores["kernel"].unique().tolist(), ["wl-binned", "role"])
        self.assertIn("NOUN", run.word_labels["label"].tolist())
        self.assertRaisesRegex(FileNotFoundError, "no study labels", lambda: mechgraph.open(RUN).label_scores)

    def test_activations_are_read_only_when_asked_for(self):
        run = mechgraph.open(RUN)
        for documents in (slice(100), [7, 250, 8], 5):
            numbers = np.atleast_1d(np.arange(len(self.records))[documents])
            rows = np.concatenate([np.flatnonzero(self.documents == number) for number in numbers])
            np.testing.assert_array_equal(run.activations(documents=documents).toarray(), self.codes[rows])
            np.testing.assert_array_equal(run.tokens(documents)["id"], self.tokens[rows])
        shutil.copytree(RUN, "copied", ignore=shutil.ignore_patterns("activations"))
        copied = mechgraph.open("copied")
        self.assertTrue(copied.features.equals(run.features) and copied.duplicates.equals(run.duplicates))
        self.assertRaisesRegex(FileNotFoundError, "copied without them", copied.activations)

    def test_answers_become_tables(self):
        closest = mechgraph.read_answer(command("search", RUN, "--duplicates", "--json"))
        self.assertEqual(
            closest[["a", "b"]].values.tolist(), mechgraph.open(RUN).duplicates[["a", "b"]].values[:10].tolist()
        )
        Path("probed.json").write_text(command("probe", "set", "für die", "--json"))
        probed = mechgraph.open("probed.json")
        self.assertEqual(probed["run"].unique().tolist(), LAYERS)
        self.assertEqual(probed.groupby(["run", "position"]).size().max(), 6)
        self.assertTrue(mechgraph.read_answer(command("search", RUN, "--text", "absent", "--json")).empty)

    def test_a_set_has_its_lineage_and_the_names_of_the_user(self):
        shutil.copytree("set", "mine")
        self.assertRaisesRegex(FileNotFoundError, "mechgraph compare", lambda: mechgraph.open("mine").lineage)
        command("compare", "mine")
        command("rename", "mine/" + LAYERS[0], "--family", 0, "=null")
        layers = mechgraph.open("mine")
        self.assertEqual(layers.lineage["fate"].tolist(), [r["fate"] for r in rows_of("mine/comparisons/lineage.csv")])
        self.assertEqual(layers.lineage["name"][0], "=null")
        self.assertEqual(len(layers.matches), len(self.mapped))
        self.assertEqual(set(layers.links["next_run"]), {LAYERS[1]})
        Path("mine", LAYERS[1], "names.csv").write_text(
            f"A title\nName;Feature\nNA;{layers[LAYERS[1]].features.index[0]}\n"
        )
        self.assertWarnsRegex(UserWarning, "mechgraph report", lambda: mechgraph.open("mine").features)
        command("report", "mine/" + LAYERS[1])
        self.assertEqual(mechgraph.open("mine").features.query("name_source == 'user'")["name"].tolist(), ["NA"])

    def test_motifs_and_their_examples_are_those_that_show_gives(self):
        run = mechgraph.open(RUN)
        feature = int(run.features["motif_score"].idxmax())
        shown = answer("show", RUN, feature)
        self.assertEqual(run.features.loc[feature, ["name", "motif"]].tolist(), [shown["name"], shown["motif"]["text"]])
        items = run.motif(feature).query("kind != 'otherwise'")
        weights = [item["weight"] for condition in shown["motif"]["conditions"] for item in condition["items"]]
        self.assertEqual(sorted(items["weight"]), sorted(weights))
        columns = ["outcome", "position", "predicted", "activation", "at"]
        expected = [[example[key] for key in columns] for example in shown["motif_examples"]]
        self.assertEqual(run.motif_examples(feature)[columns].to_numpy().tolist(), expected)
        family = answer("show", RUN, "--family", 0)["motif"]
        self.assertAlmostEqual(run.families["motif_score"][0], family["score"], delta=6e-4)

    def test_many_names_take_linear_time(self):
        shutil.copytree(RUN, "many")
        rows = "".join(f"{self.mapped[i % 20]},name {i}\n" for i in range(20_000))
        Path("many/names.csv").write_text("feature,name\n" + rows)
        command("report", "many")
        run, start = mechgraph.open("many"), time.process_time()
        self.assertEqual((run.features["name"][self.mapped[19]], run.families["family"][0]), ("name 19999", 0))
        self.assertLess(time.process_time() - start, 3)

    def test_a_file_of_another_run_is_refused(self):
        def read_all(folder):
            run = mechgraph.open(folder)
            return run.vocabulary, run.families, run.labels, run.logits, run.duplicates

        for own, other in ((RUN, "set/" + LAYERS[1]), sorted((STORED / "set").glob("blocks.*"))):
            read_all(own)
            for name, copy in swapped(own, other):
                with self.subTest(name), self.assertRaisesRegex(ValueError, "another run's"):
                    read_all(copy)
        shutil.copytree(RUN, "mixed")
        shutil.copy(f"set/{LAYERS[1]}/activations/part-00000.h5", "mixed/activations")
        self.assertRaisesRegex(ValueError, "no longer holds", mechgraph.open("mixed").activations)

    def test_collected_activations_have_their_tokens(self):
        command("collect", "--sae.name", "saes/" + LAYERS[0], "--sae.check", "false", *TEXT, "--out", "collected")
        run = mechgraph.open("collected")
        self.assertEqual(run.tokens()["text"].tolist(), [self.vocabulary[token] for token in self.tokens])
        self.assertRaisesRegex(FileNotFoundError, "only activations", lambda: run.families)

    def test_a_stored_run_and_set_have_their_names_and_lineage(self):
        run = mechgraph.open(STORED / "run")
        self.assertEqual((run.families["name"][0], run.features["name"][0]), ("my family", "my feature"))
        self.assertEqual((len(run.logits), len(run.neighbors(0, "wl-binned")) > 0), (16 * 20, True))
        self.assertEqual(mechgraph.open(STORED / "set").lineage["fate"].tolist()[:2], ["persists", "persists"])

    def test_descriptions_have_their_authors_and_scores(self):
        shutil.copytree(FIXTURES / "version-2/run", "described")
        self.assertEqual(len(mechgraph.open("described").descriptions), 0)
        shutil.copytree(FIXTURES / "version-2-descriptions", "described", dirs_exist_ok=True)
        table = mechgraph.open("described").descriptions.set_index("feature")
        self.assertEqual(table["may_name"].to_dict(), {1: False, 8: True, 9: True, 10: False, 30: True})
        self.assertEqual(table.loc[8, ["source", "llm"]].tolist(), ["delphi", "llama"])
        (scores,) = answer("show", "described", 30)["descriptions"][0]["scores"]
        self.assertEqual(table.loc[30, ["fuzzing", "fuzzing_windows"]].tolist(), [scores["fuzzing"]["accuracy"], 36])

    def test_effects_and_the_terms_of_edges(self):
        feature = make_explained()
        task = mechgraph.open("effects")
        self.assertEqual(task.effects["true_effect"].count(), 10)
        own = task.effects[task.effects["dictionary"] == FIRST_MLP].set_index("feature")["effect"]
        self.assertAlmostEqual(task.ablated["effect"][0], own.get(feature, 0) + own[-1], 5)
        by_family = task.effects.groupby(["dictionary", "family"])["effect"].sum()
        families = task.families.set_index(["dictionary", "family"])["effect"]
        np.testing.assert_allclose(families, by_family[families.index], atol=1e-6)
        self.assertEqual((len(task.dictionaries), task.curve["nodes"][0]), (2, 1))

        explained = mechgraph.open("explained")
        edges, terms = explained.edges.set_index("edge"), explained.terms()
        self.assertEqual((set(edges.index), edges.loc["m0->a1.h2<v>", "input"]), (set(EDGES), "v"))
        sums = terms.groupby("edge", observed=True)["term"].sum()
        np.testing.assert_allclose(sums[edges.index], edges["score"], atol=1e-4)
        profile = explained.profiles.set_index(["dictionary", "feature"]).loc[FIRST_MLP, feature]
        chosen = terms[(terms["dictionary"] == FIRST_MLP) & (terms["feature"] == feature)]
        self.assertEqual((profile["name"], len(chosen)), (NAME, 2))
        self.assertAlmostEqual(profile["effect"], chosen["term"].sum(), 5)
        np.testing.assert_allclose(explained.attention("a1.h2").sum(axis=1), 1, atol=0.01)
        self.assertEqual(explained.circuits["edges"].tolist(), [len(EDGES)])

        stored = FIXTURES / "version-1-ledgers"
        self.assertEqual(mechgraph.open(stored / "effects").effects["true_effect"].count(), 10)
        self.assertEqual(mechgraph.open(stored / "explained").terms()["edge"].nunique(), 4)
        for name in ("terms-00.h5", "explained-00.json"):
            shutil.copy(stored / "explained" / name, "explained")
        self.assertRaisesRegex(ValueError, "terms-00.h5 is not of the circuit few", explained.terms)
        self.assertRaisesRegex(ValueError, "explained-00.json is not of", explained.attention, "a1.h2")

    def test_an_attribution_graph(self):
        expected = make_attributed()
        folder = mechgraph.open("graphs")
        self.assertEqual(folder.graphs.index.tolist(), list(folder))
        graph = folder[expected["prompt"]]
        nodes, edges = graph.nodes, graph.edges
        self.assertEqual((graph.matrix.nnz, len(edges)), (expected["edges"], expected["kept_edges"]))
        np.testing.assert_allclose(graph.matrix[edges["target"], edges["source"]], edges["weight"], rtol=1e-6)
        ends = nodes.groupby("kind")["influence"].sum()
        self.assertAlmostEqual(ends["token"] / (ends["token"] + ends["error"]), expected["replacement"])
        members = graph.groups["members"][0]
        self.assertEqual(nodes.index[nodes["group"].isin([0])].tolist(), sorted(members))
        self.assertEqual(nodes.loc[members[0], ["name", "kept"]].tolist(), [NAME, True])
        changes = graph.interventions.groupby("intervention")["true"].apply(list)
        self.assertEqual((len(changes), changes["0:1@1=3"]), (7, expected["interventions"][0]["true"]))
        self.assertRaisesRegex(KeyError, "no graph", folder.__getitem__, "other")

        stored = mechgraph.open(FIXTURES / "version-1-ledgers/graphs")["the sum of two"]
        self.assertEqual(stored.matrix.nnz, 1696)
        for ending, table in (("h5", "matrix"), ("json", "edges"), ("groups.json", "groups")):
            shutil.copy(stored.folder / f"{stored.slug}.{ending}", f"graphs/{graph.slug}.{ending}")
            with self.assertRaisesRegex(ValueError, f"{ending} is of another graph"):
                getattr(folder[graph.slug], table)

    def test_results_of_format_version_1_open(self):
        old = FIXTURES / "version-1"
        run = mechgraph.open(old / "run")
        self.assertEqual((len(run.features), run.neighbors(0)["feature"][0]), (16, 15))
        self.assertAlmostEqual(run.contexts(0)["activation"][0], 4.098806, 6)
        self.assertRaisesRegex(FileNotFoundError, "mechgraph run --config", lambda: run.logits)
        edges = mechgraph.open(old / "circuits").edges
        self.assertEqual(edges.columns.tolist(), ["circuit", "source", "destination", "input", "score"])
        listed = answer("circuit", "edges", old / "circuits/circuit-00.json")
        np.testing.assert_allclose(sorted(edges[edges["circuit"] == 0]["score"]), sorted(listed["scores"]), rtol=1e-6)
        self.assertEqual(mechgraph.open(old / "sweep").table["point"].tolist(), [0, 1])

    def test_a_run_without_families_has_empty_tables(self):
        make_run("shuffled", shuffled(planted_documents(0)))
        run = mechgraph.open("shuffled")
        self.assertEqual([len(table) for table in (run.families, run.neighbors(13), run.duplicates)], [0, 0, 0])
        self.assertEqual(run.features["family"].tolist(), [-1] * 48)

    def test_a_sweep_leads_to_its_points(self):
        command("sweep", "--activations", RUN, "--family.resamples", 0, "--vary.graph.window", "2,5", "--out", "sweep")
        sweep = mechgraph.open("sweep")
        self.assertEqual([sweep[i].contexts(self.mapped[0])["tokens"].map(len).max() for i in (0, 1)], [5, 11])

    def test_written_activations_give_the_same_graphs(self):
        documents = np.split(self.tokens, np.flatnonzero(np.diff(self.documents)) + 1)
        mechgraph.write_activations("written", documents, self.codes, self.vocabulary)
        summary = answer("run", "--activations", "written", "--family.resamples", 0, "--out", "again")
        self.assertEqual(summary["features"], json.loads(Path(RUN, "summary.json").read_text())["features"])
        again, run = mechgraph.open("again"), mechgraph.open(RUN)
        for table in (lambda each: each.contexts(self.mapped[3])["position"], lambda each: each.features["tokens"]):
            self.assertEqual(table(again).tolist(), table(run).tolist())
        self.assertRaises(FileExistsError, mechgraph.write_activations, "written", documents, self.codes)
        self.assertRaisesRegex(ValueError, "rows", mechgraph.write_activations, "short", documents[1:], self.codes)
        self.assertFalse(Path("short").exists())


if __name__ == "__main__":
    unittest.main()
