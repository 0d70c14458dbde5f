"""Writes functions of the ops around a deployed model, with TensorFlow's results: make_deployment_cases.py FOLDER.

Graphs of TensorFlow 1, whose fetches are the arrays of their results, go to FOLDER/../../frozen.
"""
import pathlib
import sys

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2

R, S, v1 = tf.raw_ops, tf.strings, tf.compat.v1
RANDOM = np.random.default_rng(0)
CASES, GRAPHS = {}, {}


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def text(*strings):
    return np.array([s.encode() if isinstance(s, str) else s for s in strings])


def case(kind=CASES, **inputs):
    return lambda body: kind.setdefault(body.__name__, (body, inputs))


def sparse(x):
    return tf.sparse.from_dense(tf.nn.relu(x))


def parts(*values):
    return tf.nest.flatten(values, expand_composites=True)


@case(x=normal(4, 6) * np.float32([[1], [0], [1], [1]]), y=normal(4, 6))
def sparse_layouts(x, y):
    a, b = sparse(x), sparse(y)
    return parts(tf.sparse.reshape(a, [2, -1, 3]), tf.sparse.fill_empty_rows(a, 7.0), tf.sparse.transpose(a), tf.sparse.concat(1, [a, b]),
                 tf.sparse.slice(a, [1, 2], [5, 3]), tf.sparse.add(a, b * -1.0, 0.6), tf.sparse.split(sp_input=a, num_split=4, axis=1),
                 tf.sparse.softmax(a), tf.sparse.reduce_max(a * -1.0, 1))


@case(x=normal(4, 6), y=normal(4, 6), rows=np.int32([3, 0, 3, 1, 2]), ids=np.int32([0, 0, 2, 2, 2]))
def sparse_arithmetic(x, y, rows, ids):
    a = sparse(x)
    with tf.GradientTape() as tape:
        tape.watch(y)
        pooled = [tf.sparse.segment_sum(y, rows, ids), tf.sparse.segment_mean(y, rows, ids, 4), tf.sparse.segment_sqrt_n(y, rows, ids)]
        loss = tf.add_n([tf.reduce_sum(each * each) for each in pooled])
    return parts(pooled, tape.gradient(loss, y), tf.sparse.sparse_dense_matmul(a, y, adjoint_a=True), tf.sparse.add(a, y), a * y[0], a / y[:, :1],
                 tf.sparse.sparse_dense_matmul(a, y, adjoint_b=True), tf.sparse.reduce_sum(a, 0), tf.sparse.reduce_sum(a, -1, keepdims=True),
                 R.SparseSegmentMeanGradV2(grad=y[:3], indices=rows[:2], segment_ids=ids[1:3], dense_output_dim0=4),
                 tf.math.bincount(a.with_values(tf.cast(a.values * 2, tf.int32)), axis=-1),
                 tf.math.segment_max(y, ids[1:]), tf.math.segment_min(y, ids[1:]), tf.math.segment_prod(y, ids[1:]))


@case(words=text("oak elm", "", "a longer name than eight bytes"), numbers=np.int64([[3, -1], [5, 1 << 40], [0, 2]]))
def hashes(words, numbers):
    a, b = S.split(words).to_sparse(), tf.sparse.from_dense(numbers)
    hashed = lambda dense, strong: R.SparseCrossHashed(indices=[a.indices, b.indices], values=[a.values, b.values], num_buckets=1000, salt=[3, 4],
                                                       shapes=[a.dense_shape, b.dense_shape], dense_inputs=dense, strong_hash=strong)
    return parts(S.to_hash_bucket(words, 1 << 50), S.to_hash_bucket_strong(words, 1 << 50, [1, 2]), tf.sparse.cross([a, numbers], separator="+"),
                 tf.sparse.cross_hashed([a, b, words[:, None]]), hashed([numbers], False), hashed([words[:, None]], True))


