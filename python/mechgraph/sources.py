"""Where the documents of a run's corpus came from."""

import bisect
from pathlib import Path
from typing import Any

import pandas as pd

from .files import open_hdf5, read_texts


def label_table(path: Path) -> pd.DataFrame:
    """A row for each label id: `field`, `value`, and its `corpus_share` of the tokens."""
    with open_hdf5(path) as file:
        fields = read_texts(file, "fields")
        return pd.DataFrame(
            {
                "field": [fields[field] for field in file["label_fields"][:]],
                "value": read_texts(file, "label_values"),
                "corpus_share": file["label_shares"][:],
            }
        )


def sources_at(path: Path, positions: list[int]) -> list[dict[str, Any]]:
    """For each position its `document`, which counts within its file, and its labels by their field."""
    labels = label_table(path)
    found = []
    with open_hdf5(path) as file:
        for position in positions:
            row = bisect.bisect_right(file["document_offsets"], position) - 1
            own = labels.iloc[[label for label in file["document_labels"][row] if label >= 0]]
            found.append(dict(zip(own["field"], own["value"], strict=True), document=file["document_numbers"][row]))
    return found
