"""Writes small ONNX models, with ONNX Runtime's results: make_onnx_cases.py FOLDER.

Every result of every node is an output. Between them the models have each supported op that is not random.
"""
import pathlib
import sys

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser

RANDOM = np.random.default_rng(0)
CASES = {}


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def f32(*values):
    return np.float32(values if len(values) > 1 else values[0])


class Graph:
    """`graph.Add(x, y)` adds a node. An argument is a value's name, an array for an initializer, or None."""

    def __init__(self):
        self.nodes, self.weights, self.outputs = [], [], []

    def name(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, op):
        def add(*inputs, count=1, **attributes):
            names = [f"{op}:{len(self.nodes)}.{i}" for i in range(count)]
            self.nodes.append(helper.make_node(op, [self.name(x) for x in inputs], names, **attributes))
            self.outputs += [] if op.endswith(("ToSequence", "Empty", "Construct", "Insert", "Erase")) else names
            return names if count > 1 else names[0]
        return add


def case(opset=23, symbolic=(), **inputs):
    """The axes in `symbolic` are left open in every input."""
    return lambda body: CASES.setdefault(body.__name__, (body, opset, symbolic, inputs))


@case(opset=24, x=normal(2, 3), n=np.int32([[7, -7, 0], [3, 100, -1]]), u=np.uint8([1, 200, 7]))
def elementwise(g):
    for op in ("Abs Neg Floor Ceil Round Exp Sin Cos Tan Atan Sinh Cosh Tanh Erf Sign Reciprocal Asinh IsNaN Identity Relu Sigmoid Softplus "
               "Softsign Mish Swish HardSwish LeakyRelu ThresholdedRelu Elu Celu HardSigmoid Selu Gelu Shrink Softmax LogSoftmax Hardmax Dropout").split():
        getattr(g, op)("x")
    small = g.Sigmoid("x")
    for op in "Sqrt Log Asin Acos Atanh".split():
        getattr(g, op)(small)
    for op in "Add Sub Mul Div Max Min Sum Mean Equal Less LessOrEqual Greater GreaterOrEqual PRelu".split():
        getattr(g, op)("x", small)
    a, b = g.Less("x", f32(0)), g.Cast("n", to=9)
    g.And(a, b), g.Or(a, b), g.Xor(a, b), g.Not(a), g.Where(a, "x", small), g.Acosh(g.Add(small, f32(1))), g.Gelu("x", approximate="tanh")
    g.Pow(small, "x"), g.Pow("x", f32(3)), g.Pow("n", np.int32(2)), g.Clip("x", None, f32(0.2)), g.CastLike("n", "u"), g.Cast("n", to=3)
    g.Mod("n", np.int32(-3)), g.Mod("x", small, fmod=1), g.Div("n", np.int32(2)), g.IsInf(g.Div("x", f32(0)), detect_negative=0)
    g.BitShift("u", np.uint8(3), direction="LEFT"), g.BitShift("u", np.uint8(2), direction="RIGHT"), g.BitwiseNot("n"), g.Constant(value_ints=[1, 2])
    g.BitwiseAnd("n", np.int32(6)), g.BitwiseOr("n", np.int32(6)), g.BitwiseXor("n", np.int32(6)), g.OptionalHasElement("x"), g.OptionalGetElement("x")


@case(symbolic=[0], x=normal(2, 4, 2, 6))
def layouts(g):
    sizes = g.Shape("x")
    g.Size("x"), g.ConstantOfShape(g.Shape("x", end=2)), g.Range(0, g.Gather(sizes, -1), 4), g.Flatten("x", axis=-1), g.Transpose("x")
    g.Reshape("x", [0, -1, 3]), g.Squeeze(g.Unsqueeze("x", [-1, 1]), [1]), g.Expand(g.Slice("x", [1], [2], [2]), sizes), g.Tile("x", [1, 1, 2, 1])
    g.Slice("x", [-1, 1], [-2**63, 2**63 - 1], [3, 1], [-2, 1]), g.Split("x", axis=3, num_outputs=2, count=2), g.Split("x", [1, 3], axis=1, count=2)
    g.Concat("x", "x", axis=-2), g.DepthToSpace("x", blocksize=2), g.DepthToSpace("x", blocksize=2, mode="CRD"), g.SpaceToDepth("x", blocksize=2)
    for mode in ("constant", "reflect", "edge", "wrap"):
        g.Pad("x", [1, 2, 0, 1], None, [2, -1], mode=mode)
    g.Pad("x", [0, -1, 0, 1, 0, 0, 0, -2], f32(5)), g.CenterCropPad("x", [5, 3], axes=[1, 3]), g.Trilu("x", 1), g.Trilu("x", upper=0)
    g.EyeLike(g.Flatten("x"), k=1), g.ReverseSequence("x", [3, 1], batch_axis=0, time_axis=1)


