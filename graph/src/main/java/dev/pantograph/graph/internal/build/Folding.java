package dev.pantograph.graph.internal.build;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Works out small results while a graph is built. The interpreter does the work, so folding changes
 * no result.
 */
final class Folding {
  private Folding() {}

  /** The op's results, if they are small and its inputs are all known. */
  static @Nullable List<HostArray> constants(Op op, List<Value> inputs, List<ValueType> types) {
    if (inputs.isEmpty()
        || op.isStateful()
        || !op.regions().isEmpty()
        || !types.stream().allMatch(Folding::isSmall)) {
      return null;
    }
    List<Datum> known = new ArrayList<>();
    for (Value input : inputs) {
      HostArray constant = input.constant();
      if (constant == null) {
        return null;
      }
      known.add(constant);
    }
    return tryToRun(op, known);
  }

  /**
   * The known entries of an op that only moves sizes around, found by moving markers in place of
   * the unknown ones.
   */
  static long @Nullable [] integers(Op op, List<Value> inputs, List<ValueType> types) {
    if (types.size() != 1
        || !isSmall(types.get(0))
        || !((TensorType) types.get(0)).dtype().isInteger()) {
      return null;
    }
    if (op instanceof ShapeOf) {
      return Arrays.stream(inputs.get(0).tensorType().shape().toArray())
          .map(size -> size < 0 ? Operand.UNKNOWN : size)
          .toArray();
    }
    if (op instanceof Identity
        || (op instanceof Cast cast
            && Integers.bits(cast.to()) >= Integer.SIZE
            && cast.to() != DType.UINT32)) {
      long[] entries = inputs.get(0).integers();
      boolean narrows = op instanceof Cast cast && cast.to() == DType.INT32;
      return entries == null
          ? null
          : Arrays.stream(entries)
              .map(entry -> narrows && entry != Operand.UNKNOWN ? (int) entry : entry)
              .toArray();
    }
    if (!(op instanceof Concat
        || op instanceof Reshape
        || op instanceof Slice
        || op instanceof Gather)) {
      return null;
    }
    List<Datum> marked = new ArrayList<>();
    for (Value input : inputs) {
      long[] entries = input.integers();
      boolean moved = marked.isEmpty() || op instanceof Concat;
      if (entries == null || (!moved && input.constant() == null)) {
        return null;
      }
      marked.add(toArray(entries, input.tensorType().with(DType.INT64)));
    }
    List<HostArray> results = tryToRun(op, marked);
    return results == null ? null : results.get(0).toLongs();
  }

  static HostArray toArray(long[] entries, TensorType type) {
    HostArray array = HostArray.zeros(type);
    for (int i = 0; i < entries.length; i++) {
      array.setLong(i, entries[i]);
    }
    return array;
  }

  private static @Nullable List<HostArray> tryToRun(Op op, List<Datum> inputs) {
    try {
      return Interpreter.run(op, inputs, Site.NONE).stream().map(HostArray.class::cast).toList();
    } catch (PantographException failure) {
      return null; // The node stays, and fails only if it runs: it may be in a branch that is never
      // taken.
    }
  }

  private static boolean isSmall(ValueType type) {
    return type instanceof TensorType tensor
        && tensor.isStatic()
        && tensor.shape().elementCount() <= Operand.MAX_INTEGERS;
  }
}
