"""Imported graphs give, in SAND's float reference, what ONNX Runtime gives."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import Reference

SHAPES = {"W": (4, 5), "b": (5,), "p": (5,), "V": (5, 3), "U": (5, 3), "c": (3,), "H": (2, 3), "G": (2, 3)}
SCALARS = {"zero": 0.0, "half": 0.5, "one": 1.0, "three": 3.0, "hundred": 100.0}
BOUNDS = {"far": [0.5, 1e9, 100.0], "floor": [-1e9, 0.0, -np.inf, -70.0, 1.0]}
INDICES = {"first": [0], "second": [1], "last": [-1], "back": [-2], "start": [-(2**63)], "picks": [3, 0, 0, -2]}
INDICES |= {"divisors": [7, -3, 49, 1, 60]}
FUNCTION = """<domain: "local", opset_import: ["": 20]>
    Squash<slope>(i) => (o) { t = LeakyRelu<alpha: float = @slope>(i) o = Tanh(t) }"""

FUNCTIONS = """Relu Sigmoid Tanh Elu Selu Celu Softplus Softsign HardSigmoid HardSwish Mish Gelu LeakyRelu Shrink
    ThresholdedRelu Abs Neg Sign Floor Ceil Round Exp Erf Sin Cos Atan Sinh Cosh Asinh Identity Dropout Elu<alpha=0.3>
    Celu<alpha=2.0> Selu<alpha=1.0,gamma=2.0> Shrink<lambd=1.0,bias=0.2> HardSigmoid<alpha=0.1,beta=0.3>
    Gelu<approximate="tanh"> LeakyRelu<alpha=1.5> ai.onnx.ml.Binarizer local.Squash<slope=0.3>"""
# Each makes `a` from the first layer's sums `z`.
ACTIVATIONS = [
    *(f"a = {function}(z)" for function in FUNCTIONS.split()),
    "a = Clip(z, , one)",
    "a = Clip(z, zero, three)",
    "a = PRelu(z, half)",
    "a = PRelu(z, p)",
    "a = Min(p, z, one)",
    "a = Max(z, floor)",
    "t = Mul(z, hundred) i = Cast<to=6>(t) u = Cast<to=2>(i) a = Cast<to=1>(u)",
    "t = Mul(z, hundred) i = Cast<to=7>(t) q = Div(i, divisors) a = Cast<to=1>(q)",
    "t = Mul(z, hundred) i = Cast<to=7>(t) m = Mod(i, back) a = Cast<to=1>(m)",
    "a = Mod<fmod=1>(z, half)",
    "g = GreaterOrEqual(p, z) a = Cast<to=1>(g)",
    "i = Cast<to=7>(z) a = Cast<to=1>(i)",
    "g = Greater(z, zero) e = Exp(z) f = Sub(e, one) a = Where(g, z, f)",
    "u = Pow(z, three) t = Tanh(u) a = Mean(t, z, one)",
    "s = Relu(z) t = Mul(s, p) a = Tanh(t)",
    "s = Softplus(z) t = Add(s, one) a = Div(p, t)",
    "v = Abs(p) t = BatchNormalization<epsilon=0.1>(z, p, b, b, v) a = Relu(t)",
]
# Each makes `y` from a hidden layer `h` and the last layer's sums `z`.
TAILS = [
    "y = Softmax(z)",
    "t = LogSoftmax(z) y = Exp(t)",
    "t = Softmax(z) y = Gather<axis=1>(t, second)",
    "m = ReduceMax(z, last) d = Sub(z, m) e = Exp(d) s = ReduceSum(e, last) y = Div(e, s)",
    "n = ReduceL2(z, second) s = Shape(z) e = Expand(n, s) y = Div(z, e)",
    *(f'y = ai.onnx.ml.Normalizer<norm="{norm}">(z)' for norm in ("MAX", "L1", "L2")),
    # scikit-learn's SGDClassifier: normalised sigmoids, or equal probabilities if all of them have underflowed.
    *(
        f"""t = Mul(z, {gain}) n = Neg(t) e = Exp(n) d = Add(e, one) q = Reciprocal(d) s = ReduceSum(q, second)
        nonzero = Cast<to=9>(s) is_zero = Not(nonzero) f = Cast<to=1>(is_zero)
        u = Add(q, f) m = Mul(f, three) v = Add(s, m) y = Div(u, v)"""
        for gain in ("three", "hundred")
    ),
    "t = Transpose(z) s = Softmax<axis=0>(t) y = Transpose(s)",
    "y = Min(z, far)",
    "y = PRelu(z, c)",
    """s = Shape<start=1>(z) e = Equal(s, second) y = If(e) <
        then_branch = narrow () => (float[N, M] n) { n = Tanh(z) },
        else_branch = wide () => (float[N, M] w) { w = MatMul(h, U) }>""",
    "t = MatMul(h, U) y = Concat<axis=1>(z, t)",
]
GRAPHS = [
    *(f"z = Gemm(x, W, b) {activation} y = Gemm(a, V, c)" for activation in ACTIVATIONS),
    *(f"k = Gemm(x, W, b) h = Tanh(k) z = Gemm(h, V, c) {tail}" for tail in TAILS),
    "t = Gemm<transA=1, transB=1, alpha=2.0, beta=-3.0>(W, x, half) y = Transpose(t)",
    "t = Slice(x, last, start, second, back) y = MatMul(t, H)",
    "t = Gather<axis=1>(x, picks) y = MatMul(t, W)",
    "s, t = Split<axis=1, num_outputs=2>(x) u = MatMul(s, H) v = MatMul(t, G) w = Add(u, v) y = Relu(w)",
    "u = Unsqueeze(x, second) s = Shape<end=1>(u) k = Concat<axis=0>(s, last) t = Reshape(u, k) y = MatMul(t, W)",
    "t = Clip(x, zero, one) M = MatMul(W, V) y = MatMul(t, M)",
    "y = ai.onnx.ml.LinearRegressor<targets=2, coefficients=[1.,2.,3.,4.,5.,6.,7.,8.], intercepts=[1.,2.]>(x)",
]


@pytest.mark.parametrize("body", GRAPHS)
def test_a_graph_gives_the_same_results(body: str, tmp_path: Path, reference: Reference) -> None:
    rng = np.random.default_rng(0)
    header = '<ir_version: 10, opset_import: ["": 20, "ai.onnx.ml": 2, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} net (float[N, 4] x) => (float[N, M] y) {{ {body} }} {FUNCTION}")
    tensors = {name: rng.normal(size=shape).astype(np.float32) for name, shape in SHAPES.items()}
    tensors |= {name: np.array(value, dtype=np.float32) for name, value in (SCALARS | BOUNDS).items()}
    tensors |= {name: np.array(values, dtype=np.int64) for name, values in INDICES.items()}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in tensors.items())
    onnx.save(model, tmp_path / "net.onnx")

    rows = rng.normal(size=(50, 4)).astype(np.float32)
    (expected,) = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": rows})
    outputs, _ = reference(tmp_path / "net.onnx", rows)
    np.testing.assert_allclose(outputs, expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max(), equal_nan=False)
