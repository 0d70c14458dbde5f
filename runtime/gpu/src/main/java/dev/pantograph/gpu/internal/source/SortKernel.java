package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.List;

/**
 * A stable, descending merge sort along the last axis, which gives positions. A work-group sorts a
 * <em>tile</em> of elements in its shared memory. Each further round merges pairs of runs, and
 * again a group makes one tile of the result. So the work grows as n log n.
 */
public final class SortKernel {
  /** The elements of a tile for each work item. */
  private static final int EACH = 4;

  /** A position past the end of its line fills a tile up, and sorts last. */
  private static final String PRELUDE =
      """
      #define ABOVE(a, b) ((a) > (b) || ((a) != (a) && (b) == (b)))
      #define PRECEDES(a, p, b, q) ((p) >= length || (q) >= length ? (p) < (q) : ABOVE(a, b) || (!ABOVE(b, a) && (p) < (q)))
      // Moves low past those of a tile's elements before high that precede one.
      #define RANK(key, position, low, high) \\
        while (low < high) { \\
          const uint middle = (low + high) / 2; \\
          if (PRECEDES(keys[middle], positions[middle], key, position)) low = middle + 1; else high = middle; \\
        }
      """;

  /** Lines are {@code span} apart among the tiles, so that no run of one reaches into another. */
  private static final String SORT_TILES =
      """
      const ulong first = (ulong) get_group_id(0) * TILE;
      const uint first_line = first / span, first_position = first % span;
      for (uint slot = id; slot < TILE; slot += GROUP) {
        const uint line = first_line + (first_position + slot) / span, position = (first_position + slot) % span;
        positions[slot] = position;
        keys[slot] = line < lines && position < length ? LOAD(in[line * length + position]) : 0;
      }
      for (uint run = 1; run < span && run < TILE; run *= 2) {
        T key[EACH];
        uint position[EACH], place[EACH];
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (uint i = 0; i < EACH; i++) {
          const uint slot = id + i * GROUP, other = (slot ^ run) & ~(run - 1);
          uint low = other, high = other + run;
          key[i] = keys[slot];
          position[i] = positions[slot];
          RANK(key[i], position[i], low, high)
          place[i] = (slot & ~run) + low - other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (uint i = 0; i < EACH; i++) keys[place[i]] = key[i], positions[place[i]] = position[i];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (uint slot = id; slot < TILE; slot += GROUP) {
        const uint line = first_line + (first_position + slot) / span, place = (first_position + slot) % span;
        if (line < lines && place < length) out[line * length + place] = positions[slot];
      }\
      """;

  /**
   * Two searches find how many of the first run's elements come before the tile, and before its
   * end.
   */
  private static final String MERGE_TILES =
      """
      local uint cuts[2];
      const uint tiles = (length - 1) / TILE + 1, line = get_group_id(0) / tiles * length, start = get_group_id(0) % tiles * TILE;
      const uint count = min((uint) TILE, length - start), a = start / run / 2 * 2 * run;
      const uint b = min(a + run, (uint) length), end = min(b + run, (uint) length);
      for (uint side = id; side < 2; side += GROUP) {
        const uint before = start - a + side * count;
        uint low = max((int) (before + b - end), 0), high = min(before, b - a);
        while (low < high) {
          const uint middle = low + (high - low) / 2, p = earlier[line + a + middle], q = earlier[line + b + before - 1 - middle];
          const T x = LOAD(in[line + p]), y = LOAD(in[line + q]);
          if (PRECEDES(x, p, y, q)) low = middle + 1; else high = middle;
        }
        cuts[side] = low;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      const uint firsts = cuts[1] - cuts[0];
      for (uint slot = id; slot < count; slot += GROUP) {
        positions[slot] = earlier[line + (slot < firsts ? a + cuts[0] + slot : b + start - a - cuts[0] + slot - firsts)];
        keys[slot] = LOAD(in[line + positions[slot]]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (uint slot = id; slot < count; slot += GROUP) {
        uint low = slot < firsts ? firsts : 0, high = slot < firsts ? count : firsts;
        RANK(keys[slot], positions[slot], low, high)
        out[line + start + slot + low - firsts] = positions[slot];
      }\
      """;

  private SortKernel() {}

  /**
   * Each takes the tensor and its own result. All but the first then take the result of the one
   * before.
   */
  public static List<KernelCode> rounds(TensorType x, Target target) {
    long tile = (long) EACH * target.groupSize();
    long length = x.shape().dim(-1);
    long lines = x.shape().elementCount() / length;
    long tiles = (length - 1) / tile + 1;
    long span = tiles > 1 ? tiles * tile : Long.highestOneBit(2 * length - 1);
    Source sort = begin(x, target);
    sort.integer("lines", lines);
    sort.integer("span", span);
    sort.add(SORT_TILES);
    List<KernelCode> rounds =
        new ArrayList<>(
            List.of(sort.finish("sort_tiles", (lines * span - 1) / tile + 1, target.groupSize())));
    for (long run = tile; run < length; run *= 2) {
      Source merge = begin(x, target);
      merge.input("earlier", DType.INT32);
      merge.integer("run", run);
      merge.add(MERGE_TILES);
      rounds.add(merge.finish("merge_tiles", lines * tiles, target.groupSize()));
    }
    return rounds;
  }

  private static Source begin(TensorType x, Target target) {
    Source source = new Source(target);
    source.element(x.dtype());
    source.define("EACH", EACH);
    source.define("TILE", "(EACH * GROUP)");
    source.declare(PRELUDE);
    source.input("in", x.dtype());
    source.output("out", DType.INT32);
    source.integer("length", x.shape().dim(-1));
    source.add(
        "local T keys[TILE];\nlocal uint positions[TILE];\nconst uint id = get_local_id(0);");
    return source;
  }
}