@case(x=normal(2, 1, 3, 4), axes=np.int64([-1, 0]), one=np.int64([1]), axis=np.array(2), widths=np.int64([1, 0, 2, 1]))
def axes_as_inputs(g):
    for op in "Sum Prod Max Min Mean SumSquare L1 L2 LogSumExp".split():
        getattr(g, "Reduce" + op)("x", "axes", keepdims=0), getattr(g, "Reduce" + op)("x", [2])
    g.ReduceLogSum(g.Abs("x")), g.ReduceSum("x", noop_with_empty_axes=1), g.Squeeze("x", "one"), g.Unsqueeze("x", "axes"), g.Pad("x", "widths", None, "axes")
    g.Slice("x", [1, 0], [9, 1], "axes"), g.CumSum("x", "axis", reverse=1), g.CumSum("x", -1, exclusive=1), g.TopK("x", "one", largest=0, count=2)


@case(x=normal(3, 4), at=np.int64([[2, -1], [0, 1]]), ties=np.int64([[3, 1, 3], [0, 2, 2], [3, 1, 3]]), boxes=RANDOM.random((2, 9, 4), "float32"))
def picking(g):
    g.Gather("x", "at", axis=1), g.GatherElements("x", "at"), g.GatherND("x", "at"), g.GatherND("x", [[1], [-1], [0]], batch_dims=1)
    for how in ("none", "add", "mul", "max", "min"):
        g.ScatterElements("x", "at", normal(2, 2), axis=1, reduction=how), g.ScatterND("x", "at", normal(2), reduction=how)
    g.OneHot("at", 4, f32(1, 5), axis=1), g.NonZero("ties"), g.Compress("x", [False, True], axis=1), g.TopK("x", [2], axis=0, count=2)
    g.ArgMax("ties", axis=1, select_last_index=1), g.ArgMin("x", keepdims=0), g.Unique("ties", count=4), g.Unique("ties", axis=0, sorted=0, count=4)
    g.NonMaxSuppression("boxes", normal(2, 2, 9), [3], np.float32([0.1]), np.float32([-0.5]))
    g.NonMaxSuppression("boxes", normal(2, 1, 9), [99], np.float32([0.05]), center_point_box=1)


