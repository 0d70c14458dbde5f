package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;

/**
 * What is certain of the integers in a plan's buffers. An index or a divisor that cannot be bad
 * gets no check, which on a GPU saves a wait for the device.
 */
final class Ranges {
  record Interval(long least, long most) {
    static final Interval ANY = new Interval(Long.MIN_VALUE, Long.MAX_VALUE);

    /** The positions along an axis. */
    static Interval below(Size length) {
      return new Interval(0, length.isKnown() ? length.value() - 1 : Integer.MAX_VALUE);
    }

    boolean isWithin(long low, long high) {
      return least >= low && most <= high;
    }
  }

  private final Map<Buffer, Interval> known = new HashMap<>();

  private static boolean isSigned(DType dtype) {
    return dtype == DType.INT32 || dtype == DType.INT64;
  }

  Interval of(View view) {
    HostArray constant = view.buffer().constant();
    if (constant != null && constant.dtype().isInteger() && !known.containsKey(view.buffer())) {
      LongSummaryStatistics values = Arrays.stream(constant.toLongs()).summaryStatistics();
      known.put(view.buffer(), new Interval(values.getMin(), values.getMax()));
    }
    return known.getOrDefault(view.buffer(), Interval.ANY);
  }

  /** Notes what is certain of a new buffer, and gives the view back. */
  View note(View view, Interval interval) {
    if (isSigned(view.dtype())) {
      known.put(view.buffer(), interval);
    }
    return view;
  }

  Interval after(Elementwise op, List<View> inputs) {
    Interval a = of(inputs.get(0));
    Interval b = of(inputs.get(inputs.size() - 1));
    if (op == Binary.FLOOR_MOD && b.least() > 0) {
      return new Interval(0, b.most() - 1);
    }
    if (op == Binary.MAX) {
      return new Interval(Math.max(a.least(), b.least()), Math.max(a.most(), b.most()));
    }
    if (op == Binary.MIN) {
      return new Interval(Math.min(a.least(), b.least()), Math.min(a.most(), b.most()));
    }
    if (op instanceof Select) {
      return new Interval(
          Math.min(of(inputs.get(1)).least(), b.least()),
          Math.max(of(inputs.get(1)).most(), b.most()));
    }
    return op instanceof Cast && a.isWithin(Integer.MIN_VALUE, Integer.MAX_VALUE)
        ? a
        : Interval.ANY;
  }

  /** Whether an op may meet a divisor or an exponent that it must refuse. */
  boolean mayFail(Binary op, View right) {
    return op.mayFail(right.dtype())
        && (op == Binary.POW
            ? of(right).least() < 0
            : of(right).least() <= 0 && of(right).most() >= 0);
  }
}
