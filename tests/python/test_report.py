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
from planted import PER_TOPIC, ROOT, VOCABULARY, make_run, mechgraph, planted_documents, rows_of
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
        self.assertEqual(self.find("h1").text, "Feature 13")
        shown = json.loads(mechgraph("show", "run", 13, "--json"))
        self.assertEqual(self.texts("#neighbors td:first-child"), [str(near["feature"]) for near in shown["neighbors"]])
        self.assertIn(f"+{shown['neighbors'][0]['shared'][0]['adds']:.2f}", self.find(".reason").text)
        self.click("#neighbors a")
        self.assertEqual(self.find("h1").text, f"Feature {shown['neighbors'][0]['feature']}")
        self.click("dd .group")
        self.assertEqual(self.find("h1").text, "Family 1 of role")
        members = rows_of(self.saved("Save CSV", "role-family-1.csv"))
        self.assertEqual(sorted(int(row["feature"]) for row in members), list(range(PER_TOPIC, 2 * PER_TOPIC)))
        for title in (f"Feature {shown['neighbors'][0]['feature']}", "Feature 13", "Search for", "A map of"):
            self.browser.back()
            self.settle()
            self.assertTrue(self.browser.title.startswith(title), self.browser.title)

    def test_contexts_and_histogram_are_those_of_the_activations(self):
        self.open("copied off", "feature/13")
        contexts = json.loads(mechgraph("show", "run", 13, "--json"))["contexts"]
        lines = self.find_all(".contexts li")
        self.assertEqual(len(lines), 10)
        for number, context in enumerate(contexts, 1):
            line = f".contexts li:nth-child({number})"
            self.assertEqual(self.texts(line + " .token"), [VOCABULARY[t].replace(" ", "␣") for t in context["tokens"]])
            shaded = [float(token.get_attribute("title")) for token in self.find_all(line + " .token[style]")]
            np.testing.assert_allclose(shaded, [value for value in context["activations"] if value], rtol=0.006)
        values = np.concatenate([codes[:, 13] for _, codes in self.documents])
        profile = json.loads(Path("run/report/data/features-0.js").read_text().split(",", 1)[1][:-3])[13][1]
        counts, _ = np.histogram(values[values > 0], np.arange(33) * profile["bin_width"])
        self.assertEqual(profile["histogram"], counts.tolist())
        self.assertEqual(profile["bin_width"], 1 / 16)
        ElementTree.parse(self.saved("Save SVG", "feature-13-roles.svg"))

    def test_text_stays_text_and_is_visible(self):
        seen = set()
        for feature in range(6):
            self.open("copied off", f"feature/{feature}")
            seen.update(self.texts(".token"))
            self.assertNotRegex(self.find("main").get_attribute("textContent"), "[\u202e\x1b\r]")
            self.assertEqual(self.find_all("main script, main img"), [])
        self.assertLessEqual({"<b>&", '"', "=1", "<U+000D>↵", "␣", "<0xE6>", "<U+202E>", "</script>", "日"}, seen)
        self.assertIn(EXPLANATIONS[5], self.find("dl").text)
        self.assertEqual(self.search("</script>"), ["5", "5"])
        self.open("copied off", "family/0")
        rows = {row["feature"]: row for row in rows_of(self.saved("Save CSV", "role-family-0.csv"))}
        self.assertEqual(rows["0"]["explanation"], "'" + EXPLANATIONS[0])
        self.assertEqual(set(json.loads(rows["0"]["tokens"])), {"<b>&", '"'})
        self.assertIn("map-role-islands.svg", svg_files_of("run/report"))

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
        self.assertEqual(loaded, {"site", "page-overview", "index", "map-role"})

    def test_the_map_by_keyboard_and_by_pointer(self):
        self.open("copied off", "map")
        self.until(lambda: self.find_all("canvas[data-drawn]"))
        self.press(Keys.TAB * 5, "+", Keys.ARROW_LEFT)
        self.assertIn("at=", self.browser.current_url)
        feature = self.find(".tip b").text.strip()
        self.press(Keys.ENTER)
        self.assertEqual(self.find("h1").text, f"Feature {feature}")
        self.browser.back()
        self.until(lambda: self.find_all("canvas[data-drawn]"))
        self.find("canvas").send_keys(Keys.ENTER)
        self.assertEqual(self.find(".tip b").text.strip(), feature)
        ActionChains(self.browser).move_to_element(self.find(".ring")).click().perform()
        self.settle()
        self.assertEqual(self.find("h1").text, f"Feature {feature}")

    def test_every_kernel_layout_and_colouring_draws(self):
        pictures = set()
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
        self.assertEqual(self.find("h1").text, "Feature 0")

    def test_a_sweep_leads_to_its_points(self):
        mechgraph("sweep", "--activations", "run-parts", "--vary.graph.window", "2,5", "--out", "sweep")
        self.open("sweep/report")
        self.assert_pictures_show(4)
        self.click("tbody a")
        self.assertEqual(self.find("h1").text, "A map of the dictionary")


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
        ActionChains(self.browser).move_to_element(self.find("[aria-label=m3]")).perform()
        listed = lambda kind: {text.replace("→", "->") for text in self.texts(f".edges li{kind}")}  # noqa: E731
        self.assertEqual(listed(""), {edge for edge in a | b if re.search(r"\bm3\b", edge)})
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
        self.assertEqual(self.texts("h2"), ["Layers and heads", "Overlap", "Training"])
        self.assert_pictures_show(7)


class Sets(BrowserTest):
    def test_a_set_opens_on_its_members_and_each_leads_to_its_own_map(self):
        text = ("--corpus.synthetic", "mixed", "--corpus.max-tokens", 20_000, "--threads", 1)
        model = ("--model.name", ROOT / "tests/fixtures/tiny-gpt2", "--sae.context-size", 32, "--sae.hook", "h.{0..1}")
        mechgraph("train", *model, *text, "--train.latents", 64, "--train.k", 6, "--train.batch", 128, "--out", "saes")
        Path("saes/blocks.1.hook_resid_post").rename("saes/<b> #1?")
        mechgraph("run", "--sae.name", "saes/*", *text, "--family.resamples", 2, "--out", "set")
        self.open("set/report")
        self.assertEqual(self.texts("tbody a"), ["<b> #1?", "blocks.0.hook_resid_post"])
        self.assert_pictures_show(2)
        self.click("tbody a")
        self.settle()
        self.assertEqual(self.find("h1").text, "A map of the dictionary")
        self.assertIn("blocks.1.hook_resid_post", self.find("dl").text)


if __name__ == "__main__":
    unittest.main()
