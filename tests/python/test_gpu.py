"""Every command that runs a model, on a GPU and on the CPU, with tiny models: test_gpu.py PROGRAM"""

import json
import os
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from planted import PROGRAM, ROOT
from scratch import InScratch

FIXTURES = ROOT / "tests/fixtures"
MODEL = f"--model.name {FIXTURES}/tiny-gpt2"
TEXT = "--corpus.synthetic mixed --corpus.max-tokens 12000"
TRAIN = (
    f"train --sae.context-size 32 {TEXT} --train.latents 96 --train.k 6 --train.batch 256 --train.learning-rate 0.01"
)
MAP = f"{TEXT} --sae.check false --kernel.type role --family.resamples 2"
TASK = f"{MODEL} --task task.csv --task.check false"
FAMILIES = ["neox", "llama", "gemma2", "gemma3", "gemma4-moe", "olmo3", "phi3", "qwen3-moe", "qwen3.5", "gpt-oss"]
PREPARATIONS = [
    f"{TRAIN} {MODEL} --sae.hook h.0 --out sae",
    f"{TRAIN} {MODEL} --sae.hook blocks.{{0..1}}.hook_mlp_out --sae.prepend-bos false --out mlps",
    f"{TRAIN} {MODEL} --sae.hook blocks.{{0..1}}.mlp.hook_in --sae.output-hook hook_mlp_out --out transcoders",
    *(f"{TRAIN} --model.name {FIXTURES}/tiny-{name} --sae.hook layers.1 --out sae-{name}" for name in FAMILIES),
]
# Each has the keys of its figures that must agree.
COMMANDS = {
    f"{TRAIN} {MODEL} --sae.hook h.0 --out OUT": "explained_variance spliced_kl",
    f"{TRAIN} {MODEL} --sae.hook blocks.1.mlp.hook_in --sae.output-hook hook_mlp_out --out OUT": "explained_variance",
    f"{TRAIN} {MODEL} --sae.hook h.0 --train.kind batchtopk,matryoshka --out OUT": "explained_variance",
    f"run --sae.name sae {MAP} --out OUT": "explained_variance l0",
    f"collect --sae.name transcoders {MAP} --out OUT": "explained_variance l0",
    "collect --sae.name sae --sae.check false --corpus.sample 2000 --out OUT": "explained_variance",
    "evaluate --sae.name transcoders --sae.check false --probes labelled.csv --probes.k 1": "probed_l0 auc",
    "probe run 12+7=19": "value",
    "steer run 12+7 --family 0 --strength 2 --temperature 0 --tokens 8": "ids loss",
    "attribute 12+7=19 --sae.name transcoders --sae.check false --out OUT": "completeness replacement",
    f"circuit evaluate mlps.txt {TASK}": "kl logit_diff",
    f"circuit features --sae.name mlps --sae.check false {TASK} --out OUT": "feature_effect error_effect",
    f"circuit explain mlps.txt --sae.name mlps --sae.check false {TASK} --out OUT": "logit_difference error",
    f"circuit discover {TASK} --method eap-ig --eap.edges 20 --out OUT": "kl edges",
    f"circuit patch {TASK} --out OUT": "logit_diff corrupt_logit_diff",
    f"circuit discover {TASK} --anneal.steps 10 --out OUT": "full_logit_diff empty_kl",
    f"circuit discover {TASK} --method acdc --out OUT": "full_logit_diff",
    f"circuit discover {TASK} --method discogp --discogp.steps 10 --out OUT": "full_logit_diff",
} | {
    f"evaluate --sae.name sae-{name} --sae.check false {TEXT}": "explained_variance clean_loss spliced_kl"
    for name in FAMILIES
}


def answer(command, device, precision="fp32"):
    words = [*command.split(), "--device", device, "--threads", "1", "--json"]
    words += [] if words[0] == "probe" else ["--precision", precision]  # a probe takes its run's
    ending = subprocess.run([PROGRAM, *words], capture_output=True, text=True)
    assert ending.returncode == 0, f"{' '.join(words)}:\n{ending.stderr}"
    return json.loads(ending.stdout)


def figures(tree, keys, is_wanted=False):
    if isinstance(tree, dict):
        return [each for key, value in tree.items() for each in figures(value, keys, key in keys)]
    if isinstance(tree, list):
        return [each for value in tree for each in figures(value, keys, is_wanted)]
    return [tree] if is_wanted and tree is not None else []


class OnAGpu(InScratch):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.pool = cls.enterClassContext(ThreadPoolExecutor(len(os.sched_getaffinity(0))))
        rows = [f"{10 + i}+{i % 7}=,{99 - i}+{i % 5}=,{i % 2},{1 - i % 2}\n" for i in range(90)]
        Path("task.csv").write_text("prompt,corrupt,good,bad\n" + "".join(rows))
        Path("labelled.csv").write_text("prompt,target\n" + "".join(f"{i},{i % 2}\n" for i in range(2000)))
        Path("mlps.txt").write_text("input->m0\nm0->m1\nm1->logits\n")
        list(cls.pool.map(answer, PREPARATIONS, ["cpu"] * len(PREPARATIONS)))
        answer(f"run --sae.name sae {MAP} --out run", "cpu")

    def started(self, commands, name, *arguments):
        return [self.pool.submit(answer, c.replace("OUT", f"{name}-{i}"), *arguments) for i, c in enumerate(commands)]

    def assert_agreement(self, commands, precision, tolerance):
        expected = self.started(commands, f"cpu-{precision}", "cpu")
        found = self.started(commands, precision, "cuda", precision)
        for command, *both in zip(commands, expected, found, strict=True):
            with self.subTest(command):
                wanted, got = (figures(each.result(), COMMANDS[command].split()) for each in both)
                self.assertTrue(wanted)
                for a, b in zip(wanted, got, strict=True):
                    self.assertAlmostEqual(a, b, delta=0 if isinstance(a, int) else tolerance * max(abs(a), 1))

    def test_in_fp32_each_gives_the_figures_of_the_cpu(self):
        self.assert_agreement(COMMANDS, "fp32", 3e-3)

    def test_rounded_products_change_them_little(self):
        commands = [command for command in COMMANDS if command.startswith(("train", "run", "evaluate --sae.name sae"))]
        self.assert_agreement(commands, "bf16", 5e-2)

    def test_a_job_repeats_to_the_bit(self):
        commands = [command for command in COMMANDS if "OUT" in command]
        both = [self.started(commands, name, "cuda", "tf32") for name in ("first", "second")]
        for command, *results in zip(commands, *both, strict=True):
            keys = [*COMMANDS[command].split(), "activations_checksum", "kl"]
            with self.subTest(command):
                self.assertEqual(*(figures(each.result(), keys) for each in results))


if __name__ == "__main__":
    unittest.main()
