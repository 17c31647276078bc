"""Purity, its intervals and its p-value beside numpy's, on planted clusters: test_statistics.py PROGRAM"""

import contextlib
import json
import tempfile
import unittest

import numpy as np
from planted import mechgraph, write_activations

REGISTERS, PER_REGISTER = 3, 60
CLUSTERS = np.arange(REGISTERS).repeat(PER_REGISTER)
LETTERS = "abcdefghijklmnopqrst"
# Two common tokens for each register, then 20 alphabetic and 20 numeric ones.
VOCABULARY = [*"!#$%&*", *(letter * 3 for letter in LETTERS), *(str(100 + i) for i in range(20))]


def purity(clusters, types):
    table = np.zeros((REGISTERS, 2))
    np.add.at(table, (clusters, types), 1)
    return table.max(1).sum() / len(types)


def study_of(name, numeric):
    """A feature's register decides its cluster, and its rarer tokens its type. `numeric` counts those by register."""
    generator = np.random.default_rng(0)
    types = np.concatenate([np.arange(PER_REGISTER) < count for count in numeric]).astype(int)
    documents = []
    for feature, (register, kind) in enumerate(zip(CLUSTERS, types, strict=True)):
        common, rare = 2 * register + generator.integers(2, size=300), 6 + 20 * kind + generator.integers(20, size=100)
        values = np.zeros((400, len(types)), np.float32)
        values[10::20, feature] = generator.uniform(1, 2, 20)
        documents.append((generator.permutation(np.concatenate([common, rare])), values))
    kernels = ("--kernel.type", "histogram")
    parts = write_activations(name, documents, VOCABULARY)
    run = mechgraph(
        "run",
        "--activations",
        parts,
        "--out",
        name,
        "--graph.min-events",
        5,
        "--cluster.count",
        REGISTERS,
        *kernels,
        "--json",
    )
    sizes = ("--bootstrap.resamples", 2000, "--bootstrap.permutations", 4000)
    study = json.loads(mechgraph("study", name, "bootstrap", *kernels, *sizes, "--json"))["bootstrap"]
    return types, json.loads(run)["maps"]["histogram"], study


class Statistics(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.generator = np.random.default_rng(1)

    def test_purity_and_its_interval_on_clusters_that_follow_the_types(self):
        types, summary, study = study_of("strong", [6, 51, 12])
        self.assertAlmostEqual(summary["purity"], (54 + 51 + 48) / 180)
        self.assertAlmostEqual(summary["floor"], 111 / 180)
        found = study["kernels"]["histogram"]
        self.assertEqual(found["p_value"], 1 / 4001)

        rows = self.generator.integers(len(types), size=(10_000, len(types)))
        purities = np.array([purity(CLUSTERS[row], types[row]) for row in rows])
        floors = np.maximum(types[rows].mean(1), 1 - types[rows].mean(1))
        for key, values in {"purity": purities, "above_floor": purities - floors}.items():
            np.testing.assert_allclose(
                [found[key]["low"], found[key]["high"]], np.percentile(values, [2.5, 97.5]), atol=0.008
            )

        (difference,) = study["differences"]
        first, second = (study["kernels"][difference[side]]["purity"]["estimate"] for side in "ab")
        self.assertAlmostEqual(difference["purity"]["estimate"], first - second)
        self.assertGreater(difference["purity"]["low"] * difference["purity"]["high"], 0)

    def test_the_p_value_of_clusters_that_barely_do(self):
        types, _, study = study_of("weak", [26, 35, 28])
        shuffled = [purity(CLUSTERS, self.generator.permutation(types)) for _ in range(10_000)]
        expected = np.mean(np.array(shuffled) >= purity(CLUSTERS, types))
        self.assertTrue(0.1 < expected < 0.9, expected)
        self.assertAlmostEqual(study["kernels"]["histogram"]["p_value"], expected, delta=0.025)


if __name__ == "__main__":
    unittest.main()
