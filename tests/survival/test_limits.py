"""Input past a limit is rejected with a clear error, within the resource limits."""

import struct
from pathlib import Path

import onnx
import pytest


def build_npy(shape, fortran_order=False):
    header = f"{{'descr': '<f4', 'fortran_order': {fortran_order}, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(64)


def build_safetensors(header):
    return struct.pack("<Q", len(header)) + header.encode()


def build_huge_constant():
    shape = onnx.helper.make_tensor("shape", onnx.TensorProto.INT64, [2], [100_000, 100_000])
    nodes = [onnx.helper.make_node("ConstantOfShape", ["shape"], ["w"]), onnx.helper.make_node("MatMul", "xw", "y")]
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 100_000]) for name in "xy")
    return onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", [x], [y], [shape])).SerializeToString()


NESTED_PARENTHESES = "(" * 10_000 + "1" + ")" * 10_000
FILES = {
    "a billion rows of npy": ("data f", build_npy((10**9, 4)), "declares"),
    "a billion rows in columns": ("data f", build_npy((10**9, 4), True), "declares"),
    "a billion columns of npy": ("data f", build_npy((4, 10**9)), "columns"),
    "nested npy header": ("data f", build_npy(NESTED_PARENTHESES), "f: "),
    "a billion rows of FANN": ("train f -o m.sand", b"1000000000 2 1\n0 1\n1\n1 1\n0\n", "1000000000"),
    "two million columns": ("data f", b"1," * 2_000_000 + b"1\n", "columns"),
    "a far sparse index": ("data f", b"@relation r\n@attribute a real\n@data\n{4000000000 1}\n", "line 4"),
    "a billion FANN neurons": ("run f table.csv", b"FANN_FLO_2.1\nnum_layers=2\nlayer_sizes=1000000000 9\n", "f: "),
    "a huge model header": ("run f table.csv", struct.pack("<Q", 1 << 40) + b'{"__metadata__":{"sand":"', "f: "),
    "nested model JSON": (
        "run f table.csv",
        build_safetensors('{"__metadata__":{"sand":"' + "[" * 10_000 + '"}}'),
        "f: ",
    ),
    "a huge ONNX constant": ("run f table.csv", build_huge_constant(), "ConstantOfShape"),
    "nested brackets": ("connect check f", f"network N is var x : real := {NESTED_PARENTHESES}; end;".encode(), "nest"),
    "a nested board file": ("demo --board f", b"chips = " + b"[" * 10_000, "f"),
    "a nested machine file": ("scale --shape 4-4 --machine ./f", b"latency = " + b"[" * 10_000, "f"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file_past_a_limit_is_rejected(sand, case):
    arguments, content, cause = FILES[case]
    Path("f").write_bytes(content)
    result = sand(arguments)
    assert result.returncode == 1 and cause in result.stderr and len(result.stderr) < 2000, result.stderr[:2000]


@pytest.mark.parametrize(
    "arguments",
    [
        "data /dev/zero",
        "connect check /dev/zero",
        "demo --board /dev/zero",
        "demo --boards 1000000",
        "train table.csv -o m.sand --hidden 1000000000",
        "train table.csv -o m.sand --hidden 60000,60000",
        "train table.csv -o m.sand --net kohonen --grid 100000x100000",
        "cv table.csv --repeats 1000000000",
        "sweep net.onnx --batch 1..4000000000",
        "scale --shape 928-4-4 --max-nodes 4000000000",
    ],
)
def test_an_endless_stream_or_a_huge_flag_is_rejected(sand, arguments):
    result = sand(arguments)
    assert result.returncode in (1, 2) and "error: " in result.stderr and "memory" not in result.stderr, result.stderr
