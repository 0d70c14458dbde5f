package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.codegen.CompiledLoop;
import dev.pantograph.runtime.internal.codegen.LoopBody;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One thread's means of running a kernel's tiles: its scratch arrays, and the arguments of each
 * loop.
 */
final class TileRunner {
  private final Tiling tiling;
  private final int[] dims;
  private final Port[] ports;
  private final Pass[] passes;
  private final int[] rowReductions;

  /** Of the current tile. */
  private int rows;

  TileRunner(TiledKernel kernel, Tiling tiling, List<CompiledLoop> loops) {
    this.tiling = tiling;
    dims = kernel.dims().stream().mapToInt(size -> size).toArray();
    Object[] scratch = allocateScratch(kernel);
    ports =
        IntStream.range(0, scratch.length)
            .mapToObj(i -> new Port(kernel.ports().get(i), scratch[i], kernel.isSideways()))
            .toArray(Port[]::new);
    passes =
        IntStream.range(0, loops.size())
            .mapToObj(i -> new Pass(kernel.passes().get(i), loops.get(i)))
            .toArray(Pass[]::new);
    rowReductions =
        IntStream.range(0, ports.length).filter(i -> ports[i].rowIdentity != null).toArray();
  }

  /**
   * Gives each scratch port an array, reusing those that no later pass reads. A reduction's is
   * filled before any pass.
   */
  private Object[] allocateScratch(TiledKernel kernel) {
    Object[] scratch = new Object[kernel.ports().size()];
    Map<DType, Deque<Object>> free = new HashMap<>();
    Map<Integer, TiledKernel.Pass> lastUse = new HashMap<>();
    kernel.passes().forEach(pass -> pass.ports().forEach(port -> lastUse.put(port, pass)));
    for (TiledKernel.Pass pass : kernel.passes()) {
      List<Runnable> releases = new ArrayList<>();
      for (int index : pass.ports()) {
        TiledKernel.Port port = kernel.ports().get(index);
        Deque<Object> pool =
            isPerRow(port)
                ? new ArrayDeque<>()
                : free.computeIfAbsent(port.buffer().dtype(), dtype -> new ArrayDeque<>());
        if (port.role() == TiledKernel.Role.SCRATCH && scratch[index] == null) {
          scratch[index] =
              pool.isEmpty()
                  ? HostArray.allocate(
                      port.buffer().dtype(),
                      tiling.tileRows * (isPerRow(port) ? 1 : tiling.tileColumns))
                  : pool.pop();
        }
        if (scratch[index] != null && pass.equals(lastUse.get(index))) {
          releases.add(() -> pool.push(scratch[index]));
        }
      }
      releases.forEach(Runnable::run);
    }
    return scratch;
  }

  private boolean isPerRow(TiledKernel.Port port) {
    return port.layout().strides().get(dims.length - 1) == 0 && tiling.columns > 1;
  }

  /** {@code arrays} has the storage of each port that is not scratch. */
  void run(@Nullable Object[] arrays, int chunk) {
    attach(arrays);
    for (int tile = chunk * tiling.tilesPerChunk,
            end = Math.min(tile + tiling.tilesPerChunk, tiling.tiles);
        tile < end;
        tile++) {
      moveTo(chunk, tile);
      runTile(arrays);
    }
    for (Pass pass : passes) {
      pass.detach();
    }
  }

  /** Asks for the vector code that the first tile and the last would use. */
  void promote() {
    for (int tile : new int[] {0, tiling.tiles - 1}) {
      moveTo(0, tile);
      for (Pass pass : passes) {
        pass.loop.promote(pass.height, pass.width);
      }
    }
  }

  void attach(@Nullable Object[] arrays) {
    for (Pass pass : passes) {
      pass.attach(arrays);
    }
  }

  void moveTo(int chunk, int tile) {
    int column = tile % tiling.columnTiles * tiling.tileColumns;
    int row = tile / tiling.columnTiles % tiling.rowTiles * tiling.tileRows;
    rows = Math.min(tiling.tileRows, tiling.rows - row);
    for (Port port : ports) {
      port.moveTo(chunk, row, column);
    }
    for (int axis = dims.length - 3, rest = tile / tiling.columnTiles / tiling.rowTiles;
        axis >= 0;
        rest /= dims[axis--]) {
      for (Port port : ports) {
        port.offset += rest % dims[axis] * port.strides[axis];
      }
    }
    for (Pass pass : passes) {
      pass.moveTo(Math.min(tiling.tileColumns, tiling.columns - column));
    }
  }

