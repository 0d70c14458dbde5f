package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.lang.reflect.Array;
import java.util.function.Function;

/** Reads tensors' values. */
public final class Readers {
  private Readers() {}

  public static HostArray host(Tensor tensor) {
    try {
      return (HostArray)
          ((TensorHandle) (tensor instanceof Variable variable ? variable.read() : tensor)).fetch();
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
  }

  /** A copy of the elements. */
  public static <A> A copy(Tensor tensor, DType dtype, Function<Object, A> copier) {
    checkDType(tensor, dtype);
    if (!(tensor instanceof ScopedHandle handle)) {
      return copier.apply(host(tensor).storage());
    }
    ScopedValue scoped = handle.scoped();
    Datum value;
    try {
      value = scoped.borrow();
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
    try {
      return copier.apply(value.storage());
    } finally {
      scoped.giveBack(false);
    }
  }

  /** The storage of a tensor of one element, which the caller must not change. */
  public static Object scalar(Tensor tensor, DType dtype) {
    checkDType(tensor, dtype);
    Object storage = host(tensor).storage();
    if (Array.getLength(storage) != 1) {
      throw notOneValue(tensor);
    }
    return storage;
  }

  private static void checkDType(Tensor tensor, DType dtype) {
    if (tensor.dtype() != dtype) {
      throw SourceLines.locate(
          invalidArgument(
              "a %s tensor cannot be read as %s. Cast it first.", tensor.dtype(), dtype));
    }
  }

  public static PantographException notOneValue(Tensor tensor) {
    return SourceLines.locate(
        invalidArgument(
            "a tensor of shape %s cannot be read as one value. Reduce or index it first.",
            tensor.shape()));
  }
}
