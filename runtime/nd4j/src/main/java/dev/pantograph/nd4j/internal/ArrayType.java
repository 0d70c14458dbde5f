package dev.pantograph.nd4j.internal;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.PantographException;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.ForeignType;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * INDArrays as the arguments and results of traced functions. Telling whether a class is one starts
 * nothing of ND4J.
 */
public record ArrayType() implements ForeignType {
  public static final ArrayType INSTANCE = new ArrayType();

  @Override
  public boolean includes(Class<?> type) {
    return INDArray.class.isAssignableFrom(type);
  }

  @Override
  public Tensor toTensor(Object array) {
    Tensor wrapped = StandIn.unwrap(array);
    if (wrapped != null) {
      return wrapped;
    }
    try {
      if (Scope.current().trace() != null) {
        throw failedPrecondition(
            "a trace cannot see an INDArray change in place, so it would keep stale values. Pass"
                + " the array as an argument, or keep a Tensor or Variable in its place.");
      }
      return Literals.of(Copies.toHost((INDArray) array));
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
  }

  @Override
  public INDArray fromTensor(Tensor tensor) {
    return Dispatch.traceFor(List.of(tensor)) != null
        ? standIn(tensor)
        : Copies.toArray(Readers.host(tensor));
  }

  @Override
  public INDArray standIn(Tensor tensor) {
    return StandIn.of(tensor instanceof Variable variable ? variable.read() : tensor);
  }
}