@case(x=np.float32([2, 0, -0.0, 2, 7, 5]), words=text("b", "a", "b"), table=np.int32([[1, 4, 4], [2, 4, 4], [1, 4, 4]]), scores=normal(3, 5))
def partitions(x, words, table, scores):
    ids = tf.cast(x, tf.int32) % 3
    pieces = tf.dynamic_partition(x, ids, 4)
    return parts(tf.unique_with_counts(x), tf.unique(words, tf.int64), R.UniqueV2(x=table, axis=[0]), R.UniqueWithCountsV2(x=table, axis=[1]),
                 R.ListDiff(x=x, y=[2.0]), pieces, tf.dynamic_stitch(tf.dynamic_partition(tf.range(6), ids, 4), pieces),
                 tf.searchsorted(table, table[::-1] + [[0, 0, 1]]), tf.searchsorted(table, table, "right"), tf.math.in_top_k(table[:, 0], scores, 2),
                 tf.reverse_sequence(scores, [2, 0, 5], 1, 0), tf.random.stateless_categorical(scores, 6, [1, 2]))


@case(x=text("Größe, ab", " a,,b ", "東京 🙂 x"))
def strings(x):
    grid = tf.stack([x, x[::-1]])
    return parts(S.upper(x), S.upper(x, "utf-8"), S.length(x, "UTF8_CHAR"), S.substr(x, [1, -3, 0], [2, 9, -1], "UTF8_CHAR"), S.substr(x, 1, 2),
                 S.join([x, "-", x], "/"), x[:, None] + x, S.reduce_join(grid, separator="|"), S.reduce_join(grid, 0, True), S.strip(x),
                 S.unsorted_segment_join(x, [2, 0, 2], 3, "+"), S.regex_full_match(x, ".*a.*"), S.regex_full_match(x, x[1]),
                 S.regex_replace(x, S.substr(x[1], 1, 1), x[0]), v1.string_split(x, ", "), v1.string_split(x, ",", skip_empty=False), S.bytes_split(x),
                 S.ngrams(S.split(x), [1, 3], pad_values=("<", ">")), S.ngrams(S.split(x), 3, "_", preserve_short_sequences=True))


@case(x=text("a€🙂", b"x\xffy\xe2\x82", "\tq"), codes=np.int32([[65, 0x1F642], [0xD800, 233]]))
def unicode(x, codes):
    return parts(S.unicode_decode_with_offsets(x, "UTF-8"), S.unicode_decode(x, "UTF-8", "ignore"), S.unicode_encode(codes + 1, "UTF-8"),
                 S.unicode_decode(x, "UTF-8", replacement_char=63, replace_control_characters=True), S.unicode_split(x[:1], "UTF-8"),
                 S.unicode_transcode(x, "UTF-8", "UTF-16-BE"))


@case(lengths=np.int64([2, 0, 3, 1]), x=normal(6, 2))
def ragged(lengths, x):
    rows = tf.RaggedTensor.from_row_lengths(x, lengths)
    nested = tf.RaggedTensor.from_row_lengths(rows, lengths[2:])
    return parts(tf.ragged.range(lengths), tf.ragged.range(1.0, x[:, 0], 0.3), tf.gather(rows, [[2, 1], [0, 2]]), tf.gather(nested, [1, 0]),
                 nested.to_tensor(9.0), nested.to_tensor(shape=[3, 2, None, 2]), nested.to_sparse(), tf.math.bincount(tf.ragged.range(lengths), axis=-1))


@case(x=np.float32([0.125, -2.5, 1234567, 1e-5, 0, np.inf]), n=np.int32([-7, 42]), digits=text(" 12", "-3", "+4"), reals=text("1e3", ".5", "-inf", "NaN"))
def numerals(x, n, digits, reals):
    return parts(S.as_string(x), S.as_string(x, 2), S.as_string(x, 1, scientific=True), S.as_string(x, shortest=True), S.as_string(x, 0, width=5),
                 S.as_string(n, width=5, fill="0"), S.as_string(n > 0), S.to_number(digits, tf.int64), S.to_number(reals), S.to_number(reals, tf.float64))


