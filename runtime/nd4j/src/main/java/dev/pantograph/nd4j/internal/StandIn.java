package dev.pantograph.nd4j.internal;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What a traced method gets in place of an INDArray. It answers what its type tells, and does
 * ND4J's plainest arithmetic.
 */
public record StandIn(Tensor tensor) implements InvocationHandler {
  static INDArray of(Tensor tensor) {
    return (INDArray)
        Proxy.newProxyInstance(
            INDArray.class.getClassLoader(), new Class<?>[] {INDArray.class}, new StandIn(tensor));
  }

  /** Null for a real array. */
  static @Nullable Tensor unwrap(Object array) {
    return Proxy.isProxyClass(array.getClass())
            && Proxy.getInvocationHandler(array) instanceof StandIn standIn
        ? standIn.tensor
        : null;
  }

  @Override
  public Object invoke(Object proxy, Method method, Object @Nullable [] arguments) {
    Object result =
        arguments == null
            ? describe(proxy, method.getName())
            : arguments.length == 1 ? compute(proxy, method.getName(), arguments[0]) : null;
    if (result == null) {
      throw SourceLines.locate(
          unimplemented(
              "INDArray.%s cannot be traced. Convert the array with Nd4jTensors.toTensor, and use"
                  + " Pantograph's ops.",
              method.getName()));
    }
    return result instanceof Tensor next ? of(next) : result;
  }

  private @Nullable Object describe(Object proxy, String method) {
    return switch (method) {
      case "dataType" -> Copies.typeOf(tensor.dtype());
      case "rank" -> tensor.shape().rank();
      case "shape" ->
          IntStream.range(0, tensor.shape().rank()).mapToLong(tensor.shape()::dim).toArray();
      case "neg" -> tensor.neg();
      case "transpose" -> tensor.transpose();
      case "hashCode" -> System.identityHashCode(proxy);
      case "toString" -> tensor.toString();
      default -> null;
    };
  }

  private @Nullable Object compute(Object proxy, String method, Object argument) {
    return switch (method) {
      case "equals" -> proxy == argument;
      case "size" -> tensor.shape().dim((Integer) argument);
      case "add" -> tensor.add(operand(argument));
      case "sub" -> tensor.sub(operand(argument));
      case "rsub" -> tensor.rsub(operand(argument));
      case "mul" -> tensor.mul(operand(argument));
      case "div" -> tensor.div(operand(argument));
      case "rdiv" -> tensor.rdiv(operand(argument));
      case "mmul" ->
          tensor.shape().rank() == 2 && operand(argument).shape().rank() == 2
              ? tensor.matmul(operand(argument))
              : null;
      case "reshape" -> argument instanceof long[] sizes ? tensor.reshape(sizes) : null;
      case "sum" ->
          argument instanceof int[] axes && tensor.dtype().isFloating() ? tensor.sum(axes) : null;
      case "mean" ->
          argument instanceof int[] axes && tensor.dtype().isFloating() ? tensor.mean(axes) : null;
      default -> null;
    };
  }

  private Tensor operand(Object argument) {
    return argument instanceof Number number
        ? Literals.of(tensor.dtype(), number.doubleValue())
        : ArrayType.INSTANCE.toTensor(argument);
  }
}
