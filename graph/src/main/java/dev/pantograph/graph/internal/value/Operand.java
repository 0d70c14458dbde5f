package dev.pantograph.graph.internal.value;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.internal.Limits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An input to an op, as type inference sees it: data, or a stand-in for data. */
public interface Operand {
  /** Marks an unknown entry of {@link #integers}. Not -1, which is a value that reshape takes. */
  long UNKNOWN = Long.MIN_VALUE;

  /** Longer integer vectors are data, not sizes, and are not tracked entry by entry. */
  int MAX_INTEGERS = Limits.MAX_RANK;

  ValueType type();

  /** The operand's value, if that is known now. */
  default @Nullable HostArray constant() {
    return null;
  }

  /**
   * What is known of a short integer tensor's entries, or null if their number is not. This is how
   * {@code reshape(x, [size(x, 0), 4])} keeps its 4.
   */
  default long @Nullable [] integers() {
    if (!(type() instanceof TensorType type)
        || !type.dtype().isInteger()
        || !type.isStatic()
        || type.shape().elementCount() > MAX_INTEGERS) {
      return null;
    }
    HostArray constant = constant();
    long[] entries = new long[(int) type.shape().elementCount()];
    Arrays.setAll(entries, i -> constant == null ? UNKNOWN : constant.getLong(i));
    return entries;
  }

  default TensorType tensorType() {
    if (type() instanceof TensorType type) {
      return type;
    }
    throw invalidArgument("expected a tensor, but got a %s.", type());
  }

  /** The most exact type that all of one or more operands have. */
  static ValueType commonType(List<? extends Operand> operands) {
    return typesOf(operands).stream().reduce(ValueType::join).orElseThrow();
  }

  static List<ValueType> typesOf(List<? extends Operand> operands) {
    List<ValueType> types = new ArrayList<>(operands.size());
    for (Operand operand : operands) {
      types.add(operand.type());
    }
    return types;
  }
}
