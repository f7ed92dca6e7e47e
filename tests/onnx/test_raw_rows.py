"""An export gives, in ONNX Runtime, what `sand run` gives on the same raw rows."""

import csv
import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import ROOT

SAND = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "sand"
# Each category adds its own amount to the target, so a cell that is matched differently changes the output.
KINDS = {"WD ": 0, "New": 3, "Aa": 6, "aa": 9, "a+b (c)": 12, "Café au lait": 15, "2.5": 18, "10": 21}
KIND_SPELLINGS = [
    *KINDS,
    *("WD", " WD", "wd", "NEW", "new.", "AA", "A+B (C)", "aab c", "CAFE\u0301  AU LAIT", "Cafe au lait", "\u00a0New\t"),
    *("2.50", "+02.5", "2,5", "25", "10.0", "010", "1", "", " ", "?", "NA", "null", "Na", "unseen"),
]
FLAG_SPELLINGS = ["True", "False", "TRUE", "false", "1", "0", "1.0", "yes", "N", "", "NA", "maybe"]
# The training table has an outlier in `x`, which gives that column a valid range.
X_VALUES = [0.1, -0.7, np.nan, 1e6, -999.0, 0.9]


def write_table(path: Path, header: list[str], rows: list[list[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.mark.parametrize("target_offset", [0.0, 1e7])
def test_an_export_matches_sand_run_on_raw_rows(target_offset: float, tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    training_rows: list[list[object]] = []
    for index in range(400):
        x = 1e6 if index == 7 else rng.uniform(-1, 1)
        kind = list(KINDS)[rng.integers(len(KINDS))]
        flag = bool(rng.integers(2))
        training_rows.append([x, kind, flag, target_offset + 4 * min(x, 1) + KINDS[kind] + 5 * flag])
    write_table(tmp_path / "train.csv", ["x", "kind", "flag", "y"], training_rows)

    row_count = len(KIND_SPELLINGS)
    x_column = np.resize(np.array(X_VALUES), row_count)
    flags = [FLAG_SPELLINGS[index % len(FLAG_SPELLINGS)] for index in range(row_count)]
    rows: list[list[object]] = [list(row) for row in zip(x_column, KIND_SPELLINGS, flags, strict=True)]
    write_table(tmp_path / "rows.csv", ["x", "kind", "flag"], rows)
    commands = [
        "train train.csv -o model.sand --hidden none --epochs 100 --learning-rate 0.02",
        "export model.sand -o model.onnx",
        "run model.sand rows.csv -o model.csv",
        "run model.onnx rows.csv -o reimported.csv",
    ]
    for command in commands:
        subprocess.run([SAND, *command.split()], cwd=tmp_path, check=True)

    inputs = {
        "input": x_column.astype(np.float32)[:, None],
        "input_kind": np.array(KIND_SPELLINGS, dtype=object)[:, None],
        "input_flag": np.array(flags, dtype=object)[:, None],
    }
    (actual,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)
    for name in ("model.csv", "reimported.csv"):
        np.testing.assert_allclose(actual.ravel(), np.loadtxt(tmp_path / name, skiprows=1), rtol=0, atol=0.02)
