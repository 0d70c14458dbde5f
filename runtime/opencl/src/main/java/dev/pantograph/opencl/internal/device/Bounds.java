package dev.pantograph.opencl.internal.device;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Plan;
import dev.pantograph.runtime.internal.plan.Task;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.function.LongBinaryOperator;

/**
 * What is certain of the integers in a plan's buffers. A launch that cannot fail needs no check,
 * and so no wait for the device.
 */
final class Bounds {
  private record Interval(long least, long most) {
    static final Interval ANY = new Interval(Long.MIN_VALUE, Long.MAX_VALUE);

    boolean isWithin(long low, long high) {
      return least >= low && most <= high;
    }
  }

  private final Map<Buffer, Interval> known = new HashMap<>();

  Bounds(Plan plan) {
    for (Buffer buffer : plan.buffers()) {
      HostArray constant = buffer.constant();
      if (constant != null && isSigned(buffer) && constant.size() > 0) {
        LongSummaryStatistics values = Arrays.stream(constant.toLongs()).summaryStatistics();
        known.put(buffer, new Interval(values.getMin(), values.getMax()));
      }
    }
    plan.groups().stream()
        .flatMap(group -> group.tasks().stream())
        .filter(task -> task.outputs().size() == 1 && isSigned(task.output()))
        .forEach(task -> known.put(task.output(), infer(task)));
  }

  private static boolean isSigned(Buffer buffer) {
    return buffer.type() instanceof TensorType type
        && (type.dtype() == DType.INT32 || type.dtype() == DType.INT64);
  }

  private Interval of(Task task, int input) {
    return known.getOrDefault(task.inputs().get(input).buffer(), Interval.ANY);
  }

  private Interval infer(Task task) {
    Op op = task.op();
    if (op == Binary.FLOOR_MOD && of(task, 1).least() > 0) {
      return new Interval(0, of(task, 1).most() - 1);
    }
    if (op == Binary.MAX || op == Binary.MIN) {
      LongBinaryOperator pick = op == Binary.MAX ? Math::max : Math::min;
      return new Interval(
          pick.applyAsLong(of(task, 0).least(), of(task, 1).least()),
          pick.applyAsLong(of(task, 0).most(), of(task, 1).most()));
    }
    if (op instanceof Order) {
      return new Interval(
          0, task.output().type() instanceof TensorType type ? type.shape().dim(-1) - 1 : 0);
    }
    if (op instanceof ArgReduce reduce) {
      return new Interval(0, task.inputs().get(0).layout().dims().get(reduce.axis()) - 1);
    }
    if (op instanceof Range
        && of(task, 2).isWithin(-1, 1)
        && of(task, 0).isWithin(-1, Integer.MAX_VALUE)
        && of(task, 1).isWithin(-1, Integer.MAX_VALUE)) {
      return of(task, 2).least() > 0
          ? new Interval(of(task, 0).least(), of(task, 1).most() - 1)
          : of(task, 2).most() < 0
              ? new Interval(of(task, 1).least() + 1, of(task, 0).most())
              : Interval.ANY;
    }
    boolean keeps =
        op instanceof Identity
            || op instanceof Gather
            || op instanceof Slice
            || (op instanceof Cast && of(task, 0).isWithin(Integer.MIN_VALUE, Integer.MAX_VALUE));
    return keeps ? of(task, 0) : Interval.ANY;
  }

  /** Whether a task may meet an index, a divisor or an exponent that it must refuse. */
  boolean mayFail(Task task) {
    Op op = task.op();
    if (op instanceof Gather gather) {
      return !of(task, 1).isWithin(0, task.inputs().get(0).layout().dims().get(gather.axis()) - 1);
    }
    if (op instanceof Scatter) {
      return !of(task, 1).isWithin(0, task.inputs().get(0).layout().dims().get(0) - 1);
    }
    if (op instanceof Segment) {
      return of(task, 1).most() >= of(task, 2).least();
    }
    if (!(op instanceof Binary binary) || !task.output().dtype().isInteger()) {
      return false;
    }
    return switch (binary) {
      case FLOOR_DIV, FLOOR_MOD, TRUNCATE_DIV, TRUNCATE_MOD ->
          of(task, 1).least() <= 0 && of(task, 1).most() >= 0;
      case POW -> of(task, 1).least() < 0;
      case ADD, SUB, MUL, DIV, ATAN2, MAX, MIN, AND, OR, XOR -> false;
    };
  }
}
