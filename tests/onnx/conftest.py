"""Connects the tests to ONNX Runtime and to the `onnx_reference` example of sand-model."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ROOT = Path(__file__).parents[2]
EXAMPLE = ["-q", "-p", "sand-model", "--example", "onnx_reference"]
Reference = Callable[[Path, np.ndarray], tuple[np.ndarray, list[str]]]


@pytest.fixture(scope="session")
def exports(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory with each sample model as NAME.onnx and NAME.sand."""
    directory = tmp_path_factory.mktemp("exports")
    subprocess.run(["cargo", "run", *EXAMPLE, "--", "export", str(directory)], cwd=ROOT, check=True)
    return directory


@pytest.fixture(scope="session")
def reference() -> Reference:
    """SAND's float outputs and labels for a model file and rows of features."""
    command = ["cargo", "build", *EXAMPLE, "--message-format=json"]
    messages = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    (program,) = filter(None, (json.loads(message).get("executable") for message in messages))

    def evaluate(model: Path, features: np.ndarray) -> tuple[np.ndarray, list[str]]:
        rows = json.dumps(features.astype(np.float32).tolist()).replace("NaN", "null")
        process = subprocess.run([program, "evaluate", model], input=rows.encode(), check=True, stdout=subprocess.PIPE)
        result = json.loads(process.stdout)
        return np.array(result["outputs"], dtype=float), result["labels"]

    return evaluate
