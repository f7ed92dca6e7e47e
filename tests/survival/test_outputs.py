"""No failure of an output loses a file, leaves a partial file, or hangs."""

import os
import resource
import signal
from pathlib import Path

import pytest

WRITERS = [
    "run net.onnx table.csv -o {}",
    "run net.onnx table.csv --plot {}",
    "run net.onnx table.csv --window ..50 --vcd {}",
    "export net.onnx -o {}",
    "sweep net.onnx --batch 1..50 -o {}",
    "train table.csv --epochs 1 -o {}",
    "cv table.csv --epochs 1 --folds 2 -o {}",
    "generate waveform -o {}",
    "generate silhouettes -o {}",
]
for_each_writer = pytest.mark.parametrize("writer", WRITERS)
SMALL_DISK = {resource.RLIMIT_FSIZE: 1000}


def read_directory():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@for_each_writer
def test_a_full_disk_leaves_the_old_file(sand, writer):
    assert sand(writer.format("out")).returncode == 0
    before = read_directory()
    # Python ignores SIGXFSZ. The child inherits that, so its write fails as on a full disk.
    result = sand(writer.format("out"), SMALL_DISK, restore_signals=False)
    assert (result.returncode, read_directory()) == (1, before) and "cannot write out" in result.stderr, result.stderr


@for_each_writer
def test_a_kill_during_a_save_leaves_the_old_file(sand, writer):
    assert sand(writer.format("out")).returncode == 0
    before = read_directory()
    assert (sand(writer.format("out"), SMALL_DISK).returncode, read_directory()) == (-signal.SIGXFSZ, before)


@pytest.mark.parametrize("writer", [writer for writer in WRITERS if not writer.startswith("generate")])
def test_an_input_is_never_the_output(sand, writer):
    os.symlink(writer.split()[1], "alias")
    before = read_directory()
    result = sand(writer.format("alias"))
    assert (result.returncode, read_directory()) == (1, before) and "input" in result.stderr, result.stderr


@pytest.mark.parametrize(
    "arguments",
    ["demo", "demo --json", "data table.csv", "run net.onnx table.csv -o -", "man", "completions zsh", "--help"],
)
def test_a_closed_pipe_exits_without_an_error(sand, arguments):
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = sand(arguments, stdout=write_end)
    os.close(write_end)
    assert result.returncode == 0 and "error" not in result.stderr, result.stderr
