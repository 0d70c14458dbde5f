package dev.pantograph.compiler.internal.size;

import dev.pantograph.graph.internal.value.HostArray;
import java.util.OptionalLong;
import java.util.stream.IntStream;

/** Recognizes evenly spaced integers, which a view can follow with a stride. */
public final class Spacing {
  private Spacing() {}

  /**
   * What each element adds to the one before, if that is always the same. It is 1 for a lone
   * element.
   */
  public static OptionalLong of(HostArray integers) {
    long first = integers.getLong(0);
    long step = integers.size() == 1 ? 1 : integers.getLong(1) - first;
    return Math.abs((double) step) < Integer.MAX_VALUE
            && IntStream.range(0, integers.size())
                .allMatch(i -> integers.getLong(i) == first + i * step)
        ? OptionalLong.of(step)
        : OptionalLong.empty();
  }
}
