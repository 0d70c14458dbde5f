package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.tracing.Tensor;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Function;

/**
 * Which tensors must be one and which must differ for a trace to be reused. See {@link Aliases}.
 */
public final class AliasPattern {
  /**
   * One way into the trace.
   *
   * @param finder from a call's arguments to the tensor that comes in this way
   * @param asked whether its identity was asked for. Two tensors of which neither's was may be one
   *     or two
   */
  record Term(Function<List<? extends Tensor>, Object> finder, boolean asked) {}

  private final List<Term> terms;
  private final int[] expected;

  AliasPattern(List<Term> terms, List<? extends Tensor> arguments) {
    this.terms = terms;
    this.expected = terms.isEmpty() ? new int[0] : classes(arguments);
  }

  public boolean isEmpty() {
    return terms.isEmpty();
  }

  public boolean fits(List<? extends Tensor> arguments) {
    return terms.isEmpty() || Arrays.equals(expected, classes(arguments));
  }

  /** For each term, the first of those that were asked for that is the same tensor, or -1. */
  private int[] classes(List<? extends Tensor> arguments) {
    Object[] tensors = new Object[terms.size()];
    IdentityHashMap<Object, Integer> firsts = new IdentityHashMap<>(tensors.length);
    for (int i = 0; i < tensors.length; i++) {
      tensors[i] = terms.get(i).finder().apply(arguments);
      if (terms.get(i).asked()) {
        firsts.putIfAbsent(tensors[i], i);
      }
    }
    int[] classes = new int[tensors.length];
    Arrays.setAll(classes, i -> firsts.getOrDefault(tensors[i], -1));
    return classes;
  }
}