@case(opset=21, symbolic=[0], image=normal(2, 4, 7, 6))
def convolutions(g):
    h = g.Relu(g.BatchNormalization(g.Conv("image", normal(6, 4, 3, 3) / 6, normal(6), pads=[1, 1, 1, 1]), normal(6), normal(6), normal(6), normal(6) ** 2 + 1))
    h = g.Add(g.Conv(h, normal(6, 1, 3, 3) / 3, group=6, auto_pad="SAME_LOWER"), g.Mul(h, g.GlobalAveragePool(h)))
    h = g.Pad(g.Slice(g.Concat(h, "image", axis=1), [1, 2], [9, 6], [1, 3]), [0, 0, 1, 0, 0, 0, 0, 2])
    g.Gemm(g.Flatten(g.GlobalMaxPool(h)), normal(3, 8), normal(3), transB=1, alpha=0.5), g.GlobalLpPool(h), g.Softmax(h, axis=1), g.LRN(h, size=3)
    g.Conv(h, normal(4, 4, 2, 3) / 4, group=2, strides=[2, 3], auto_pad="SAME_UPPER"), g.Conv(g.Reshape(h, [0, 8, -1]), normal(2, 8, 3), dilations=[2])
    g.ConvTranspose("image", normal(4, 3, 3, 2), normal(6), group=2, strides=[2, 1], pads=[1, 0, 0, 1], output_padding=[1, 0], dilations=[1, 2])
    g.ConvTranspose("image", normal(4, 1, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER"), g.Conv(g.Unsqueeze("image", [1]), normal(2, 1, 2, 2, 2))
    g.MaxPool("image", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1, count=2), g.LpPool(h, kernel_shape=[2, 2], p=3)
    for padded in (0, 1):
        g.AveragePool(h, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1, count_include_pad=padded)
    g.InstanceNormalization(h, normal(8), normal(8)), g.GroupNormalization(h, normal(8), normal(8), num_groups=2), g.MeanVarianceNormalization("image")


@case(x=normal(1, 2, 4, 5), scales=f32(1, 1, 0.6, 1.5), grid=normal(1, 3, 3, 2), theta=normal(1, 2, 3))
def resampling(g):
    for mode in ("nearest", "linear", "cubic"):
        for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"):
            g.Resize("x", None, None, [1, 2, 7, 3], mode=mode, coordinate_transformation_mode=coordinates)
        g.Resize("x", None, "scales", mode=mode, antialias=int(mode != "nearest"), exclude_outside=int(mode == "cubic"))
        for padding in ("zeros", "border", "reflection"):
            g.GridSample("x", "grid", mode=mode, padding_mode=padding, align_corners=int(mode == "linear"))
    g.Resize("x", f32(0.2, 0.1, 1.3, 0.8), None, [3, 3], axes=[2, 3], mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0)
    g.Resize("x", None, None, [3, 9], axes=[2, 3], keep_aspect_ratio_policy="not_smaller", nearest_mode="floor"), g.AffineGrid("theta", [1, 1, 2, 3])


@case(symbolic=[0, 1], x=normal(2, 3, 8))
def transformers(g):
    h = g.LayerNormalization("x", normal(8), normal(8), count=3)[0]
    keys = g.MatMul(g.RMSNormalization(h, normal(8)), normal(8, 4) / 3)
    g.Attention(h, keys, keys, q_num_heads=4, kv_num_heads=2, is_causal=1), g.Einsum(h, keys, equation="btd,bte->de")
    g.Attention(h, h, h, normal(3, 5), normal(2, 2, 2, 4), normal(2, 2, 2, 4), q_num_heads=2, kv_num_heads=2, scale=0.3, qk_matmul_output_mode=1, count=4)
    for interleaved in (0, 1):
        g.RotaryEmbedding(h, normal(5, 1), normal(5, 1), [[0, 1, 4], [2, 2, 3]], num_heads=2, rotary_embedding_dim=2, interleaved=interleaved)
    g.SoftmaxCrossEntropyLoss(h, RANDOM.integers(0, 3, (2, 8)), normal(3) ** 2, ignore_index=1, count=2)
    g.NegativeLogLikelihoodLoss(h, RANDOM.integers(0, 3, (2, 8)), reduction="none"), g.Det(g.Slice("x", [0], [3], [2]))


@case(symbolic=[0, 1], x=normal(4, 2, 3))
def recurrent(g):
    weights = lambda ways, gates: (normal(ways, 5 * gates, 3), normal(ways, 5 * gates, 5) / 2, normal(ways, 10 * gates))
    lengths = np.int32([4, 2])
    g.RNN("x", *weights(1, 1), lengths, hidden_size=5, direction="reverse", activations=["LeakyRelu"], activation_alpha=[0.3], count=2)
    for linear in (0, 1):
        g.GRU("x", *weights(2, 3), None, normal(2, 2, 5), hidden_size=5, direction="bidirectional", linear_before_reset=linear, count=2)
    g.LSTM("x", *weights(2, 4), lengths, normal(2, 2, 5), normal(2, 2, 5), normal(2, 15), hidden_size=5, direction="bidirectional", count=3)


@case(opset=21, x=normal(2, 4, 5, 20))
def quantized(g):
    weights = lambda *shape: RANDOM.integers(-60, 60, shape, "int8")
    q, scale, zero = g.DynamicQuantizeLinear("x", count=3)
    g.Mul(g.Cast(g.MatMulInteger(q, weights(20, 6), zero, weights(6)), to=1), scale), g.ConvInteger(q, weights(3, 4, 3, 3).view("uint8"), zero, pads=[1, 0, 1, 0])
    g.DequantizeLinear(weights(8, 20), normal(8), weights(8), axis=0), g.DequantizeLinear(weights(8, 20), normal(8, 4), axis=1, block_size=5)
    g.QuantizeLinear("x", f32(0.01, 0.1, 1, 0.003), weights(4)), g.QuantizeLinear("x", f32(1e-4), np.int16(7))
    g.QLinearMatMul(q, scale, zero, weights(20, 3), f32(0.01), np.int8(0), f32(0.05), np.uint8(100))
    g.QLinearConv(q, scale, zero, weights(2, 4, 2, 2), f32(0.01, 0.02), np.int8([0, 0]), f32(0.05), np.uint8(100), np.int32([50, -900]))


@case(x=normal(5, 2), limit=np.array(4), words=np.array(["ab1", "", "b"], object))
def control(g):
    graph = parser.parse_graph
    g.If(g.Greater("limit", 9), then_branch=graph("a () => (float[5,2] a) { a = Neg(x) }"), else_branch=graph("b () => (float[5,2] b) { b = Exp(x) }"))
    g.Loop("limit", True, normal(2), count=2, body=graph("""body (int64 i, bool on, float[2] h) => (bool more, float[2] next, float[2] row) {
        row = Gather(x, i)  next = Mul(h, row)  two = Constant<value_int = 2>()  more = Less(i, two) }"""))
    g.Scan(normal(5), "x", num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[1], count=2,
           body=graph("body (float[5] h, float[5] column) => (float[5] next, float[5] row) { next = Add(h, column)  row = Tanh(next) }"))
    parts = g.SequenceErase(g.SequenceInsert(g.SequenceInsert(g.SplitToSequence("x", 2), normal(3, 2), -1), "x"), 0)
    g.SequenceLength(parts), g.SequenceAt(parts, -2), g.ConcatFromSequence(parts, axis=0), g.SequenceAt(g.SplitToSequence("x", axis=1, keepdims=0), 1)
    g.ConcatFromSequence(g.SequenceConstruct("x", "x"), axis=-1, new_axis=1), g.SequenceAt(g.SequenceInsert(g.SequenceEmpty(), "x"), 0)
    g.RegexFullMatch(g.StringConcat("words", np.array(["1"], object)), pattern="[a-z]*1")


@case(opset=17, x=normal(2, 12, 1))
def signals(g):
    g.DFT(g.DFT("x"), inverse=1), g.DFT("x", 8, onesided=1), g.STFT("x", 3, g.HannWindow(4)), g.HammingWindow(5), g.BlackmanWindow(6, periodic=0)


@case(opset=9, x=normal(1, 2, 3, 4))
def attributes_of_old(g):
    g.Softmax("x"), g.Clip("x", min=-0.5), g.Slice("x", starts=[1], ends=[3], axes=[3]), g.Pad("x", pads=[0, 0, 1, 0, 0, 0, 0, 1], value=2.0)
    g.ReduceSum("x", axes=[1]), g.Unsqueeze("x", axes=[0]), g.Split("x", axis=3, split=[1, 3], count=2), g.TopK("x", k=2, count=2)
    g.Upsample("x", f32(1, 1, 2, 2), mode="linear"), g.LpNormalization("x"), g.Scatter("x", [[[[2, 0]]]], normal(1, 1, 1, 2), axis=3)


def main(folder):
    for name, (body, opset, symbolic, inputs) in CASES.items():
        graph = Graph()
        body(graph)
        declared = [helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(x.dtype), [f"n{i}" if i in symbolic else n for i, n in enumerate(x.shape)])
                    for key, x in inputs.items()]
        model = helper.make_model(helper.make_graph(graph.nodes, name, declared, [onnx.ValueInfoProto(name=y) for y in graph.outputs], graph.weights),
                                  opset_imports=[helper.make_opsetid("", opset)], ir_version=10).SerializeToString()
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level, options.log_severity_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, 3
        results = onnxruntime.InferenceSession(model, options).run(None, inputs)
        (folder / f"{name}.onnx").write_bytes(model)
        for suffix, arrays in (("in", inputs.items()), ("out", zip(graph.outputs, results))):
            np.savez_compressed(folder / f"{name}.{suffix}.npz", **{key: x.astype("S") if x.dtype == object else x for key, x in arrays})


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
