package dev.pantograph.opencl.internal.source;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.plan.Layout;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Kernels that move elements by their positions. */
public final class MovingKernels {
  private static final int TILE = 32;

  private MovingKernels() {}

  /**
   * Takes a source, whose stride is 1 along some axis but the last, and a dense result. A tile in
   * local memory makes both sides coalesce.
   */
  public static KernelCode transpose(DType dtype, Layout from, Geometry geometry) {
    Source source = new Source(geometry);
    source.input("in", dtype);
    source.output("out", dtype);
    int across = from.rank() - 1;
    int down = from.strides().indexOf(1);
    Layout to = Layout.dense(from.dims());
    Axes axes = new Axes(source, "at", from.dims());
    List<Integer> others = axes.where(axis -> axis != across && axis != down);
    source.define("TILE", TILE);
    source.define("BITS", source.type(dtype).stored());
    source.integer("rows", from.dims().get(down));
    source.integer("columns", from.dims().get(across));
    source.integer("in_stride", from.strides().get(across));
    source.integer("out_stride", to.strides().get(down));
    source.add(
        """
        local BITS tile[TILE][TILE + 1];
        const uint column_tiles = (columns + TILE - 1) / TILE, row_tiles = (rows + TILE - 1) / TILE;
        const uint column = get_group_id(0) % column_tiles * TILE, row = get_group_id(0) / column_tiles % row_tiles * TILE;
        const uint batch = get_group_id(0) / column_tiles / row_tiles;\
        """);
    axes.unravel("batch", others);
    source.add(
        "const uint from = "
            + axes.address(from, others)
            + ", to = "
            + axes.address(to, others)
            + ";");
    source.add(
        """
        for (uint slot = get_local_id(0); slot < TILE * TILE; slot += GROUP) {
          const uint i = slot % TILE, j = slot / TILE;
          if (row + i < rows && column + j < columns) tile[i][j] = in[from + row + i + (column + j) * in_stride];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint slot = get_local_id(0); slot < TILE * TILE; slot += GROUP) {
          const uint i = slot / TILE, j = slot % TILE;
          if (row + i < rows && column + j < columns) out[to + (row + i) * out_stride + column + j] = tile[i][j];
        }\
        """);
    return source.finish(
        "transpose",
        axes.size(others)
            * Geometry.ceilDiv(from.dims().get(down), TILE)
            * Geometry.ceilDiv(from.dims().get(across), TILE));
  }

  /** Takes the tensor, the indices, the result, and if it is checked, a fault buffer. */
  public static KernelCode gather(
      Gather op,
      TensorType x,
      TensorType indices,
      TensorType result,
      boolean checked,
      Geometry geometry) {
    Source source = indexed(x.dtype(), indices.dtype(), checked, geometry);
    Lines lines = Lines.of(x.shape(), op.axis());
    long batches = Lines.of(x.shape(), op.batchDims()).outer();
    source.integer("points", result.shape().elementCount());
    source.integer("run", lines.inner());
    source.integer("length", lines.length());
    source.integer("picks", indices.shape().elementCount() / batches);
    source.integer("lines_per_batch", lines.outer() / batches);
    source.add(
        """
        const uint point = get_global_id(0);
        if (point < points) {
          const uint line = point / run / picks, position = line / lines_per_batch * picks + point / run % picks;
          const ulong index = indices[position];
          if (index < length) out[point] = in[(line * length + index) * run + point % run];
          else OUT_OF_RANGE(position);
        }\
        """);
    return source.forEach("gather", result.shape().elementCount());
  }

  /**
   * Takes the rows, the indices, the result as it starts, if it is checked a fault buffer, and
   * zeros of {@link #errorsOf} that type. Each element of the result belongs to one work-item,
   * which updates it in the order of the indices. So no atomics are needed, and every call gives
   * the same bits.
   *
   * @param kind null if a row replaces what is there
   */
  public static KernelCode scatter(
      @Nullable Reduction kind,
      boolean dropsNegatives,
      TensorType indices,
      TensorType result,
      boolean checked,
      Geometry geometry) {
    Source source = indexed(result.dtype(), indices.dtype(), checked, geometry);
    CType type = source.element(result.dtype());
    Lines lines = Lines.of(result.shape(), 0);
    long owners =
        Math.max(
            1,
            Geometry.powerOfTwoAtLeast(
                Math.min(
                    lines.length(),
                    (long) geometry.groups() * geometry.groupSize() / lines.inner())));
    source.integer("count", indices.shape().elementCount());
    source.integer("run", lines.inner());
    source.integer("length", lines.length());
    source.integer("owners", owners);
    source.output("errors", errorsOf(kind, result).dtype());
    source.define("DROPPED(index)", dropsNegatives ? "(index < 0)" : "false");
    if (kind == Reduction.SUM) {
      source.defineCarry(type, true);
    }
    source.define(
        "UPDATE(at, from)",
        kind == null
            ? "out[at] = in[from];"
            : kind == Reduction.SUM
                ? "T sum = LOAD(out[at]), term = errors[at] + LOAD(in[from]); CARRY(sum, term)"
                    + " out[at] = STORE(sum), errors[at] = term;"
                : "const T old = LOAD(out[at]), term = LOAD(in[from]), best = "
                    + new Expressions(source, false).binary(kind.combiner(), type, "old", "term")
                    + "; out[at] = STORE(best);");
    source.add(
        """
        const uint column = get_global_id(0) % run, owner = get_global_id(0) / run;
        for (uint position = 0; position < count && owner < owners; position++) {
          const long index = indices[position];
          if (!DROPPED(index) && (index & (owners - 1)) == owner) {
            if ((ulong) index < length) {
              const uint at = index * run + column, from = position * run + column;
              UPDATE(at, from)
            } else OUT_OF_RANGE(position);
          }
        }\
        """);
    return source.forEach("scatter", owners * lines.inner());
  }

  /** The type in which a scatter keeps the rounding errors of its result. Only a sum has any. */
  public static TensorType errorsOf(@Nullable Reduction kind, TensorType result) {
    return kind != Reduction.SUM
        ? TensorType.of(DType.FLOAT32)
        : Precision.isNarrow(result) ? result.with(DType.FLOAT32) : result;
  }

  private static Source indexed(DType dtype, DType indices, boolean checked, Geometry geometry) {
    Source source = new Source(geometry);
    source.input("in", dtype);
    source.input("indices", indices);
    source.output("out", dtype);
    if (checked) {
      source.output("fault", DType.INT32);
    }
    source.define(
        "OUT_OF_RANGE(position)", checked ? Fault.INDEX_OUT_OF_RANGE.report("(int) position") : "");
    return source;
  }
}
