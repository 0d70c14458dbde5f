package dev.pantograph.opencl.internal.source;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.runtime.internal.loop.Target;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/**
 * A kernel of the loop IR in OpenCL C. Without a reduction, each work-item takes one point. With
 * one, the axes that are kept make the rows, and those that are reduced the columns, which the
 * lanes of a row share. A kernel that works by rows keeps them in registers between its passes.
 *
 * @param ports the buffers to pass, which a fault buffer follows if the kernel is checked
 * @param splits how many work-groups share each row. If more than one, each reduction's buffer gets
 *     that many partial results, one after another
 */
public record FusedKernel(KernelCode code, List<TiledKernel.Port> ports, int splits) {
  /** No loop needs to be cut, and none is slowed by any op. */
  public static final Target TARGET =
      new Target() {
        @Override
        public boolean vectorizes(Elementwise op, DType dtype) {
          return true;
        }

        @Override
        public int cost(Elementwise op, DType dtype) {
          return 0;
        }

        @Override
        public int budget(int folds) {
          return Integer.MAX_VALUE;
        }
      };

  /**
   * The fewest and the most columns for one work-item: enough to pay for the tree, and few enough
   * for an accurate sum.
   */
  private static final int MIN_SERIAL = 16;

  private static final int MAX_SERIAL = 4096;

  /** The least elements of a row that a work-item keeps. */
  private static final int MIN_ITEMS = 4;

  public static FusedKernel print(TiledKernel kernel, boolean checked, Geometry geometry) {
    Source source = new Source(geometry);
    LoopPrinter loops = new LoopPrinter(source, kernel, checked, Map.of());
    List<TiledKernel.Port> ports = LoopPrinter.parameters(kernel, Set.of());
    Optional<TiledKernel.Port> reduction =
        kernel.ports().stream().filter(port -> port.reduction() != null).findFirst();
    if (!kernel.byRow() && reduction.isEmpty()) {
      long points = loops.axes().size(loops.axes().where(axis -> true));
      source.add("const uint point = get_global_id(0);");
      source.block(
          "if (point < " + source.integer("points", points) + ")", () -> loops.printPoint("point"));
      return new FusedKernel(source.forEach("map", points), ports, 1);
    }
    IntPredicate reduced =
        axis ->
            kernel.byRow()
                ? axis == kernel.dims().size() - 1
                : reduction.orElseThrow().layout().strides().get(axis) == 0;
    Rows rows =
        new Rows(
            source,
            kernel,
            loops,
            loops.axes().where(reduced.negate()),
            loops.axes().where(reduced));
    int splits = kernel.byRow() ? 1 : rows.splits();
    return new FusedKernel(
        kernel.byRow() ? rows.printByRow() : rows.printReduction(splits), ports, splits);
  }

  /** A kernel as rows and columns. */
  private record Rows(
      Source source,
      TiledKernel kernel,
      LoopPrinter loops,
      List<Integer> kept,
      List<Integer> reduced) {
    private long rows() {
      return loops.axes().size(kept);
    }

    private long columns() {
      return loops.axes().size(reduced);
    }

    private Lanes lanes() {
      return Lanes.of(
          source.geometry(), rows(), columns(), reduced.contains(kernel.dims().size() - 1));
    }

    private List<TiledKernel.Port> reductions(Stream<TiledKernel.Port> ports) {
      return ports.filter(port -> port.reduction() != null).toList();
    }

    /**
     * Few long rows are split, so as to fill the device. Partial results in 16 bits would lose too
     * much.
     */
    int splits() {
      boolean narrow =
          reductions(kernel.ports().stream()).stream()
              .anyMatch(port -> new CType(port.buffer().dtype()).isNarrow());
      long serial = columns() / lanes().width();
      long wanted =
          Math.max(source.geometry().groups() / lanes().groups(rows()), serial / MAX_SERIAL);
      return narrow ? 1 : (int) Math.max(1, Math.min(wanted, serial / MIN_SERIAL));
    }

    KernelCode printReduction(int splits) {
      source.add("const uint split = get_group_id(0) % " + source.integer("splits", splits) + ";");
      start(lanes(), "get_group_id(0) / splits");
      source.block(
          "for (uint column = split * width + lane; live && column < columns; column += splits *"
              + " width)",
          () -> printColumn(kernel.passes()));
      reductions(kernel.ports().stream()).forEach(port -> finish(port, "split * rows + row"));
      return source.finish("reduce", lanes().groups(rows()) * splits);
    }

    KernelCode printByRow() {
      long items =
          Math.max(
              MIN_ITEMS,
              Geometry.powerOfTwoAtLeast(
                  Geometry.ceilDiv(columns(), source.geometry().groupSize())));
      Lanes lanes = Lanes.of(source.geometry(), rows(), Geometry.ceilDiv(columns(), items), true);
      source.define("ITEMS", items);
      start(lanes, "get_group_id(0)");
      Set<TiledKernel.Port> finished = new HashSet<>();
      for (TiledKernel.Pass pass : kernel.passes()) {
        if (pass.perRow()) {
          source.block("if (live)", () -> loops.print(pass, kept));
        } else {
          source.add("#pragma unroll");
          source.block(
              "for (uint item = 0; item < ITEMS; item++)",
              () -> {
                source.add("const uint column = item * width + lane;");
                source.block("if (live && column < columns)", () -> printColumn(List.of(pass)));
              });
          reductions(pass.ports().stream().map(kernel.ports()::get)).stream()
              .filter(finished::add)
              .forEach(port -> finish(port, "row"));
        }
      }
      return source.finish("by_row", lanes.groups(rows()));
    }

    private void start(Lanes lanes, String group) {
      reductions(kernel.ports().stream()).stream()
          .map(port -> source.type(port.buffer().dtype()).name())
          .distinct()
          .forEach(type -> source.add("local " + type + " shared_" + type + "[GROUP];"));
      lanes.declare(source, group, rows(), columns());
      loops.axes().unravel("row", kept);
      loops.declareVariables();
    }

    private void printColumn(List<TiledKernel.Pass> passes) {
      loops.axes().unravel("column", reduced);
      passes.forEach(pass -> loops.print(pass, loops.axes().where(axis -> true)));
    }

    /**
     * Combines the lanes' totals, and gives the result to each lane, and to memory if the port is
     * there.
     */
    private void finish(TiledKernel.Port port, String address) {
      CType type = source.type(port.buffer().dtype());
      String shared = "shared_" + type.name();
      source.add(shared + "[id] = " + loops.variable(port) + ";");
      Lanes.printTree(
          source,
          shared + "[id] = " + loops.combine(port, shared + "[id]", shared + "[other]") + ";");
      source.add(
          loops.variable(port)
              + " = "
              + type.rounded(shared + "[id - lane * step]")
              + ";\nbarrier(CLK_LOCAL_MEM_FENCE);");
      if (port.role() != TiledKernel.Role.SCRATCH) {
        source.add(
            "if (live && lane == 0) "
                + loops.memory(port)
                + "["
                + address
                + "] = "
                + type.store(loops.variable(port))
                + ";");
      }
    }
  }
}
