package dev.pantograph.tracing.internal.frame;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.lang.invoke.MethodType;

/**
 * A Java primitive, or its box, whose value is known only when the function runs.
 *
 * @param tensor a scalar of int32, int64, float32 or float64; or of bool, for an {@code int} that
 *     is 0 or 1
 */
public record Symbol(Tensor tensor) {
  /** What a slot holds, be it a number or a symbol, as a tensor for arithmetic. */
  public static Tensor number(Object slot) {
    if (slot instanceof Symbol symbol) {
      return symbol.tensor.dtype() == DType.BOOL ? symbol.tensor.cast(DType.INT32) : symbol.tensor;
    }
    Number number = (Number) slot;
    DType dtype = dtypeOf(slot);
    return dtype.isFloating()
        ? Literals.of(dtype, number.doubleValue())
        : Literals.of(dtype, number.longValue());
  }

  /** Whether a slot is not zero. */
  public static Tensor truth(Object slot) {
    if (slot instanceof Symbol symbol) {
      return symbol.tensor.dtype() == DType.BOOL ? symbol.tensor : symbol.tensor.ne(0);
    }
    return Tensor.scalar(((Number) slot).intValue() != 0);
  }

  /** The dtype of {@link #number}. */
  public static DType dtypeOf(Object slot) {
    if (slot instanceof Symbol symbol) {
      return symbol.isBoolean() ? DType.INT32 : symbol.tensor.dtype();
    }
    return dtypeFor(MethodType.methodType(slot.getClass()).unwrap().returnType());
  }

  static DType dtypeFor(Class<?> primitive) {
    return primitive == long.class
        ? DType.INT64
        : primitive == float.class
            ? DType.FLOAT32
            : primitive == double.class ? DType.FLOAT64 : DType.INT32;
  }

  /**
   * The tensor for a value that is declared to be of a type, with bool for a boolean and for
   * nothing else.
   */
  public Tensor as(Class<?> type) {
    return primitiveFor(type) == boolean.class ? truth(this) : number(this);
  }

  /** The primitive type that a declaration stands for. If it says nothing, the dtype decides. */
  public Class<?> primitiveFor(Class<?> declared) {
    Class<?> unboxed = MethodType.methodType(declared).unwrap().returnType();
    return unboxed.isPrimitive()
        ? unboxed
        : switch (tensor.dtype()) {
          case BOOL -> boolean.class;
          case INT64 -> long.class;
          case FLOAT32 -> float.class;
          case FLOAT64 -> double.class;
          default -> int.class;
        };
  }

  public boolean isBoolean() {
    return tensor.dtype() == DType.BOOL;
  }

  Symbol convertedTo(Class<?> primitive) {
    return dtypeOf(this) == dtypeFor(primitive)
        ? this
        : new Symbol(number(this).cast(dtypeFor(primitive)));
  }

  /** The value, for a use that cannot wait for it. Throws unless it happens to be known. */
  public Object require(Class<?> type, String use) {
    HostArray value = TensorHandle.unread(tensor).constant();
    if (value == null) {
      throw Refusals.of(
          "%s needs a number now, but gets one that comes from a tensor's value. Keep it a tensor:"
              + " Tensor.scalar takes such a number, and Ops.print shows one.",
          use);
    }
    return read(value, primitiveFor(type));
  }

  /** A scalar as the box of a primitive type. */
  public static Object read(HostArray value, Class<?> primitive) {
    Object number =
        value.dtype().isFloating() ? (Object) value.getDouble(0) : (Object) value.getLong(0);
    return requireNonNull(Primitives.fromSlot(Primitives.toSlot(number, primitive), primitive));
  }
}
