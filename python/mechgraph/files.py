"""What all of mechgraph's formats share. docs/files.md describes them."""

import configparser
import itertools
import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

FORMAT_VERSION = 2
Array = NDArray[Any]


def require_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}, and this package reads up to {FORMAT_VERSION}")


def read_json(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
    require_version(path, content.get("version", 1))
    return content


def read_config(path: Path) -> dict[str, str]:
    """A folder's config.ini, by the names of the options. Of a repeated option it has the last value."""
    parser = configparser.ConfigParser(strict=False, interpolation=None, delimiters="=")
    parser.read_string("[.]\n" + path.read_text(encoding="utf-8-sig"), str(path))
    return {
        f"{section}.{key}".lstrip("."): value[1:-1] if value[:1] in ('"', "'") and value[-1] == value[0] else value
        for section in parser.sections()
        for key, value in parser[section].items()
    }


def open_hdf5(path: Path) -> h5py.File:
    """Without a lock, which some file systems lack. A finished file never changes."""
    file = h5py.File(path, "r", locking=False)
    require_version(path, file.attrs.get("version", 1))
    return file


def ragged_row(file: h5py.File, offsets: str, row: int, *datasets: str) -> list[Array]:
    first, end = file[offsets][row : row + 2]
    return [file[dataset][first:end] for dataset in datasets]


def read_texts(file: h5py.File, dataset: str) -> list[str]:
    content = file[dataset][:].tobytes()
    return [content[first:end].decode() for first, end in itertools.pairwise(file[dataset + "_offsets"][:])]


def rows_of_values(offsets: Array) -> Array:
    """For each value of a ragged list, its row."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def read_table(path: Path, *text_columns: str) -> pd.DataFrame:
    """In the text columns only an empty cell is missing, and a word such as null stays a word."""
    missing = {name: [""] if name in text_columns else ["", "nan", "-nan"] for name in pd.read_csv(path, nrows=0)}
    table = pd.read_csv(path, dtype=dict.fromkeys(text_columns, str), keep_default_na=False, na_values=missing)
    return table.assign(
        **{name: table[name].map(unguarded, na_action="ignore") for name in text_columns if name in table}
    )


def indexed_by(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """So that `.loc` takes an id, which also stays a column."""
    return table.set_index(column, drop=False).rename_axis(None)


def joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["run"]).reset_index("run").reset_index(drop=True)
