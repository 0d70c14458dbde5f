package dev.pantograph.compiler.internal.size;

import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What a plan assumes of its arguments' sizes. The compiler asks about the call that it has at
 * hand, and each answer becomes a condition for every later call that would use the plan.
 */
public final class Conditions {
  /** The size at a position of the table must lie in a range, or must not. */
  private record Condition(int position, long least, long most, boolean within) {
    boolean holds(long[] values) {
      return (values[position] >= least && values[position] <= most) == within;
    }
  }

  private final SizeTable table = new SizeTable();
  private final List<Condition> all = new ArrayList<>();
  private final List<ValueType> sample;
  private long[] values = new long[0];

  /** Takes the exact types of the call at hand. */
  public Conditions(List<ValueType> sample) {
    this.sample = sample;
  }

  /** The value in the call at hand. Asking records nothing. */
  public long sample(Size size) {
    int position = table.positionOf(size);
    int known = values.length;
    if (position >= known) {
      values = Arrays.copyOf(values, table.length());
      table.evaluate(sample, 0, values, known);
    }
    return values[position];
  }

  public boolean isWithin(Size size, long least, long most) {
    long value = size.isKnown() ? size.value() : sample(size);
    boolean within = value >= least && value <= most;
    if (!size.isKnown()) {
      Condition condition = new Condition(table.positionOf(size), least, most, within);
      if (!all.contains(condition)) {
        all.add(condition);
      }
    }
    return within;
  }

  public boolean isAtMost(Size a, Size b) {
    return isWithin(b.minus(a), 0, Long.MAX_VALUE);
  }

  public boolean areEqual(Size a, Size b) {
    return isWithin(b.minus(a), 0, 0);
  }

  /** Whether a call gives the same answers. */
  public boolean holdFor(List<ValueType> arguments) {
    long[] own = new long[values.length];
    try {
      table.evaluate(arguments, 0, own, 0);
    } catch (ArithmeticException e) {
      return false;
    }
    for (int i = 0; i < all.size(); i++) {
      if (!all.get(i).holds(own)) {
        return false;
      }
    }
    return true;
  }
}
