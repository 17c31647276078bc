"""The results of `steer`."""

from pathlib import Path
from typing import Any

import pandas as pd

from .files import read_json

FIGURES = ["loss", "repeats", "activation", "promoted"]


def continuations_of(result: dict[str, Any]) -> pd.DataFrame:
    """A row for each continuation. `attrs` has what was `steered`, and the `chosen_strength` if several were tried."""
    columns = ["prompt", "kind", "strength", "sample", "text", *FIGURES, "ids"]
    table = pd.DataFrame(result["continuations"], columns=columns).astype(dict.fromkeys(FIGURES, float))
    table.insert(0, "row", table["prompt"])
    table["prompt"] = table["row"].map({prompt["row"]: prompt["text"] for prompt in result["prompts"]})
    fluent = {(row["kind"], row["strength"]): row["is_fluent"] for row in result["figures"]}
    if fluent:
        table["fluent"] = [fluent[treatment] for treatment in zip(table["kind"], table["strength"], strict=True)]
    table.attrs = {key: result[key] for key in ("steered", "chosen_strength")}
    return table


def read_steering(folder: Path) -> pd.DataFrame:
    summary = read_json(folder / "summary.json")
    pieces = {name: read_json(folder / name) for name in summary["pieces"]}
    for name, piece in pieces.items():
        if piece["fingerprint"] != summary["fingerprint"]:
            raise ValueError(f"{folder / name} is of another job. Make it again with `mechgraph steer --force`")
    return continuations_of(
        summary | {"continuations": [row for each in pieces.values() for row in each["continuations"]]}
    )
