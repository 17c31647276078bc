"""A researcher's tasks in the report, in a browser: test_report.py PROGRAM"""

import gzip
import json
import re
import shutil
import unittest
from pathlib import Path
from urllib.parse import parse_qs, urlparse
from xml.etree import ElementTree

import numpy as np
from browser import BrowserTest, requests_of
from collecting import write_lines
from explained import FIRST_MLP, NAME, make_attributed, make_explained
from findings import labelled_texts
from labelled import ANALYSIS, LAYERS, RUN, TEXT, Labelled, answer
from planted import (
    PER_TOPIC,
    ROOT,
    VOCABULARY,
    make_run,
    mechgraph,
    planted_documents,
    rows_of,
    shuffled,
    write_wide_activations,
)
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select

EXPLANATIONS = {0: "=cmd|' /C calc'!A0", 5: '</script><img src=x onerror="alert(1)">', 13: "Words of the sea\u202e"}


def svg_files_of(folder):
    return {path.name: ElementTree.parse(path).getroot() for path in Path(folder, "figures").glob("*.svg")}


class Features(BrowserTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.documents = planted_documents(0)
        make_run("run", cls.documents)
        lines = [{"modelId": "m", "layer": "6-res", "index": str(i), "description": d} for i, d in EXPLANATIONS.items()]
        Path("export/explanations").mkdir(parents=True)
        Path("export/explanations/batch-0.jsonl.gz").write_bytes(
            gzip.compress("\n".join(map(json.dumps, lines)).encode())
        )
        mechgraph("report", "run", "--explanations", "export")
        mechgraph("compare", "run", "run", "--out", "run/comparisons/itself.csv")
        mechgraph("study", "run", "all")
        shutil.copytree("run/report", "copied off")

    def setUp(self):
        self.open("copied off")

    def search(self, text):
        self.press("/", text, Keys.ENTER)
        return self.texts("tbody td:first-child")

    def test_from_a_token_to_a_feature_its_neighbour_and_its_family_and_back(self):
        self.assertIn("48 of 48", self.find(".cards").text)
        word = VOCABULARY[32]
        self.assertEqual(self.search(word.strip().upper())[0], "13")
        self.click("tbody a")
        self.assertEqual(self.find("h1").text.split(":")[0], "Feature 13")
        shown = json.loads(mechgraph("show", "run", 13, "--json"))
        self.assertEqual(self.texts("#neighbors td:first-child"), [str(near["feature"]) for near in shown["neighbors"]])
        self.assertIn(f"+{shown['neighbors'][0]['shared'][0]['adds']:.2f}", self.find("#neighbors .reason").text)
        self.click("#neighbors a")
        self.assertEqual(self.find("h1").text.split(":")[0], f"Feature {shown['neighbors'][0]['feature']}")
        self.click("dd .group")
        self.assertEqual(self.find("h1").text, "Family 1")
        members = rows_of(self.saved("Save CSV", "role-family-1.csv"))
        self.assertEqual(sorted(int(row["feature"]) for row in members), list(range(PER_TOPIC, 2 * PER_TOPIC)))
        for title in (f"Feature {shown['neighbors'][0]['feature']}", "Feature 13", "Search for", "A map of"):
            self.browser.back()
            self.settle()
            self.assertTrue(self.browser.title.startswith(title), self.browser.title)

    def test_a_page_is_titled_by_its_motif_and_shows_held_out_contexts(self):
        self.assertIn("100.0%\nof the 48 that fire", self.find(".cards").text)
        shown = json.loads(mechgraph("show", "run", 20, "--json"))
        self.open("copied off", "feature/20")
        self.assertEqual(self.find("h1").text, f"Feature 20: {shown['name']} ({shown['name_score']:.2f})")
        self.assertEqual(self.find("#motif").text, shown["motif"]["text"])
        right = [example["at"] for example in shown["motif_examples"] if example["outcome"] == "right"]
        self.assertEqual((len(right), self.texts("#motif-right .event")), (3, right))
        self.click("dd .group")
        family = json.loads(mechgraph("show", "run", "--family", shown["family"]["family"], "--json"))
        self.assertEqual(self.find(".name").text, f"{family['name']} ({family['motif']['name_score']:.2f})")
        self.search(right[0].strip())
        self.assertTrue(any(heading.startswith("Features with this item") for heading in self.texts("h2")))

    def test_contexts_and_histogram_are_those_of_the_activations(self):
        self.open("copied off", "feature/13")
        contexts = json.loads(mechgraph("show", "run", 13, "--json"))["contexts"]
        lines = self.find_all("#strongest li")
        self.assertEqual(len(lines), 10)
        for number, context in enumerate(contexts, 1):
            line = f"#strongest li:nth-child({number})"
            pieces, middle = self.find_all(line + " .piece"), self.find(line + " .event")
            first = pieces.index(middle) - context["center"]
            window = pieces[first : first + len(context["tokens"])]
            self.assertEqual(
                [p.get_attribute("textContent") for p in window], [VOCABULARY[t] for t in context["tokens"]]
            )
            shaded = [float(piece.get_attribute("title") or 0) for piece in window]
            np.testing.assert_allclose(shaded, context["activations"], rtol=0.006)
        self.assertGreater(len(self.find_all("#strongest .piece")), sum(len(each["tokens"]) for each in contexts))
        values = np.concatenate([codes[:, 13] for _, codes in self.documents])
        profile = json.loads(Path("run/report/data/features-0.js").read_text().split(",", 1)[1][:-3])[13][1]
        counts, _ = np.histogram(values[values > 0], np.arange(33) * profile["bin_width"])
        self.assertEqual(profile["histogram"], counts.tolist())
        self.assertEqual(profile["bin_width"], 1 / 16)
        ElementTree.parse(self.saved("Save SVG", "feature-13-roles.svg"))

    def test_a_context_is_one_line_until_it_is_opened(self):
        self.resize(390, 800)
        self.open("copied off", "feature/13")
        closed = {line.size["height"] for line in self.find_all("#strongest .passage")}
        self.assertEqual(len(closed), 1)
        self.click("#strongest .passage")
        self.assertGreater(self.find("#strongest .passage").size["height"], 1.9 * min(closed))
        self.find("#strongest .passage").send_keys(Keys.ENTER)
        self.assertEqual({self.find("#strongest .passage").size["height"]}, closed)

    def test_kernels_and_clusters_lie_under_paper(self):
        for route in ("", "map", "family", "family/1", "feature/13"):
            self.open("copied off", route)
            self.assertNotRegex(self.find("main").text, "(?i)kernel|cluster|co-occurrence", route)
        self.click(".paper summary")
        self.assertRegex(self.find(".paper").text, "(?s)Kernel.*Cluster.*Co-occurrence graph")
        self.click(".paper .group")
        self.assertEqual(self.texts("nav [aria-current]"), ["Paper"])

    def test_text_stays_text_and_is_visible(self):
        seen = set()
        for feature in range(6):
            self.open("copied off", f"feature/{feature}")
            seen.update(self.texts(".token, .piece"))
            self.assertNotRegex(self.find("main").get_attribute("textContent"), "[\u202e\x1b\r]")
            self.assertEqual(self.find_all("main script, main img"), [])
        self.assertLessEqual({"<b>&", '"', "=1", "<U+000D>↵", "␣", "<0xE6>", "<U+202E>", "</script>", "日"}, seen)
        self.assertEqual(self.find(".description").text, f"{EXPLANATIONS[5]}\nimported from Neuronpedia\nnot scored")
        self.assertEqual(self.search("</script>")[:2], ["5", "5"])
        self.open("copied off", "family/0")
        rows = {row["feature"]: row for row in rows_of(self.saved("Save CSV", "role-family-0.csv"))}
        self.assertEqual(rows["0"]["explanation"], "'" + EXPLANATIONS[0])
        self.assertEqual(set(json.loads(rows["0"]["tokens"])), {"<b>&", '"'})
        self.assertIn("map-role-islands.svg", svg_files_of("run/report"))

    def test_every_large_island_has_a_label_of_its_own(self):
        sizes = [int(row["size"]) for row in rows_of("run/families.csv")]
        for width in (1366, 390):
            self.resize(width, 800)
            self.open("copied off", "map")
            self.until(lambda: self.find_all("canvas[data-drawn]"))
            file = self.saved("Save SVG", "map-role-islands-family.svg")
            self.assertEqual(file.read_text().count('class="label"'), sum(size >= PER_TOPIC for size in sizes))
            file.unlink()

    def test_search_by_id_or_explanation_and_links_to_neuronpedia(self):
        self.assertEqual(self.search("SEA words"), ["13"])
        self.assertEqual(self.search("#47"), ["47"])
        self.assertEqual(self.search("nothing of the kind"), [])
        self.open("copied off", "feature/13")
        page, family = (link.get_attribute("href") for link in self.find_all("a[target]"))
        self.assertEqual(page, "https://www.neuronpedia.org/m/6-res/13")
        listed = json.loads(parse_qs(urlparse(family).query)["features"][0])
        self.assertEqual(len(listed), PER_TOPIC)
        self.assertIn({"modelId": "m", "layer": "6-res", "index": "13"}, listed)
        for route in ("feature/48", "family/99", "nowhere", "page/../x"):
            self.open("copied off", route)
            self.assertEqual(self.find("h1").text, "This cannot be shown")

    def test_the_first_view_loads_no_details(self):
        loaded = {Path(url).stem for url in requests_of(self.browser) if "/data/" in url}
        self.assertEqual(loaded, {"site", "page-overview", "index", "map-role", "names"})

    def test_the_map_by_keyboard_and_by_pointer(self):
        self.open("copied off", "map")
        self.until(lambda: self.find_all("canvas[data-drawn]"))
        self.press(Keys.TAB * 3, "+", Keys.ARROW_LEFT)
        self.assertIn("at=", self.browser.current_url)
        feature = self.find(".tip b").text.strip()
        self.press(Keys.ENTER)
        self.assertEqual(self.find("h1").text.split(":")[0], f"Feature {feature}")
        self.browser.back()
        self.until(lambda: self.find_all("canvas[data-drawn]"))
        self.find("canvas").send_keys(Keys.ENTER)
        self.assertEqual(self.find(".tip b").text.strip(), feature)
        ActionChains(self.browser).move_to_element(self.find(".ring")).click().perform()
        self.settle()
        self.assertEqual(self.find("h1").text.split(":")[0], f"Feature {feature}")

    def test_every_kernel_layout_and_colouring_draws(self):
        pictures = set()
        self.open("copied off", "map?kernel=role")
        for menu, values in {"color": ["type", "rate", "cluster"], "layout": ["pca"], "kernel": ["histogram"]}.items():
            for value in values:
                Select(self.find(f"#{menu}")).select_by_value(value)
                self.settle()
                self.until(lambda: self.find_all("canvas[data-drawn]"))
                self.assertEqual(self.browser.switch_to.active_element.get_attribute("id"), menu)
                pictures.add(self.browser.execute_script("return document.querySelector('canvas').toDataURL()"))
        self.assertEqual(len(pictures), 5)
        self.assertEqual(self.saved("Save SVG", "map-histogram-pca-cluster.svg").read_text().count("h.01"), 48)
        self.click(".legend a")
        self.assertEqual(self.find("h1").text, "Cluster 0 of histogram")

    def test_studies_and_comparisons_have_plots_and_tables(self):
        self.click("nav a[href$=studies]")
        self.assert_pictures_show(8)
        self.assertEqual(len(self.find_all("h2")), 6)
        self.assertIn(rows_of("run/families.csv")[0]["name"], self.texts("td"))
        self.click("nav a[href$=comparisons]")
        self.assert_pictures_show(1)
        self.click("tbody a")
        self.assertEqual(self.find("h1").text.split(":")[0], "Feature 0")

    def test_a_sweep_leads_to_its_points(self):
        mechgraph("sweep", "--activations", "run-parts", "--vary.graph.window", "2,5", "--out", "sweep")
        self.open("sweep/report")
        self.assert_pictures_show(4)
        self.click("tbody a")
        self.assertEqual(self.find("h1").text, "A map of the dictionary")


class Explained(BrowserTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.feature = make_explained()
        cls.first = rows_of("explained/edges.csv")[0]["circuit"]

    def test_nodes_and_edges_open_into_named_features(self):
        self.open("explained/report")
        self.click("[aria-label='a1.h2']")
        self.assertEqual(
            self.texts(".patterns figcaption"), ["Attention in the circuit", "Attention in the whole model"]
        )
        (edge,) = (row for row in rows_of("explained/edges.csv") if row["edge"] == "m0->a1.h2<v>")
        self.browser.find_element("xpath", "//summary[starts-with(., 'm0→')]").click()
        self.assertAlmostEqual(float(self.find("details .sum").text.split()[1].strip(":")) / float(edge["score"]), 1, 1)
        self.assertIn(FIRST_MLP, self.find("details .sum").text)

        self.find("[aria-label=m0]").send_keys(Keys.ENTER)
        self.settle()
        cells = self.texts(".carried tbody tr:first-child td")
        self.assertEqual((cells[0], self.find(".carried td b").text), (str(self.feature), NAME))
        promotes = self.find(".carried .promotes")
        self.assertLessEqual(promotes.rect["x"] + promotes.rect["width"], self.browser.get_window_size()["width"])
        self.click(".carried tbody a")
        self.assertIn(str(self.feature), self.find("h1").text)

    def test_a_threshold_hides_weak_edges_and_no_captions_collide(self):
        scores = sorted(
            abs(float(row["score"])) for row in rows_of("explained/edges.csv") if row["circuit"] == self.first
        )
        self.open("explained/report", f"page/explained?least={(scores[-3] + scores[-4]) / 2}")
        self.assertTrue(self.find("#summary").text.startswith(f"3 of {len(scores)} edges"))
        self.assertEqual(len(self.find_all(".edge-list details")), 3)
        self.open("explained/report", "page/explained?least=0&qkv=true&node=a1.h2")
        self.assertEqual(self.overlaps("svg text"), [])

    def test_a_tasks_features_lead_to_their_families(self):
        mechgraph("report", "effects", "--out", "elsewhere")
        self.open("elsewhere")
        self.assert_pictures_show(1)
        top = json.loads(Path("effects/summary.json").read_text())["families"][0]
        self.click("a[href*='#/family/']")
        self.assertIn(top["name"], self.find("main").text)


class Attributed(BrowserTest):
    def test_groups_open_into_features_that_lead_to_their_pages(self):
        graph = make_attributed()
        self.open("graphs/report")
        self.assertEqual(self.find("h1").text, graph["prompt"])
        boxes = self.browser.find_elements("css selector", ".attribution [id^='group:']")
        self.assertCountEqual([box.get_attribute("aria-label") for box in boxes], [g["name"] for g in graph["groups"]])
        self.find("[id='group:0']").send_keys(Keys.ENTER)
        self.settle()
        self.assertEqual(self.find(".members td b").text, NAME)
        self.assertTrue(self.find(".members .passage .event").is_displayed())
        member = self.find(".members tbody a").text
        layer, feature = member.split("@")[0].split(":")
        self.click(".members tbody a")
        self.assertIn("main edges from", self.find(".carried").text)
        contexts = answer("show", f"mapped/blocks.{layer}.mlp.hook_in", feature)["contexts"]
        strengths = [float(text) for text in self.texts(".carried .strength")]
        np.testing.assert_allclose(strengths[0], contexts[0]["activation"], rtol=0.006)
        self.click(".carried h2 a")
        self.assertIn(feature, self.find("h1").text)

        mechgraph("report", "graphs", "--out", "moved")
        self.open("moved")
        self.click("#rest")
        self.click(f"[id='error:{len(graph['tokens']) - 1}']")
        self.assertIn("error", self.texts(".members tbody td")[0])

        long = answer(
            "attribute", "/die 日 Straße ist schön und", "--run", "mapped", "--prune.nodes", 0.99, "--out", "long"
        )
        self.assertGreaterEqual(len(long["graph"]["tokens"]), 20)
        for width, height in ((1366, 768), (390, 1400)):
            self.resize(width, height)
            self.open("long/report")
            self.click("[id='group:0']")
            self.browser.execute_script("scrollTo(0, 0)")
            frame = self.find(".attribution svg").rect
            self.assertLessEqual(frame["x"] + frame["width"], width)
            self.assertLessEqual(frame["y"] + frame["height"], height)
            self.assertEqual(self.overlaps(".attribution rect"), [])
            self.assertEqual(self.texts(".attribution [id^='token:'] text").count("日"), 3)


class Circuits(BrowserTest):
    def test_two_circuits_of_gpt2_overlaid(self):
        files = sorted((ROOT / "examples/circuits/ana").glob("*.txt"))[:2]
        a, b = ({line for line in file.read_text().splitlines() if not line.startswith("#")} for file in files)
        mechgraph("report", *files, "--out", "two")
        self.open("two")
        self.assert_pictures_show(5)
        Select(self.find("#b")).select_by_value("1")
        self.settle()
        self.assertTrue(self.find("#summary").text.startswith(f"{len(a & b):,} of {len(a | b):,} edges are shared"))
        ActionChains(self.browser).move_to_element(self.find("[aria-label=m0]")).perform()
        listed = lambda kind: {text.replace("→", "->") for text in self.texts(f".edges li{kind}")}  # noqa: E731
        self.assertEqual(listed(""), {edge for edge in a | b if re.search(r"\bm0\b", edge)})
        self.assertEqual(listed("[title=shared]"), listed("") & a & b)
        self.click("#shared")
        self.assertEqual(self.saved("Save SVG", "circuit.svg").read_text().count('stroke="#0072b2"'), 1)  # the legend
        (dot,) = Path("two/figures").glob(f"*{files[0].stem}.dot")
        edges = re.findall(r'"(.+)" -> "(.+?)"(?: \[label="(.)"\])?;', dot.read_text())
        self.assertEqual({f"{s}->{t}" + (f"<{port}>" if port else "") for s, t, port in edges}, a)

    def test_three_edges_by_keyboard_and_as_in_their_file(self):
        Path("<b>&.txt").write_text("input->m0\nm0->a10.h7<v>\na10.h7->logits\n")
        mechgraph("report", "<b>&.txt", "--out", "three")
        self.open("three")
        self.assertEqual(self.texts(".circuit svg text"), ["input", "m0", "a10.h7", "logits"])
        self.find("#qkv").send_keys(" ")
        self.settle()
        self.press(Keys.TAB * 5)
        self.assertEqual(self.texts(".edges li"), ["m0→a10.h7<v>", "a10.h7→logits"])
        curves = {path.get_attribute("d") for path in self.find_all(".circuit g path")}
        (written,) = (root for name, root in svg_files_of("three").items() if name.endswith(".qkv.svg"))
        self.assertEqual(curves, {path.get("d") for path in written if "C" in path.get("d", "")})

    def test_scores_give_width_and_sign_with_a_threshold_and_a_ranking(self):
        circuit = json.loads((ROOT / "tests/fixtures/version-1/circuits/circuit-00.json").read_text())
        scores = {"input->m0": -8, "m0->m1": 4, "m1->logits": 0.1}
        circuit["edges"] = {e: {"score": scores.get(e, 0), "in_graph": e in scores} for e in circuit["edges"]}
        Path("scored.json").write_text(json.dumps(circuit))
        mechgraph("report", "scored.json", "--out", "scored")
        self.open("scored")
        looks = lambda paths: {(float(get("stroke-width")), get("stroke-dasharray")) for get in paths}  # noqa: E731
        drawn = looks(path.get_dom_attribute for path in self.find_all(".circuit g path"))
        self.assertEqual(drawn, {(6, "6 3"), (3.5, None), (0.5, None)})
        (written,) = (root for name, root in svg_files_of("scored").items() if name.endswith("scored.svg"))
        self.assertEqual(looks(path.get for path in written if "C" in path.get("d", "")), drawn)
        self.find("#least").send_keys(Keys.END, Keys.BACKSPACE, "1", Keys.ENTER)
        self.until(lambda: self.texts("#summary")[0].startswith("2 of 3 edges"))
        self.assertEqual(self.texts("#ranked td:nth-child(2)"), ["input→m0", "m0→m1"])

    def test_every_study_and_the_training_of_its_circuits(self):
        rows = [f"{i}+{i % 7}=,{i ^ 1}+{i % 7}=,{i % 2},{1 - i % 2}" for i in range(47)]
        Path("task.csv").write_text("\n".join(["prompt,corrupt,good,bad", *rows]))
        model = (
            "--model.name",
            ROOT / "tests/fixtures/tiny-gpt2",
            "--task",
            "task.csv",
            "--task.check",
            "false",
            "--threads",
            1,
        )
        small = ("--study.size", "small", "--discogp.steps", 30, "--core.min-accuracy", 0, "--out", "studies")
        for study in ("pairs", "many", "linearity", "core"):
            mechgraph("circuit", "study", study, *model, *small)
        for study, pictures in {"pairs": 1, "many": 2, "linearity": 2, "core": 1}.items():
            self.open("studies/report", f"page/{study}")
            self.assert_pictures_show(pictures)
        self.click("nav a[href$=sets]")
        self.click("tbody tr:last-child a")
        self.assertEqual(self.texts("h2"), ["Edges by score Save CSV", "Layers and heads", "Overlap", "Training"])
        self.assert_pictures_show(7)


class Questions(BrowserTest, Labelled):
    """On a set of two layers. The second has a name that must stay text."""

    NAME = '=1 <img src=x onerror="alert(1)">'

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        Path("saes", LAYERS[1]).rename("saes/<b> #1?")
        mechgraph("run", "--sae.name", "saes/*", "--sae.check", "false", *TEXT, *ANALYSIS, "--out", "set")
        mechgraph("rename", RUN, "--family", 0, cls.NAME)
        mechgraph("compare", "set")
        cls.report, cls.feature = f"{RUN}/report", cls.mapped[0]

    def test_a_set_opens_on_its_members_and_each_leads_to_its_own_map(self):
        self.open("set/report")
        self.assertEqual(self.texts("tbody a"), ["<b> #1?", LAYERS[0]])
        self.assert_pictures_show(2)
        self.click("tbody a")
        self.settle()
        self.assertEqual(self.find("h1").text, "A map of the dictionary")
        self.assertIn(LAYERS[1], self.find("dl").text)

    def test_a_feature_has_its_logits_and_its_intervals_with_their_sources(self):
        shown = answer("show", RUN, self.feature)
        self.open(self.report, f"feature/{self.feature}")
        for name, side in {"promotes": "top", "suppresses": "bottom"}.items():
            values = [float(value.replace("−", "-")) for value in self.texts(f"#{name} li > span")]
            np.testing.assert_allclose(values, [token["value"] for token in shown["logits"][side]], atol=0.02)
        intervals = [interval for interval in shown["intervals"] if interval["count"]]
        self.assertEqual(
            [h.split(": ")[1] for h in self.texts(".interval h3")], [f"{i['count']:,} activations" for i in intervals]
        )
        contexts = [context for interval in intervals for context in interval["contexts"]]
        sources = [f"{each['labels']['lang']}, {each['file']} #{each['document']}" for each in contexts]
        self.assertEqual(self.texts(".interval .source"), sources)

    def test_the_search_takes_a_word_in_pieces_and_a_label_and_labels_colour_the_map(self):
        self.assertNotIn("Wetter", [token.strip() for token in self.vocabulary])
        self.open(self.report, "search?q=wetter")
        self.assertTrue(self.find("h2").text.startswith("Features that fire within this word"))
        self.assertIn("Wetter", [word["text"] for word in answer("show", RUN, self.find("tbody a").text)["words"]])
        self.open(self.report, "map?color=label0")
        self.assertIn("=ja<b>", self.texts(".legend a"))
        self.click(".legend a[href$='%3Dde']")
        first = int(self.find("tbody a").text)
        shares = self.codes[self.languages == "de"].sum(0)[self.mapped] / self.codes.sum(0)[self.mapped]
        self.assertAlmostEqual(shares[self.mapped.index(first)], shares.max(), delta=0.01)

    def test_duplicates_are_those_of_the_command(self):
        self.open(self.report)
        self.click("nav a[href$=duplicates]")
        pairs = answer("search", RUN, "--duplicates")["pairs"]
        rows = rows_of(self.saved("Save CSV", "duplicates.csv"))[:10]
        self.assertEqual(
            [[int(row[side]) for side in "ab"] for row in rows], [[p[side]["feature"] for side in "ab"] for p in pairs]
        )

    def test_a_family_opens_with_its_contexts_under_the_name_that_it_was_given(self):
        self.open(self.report, "family/0")
        self.assertEqual(self.find(".name").text, self.NAME)
        shown = answer("show", RUN, "--family", 0)["contexts"]
        self.assertEqual(self.texts(".contexts .strength"), [str(context["feature"]) for context in shown])
        self.assertEqual(rows_of(self.saved("Save CSV", "role-family-0.csv"))[0]["family_name"], "'" + self.NAME)
        self.open(self.report, "map")
        self.until(lambda: self.find_all("canvas[data-drawn]"))
        drawing = ElementTree.parse(self.saved("Save SVG", "map-role-islands-family.svg"))
        self.assertIn(self.NAME, drawing.getroot().itertext())

    def test_a_family_is_followed_through_the_layers(self):
        self.open("set/report")
        self.click("nav a[href$=layers]")
        expected = rows_of("set/comparisons/lineage.csv")
        rows = rows_of(self.saved("Save CSV", "lineage.csv"))
        for key in ("run", "family", "name", "origin", "fate"):
            self.assertCountEqual([row[key] for row in rows], [row[key] for row in expected])
        self.assertEqual(self.find_all("main img, main b"), [])
        bars = len(self.find_all(".wide a"))
        self.click(".wide a rect")
        self.assertLess(len(self.find_all(".wide a")), bars)
        self.click("tbody a")
        self.assertRegex(self.find("h1").text, r"^Family \d+$")

    def test_the_page_says_how_much_text_it_holds_and_works_without_any(self):
        self.open(self.report)
        self.assertRegex(self.find("#held-text").text, rf"holds \d+% of the corpus's text .* of {len(self.tokens):,}")
        mechgraph("report", RUN, "--report.text", "false", "--out", "public")
        self.open("public")
        self.assertIn("holds no passage", self.find("#held-text").text)
        for route in (f"feature/{self.feature}", "family/1"):
            self.open("public", route)
            self.assertIn("without the corpus's text", self.find("main").text)

    def test_the_paper_has_its_own_page(self):
        self.open(self.report)
        self.assertNotIn("Purity", self.find("main").text)
        self.click("nav a[href$=paper]")
        self.assertIn("Purity", self.find(".cards").text)
        self.assert_pictures_show(2)

    def test_a_contrast_has_examples_from_both_sides_and_leads_to_the_run(self):
        first = answer("contrast", RUN, "--label", "=ja<b>", "--contrast.tokens", 20, "--out", "difference")[
            "features"
        ]["top"][0]
        self.open("difference/report")
        self.assertEqual(self.find("h1").text, "lang==ja<b> against the rest")
        self.assertEqual(
            len(self.find(".difference").find_elements("css selector", ".passage")),
            len(first["examples"] + first["examples_against"]),
        )
        self.click(".difference a")
        self.settle()
        self.assertEqual(self.find("h1").text.split(":")[0], f"Feature {first['id']}")
        self.open("difference/report", "page/families")
        self.click(".difference a")
        self.settle()
        self.assertRegex(self.find("h1").text, "^Family ")

    def test_probes_of_a_set_are_one_table_and_a_plot(self):
        task = write_lines("task.jsonl", labelled_texts(300))
        mechgraph("evaluate", "--sae.name", "saes/*", "--sae.check", "false", "--probes", task, "--out", "probed")
        self.open("probed/report")
        self.assertEqual(self.texts("tbody td:first-child"), ["<b> #1?", LAYERS[0], "task"])
        self.assert_pictures_show(1)

    def test_no_view_is_wider_than_a_phone(self):
        self.resize(390, 800)
        routes = (
            "",
            "map",
            f"feature/{self.feature}",
            "family",
            "family/0",
            "duplicates",
            "search?q=die",
            "page/paper",
        )
        for folder, route in [*((self.report, route) for route in routes), ("set/report", "page/layers")]:
            self.open(folder, route)
            self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), 390, route)


