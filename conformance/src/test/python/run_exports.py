"""Runs exported functions in TensorFlow's Python, for PythonJudgeTest.

usage: run_exports.py FOLDER

Each NAME.pb is a library whose first function is the entry point. NAME.in.npz holds its tensor `x`, a row of
`variables` for each variable, the CPU of each in `devices`, and a row of `wiring` for each input of the function: the
numbers of the variables that it packs, with -1 for none. An input with no variable is `x`. `ways` numbers the ways in
which to call it. For each, NAME.WAY.npz gets the results and the final `variables`.
"""
import os
import pathlib
import sys

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import ops


def register(library):
    for function in reversed(library.function):
        if not context.context().has_function(function.signature.name):
            context.context().add_function_def(function)
    return library.function[0].signature


def by_name(library, arguments):
    signature = register(library)
    return execute.execute(signature.name, len(signature.output_arg), arguments, None, context.context())


def by_op(library, arguments):
    signature = register(library)
    types = [output.type for output in signature.output_arg]
    return tf.raw_ops.StatefulPartitionedCall(args=arguments, Tout=types, f=signature.name)


def compiled(library, arguments):
    library.function[0].signature.name += "_compiled"
    library.function[0].attr["_XlaMustCompile"].b = True
    return by_name(library, arguments)


def run(path, case, way):
    variables = []
    for value, device in zip(case["variables"], case["devices"]):
        with tf.device(f"CPU:{device}"):
            variables.append(tf.Variable(value))

    def argument(row):
        handles = [variables[number].handle for number in row if number >= 0]
        if not handles:
            return tf.constant(case["x"])
        return handles[0] if len(handles) == 1 else ops.pack_eager_tensors(handles)

    library = function_pb2.FunctionDefLibrary.FromString(path.read_bytes())
    results = [by_name, by_op, compiled][way](library, [argument(row) for row in case["wiring"]])
    final = np.array([variable.numpy() for variable in variables], np.float32).reshape(case["variables"].shape)
    np.savez(path.with_suffix(f".{way}.npz"), *[result.numpy() for result in results], variables=final)


def main(folder):
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    for path in sorted(folder.glob("*.pb")):
        case = np.load(path.with_suffix(".in.npz"))
        for way in case["ways"]:
            try:
                run(path, case, way)
            except tf.errors.OpError as error:
                path.with_suffix(f".{way}.txt").write_text(error.message)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
