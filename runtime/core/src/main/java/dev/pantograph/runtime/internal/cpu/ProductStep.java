package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.codegen.LeftOrder;
import dev.pantograph.runtime.internal.codegen.ProductCode;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.BufferKinds;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs a product. How it is cut into blocks is worked out again whenever its sizes or its tier
 * change.
 */
final class ProductStep implements Backend.Action {
  private final CpuDevice device;
  private final Buffer output;
  private final Matrices.Operand left;
  private final Matrices.Operand right;
  private final int innerAxes;
  private final ProductCode code;
  private final boolean fixedSizes;

  /**
   * Whether the right operand is a constant or a variable's value, and so may be met again in a
   * later call.
   */
  private final boolean weights;

  ProductStep(Task task, CpuDevice device, BufferKinds buffers, SizeTable sizes) {
    this.device = device;
    output = task.output();
    left = new Matrices.Operand(task.inputs().get(0), sizes);
    right = new Matrices.Operand(task.inputs().get(1), sizes);
    innerAxes = ((Work.Product) task.work()).ofPatches() ? 3 : 1;
    fixedSizes = output.type().isStatic();
    weights = buffers.isStored(task.inputs().get(1).buffer());
    Layout layout = task.inputs().get(0).layout();
    code =
        ProductCode.of(
            ((Work.Product) task.work()).pairing(),
            layout.skips(-1) && layout.stride(-1 - innerAxes).is(1)
                ? LeftOrder.BY_COLUMN
                : LeftOrder.BY_ROW);
  }

  @Override
  public void promote() {
    code.promote();
  }

  @Override
  public Runnable bind(Frame frame) {
    return new Runner(frame);
  }

  @SuppressWarnings("NullAway.Init") // The first run finds the operands.
  private final class Runner implements Runnable {
    private final Frame frame;
    private int version;
    private Matrices a;
    private Matrices b;
    private ProductCode.@Nullable Tiles tiles;
    private @Nullable PackedProduct product;

    /**
     * The right operand's {@link Frame#stamp} in the last run, and its packed form if a loop has
     * brought it again.
     */
    private long stamp = -1;

    private int base;
    private @Nullable Object invariant;

    Runner(Frame frame) {
      this.frame = frame;
    }

    @Override
    public void run() {
      PackedProduct cut = cut();
      Object source = frame.provide(right.buffer);
      Object packed = cut.packedSize() == 0 ? null : packed(cut, source);
      cut.multiply(
          frame.provide(left.buffer),
          packed != null ? packed : source,
          packed != null,
          frame.provide(output.id()),
          frame);
    }

    private PackedProduct cut() {
      boolean same =
          version == frame.version()
              || (version != 0 && left.move(a, frame) && right.move(b, frame));
      version = frame.version();
      if (!same) {
        int leading = right.rank - 2;
        b = right.in(frame, leading, leading + 1);
        // Matrices that all meet the same right operand are one tall matrix.
        a = left.in(frame, b.batch().onlyRepeats() ? 0 : leading, left.rank - innerAxes);
        product = null;
      }
      ProductCode.Tiles ready =
          code.tiles(
              tiles,
              a.rows().size,
              !fixedSizes,
              (long) a.batch().size * a.rows().size * b.rows().size * b.columns().size);
      if (product == null || !Objects.equals(tiles, ready)) {
        tiles = ready;
        product = new PackedProduct(code, tiles, a, b, device.pool().threads());
      }
      return product;
    }

    /** Null unless the right operand has been met before. */
    private @Nullable Object packed(PackedProduct cut, Object source) {
      int size = cut.packedSize();
      if (weights && invariant == null && frame.value(right.buffer) instanceof HostArray value) {
        Object kept =
            device
                .weights()
                .find(
                    value,
                    cut.packedLayout(),
                    size,
                    frame,
                    panels -> cut.pack(source, panels, frame));
        if (kept != null) {
          return kept;
        }
      }
      if (stamp != frame.stamp(right.buffer) || base != b.base()) {
        stamp = frame.stamp(right.buffer);
        base = b.base();
        dropInvariant();
      } else if (invariant == null) {
        invariant = frame.memory().borrow(output.dtype(), size);
        frame.whenCallEnds(this::dropInvariant);
        cut.pack(source, invariant, frame);
      }
      return invariant;
    }

    private void dropInvariant() {
      if (invariant != null) {
        frame.memory().giveBack(output.dtype(), invariant);
        invariant = null;
      }
    }
  }
}