  void runTile(@Nullable Object[] arrays) {
    for (int i : rowReductions) {
      Partials.fill(
          requireNonNull(ports[i].rowIdentity), ports[i].storage(arrays[i]), ports[i].offset, rows);
    }
    for (Pass pass : passes) {
      pass.run();
    }
  }

  /** A port, and where the current tile starts in it. */
  private final class Port {
    final @Nullable Object scratch;

    /** What a reduction of rows starts from, in each tile. */
    final @Nullable Object rowIdentity;

    /** All zero for scratch, where every tile starts at the beginning. */
    final int[] strides;

    final int rowStride;
    final int columnStride;
    private final int base;
    private final int chunkStride;
    int offset;

    Port(TiledKernel.Port port, @Nullable Object scratch, boolean sideways) {
      this.scratch = scratch;
      Reduction reduction = port.reduction();
      boolean shared = port.role() == TiledKernel.Role.SHARED_OUTPUT;
      rowIdentity =
          reduction == null || shared ? null : reduction.identity(port.buffer().dtype()).storage();
      strides =
          scratch != null
              ? new int[dims.length]
              : port.layout().strides().stream().mapToInt(stride -> stride).toArray();
      if (scratch == null) {
        rowStride = strides[dims.length - 2];
        columnStride = strides[dims.length - 1];
      } else if (isPerRow(port)) {
        rowStride = 1;
        columnStride = 0;
      } else {
        rowStride = sideways ? 1 : tiling.tileColumns;
        columnStride = sideways ? tiling.tileRows : 1;
      }
      base = port.layout().offset();
      chunkStride =
          shared && tiling.copies > 1 ? HostArray.sizeOf((TensorType) port.buffer().type()) : 0;
    }

    Object storage(@Nullable Object external) {
      return scratch != null ? scratch : requireNonNull(external);
    }

    void moveTo(int chunk, int row, int column) {
      offset =
          base
              + chunk * chunkStride
              + row * strides[dims.length - 2]
              + column * strides[dims.length - 1];
    }
  }

  /** A loop with its arguments. */
  private final class Pass {
    private final CompiledLoop loop;
    private final TiledKernel.Walk walk;
    private final int[] used;
    private final @Nullable Object[] arrays;
    private final int[] layout;

    /**
     * Whether each row follows the last in every port, so that short rows can run as one long one.
     */
    private final boolean seamless;

    private int height;
    private int width;

    Pass(TiledKernel.Pass pass, CompiledLoop loop) {
      this.loop = loop;
      walk = pass.walk();
      used = pass.ports().stream().mapToInt(port -> port).toArray();
      arrays = loop.newArrays(tiling.tileRows);
      layout =
          IntStream.of(used)
              .mapToObj(index -> ports[index])
              .flatMapToInt(
                  port ->
                      walk == TiledKernel.Walk.ALONG_ROWS
                          ? IntStream.of(0, port.rowStride, port.columnStride)
                          : IntStream.of(0, port.columnStride, port.rowStride))
              .toArray();
      seamless =
          tiling.columnTiles == 1
              && IntStream.of(used)
                  .allMatch(
                      index ->
                          ports[index].rowStride == ports[index].columnStride * tiling.columns);
    }

    void attach(@Nullable Object[] external) {
      for (int i = 0; i < used.length; i++) {
        Object array = ports[used[i]].storage(external[used[i]]);
        if (arrays[i] != array) { // Storing a reference costs a collector's barrier.
          arrays[i] = array;
        }
      }
    }

    /** An idle workspace must not keep its last caller's tensors alive. */
    void detach() {
      Arrays.fill(arrays, 0, used.length, null);
    }

    void moveTo(int columns) {
      for (int i = 0; i < used.length; i++) {
        layout[i * LoopBody.LAYOUT_ENTRIES] = ports[used[i]].offset;
      }
      if (walk == TiledKernel.Walk.ALONG_ROWS) {
        height = seamless ? 1 : rows;
        width = seamless ? rows * columns : columns;
      } else {
        height = walk == TiledKernel.Walk.PER_ROW ? 1 : columns;
        width = rows;
      }
    }

    void run() {
      loop.run(arrays, layout, height, width);
    }
  }
}
