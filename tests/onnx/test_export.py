"""SAND's exports give, in ONNX Runtime, what SAND's float reference gives."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import Reference

ROWS = 200
BARE = ["plain", "formulas", "threshold", "log_softmax", "sum", "uniform", "l1", "l2", "max", "kohonen_labelled"]
# The models that were fitted to a table, and the offset of its `time` column.
FITTED = {"classifier": 9.0, "binary": 9.0, "rbf": 9.0, "kohonen": 9.0, "timestamps": 1.7e9, "large_offset": 9.0}


def features() -> np.ndarray:
    return np.random.default_rng(0).normal(size=(ROWS, 5)).astype(np.float32)


def compare(stem: Path, reference: Reference, inputs: dict[str, np.ndarray], encoded: np.ndarray) -> None:
    onnx.checker.check_model(stem.with_suffix(".onnx"), full_check=True)
    outputs, *labels = onnxruntime.InferenceSession(stem.with_suffix(".onnx")).run(None, inputs)
    expected, expected_labels = reference(stem.with_suffix(".sand"), encoded)
    relative_tolerance = 1e-5 if outputs.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(outputs, expected, rtol=relative_tolerance, atol=1e-5, equal_nan=False)
    assert [str(label) for column in labels for label in column] == expected_labels


def test_every_sample_is_tested(exports: Path) -> None:
    assert {file.stem for file in exports.iterdir()} == {*BARE, *FITTED, "imputed", "kohonen_far"}


@pytest.mark.parametrize("name", BARE)
def test_a_bare_net_gives_the_same_results(name: str, exports: Path, reference: Reference) -> None:
    compare(exports / name, reference, {"input": features()}, features())


def test_distances_far_from_the_origin_stay_accurate(exports: Path, reference: Reference) -> None:
    rows = features() + np.float32(1e6)
    compare(exports / "kohonen_far", reference, {"input": rows}, rows)


def test_missing_inputs_are_filled(exports: Path, reference: Reference) -> None:
    rows = features()
    rows[::3, 0] = rows[::4, 3] = np.nan
    compare(exports / "imputed", reference, {"input": rows}, rows)


@pytest.mark.parametrize(("name", "offset"), FITTED.items())
def test_raw_columns_are_preprocessed(name: str, offset: float, exports: Path, reference: Reference) -> None:
    numbers = features()[:, :2].astype(np.float64) * [2, 30] + [5, offset]
    numbers[::7, 0] = np.nan
    if name != "timestamps":
        numbers = numbers.astype(np.float32)
    one_hot = {"red": [1, 0, 0], "grün": [0, 1, 0], "=blue": [0, 0, 1], "": [0, 1, 0], "unseen": [0, 0, 0]}
    one_hot |= {" RED ": [1, 0, 0], "Gru\u0308n.": [0, 1, 0], "NA": [0, 1, 0], "=Blue\t": [0, 0, 1], "re d": [0, 0, 0]}
    colours = list(one_hot) * (ROWS // len(one_hot))
    length, time = np.nan_to_num(numbers[:, 0], nan=4.5), numbers[:, 1]
    encoded = np.column_stack([(length - 5) / 2, [one_hot[colour] for colour in colours], (time - offset) / 30])
    inputs = {"input": numbers, "input_colour": np.array(colours, dtype=object)[:, None]}
    compare(exports / name, reference, inputs, encoded)


def test_names_are_kept_in_the_metadata(exports: Path) -> None:
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(exports / "classifier.onnx").metadata_props}
    assert [column["name"] for column in metadata["sand.preprocessor"]["inputs"]] == ["length", "colour", "time"]
    assert metadata["sand.labels"] == ["a", "b, c", "07"]
