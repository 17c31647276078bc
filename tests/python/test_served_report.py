"""What a served report adds, in a browser: test_served_report.py PROGRAM"""

import json
import unittest
from pathlib import Path

from browser import BrowserTest, requests_of
from explained import NAME, make_attributed
from labelled import answer
from selenium.webdriver import Keys
from served import served

MEMBER = "blocks.0.mlp.hook_in"


class Served(BrowserTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        make_attributed()
        cls.root = cls.enterClassContext(served("mapped"))["address"].removesuffix("report/index.html")

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(
            [url for url in requests_of(self.browser) if not url.startswith((self.root, "data:", "file:"))], []
        )

    def visit(self, report, route):
        self.browser.get("data:,")
        self.browser.get(f"{self.root}{report}/index.html#/{route}")
        self.settle()

    def reloading(self, selector):
        """Clicks, and waits for the page that follows."""
        self.browser.execute_script("window.isOld = true")
        self.find(selector).click()
        self.until(lambda: not self.browser.execute_script("return window.isOld"))
        self.settle()

    def test_a_features_page_probes_steers_and_renames(self):
        text = "die /<b>Straße"
        tokens = answer("probe", f"mapped/{MEMBER}", text)["tokens"]
        feature = next(each["feature"] for each in tokens[1]["features"] if each["family"] is not None)
        self.visit(f"{MEMBER}/report", f"feature/{feature}")
        self.find("#text").send_keys(text)
        # The two bytes of ß are two tokens.
        self.until(
            lambda: "".join(self.texts("#typed-feature .piece")) == "".join(self.texts("#typed-motif .piece")) == text
        )
        values = [each["value"] for token in tokens for each in token["features"] if each["feature"] == feature]
        shown = [float(span.get_attribute("title")) for span in self.find_all("#typed-feature [title]")]
        self.assertLessEqual({values[0], max(values)}, set(shown))
        self.assertLessEqual(set(shown), set(values))

        self.find("#strength").send_keys(Keys.RIGHT)
        self.find("#steered .written")
        options = ("--feature", feature, "--strength", 1.25, "--samples", 2, "--threads", 1)
        figures = answer("steer", f"mapped/{MEMBER}", "The weather today is", *options)["figures"]
        losses = self.texts("#steered .table + .table td:nth-child(2)")
        self.assertEqual(losses, [f"{row['mean']['loss']:.2f}" for row in figures])

        self.find("#new-name").send_keys(NAME)
        self.reloading("#rename")
        self.assertEqual(self.find("h1").text, f"Feature {feature}: {NAME}")
        self.assertEqual(answer("show", f"mapped/{MEMBER}", feature)["name"], NAME)
        self.browser.execute_script("scrollTo(0, 0)")
        self.click("dd .group")
        self.find("#steer").click()
        self.find("#steered .written")

        self.open(f"mapped/{MEMBER}/report", f"feature/{feature}")
        self.assertEqual(self.find_all(".live"), [])

    def test_a_prompt_is_traced_and_its_groups_are_edited(self):
        def stored():
            (file,) = Path("mapped/attributions").glob("*.groups.json")
            return json.loads(file.read_text())

        def tick(*numbers):
            for number in numbers:
                self.find(f"#choose-{number}").click()

        self.visit("report", "trace")
        self.find("#prompt").send_keys("das Wetter ist")
        self.reloading("#trace")
        self.assertEqual(self.find("h1").text, "das Wetter ist")
        first = stored()["groups"]
        self.find("#merge").click()
        self.assertIn("two groups", self.find("#regrouped .warning").text)
        tick(0, 1)
        self.find("#new-name").send_keys(NAME)
        self.reloading("#merge")
        self.assertEqual(sorted(stored()["groups"][0]["members"]), sorted(first[0]["members"] + first[1]["members"]))
        self.assertEqual(self.find("[id='group:0']").get_attribute("aria-label"), NAME)
        tick(0)
        self.reloading("#split")
        self.assertEqual(len(self.find_all(".live [type=checkbox]")), len(first))
        tick(1, 2)
        self.reloading("#ablate")
        self.assertIn("group:1,group:2", self.texts("td"))
        self.click("[id='group:1']")
        self.find(".members a[href*='index.html']").click()
        self.find("#text")


if __name__ == "__main__":
    unittest.main()