class Shuffled(BrowserTest):
    def test_a_run_without_families_or_neighbours_opens(self):
        make_run("run", shuffled(planted_documents(0)))
        self.open("run/report")
        self.assertIn("unassigned features: 48", self.find(".cards").text)
        self.assertIn("None: the text does not tie", self.find("main").text)
        for route, text in (("map", "Map"), ("family", "Unassigned features (48)"), ("duplicates", "uplicates")):
            self.open("run/report", route)
            self.assertIn(text, self.find("main").text)
        self.open("run/report", "feature/13")
        self.assertEqual((self.find("h1").text, self.find_all("#neighbors a")), ("Feature 13", []))


class Wide(BrowserTest):
    def test_the_first_view_of_a_large_run_is_a_preview_and_every_feature_opens(self):
        write_wide_activations("parts", 33_000)
        brief = ("--graph.min-events", 5, "--graph.window", 1, "--kernel.type", "wl-binned")
        mechgraph("run", "--activations", "parts", *brief, "--out", "run")
        self.open("run/report")
        self.assertIn("33,000 of 33,000", self.find(".cards").text)
        loaded = {Path(url).stem for url in requests_of(self.browser) if "/data/" in url}
        self.assertEqual(loaded, {"site", "page-overview", "index-preview", "map-wl-binned-preview", "names-preview"})
        self.open("run/report", "feature/32999")
        self.assertEqual(self.find("h1").text.split(":")[0], "Feature 32999")


if __name__ == "__main__":
    unittest.main()
