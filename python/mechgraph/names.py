"""The names that the user has given in a run's names.csv."""

import csv
import io
from pathlib import Path
from typing import Any

from .files import read_json, unguarded

KINDS = ("family", "feature")


def name_rows(path: Path) -> list[tuple[str, int, str]]:
    """The kind, number and name of each row. It takes any separator, and a title above the header."""
    text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for row in rows:
            header = [cell.strip().lower() for cell in row]
            if "name" in header and set(KINDS) & set(header):
                records = [dict(zip(header, map(str.strip, cells), strict=False)) for cells in rows if cells != row]
                named = [record for record in records if record.get("name")]
                return [
                    (kind, int(float(record[kind])), unguarded(record["name"]))
                    for record in named
                    for kind in KINDS
                    if record.get(kind)
                ]
    if text.strip():
        raise ValueError(f"{path} needs a header with the column name, and family or feature")
    return []


def given_names(run: Path) -> dict[str, dict[int, str]]:
    """By kind and by today's number. names.json tells where a family has gone since its row was written."""
    record = run / "names.json"
    remembered: list[dict[str, Any]] = read_json(record)["rows"] if record.exists() else []
    names: dict[str, dict[int, str]] = {kind: {} for kind in KINDS}
    for kind, number, name in name_rows(run / "names.csv"):
        alike = [row for row in remembered if (row["kind"], row["number"]) == (kind, number)]
        same = [row for row in alike if row["name"] == name]
        if not same and any(row["now"] != number for row in alike):
            raise ValueError(f"{run / 'names.csv'} has a new name for a {kind} that has moved. Run `mechgraph report`")
        if same:
            remembered.remove(same[0])
        now = same[0]["now"] if same else number
        if now is not None:
            names[kind][now] = name
    return names
