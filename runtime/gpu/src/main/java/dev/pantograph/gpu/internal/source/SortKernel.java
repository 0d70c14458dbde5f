package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.TensorType;

/** A merge sort along the last axis. It takes a tensor and the result. */
public final class SortKernel {
  private SortKernel() {}

  /**
   * One round of a stable descending sort along the last axis. It also takes the last round's
   * order, unless this is the first. Each element finds its place by a binary search in the
   * neighbouring run.
   */
  public static KernelCode mergeRuns(TensorType x, long run, Target target) {
    Source source = new Source(target);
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
}
