package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.size.Spacing;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Evenly spaced positions along an axis, in ascending order.
 *
 * @param count {@link Shape#UNKNOWN_SIZE} for the whole of an axis whose size is not known
 */
record Span(long first, long step, long count) {
  Span {
    step = count == 1 ? 1 : step;
  }

  static Span whole(long size) {
    return new Span(0, 1, size);
  }

  /** Null unless a scalar or a vector is known to hold such positions. */
  static @Nullable Span of(Value positions) {
    TensorType type = positions.tensorType();
    if (!type.isStatic() || type.shape().rank() > 1 || type.shape().elementCount() == 0) {
      return null;
    }
    long count = type.shape().elementCount();
    HostArray listed = positions.constant();
    Node maker = positions.node();
    Span span = null;
    if (listed != null) {
      OptionalLong step = Spacing.of(listed);
      span = step.isPresent() ? new Span(listed.getLong(0), step.getAsLong(), count) : null;
    } else if (maker != null && maker.op() instanceof Range) {
      HostArray first = maker.input(0).constant();
      HostArray step = maker.input(2).constant();
      span =
          first == null || step == null ? null : new Span(first.getLong(0), step.getLong(0), count);
    }
    return span != null && span.first >= 0 && span.step > 0 ? span : null;
  }

  long last() {
    return first + (count - 1) * step;
  }

  boolean liesWithin(long size) {
    return first < size && count - 1 <= (size - 1 - first) / step;
  }

  /** With no gaps between the first position and the last. */
  Span filled() {
    return step == 1 ? this : new Span(first, 1, last() - first + 1);
  }

  /** The smallest span that holds both. */
  Span join(Span other) {
    if (equals(other)) {
      return this;
    }
    long from = Math.min(first, other.first);
    long spacing =
        gcd(
            gcd(count == 1 ? 0 : step, other.count == 1 ? 0 : other.step),
            Math.abs(first - other.first));
    return new Span(from, spacing, (Math.max(last(), other.last()) - from) / spacing + 1);
  }

  /** Some of these positions, which {@code picks} counts from 0. */
  Span select(Span picks) {
    return new Span(first + picks.first * step, step * picks.step, picks.count);
  }

  /** The inverse of {@link #select}. */
  Span placesOf(Span some) {
    return new Span((some.first - first) / step, some.step / step, some.count);
  }

  private static long gcd(long a, long b) {
    return b == 0 ? a : gcd(b, a % b);
  }
}