@case(lines=text('1;"a;""b";2.5', "NA;;", ';x;-1'), packed=text(b"\x01\x02\xff\x80", b"\x00\x00\x80\x3f"))
def records(lines, packed):
    return parts(tf.io.decode_csv(lines, [[9], ["?"], [0.5]], ";", na_value="NA"), tf.io.decode_csv(lines, [[1.5]], ";", select_cols=[2]),
                 [tf.io.decode_raw(packed, dtype) for dtype in (tf.int8, tf.uint16, tf.float32)], tf.io.decode_raw(packed, tf.int16, False),
                 tf.io.decode_raw(lines, tf.uint8, fixed_length=6), tf.io.encode_base64(packed, True), tf.io.decode_base64(tf.io.encode_base64(packed)),
                 tf.io.parse_tensor(tf.constant(SERIALIZED), tf.uint32))


@case(x=np.int32([-2**31, -77, 200, 40000, 2**31 - 1]), counts=np.int32([31, 3, -1, 7, 40]))
def bits(x, counts):
    results = [tf.bitcast(x, tf.uint16), tf.bitcast(tf.bitcast(x, tf.int8), tf.uint32), tf.bitcast(tf.cast(counts, tf.float32), tf.int32),
               tf.random.stateless_uniform([7], counts[:2], -3, 1000, tf.int32), tf.random.stateless_uniform([3], counts[:2], -3, 1 << 40, tf.int64)]
    for dtype in (tf.int8, tf.int16, tf.uint16, tf.int32, tf.uint32, tf.int64, tf.uint64):
        a, n = tf.cast(x, dtype), tf.cast(counts, dtype)
        results += [tf.bitwise.left_shift(a, n), tf.bitwise.right_shift(a, n), R.PopulationCount(x=a), a * n + a, tf.reduce_max(a), tf.cast(a, tf.float64)]
    return results


@case(x=normal(5, 2))
def lists(x):
    array = lambda **options: tf.TensorArray(tf.float32, 3, dynamic_size=True, **options)
    split = array(infer_shape=False).split(x, [2, 0, 3])
    scattered = R.TensorListScatterV2(tensor=x[:2], indices=[3, 1], element_shape=[2], num_elements=-1)
    return parts(split.concat(), split.read(2), array().scatter([4, 0, 2, 1, 3], x).gather([1, 4]), tf.asinh(x * 1e20), tf.acosh(1 + x * x),
                 R.TensorListStack(input_handle=R.TensorListResize(input_handle=scattered, size=5), element_shape=[2], element_dtype=tf.float32))


@case(wav=np.array(tf.audio.encode_wav(0.3 * normal(300, 2), 16000).numpy() + b"."))
def audio(wav):
    wav = S.substr(wav, 0, S.length(wav) - 1)
    sound, rate = tf.audio.decode_wav(wav)
    power = R.AudioSpectrogram(input=sound, window_size=200, stride=50, magnitude_squared=True)
    return parts(sound, rate, tf.audio.decode_wav(wav, 3, 310), power, R.Mfcc(spectrogram=power, sample_rate=rate, filterbank_channel_count=20))


def png(channels, dtype="uint8"):
    return tf.io.encode_png(RANDOM.integers(0, np.iinfo(dtype).max, (3, 4, channels), dtype)).numpy()


@case(files=text(png(1), png(2), png(3), png(4), png(3, "uint16")), jpeg=np.array(tf.io.encode_jpeg(np.full((16, 24, 3), [200, 40, 96], "uint8")).numpy()))
def images(files, jpeg):
    return parts([tf.io.decode_png(files[i], channels) for i in range(4) for channels in (0, 1, 3, 4)], tf.io.decode_png(files[4], dtype=tf.uint16),
                 tf.io.decode_png(files[4]), tf.io.decode_image(files[2], dtype=tf.float32, expand_animations=False), tf.io.decode_jpeg(jpeg),
                 tf.io.decode_jpeg(jpeg, 1), tf.io.decode_and_crop_jpeg(jpeg, [1, 2, 3, 4], 3), tf.io.extract_jpeg_shape(jpeg))


