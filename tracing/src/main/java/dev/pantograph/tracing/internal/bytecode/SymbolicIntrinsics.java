package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.dispatch.WideNumber;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.RecordShape;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.HeldTensor;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The native methods that have a meaning for symbols: those that read a tensor's value, those of
 * Pantograph that take numbers, boxing, and much of {@link Math}.
 */
record SymbolicIntrinsics(Heap heap, Callee callee, List<@Nullable Object> arguments) {
  private static final Map<String, DType> READERS =
      Map.of(
          "isTrue",
          DType.BOOL,
          "booleanValue",
          DType.BOOL,
          "intValue",
          DType.INT32,
          "longValue",
          DType.INT64,
          "floatValue",
          DType.FLOAT32,
          "doubleValue",
          DType.FLOAT64);

  SymbolicIntrinsics(Heap heap, Callee callee, @Nullable Object[] arguments) {
    this(heap, callee, Arrays.asList(arguments));
  }

  /** The call's result; null if it is to be made natively. */
  @Nullable Object apply() throws Throwable {
    Object first = arguments.isEmpty() ? null : arguments.get(0);
    if (first instanceof Tensor tensor && READERS.containsKey(callee.name())) {
      return read(tensor);
    }
    if (!hasSymbols()) {
      return null;
    }
    Class<?> owner = callee.owner();
    if (callee.isConstructor()) {
      return RecordShape.describes(owner)
              && RecordShape.of(owner).onlyStores()
              && RecordShape.of(owner).isCanonical(callee.type())
          ? heap.newRecord(owner, arguments)
          : null;
    }
    if (ClassFiles.isOwn(owner)) {
      return onTensors();
    }
    if (first instanceof Symbol symbol
        && arguments.size() == 1
        && (callee.name().endsWith("Value")
            || (callee.name().equals("valueOf") && owner != String.class))) {
      return new Symbol(symbol.as(callee.type().parameterType(0)));
    }
    if (first instanceof Symbol && callee.name().equals("requireNonNull")) {
      return first;
    }
    return SymbolicMath.apply(callee, arguments);
  }

  private boolean hasSymbols() {
    for (Object argument : arguments) {
      if (argument instanceof Symbol
          || (!heap.symbolsIn(argument).isEmpty() && !RecordShape.isRecord(argument))) {
        return true;
      }
    }
    return false;
  }

  /**
   * A boolean stays a symbol even if it is known, so that a loop on it stays rolled. As in eager
   * code, no gradient flows through a Java number.
   */
  private @Nullable Symbol read(Tensor tensor) {
    boolean varies =
        tensor instanceof Variable
            || tensor instanceof HeldTensor
            || (tensor instanceof SymbolicHandle symbolic
                && (symbolic.constant() == null || tensor.dtype() == DType.BOOL));
    if (!varies || tensor.dtype() != READERS.get(callee.name())) {
      return null;
    }
    Tensor value = tensor instanceof Variable variable ? variable.read() : tensor;
    if (value.shape().isFullyKnown() && value.shape().elementCount() != 1) {
      throw Readers.notOneValue(value);
    }
    Tensor scalar = value.shape().equals(Shape.of()) ? value : value.reshape();
    return new Symbol(scalar.dtype().isFloating() ? Transforms.stopGradient(scalar) : scalar);
  }

