"""What `mechgraph probe`, `search`, `steer` and `evaluate --probes` print with --json."""

import json
from typing import Any

import pandas as pd

from .files import joined
from .findings import probes_of
from .steering import continuations_of

Record = dict[str, Any]


def flat(record: Record) -> Record:
    """With the texts of what a feature fires on, and the text and source of its example."""
    row = {key: value for key, value in record.items() if key != "example"}
    if "fires_on" in record:
        row["fires_on"] = [token["text"] for token in record["fires_on"]]
    if "example" in record:
        row |= {key: record["example"][key] for key in ("before", "at", "after", "file", "document")}
    return row


def table_of(answer: Record) -> pd.DataFrame:
    if "tokens" in answer:
        rows = [
            {"position": position} | {key: token[key] for key in token if key != "features"} | flat(feature)
            for position, token in enumerate(answer["tokens"])
            for feature in token["features"]
        ]
    elif "pairs" in answer:
        rows = [pair | {side: pair[side]["feature"] for side in "ab"} for pair in answer["pairs"]]
    else:
        rows = list(map(flat, answer["features"]))
    table = pd.DataFrame(rows)
    leading = [name for name in ("row", "position", "text", "feature", "a", "b", "value", "score") if name in table]
    table = table[leading + [name for name in table if name not in leading]]
    return table.astype({"family": "Int64"}) if "family" in table else table


def read_answer(text: str | bytes) -> pd.DataFrame:
    """A row for each feature or pair, and in a probe for each token too. For a set, `run` names the member."""
    answer = json.loads(text)
    if answer.get("format") == "mechgraph.steering" and "continuations" in answer:
        return continuations_of(answer)
    if answer.get("format") == "mechgraph.evaluation":
        return probes_of(answer)
    if answer.get("format") not in ("mechgraph.probe", "mechgraph.search"):
        raise ValueError(
            "this is not what `mechgraph probe`, `search`, `steer` or `evaluate --probes` prints with --json"
        )
    if "members" not in answer:
        return table_of(answer)
    return joined({member["name"]: table_of(member) for member in answer["members"]})