@case(boxes=RANDOM.random((2, 12, 3, 4), "float32") * 1.1, scores=RANDOM.random((2, 12, 3), "float32"))
def detection(boxes, scores):
    one = dict(boxes=boxes[0, :, 0], scores=scores[0, :, 0], max_output_size=14)
    return parts(R.NonMaxSuppression(**one, iou_threshold=0.1), R.NonMaxSuppressionV2(**one, iou_threshold=0.3),
                 R.NonMaxSuppressionV4(**one, iou_threshold=0.2, score_threshold=0.3, pad_to_max_output_size=True),
                 tf.image.non_max_suppression_with_scores(**one, score_threshold=0.1, soft_nms_sigma=0.1),
                 tf.image.non_max_suppression(boxes[0, :0, 0], scores[0, :0, 0], 3),
                 tf.image.non_max_suppression_overlaps(boxes[0, :, 0] @ tf.transpose(boxes[0, :, 0]), scores[0, :, 0], 9, 1.3),
                 tf.image.combined_non_max_suppression(boxes, scores, 3, 12, 0.1, 0.6), tf.image.combined_non_max_suppression(boxes[:, :, :1], scores, 2, 9, pad_per_class=True, clip_boxes=False))


@case(x=normal(2, 5, 6, 2), boxes=np.float32([[0.1, 0.2, 0.9, 0.7], [1.2, 0.6, -0.1, 0.1]]))
def warps(x, boxes):
    transforms = [[1.31, 0.43, -3.07, -0.52, 1.13, 0.71, 0.01, 0.02], [2.9, 0.11, -7.333, 0.23, -2.1, 3.377, 0, 0]]
    return parts([tf.image.crop_and_resize(x, boxes, [1, 0], size, method, 3.0) for size in ((4, 3), (1, 2)) for method in ("bilinear", "nearest")],
                 [R.ImageProjectiveTransformV3(images=x, transforms=transforms, output_shape=[4, 7], fill_value=0.5, interpolation=how, fill_mode=mode)
                  for how in ("NEAREST", "BILINEAR") for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")], tf.image.adjust_contrast(x, 1.5))


@case(GRAPHS, x=normal(3), flag=np.array(True))
def branches(x, flag):
    first, second = tf.cond(flag, lambda: (x + 1, tf.cond(flag, lambda: x * 2, lambda: x * 3)), lambda: (x, tf.constant([1.0, 2, 3])))
    return first, tf.cond(flag, lambda: first * second, lambda: second), tf.cond(~flag, lambda: x[7 * tf.cast(flag, tf.int32)], lambda: x[0])


@case(GRAPHS, x=normal(4, 3), n=np.int32(5))
def loops(x, n):
    inner = lambda i, total: tf.while_loop(lambda j, y: j < i, lambda j, y: (j + 1, y * 0.5 + x[j % 4]), (0, total))[1]
    step = lambda i, total: (i + 1, tf.cond(i % 2 > 0, lambda: inner(i, total), lambda: -total))
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 3])
    return (tf.while_loop(lambda i, total: i < n, step, (0, x[0]))[1], tf.cond(n > 2, lambda: tf.map_fn(tf.tanh, x), lambda: x),
            tf.scan(lambda a, b: a * b, x, reverse=True), pieces.concat() * tf.cast(pieces.size(), tf.float32))


def gradient(function, x, order=1):
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = tf.reduce_sum(tf.sin(function(x) if order == 1 else gradient(function, x, order - 1)))
    return tf.convert_to_tensor(tape.gradient(loss, x))


