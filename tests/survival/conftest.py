"""Runs the release build in a temporary directory, under limits on memory and processor time."""

import resource
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LIMITS = {resource.RLIMIT_DATA: 1 << 30, resource.RLIMIT_CPU: 20, resource.RLIMIT_CORE: 0}


@pytest.fixture
def sand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/digits.onnx", "net.onnx")
    shutil.copy(ROOT / "examples/digits.csv", "table.csv")

    def run_sand(arguments, limits=None, **options):
        def set_limits():
            for kind, limit in (LIMITS | (limits or {})).items():
                resource.setrlimit(kind, (limit, limit))

        command = [ROOT / "target/release/sand", *arguments.split()]
        options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
        return subprocess.run(command, stderr=subprocess.PIPE, text=True, preexec_fn=set_limits, timeout=300, **options)

    return run_sand
