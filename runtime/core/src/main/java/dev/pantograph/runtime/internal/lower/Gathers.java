package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.kernel.KernelWriter;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.kernel.Term;
import java.util.List;

/** Kernels that copy from places that are known only when they run. */
public final class Gathers {
  /** What finding a run costs, beside copying one element of it. */
  private static final int RUN_COST = 8;

  private Gathers() {}

  /** Takes x, the indices and the result. Each work item is one run. */
  public static Launch gather(Gather op, TensorType x, TensorType indices, TensorType result) {
    KernelWriter code = new KernelWriter(List.of(x.dtype(), indices.dtype(), result.dtype()));
    Lines lines = Lines.of(x.shape(), op.axis());
    long batches = Lines.of(x.shape(), op.batchDims()).outer();
    long count = indices.shape().elementCount() / batches;
    Term picks = code.size(count);
    Term run = code.size(lines.inner());
    Term length = code.size(lines.length());
    Term linesPerBatch = code.size(lines.outer() / batches);
    code.forEachCell(
        picks,
        line -> {
          Term firstIndex = code.let(line.div(linesPerBatch).mul(picks));
          return pick -> {
            Term index =
                code.checkedIndex(code.argument(1).at(firstIndex.add(pick)), length.add(-1));
            code.copy(
                code.argument(0),
                line.mul(length).add(index).mul(run),
                code.result(),
                line.mul(picks).add(pick).mul(run),
                run);
          };
        });
    return code.finish(lines.outer() * count, lines.outer() * count * (RUN_COST + lines.inner()));
  }

  /** Takes x, the corner, the sizes and the result. Each work item is one run. */
  public static Launch slice(TensorType x, TensorType result) {
    KernelWriter code =
        new KernelWriter(List.of(x.dtype(), DType.INT64, DType.INT64, result.dtype()));
    long[] whole = x.shape().toArray();
    long[] box = result.shape().toArray();
    Term.Var corner = code.let(Term.of(0));
    int cut = 0;
    for (int axis = 0; axis < box.length; axis++) {
      Term size = code.size(whole[axis]);
      Term begin =
          code.checkedIndex(code.argument(1).at(Term.of(axis)), size.sub(code.size(box[axis])));
      code.assign(corner, corner.mul(size).add(begin));
      cut = box[axis] < whole[axis] ? axis : cut;
    }
    int outerAxes = cut;
    Term run = code.size(Lines.product(box, outerAxes, box.length));
    code.forEachItem(
        item -> {
          Term start = corner;
          Term rest = item;
          for (int axis = outerAxes - 1; axis >= 0; axis--) {
            Term size = code.size(box[axis]);
            Term outer = axis == 0 ? Term.of(0) : code.let(rest.div(size));
            Term stride = code.size(Lines.product(whole, axis + 1, whole.length));
            start = start.add(rest.sub(outer.mul(size)).mul(stride));
            rest = outer;
          }
          code.copy(code.argument(0), start, code.result(), item.mul(run), run);
        });
    long runs = Lines.product(box, 0, outerAxes);
    return code.finish(runs, runs * RUN_COST + result.shape().elementCount());
  }
}
