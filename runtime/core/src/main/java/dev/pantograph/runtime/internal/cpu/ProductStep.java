package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import org.jspecify.annotations.Nullable;

/** Runs a product. How it is cut into blocks is worked out again whenever its sizes change. */
final class ProductStep implements Backend.Action {
  private final Buffer output;
  private final Matrices.Operand left;
  private final Matrices.Operand right;
  private final int innerAxes;
  private final int threads;

  ProductStep(Task task, int threads, SizeTable sizes) {
    this.threads = threads;
    output = task.output();
    left = new Matrices.Operand(task.inputs().get(0), sizes);
    right = new Matrices.Operand(task.inputs().get(1), sizes);
    innerAxes = ((Work.Product) task.work()).ofPatches() ? 3 : 1;
  }

  @Override
  public void promote() {
    MicroKernel.of(output.dtype()).promote();
  }

  private PackedProduct cut(Frame frame) {
    int leading = right.rank - 2;
    Matrices b = right.in(frame, leading, leading + 1);
    // Matrices that all meet the same right operand are one tall matrix.
    return new PackedProduct(
        output.dtype(),
        left.in(frame, b.batch().onlyRepeats() ? 0 : leading, left.rank - innerAxes),
        b,
        threads);
  }

  @Override
  public Runnable bind(Frame frame) {
    return new Runnable() {
      private int version;
      private @Nullable PackedProduct product;

      @Override
      public void run() {
        if (product == null || version != frame.version()) {
          product = cut(frame);
          version = frame.version();
        }
        product.multiply(
            frame.provide(left.buffer),
            frame.provide(right.buffer),
            frame.provide(output.id()),
            frame);
      }
    };
  }
}