@case(x=normal(6, 3))
def branch_gradients(x):
    branch = lambda y: tf.cond(y[0, 0] > 0, lambda: tf.tanh(y * y), lambda: tf.exp(y) * tf.cast(tf.argmax(y), tf.float32))
    nested = lambda y: tf.cond(y[0, 1] > 0, lambda: branch(y) * y, lambda: tf.scan(lambda h, row: h * row, y))
    step = lambda y: lambda i, h: (i + 1, tf.switch_case(i % 3, [lambda: tf.tanh(h * y[i]), lambda: tf.sin(h + 1), lambda: h]))
    looped = lambda y: tf.while_loop(lambda i, h: i < 6, step(y), (0, y[0]))[1]
    return [gradient(f, y) for f in (branch, nested, looped) for y in (x, -x)] + [gradient(branch, x, 2)]


@case(x=normal(6, 3))
def scan_gradients(x):
    scan = lambda y: tf.scan(lambda h, row: tf.tanh(h + row), y, y[0])
    rows = lambda y: tf.TensorArray(tf.float32, 6, clear_after_read=False).unstack(y)
    pairs = lambda array: tf.while_loop(lambda i, h: i < 5, lambda i, h: (i + 1, h * array.read(i) + array.read(i // 2)), (0, tf.ones(3)))[1]
    functions = scan, lambda y: tf.map_fn(lambda row: row * tf.reduce_sum(row), y), lambda y: tf.foldr(tf.multiply, y), lambda y: pairs(rows(y))
    return [gradient(f, x) for f in functions]


@case(x=normal(4, 2))
def second_derivative_of_a_scan(x):
    return [gradient(lambda y: tf.scan(lambda h, row: tf.tanh(h + row), y, y[0]), x, 2)]


@case(x=normal(2, 5, 4, 3))
def layer_gradients(x):
    norm = lambda y, **options: v1.nn.fused_batch_norm(y * y, y[0, 0, 0], y[1, 1, 1], **options)[0]
    functions = [tf.nn.selu, tf.nn.softsign, lambda y: tf.math.reciprocal(y * y + 1), norm,
                 lambda y: norm(y, mean=tf.constant([0.5, 1, 2]), variance=tf.constant([1.0, 2, 3]), is_training=False)]
    functions += [lambda y, mode=mode: tf.pad(y, [[0, 0], [2, 3], [1, 0], [0, 2]], mode) for mode in ("REFLECT", "SYMMETRIC")]
    functions += [lambda y, resize=resize, options=options: resize(images=y, size=[3, 9], **options)
                  for resize in (R.ResizeBilinear, R.ResizeNearestNeighbor) for options in ({}, {"align_corners": True}, {"half_pixel_centers": True})]
    return [gradient(f, x) for f in functions]


SERIALIZED = tf.io.serialize_tensor(np.uint32([[1, 2**32 - 1]])).numpy()


def save(stem, graph, inputs, outputs):
    stem.with_suffix(".pb").write_bytes(graph.SerializeToString())
    np.savez(stem.with_suffix(".in.npz"), **inputs)
    arrays = {name: np.asarray(y) for name, y in outputs}
    np.savez_compressed(stem.with_suffix(".out.npz"), **{name: y.astype("S") if y.dtype == object else y for name, y in arrays.items()})


def main(folder):
    for name, (body, inputs) in CASES.items():
        tensors = [tf.constant(value) for value in inputs.values()]
        concrete = tf.function(body, autograph=False).get_concrete_function(*(tf.TensorSpec(x.shape, x.dtype, key) for key, x in zip(inputs, tensors)))
        library = function_pb2.FunctionDefLibrary(function=[concrete.function_def, *concrete.graph.as_graph_def().library.function])
        signature = library.function[0].signature
        signature.name = "main"
        save(folder / name, library, inputs, zip((arg.name for arg in signature.output_arg), concrete(*tensors)))
    v1.disable_control_flow_v2()
    for name, (body, inputs) in GRAPHS.items():
        with tf.Graph().as_default(), v1.Session() as session:
            feeds = {v1.placeholder(value.dtype, value.shape, key): value for key, value in inputs.items()}
            fetches = {f"y{i}": tf.identity(y, f"y{i}") for i, y in enumerate(body(*feeds))}
            save(folder.parent.parent / "frozen" / name, session.graph_def, inputs, session.run(fetches, feeds).items())


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
