package dev.pantograph.opencl.internal.source;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.TensorType;

/**
 * Kernels that walk the lines along one axis, with a row of lanes for each. They take a tensor and
 * the result.
 */
public final class LineKernels {
  private LineKernels() {}

  public static KernelCode argReduce(ArgReduce op, TensorType x, Geometry geometry) {
    Source source = new Source(geometry);
    source.element(x.dtype());
    // A NaN loses to any number, and a tie goes to the earlier position.
    source.define(
        "BEATS(a, i, b, j)",
        "(a "
            + (op.largest() ? ">" : "<")
            + " b || (b != b && a == a) || (i < j && (a == b || (a != a && b != b))))");
    source.add("local T bests[GROUP];\nlocal uint places[GROUP];");
    long groups = start(source, x, op.axis(), DType.INT64, geometry);
    source.add(
        """
        T best = live ? LOAD(in[first]) : 0;
        uint place = 0;
        for (uint column = lane; live && column < columns; column += width) {
          const T value = LOAD(in[first + column * inner]);
          if (BEATS(value, column, best, place)) best = value, place = column;
        }
        bests[id] = best, places[id] = place;\
        """);
    Lanes.printTree(
        source,
        "if (BEATS(bests[other], places[other], bests[id], places[id])) bests[id] = bests[other],"
            + " places[id] = places[other];");
    source.add("if (live && lane == 0) out[row] = places[id];");
    return source.finish("arg_reduce", groups);
  }

  /**
   * The lanes scan one stretch of the line after another, doubling their reach, and carry the total
   * along.
   */
  public static KernelCode cumulative(Cumulative op, TensorType x, Geometry geometry) {
    Source source = new Source(geometry);
    CType type = source.element(x.dtype());
    Reduction kind = op.product() ? Reduction.PROD : Reduction.SUM;
    source.define(
        "COMBINE(a, b)",
        "(" + new Expressions(source, false).binary(kind.combiner(), type, "(a)", "(b)") + ")");
    source.define("IDENTITY", "(" + type.literal(kind.identity(x.dtype())) + ")");
    source.define(
        "AT(column)",
        "(first + " + (op.reverse() ? "(columns - 1 - (column))" : "(column)") + " * inner)");
    source.define("BEHIND", op.exclusive() ? 1 : 0);
    if (op.product()) {
      source.define("CARRY(total, rest)", "");
    } else {
      source.defineCarry(type, false);
    }
    source.add("local T totals[GROUP];");
    long groups = start(source, x, op.axis(), x.dtype(), geometry);
    source.add(
        """
        T carry = IDENTITY, rest = IDENTITY;
        for (uint start = 0; start < columns; start += width) {
          const uint column = start + lane;
          const bool inside = live && column < columns;
          totals[id] = inside && column >= BEHIND ? LOAD(in[AT(column - BEHIND)]) : IDENTITY;
          barrier(CLK_LOCAL_MEM_FENCE);
          for (uint reach = 1; reach < width; reach *= 2) {
            const T total = lane >= reach ? COMBINE(totals[id - reach * step], totals[id]) : totals[id];
            barrier(CLK_LOCAL_MEM_FENCE);
            totals[id] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
          }
          if (inside) out[AT(column)] = STORE(COMBINE(carry, COMBINE(rest, totals[id])));
          rest = COMBINE(rest, totals[id + (width - 1 - lane) * step]);
          CARRY(carry, rest)
          barrier(CLK_LOCAL_MEM_FENCE);
        }\
        """);
    return source.finish("cumulative", groups);
  }

  /**
   * One round of a stable descending sort along the last axis. It also takes the last round's
   * order, unless this is the first. Each element finds its place by a binary search in the
   * neighbouring run.
   */
  public static KernelCode mergeRuns(TensorType x, long run, Geometry geometry) {
    Source source = new Source(geometry);
    source.element(x.dtype());
    source.input("in", x.dtype());
    source.output("out", DType.INT32);
    source.input("earlier", DType.INT32);
    source.integer("points", x.shape().elementCount());
    source.integer("length", x.shape().dim(-1));
    source.integer("run", run);
    source.define("ORDER(i)", "(run == 1 ? (i) : earlier[line + (i)])");
    source.define("ABOVE(a, b)", "(a > b || (a != a && b == b))");
    source.add(
        """
        if (get_global_id(0) >= points) return;
        const uint at = get_global_id(0) % length, line = get_global_id(0) - at;
        const uint start = min((at / run ^ 1) * run, length);
        const T own = LOAD(in[line + ORDER(at)]);
        uint low = start, high = min(start + run, length);
        while (low < high) {
          const uint middle = low + (high - low) / 2;
          const T other = LOAD(in[line + ORDER(middle)]);
          if (start < at ? !ABOVE(own, other) : ABOVE(other, own)) low = middle + 1; else high = middle;
        }
        out[line + at / run / 2 * 2 * run + at % run + low - start] = ORDER(at);\
        """);
    return source.forEach("merge_runs", x.shape().elementCount());
  }

  /**
   * Declares the lanes, and where their line's {@code first} element is. It gives the number of
   * work-groups.
   */
  private static long start(
      Source source, TensorType x, int axis, DType result, Geometry geometry) {
    Lines lines = Lines.of(x.shape(), axis);
    Lanes lanes = Lanes.of(geometry, lines.count(), lines.length(), lines.inner() == 1);
    source.input("in", x.dtype());
    source.output("out", result);
    source.integer("inner", lines.inner());
    lanes.declare(source, "get_group_id(0)", lines.count(), lines.length());
    source.add("const uint first = row / inner * columns * inner + row % inner;");
    return lanes.groups(lines.count());
  }
}
