package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.runtime.internal.kernel.Array;
import dev.pantograph.runtime.internal.kernel.KernelWriter;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.kernel.Term;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Kernels that send rows to places that are known only when they run. */
public final class Scatters {
  private static final int ROW_COST = 16;

  private Scatters() {}

  /**
   * Applies updates that have been grouped by the row that they are for. Each group is a work item,
   * and takes its updates in order. Floats accumulate as doubles, and are rounded once.
   *
   * <p>It takes the updates; their positions, group by group; where each group starts among those,
   * and then where the last ends; each group's row; and the result, which holds the base.
   *
   * @param kind null if the last update replaces the row
   */
  public static Launch scatter(@Nullable Reduction kind, DType dtype, int count, int width) {
    KernelWriter code =
        new KernelWriter(List.of(dtype, DType.INT32, DType.INT32, DType.INT32, dtype));
    Array updates = code.argument(0);
    Array positions = code.argument(1);
    Array starts = code.argument(2);
    Array rows = code.argument(3);
    Array out = code.result();
    Term run = code.size(width);
    if (kind == null) {
      code.forEachItem(
          group ->
              code.copy(
                  updates,
                  positions.at(starts.at(group.add(1)).add(-1)).mul(run),
                  out,
                  rows.at(group).mul(run),
                  run));
      return code.finish(count, (long) count * (ROW_COST + width));
    }
    DType wide = dtype.isFloating() ? DType.FLOAT64 : out.loaded();
    UnaryOperator<Term> ordered =
        value -> kind == Reduction.SUM ? value : Orders.signed(value, dtype);
    Array totals = code.scratch(wide, run);
    code.forEachItem(
        group -> {
          Term row = code.let(rows.at(group).mul(run));
          code.forEach(
              run, i -> code.store(totals, i, ordered.apply(out.at(row.add(i)).cast(wide))));
          code.forEach(
              starts.at(group),
              starts.at(group.add(1)),
              member -> {
                Term from = code.let(positions.at(member).mul(run));
                code.forEach(
                    run,
                    i ->
                        code.store(
                            totals,
                            i,
                            totals
                                .at(i)
                                .apply(
                                    kind.combiner(),
                                    ordered.apply(updates.at(from.add(i)).cast(wide)))));
              });
          code.forEach(run, i -> code.store(out, row.add(i), ordered.apply(totals.at(i))));
        });
    return code.finish(count, (long) count * (ROW_COST + 4L * width));
  }
}