  /** Calls the overload that takes tensors in place of the numbers. */
  private @Nullable Object onTensors() throws Throwable {
    String name = callee.name();
    Object last = requireNonNull(arguments.get(arguments.size() - 1));
    if (name.equals("scalar")) {
      return ((Symbol) last).as(callee.type().parameterType(0));
    }
    if (name.equals("print") || name.equals("sizes")) {
      return withTensorsIn((Object[]) last);
    }
    if (name.equals("range")) {
      List<Tensor> bounds =
          arguments.stream().map(bound -> Symbol.number(requireNonNull(bound)).reshape()).toList();
      return bounds.size() == 1
          ? Ops.range(bounds.get(0))
          : Ops.range(
              bounds.get(0), bounds.get(1), bounds.size() == 3 ? bounds.get(2) : Tensor.scalar(1));
    }
    if (name.equals("get") && arguments.get(0) instanceof Tensor indexed) {
      return elements(last).reduce(indexed, Tensor::get);
    }
    if (name.equals("of")
        && arguments.size() == 1
        && last.getClass().getComponentType().isPrimitive()) {
      return Ops.stack(elements(last).toList(), 0);
    }
    List<@Nullable Object> given =
        new ArrayList<>(arguments.subList(callee.hasReceiver() ? 1 : 0, arguments.size()));
    if (last instanceof long[] && !heap.symbolsIn(last).isEmpty()) {
      given.set(given.size() - 1, Ops.stack(elements(last).toList(), 0));
      given.add(new long[0]);
    }
    Optional<Method> overload =
        Stream.of(callee.owner().getMethods())
            .filter(
                method -> method.getName().equals(name) && takes(method.getParameterTypes(), given))
            .findFirst();
    if (overload.isEmpty()) {
      return null;
    }
    Class<?>[] types = overload.get().getParameterTypes();
    Stream<@Nullable Object> converted =
        IntStream.range(0, types.length)
            .mapToObj(
                i ->
                    types[i] == Tensor.class && !(given.get(i) instanceof Tensor)
                        ? beside(requireNonNull(given.get(i)))
                        : given.get(i));
    return Callee.exactly(overload.get())
        .invokeNatively(
            Stream.concat(arguments.stream().limit(callee.hasReceiver() ? 1 : 0), converted)
                .toArray());
  }

  private static boolean takes(Class<?>[] types, List<@Nullable Object> values) {
    return types.length == values.size()
        && IntStream.range(0, types.length)
            .allMatch(
                i ->
                    (values.get(i) instanceof Symbol || values.get(i) instanceof Number)
                        ? types[i] == Tensor.class
                            || (values.get(i) instanceof Number
                                && Members.accepts(types[i], values.get(i)))
                        : Members.accepts(types[i], values.get(i)));
  }

  /**
   * A number takes the dtype of the tensor beside it, which must be able to hold it. The bounds of
   * a slice keep theirs.
   */
  private Tensor beside(Object number) {
    Tensor value = Symbol.number(number);
    DType dtype =
        callee.name().equals("slice")
            ? value.dtype()
            : arguments.stream()
                .filter(Tensor.class::isInstance)
                .map(each -> ((Tensor) each).dtype())
                .reduce((a, b) -> b)
                .orElse(value.dtype());
    if (!dtype.isFloating()
        && dtype != value.dtype()
        && !(dtype == DType.INT64 && value.dtype() == DType.INT32)) {
      Ops.check(
          value.cast(dtype).cast(value.dtype()).eq(value),
          "a number does not fit the tensor's dtype, " + dtype + ".");
    }
    return Precision.isNarrow(dtype)
        ? new WideNumber(dtype, value.cast(DType.FLOAT32))
        : value.cast(dtype);
  }

  private Stream<Tensor> elements(Object array) {
    Class<?> type = array.getClass().getComponentType();
    return IntStream.range(0, Array.getLength(array))
        .mapToObj(
            i ->
                Objects.requireNonNullElseGet(
                        heap.symbolAt(array, i),
                        () ->
                            new Symbol(
                                Symbol.number(
                                    requireNonNull(Primitives.toSlot(Array.get(array, i), type)))))
                    .as(type));
  }

  private Object withTensorsIn(Object[] parts) throws Throwable {
    Object[] tensors = parts.clone();
    heap.symbolsIn(parts).forEach((index, symbol) -> tensors[(Integer) index] = symbol.tensor());
    return Objects.requireNonNullElse(callee.invokeNatively(new Object[] {tensors}), tensors);
  }
}
