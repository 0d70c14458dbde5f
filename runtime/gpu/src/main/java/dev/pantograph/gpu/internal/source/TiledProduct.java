package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.function.LongUnaryOperator;

/**
 * The heart of a matmul or a convolution. A work-group computes a square tile of the result. For
 * each stretch of the inner axis it loads both operands into local memory, and each work-item then
 * updates its own block of sums in registers. A work-item's rows and columns are spread over the
 * tile, so that neighbours read different banks and write neighbouring elements.
 */
final class TiledProduct {
  private static final int DEPTH = 16;

  /** A longer inner axis is summed with compensation, which takes twice the registers. */
  private static final int MAX_PLAIN_DEPTH = 2048;

  /** How many terms are added plainly between two compensated additions. */
  private static final int STRETCH = 16 * DEPTH;

  /**
   * How to read an operand.
   *
   * @param load statements that set {@code value} to the element at {@code outer} and {@code
   *     inner}, or leave it zero
   * @param innerIsContiguous along which of the two axes neighbouring work-items should read
   */
  record Side(String load, boolean innerIsContiguous) {}

  private final Source source;
  private final CType type;
  private final long groups;
  private final boolean compensated;

  /** Declares {@code batch}, for the sides' use. */
  TiledProduct(Source source, DType dtype, long batches, long rows, long columns, long depth) {
    this.source = source;
    this.type = source.element(dtype);
    this.compensated = dtype.isFloating() && depth > MAX_PLAIN_DEPTH;
    Target target = source.target();
    int side = 1 << (Integer.numberOfTrailingZeros(target.groupSize()) / 2);
    LongUnaryOperator tiles =
        block ->
            batches * Source.ceilDiv(rows, block * side) * Source.ceilDiv(columns, block * side);
    // Large blocks load the least, but must leave enough tiles to fill the device, and fit its
    // registers.
    boolean large =
        ArrayBytes.width(dtype) <= 4
            && !compensated
            && Math.min(rows, columns) >= 8L * side
            && tiles.applyAsLong(8) >= target.groups() / 2;
    int block = large ? 8 : 4;
    this.groups = tiles.applyAsLong(block);
    source.define("BLOCK", block);
    source.define("ACROSS", side);
    source.define("DOWN", "(GROUP / ACROSS)");
    source.define("TILE", "(BLOCK * ACROSS)");
    source.define("BLOCK_ROWS", "(TILE / DOWN)");
    source.define("DEPTH", DEPTH);
    source.integer("rows", rows);
    source.integer("columns", columns);
    source.integer("depth", depth);
    source.add(
        """
        // The padding keeps a transposing store off a single bank.
        local T lefts[DEPTH][TILE + 1], rights[DEPTH][TILE + 1];
        const uint id = get_local_id(0), x = id % ACROSS, y = id / ACROSS;
        const uint column_tiles = (columns + TILE - 1) / TILE, row_tiles = (rows + TILE - 1) / TILE;
        const uint first_column = get_group_id(0) % column_tiles * TILE;
        const uint first_row = get_group_id(0) / column_tiles % row_tiles * TILE;
        const uint batch = get_group_id(0) / column_tiles / row_tiles;\
        """);
  }

  /**
   * {@code store} prints what becomes of {@code value}, which is the result's element at the flat
   * index {@code point}.
   */
  KernelCode print(String name, Side left, Side right, Runnable store) {
    Expressions integers = new Expressions(source);
    String update =
        type.dtype().isFloating()
            ? "fma(a[i], b[j], sums[i][j])"
            : integers.binary(
                Binary.ADD,
                type,
                "sums[i][j]",
                "(" + integers.binary(Binary.MUL, type, "a[i]", "b[j]") + ")");
    source.add("T sums[BLOCK_ROWS][BLOCK] = {{0}};");
    if (compensated) {
      source.defineCarry(type);
      source.add("T totals[BLOCK_ROWS][BLOCK] = {{0}};");
    }
    source.block(
        "for (uint start = 0; start < depth; start += DEPTH)",
        () -> {
          stage(left, "lefts", "first_row", "rows");
          stage(right, "rights", "first_column", "columns");
          source.add(
              """
              barrier(CLK_LOCAL_MEM_FENCE);
              for (uint k = 0; k < DEPTH; k++) {
                T a[BLOCK_ROWS], b[BLOCK];
                for (uint i = 0; i < BLOCK_ROWS; i++) a[i] = lefts[k][y + i * DOWN];
                for (uint j = 0; j < BLOCK; j++) b[j] = rights[k][x + j * ACROSS];
                #pragma unroll
                for (uint i = 0; i < BLOCK_ROWS; i++)
                  #pragma unroll
                  for (uint j = 0; j < BLOCK; j++) sums[i][j] = %s;
              }
              barrier(CLK_LOCAL_MEM_FENCE);\
              """
                  .formatted(update));
          if (compensated) {
            source.block(
                "if ((start + DEPTH) % " + STRETCH + " == 0)",
                () ->
                    source.add(
                        """
                        #pragma unroll
                        for (uint cell = 0; cell < BLOCK_ROWS * BLOCK; cell++) CARRY(totals[cell / BLOCK][cell % BLOCK], sums[cell / BLOCK][cell % BLOCK])\
                        """));
          }
        });
    // Unrolled, so that the sums need no addresses and can stay in registers.
    source.add("#pragma unroll");
    source.block(
        "for (uint cell = 0; cell < BLOCK_ROWS * BLOCK; cell++)",
        () -> {
          source.add(
              "const uint row = first_row + y + cell / BLOCK * DOWN, column = first_column + x +"
                  + " cell % BLOCK * ACROSS;");
          source.block(
              "if (row < rows && column < columns)",
              () -> {
                source.add("const uint point = (batch * rows + row) * columns + column;");
                source.add(
                    "const T value = "
                        + type.rounded(
                            (compensated ? "totals[cell / BLOCK][cell % BLOCK] + " : "")
                                + "sums[cell / BLOCK][cell % BLOCK]")
                        + ";");
                store.run();
              });
        });
    return source.finish(name, groups);
  }

  private void stage(Side side, String tile, String first, String size) {
    source.block(
        "for (uint slot = id; slot < DEPTH * TILE; slot += GROUP)",
        () -> {
          source.add(
              side.innerIsContiguous()
                  ? "const uint k = slot % DEPTH, t = slot / DEPTH;"
                  : "const uint k = slot / TILE, t = slot % TILE;");
          source.add("const uint outer = " + first + " + t, inner = start + k;\nT value = 0;");
          source.block("if (outer < " + size + " && inner < depth)", () -> source.add(side.load()));
          source.add(tile + "[k][t] = value;");
        });
  }
}
