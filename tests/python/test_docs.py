"""The README's commands run, the docs agree with the program, and bash completes it: test_docs.py PROGRAM"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import options_page
import tomllib
from planted import PROGRAM, ROOT, mechgraph, rows_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Added to the README's commands that would take minutes.
SHORTER = {
    "./dev demo": "--corpus.max-tokens 4000",
    "mechgraph run": "--corpus.max-tokens 4000",
    "mechgraph study": "--kernel.type role --bootstrap.resamples 10",
    "circuit patch": "--prompts 1",
    "circuit discover": "--anneal.steps 2 --task.train-size 2 --task.validation-size 2 --task.test-size 2",
}
# One is running this, and `./dev test-install` runs the other.
RUN_ELSEWHERE = ("./dev test", "./dev install")


def code_in(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)


class Docs(unittest.TestCase):
    def test_the_commands_of_the_readme_run(self):
        clone = Path(self.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copy(ROOT / "dev", clone)
        shutil.copytree(ROOT / "configs", clone / "configs")  # their paths are relative to where they really are
        for name in (".env", "build", "docs", "environment.yml", "examples", "slurm"):
            (clone / name).symlink_to(ROOT / name)
        lines = [line.split(" #")[0].strip() for block in code_in(ROOT / "README.md") for line in block.splitlines()]
        settings = [line for line in lines if line.startswith("export ")]
        commands = [line for line in lines if not line.startswith(("export ", *RUN_ELSEWHERE))]
        self.assertGreater(len(commands), 8)
        for command in commands:
            line = " ".join([command, *(more for start, more in SHORTER.items() if start in command)])
            if "mechgraph show" in line:  # the shorter run has fewer features
                line = re.sub(r"\d+$", rows_of(clone / "runs/mine/features.csv")[0]["feature"], line)
            ending = subprocess.run(["bash", "-ec", "\n".join([*settings, line])], cwd=clone, capture_output=True)
            self.assertEqual(ending.returncode, 0, f"{line}\n{ending.stderr.decode()}")
            self.assertNotIn(str(clone), ending.stdout.decode() if "submit" not in line else "", line)
            if line.startswith("./dev demo"):
                self.assertRegex(ending.stdout.decode(), r"(?s)\nsteered .*\nruns/demo/report/index.html\n$")
        for report in ("demo/report", "mine/report", "aga/report", "ioi"):
            self.assertTrue((clone / "runs" / report / "index.html").exists(), report)

    def test_every_command_has_a_group_and_takes_the_general_options(self):
        groups = re.findall(r"^\w.*:\n((?:  .*\n)+)", mechgraph("--help"), re.MULTILINE)
        commands = [line[:24].split() for group in groups for line in group.splitlines()]
        self.assertEqual(len(commands), mechgraph("completion").count("\n_mechgraph_options["))
        self.assertLess(max(len(line) for line in mechgraph("--help").splitlines()), 90)
        for command in commands:
            line = [PROGRAM, *command, "--threads", "1", "--quiet", "--json", "--no-such-option"]
            self.assertIn("no-such-option", subprocess.run(line, capture_output=True, text=True).stderr, command)
        common = mechgraph("run", "--help").split("common options:\n")[1].split("\n\n")[0]
        self.assertEqual(
            re.findall(r"^  --(\S+)", common, re.MULTILINE)[:3], ["sae.name", "sae.subfolder", "corpus.path"]
        )

    def test_the_manual_stays_short(self):
        manual = [page for page in PAGES if page.name not in ("README.md", "options.md")]
        self.assertLessEqual(sum(len(page.read_text().split()) for page in manual), 25_000)

    def test_the_page_of_options_is_the_help(self):
        self.assertEqual((ROOT / "docs/options.md").read_text(), options_page.page(PROGRAM), "run ./dev options-page")

    def test_the_commands_of_the_docs_have_options_that_exist(self):
        known = set(re.findall(r"^\| `([\w.-]+)` \|", (ROOT / "docs/options.md").read_text(), re.MULTILINE))
        for page in PAGES:
            for line in "".join(code_in(page)).replace("\\\n", " ").splitlines():
                given = re.findall(r" --(?:vary\.)?([\w.-]+)", line.partition("mechgraph ")[2])
                self.assertEqual(
                    set(given) - known - {"config", "json", "threads", "quiet"}, set(), f"{page.name}: {line}"
                )

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name} links to {name}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                    anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                    self.assertIn(anchor, anchors, f"{page.name} links to {name}")

    def test_the_version_names_the_libraries_and_is_the_packages(self):
        versions = json.loads(mechgraph("--version", "--json"))
        self.assertLessEqual({"libtorch", "hdf5", "mpi", "eigen", "boost", "fmt"}, set(versions))
        self.assertRegex(mechgraph("--version"), rf"^mechgraph {versions['mechgraph']}\n(  \w+ +.*\d\.\d.*\n)+$")
        root, own = (
            tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in (".", "python")
        )
        self.assertEqual((root, own["version"]), (own, versions["mechgraph"]))
        recipe = (ROOT / "conda/recipe.yaml").read_text()
        self.assertIn(f"version: {versions['mechgraph']}\n", recipe)
        pins = dict(re.findall(r"^  - ([\w-]+)=([\d.]*\d)", (ROOT / "environment.yml").read_text(), re.MULTILINE))
        for name, version in re.findall(r"^ +- ([\w-]+) ([\d.]+)\.\*", recipe, re.MULTILINE):
            self.assertEqual(version, pins[name], name)

    def test_bash_completes_commands_options_and_values(self):
        script = (
            mechgraph("completion") + 'COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _mechgraph; echo "${COMPREPLY[*]}"'
        )
        for typed, expected in {
            "co": "collect compare completion contrast corpus",
            "circuit e": "edges evaluate explain",
            "circuit p": "patch polish",
            "circuit study u": "uniqueness",
            "run --graph.w": "--graph.weight-power --graph.window",
            "run --precision ": "auto bf16 fp32 int16 tf32",
            "run --precision = b": "bf16",
            "run --out ": "",
            "study ": "",
            "study runs/a st": "stability",
            "sweep me": "merge",
            "sweep merge --res": "--resubmit",
            "submit --site a -- circuit discover --method ea": "eap eap-ig",
        }.items():
            words = ["bash", "mechgraph", *typed.split(" ")]
            found = subprocess.check_output(["bash", "-c", script, *words], text=True, env={"PATH": os.defpath})
            self.assertEqual(found.strip(), expected, typed)


if __name__ == "__main__":
    unittest.main()
