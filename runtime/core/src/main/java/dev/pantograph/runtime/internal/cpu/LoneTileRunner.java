package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import dev.pantograph.runtime.internal.plan.Buffer;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a kernel that is a single tile over small arrays. All but the arrays is worked out once, and
 * those stay attached between calls, so a call costs little more than its loops.
 */
final class LoneTileRunner implements Runnable {
  private final Registers registers;
  private final TileRunner tile;
  private final Buffer[] buffers;
  private final int[] inputs;
  private final int[] outputs;
  private final @Nullable Partials[] partials;
  private final @Nullable Object[] arrays;
  private final Site failing;

  LoneTileRunner(TiledKernel kernel, TileRunner tile, Registers registers, Site failing) {
    List<TiledKernel.Port> ports = kernel.ports();
    this.registers = registers;
    this.tile = tile;
    this.failing = failing;
    buffers = ports.stream().map(TiledKernel.Port::buffer).toArray(Buffer[]::new);
    inputs =
        IntStream.range(0, buffers.length)
            .filter(i -> ports.get(i).role() == TiledKernel.Role.INPUT)
            .toArray();
    outputs =
        IntStream.range(0, buffers.length)
            .filter(
                i ->
                    ports.get(i).role() == TiledKernel.Role.OUTPUT
                        || ports.get(i).role() == TiledKernel.Role.SHARED_OUTPUT)
            .toArray();
    partials = Partials.of(kernel, 1);
    arrays = new Object[buffers.length];
    tile.moveTo(0, 0);
  }

  static boolean suits(TiledKernel kernel, Tiling tiling) {
    return tiling.tiles == 1
        && kernel.ports().stream()
            .allMatch(port -> HostArray.sizeOf((TensorType) port.buffer().type()) <= Tiling.TILE);
  }

  @Override
  public void run() {
    boolean moved = false;
    for (int port : inputs) {
      moved |= attach(port, registers.storage(buffers[port]));
    }
    for (int port : outputs) {
      Partials partial = partials[port];
      Object output = registers.output(buffers[port]);
      moved |= attach(port, partial == null ? output : partial.start(output));
    }
    if (moved) {
      tile.attach(arrays);
    }
    try {
      tile.runTile(arrays);
    } catch (PantographException failure) {
      throw failing.locate(failure);
    }
  }

  private boolean attach(int port, Object array) {
    boolean differs = arrays[port] != array;
    if (differs) {
      arrays[port] = array;
    }
    return differs;
  }
}
