"""`attribute` on real GPT-2 against circuit-tracer's results in tests/fixtures/attribution.npz."""

import json
import unittest
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from planted import ROOT, mechgraph
from random_transcoders import CASES, PROMPT
from scratch import InScratch

EXPECTED = np.load(ROOT / "tests/fixtures/attribution.npz")


class AsCircuitTracer(InScratch):
    def assert_close(self, found, expected, tolerance=2e-4):
        self.assertLess(np.abs(np.subtract(found, expected)).max(), tolerance * np.abs(expected).max())

    def check_matrix(self, path, expected):
        with h5py.File(path) as file:
            count = len(expected["features"])
            features = np.stack([file[f"node_{name}"][:count] for name in ("layers", "positions", "indices")], 1)
            matrix = scipy.sparse.csr_array(
                (file["weights"], file["sources"], file["offsets"]), expected["matrix"].shape
            )
        np.testing.assert_array_equal(features, expected["features"])
        for found, row in zip(matrix.toarray(), expected["matrix"], strict=True):
            np.testing.assert_allclose(found, row, rtol=0, atol=2e-4 * np.abs(row).max())

    def check_files(self, ours, theirs):
        for key in ("prompt_tokens", "node_threshold", "schema_version"):
            self.assertEqual(ours["metadata"][key], theirs["metadata"][key])
        self.assertEqual(ours["metadata"].keys(), theirs["metadata"].keys())
        self.assertEqual(ours["qParams"].keys(), theirs["qParams"].keys())
        # There an error may share its id with a feature.
        ids = {node["node_id"]: node["node_id"].replace("error", "0") for node in ours["nodes"]}
        self.assertEqual(len(ids), len(theirs["nodes"]))
        for node, other in zip(ours["nodes"], theirs["nodes"], strict=True):
            for key in ("influence", "activation", "token_prob"):
                self.assertAlmostEqual(node.pop(key), other.pop(key), delta=2e-3)
            self.assertEqual(node | {"node_id": ids[node["node_id"]]}, other)
        self.assertEqual(
            [(ids[link["source"]], ids[link["target"]]) for link in ours["links"]],
            [(link["source"], link["target"]) for link in theirs["links"]],
        )
        self.assert_close(*([link["weight"] for link in file["links"]] for file in (ours, theirs)))

    def check(self, name, freezes):
        expected = {key.split(":")[1]: EXPECTED[key] for key in EXPECTED if key.startswith(name + ":")}
        transcoders = CASES[name].write(Path(name), expected["thresholds"])
        first, second = (f"{layer:.0f}:{feature:.0f}@{place:.0f}" for layer, place, feature, _ in expected["clamps"])
        lists = ("--intervene", f"{first} x2", "--intervene", f"{first},{second}={expected['clamps'][0, 3]}")
        exact = ("--sae.check", "false", "--precision", "fp32")
        for freeze in freezes:
            options = ("--intervene.freeze", freeze, "--groups", 0, "--threads", 1, "--out", name + "-out", "--json")
            graph = json.loads(mechgraph("attribute", PROMPT, "--sae.name", transcoders, *exact, *lists, *options))[
                "graph"
            ]
            measured = [each for each in graph["interventions"] if each["freeze"] == freeze]
            for found, change in zip(measured, expected[f"change-{freeze}"], strict=True):
                self.assert_close(found["true"], change, 3e-3)
        self.check_matrix(f"{name}-out/{graph['slug']}.h5", expected)
        self.assert_close([graph["replacement"], graph["completeness"]], expected["scores"], 1e-5)
        ours = json.loads(Path(f"{name}-out/{graph['slug']}.json").read_text())
        self.check_files(ours, json.loads(expected["pruned"].tobytes()))

    def test_per_layer(self):
        self.check("per-layer", ["attention", "none"])

    def test_per_layer_with_skips(self):
        self.check("per-layer-skip", ["all"])

    def test_cross_layer(self):
        self.check("cross-layer", ["attention"])

    def test_cross_layer_with_skips(self):
        self.check("cross-layer-skip", ["all"])


if __name__ == "__main__":
    unittest.main()
