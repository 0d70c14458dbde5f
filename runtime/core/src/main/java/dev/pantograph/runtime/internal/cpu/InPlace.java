package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Keeps a tile's intermediate in the output that its last reader writes. That takes less of L1, and
 * the output's cache lines are fetched during the earlier pass, which usually has arithmetic to
 * hide the wait behind.
 */
final class InPlace {
  private InPlace() {}

  static TiledKernel apply(TiledKernel kernel) {
    List<TiledKernel.Port> ports = new ArrayList<>(kernel.ports());
    Set<Integer> readLater = new HashSet<>();
    for (int i = kernel.passes().size() - 1; i >= 0; i--) {
      TiledKernel.Pass pass = kernel.passes().get(i);
      // Only what has been loaded before a store may share its place.
      List<Integer> loaded = new ArrayList<>();
      for (Instruction instruction : pass.perRow() ? List.<Instruction>of() : pass.loop().body()) {
        if (instruction instanceof Instruction.Load load
            && load.access() == Instruction.Access.CONTIGUOUS
            && !readLater.contains(pass.ports().get(load.port()))) {
          loaded.add(pass.ports().get(load.port()));
        }
        if (instruction instanceof Instruction.Store store
            && kernel.ports().get(pass.ports().get(store.port())).role()
                == TiledKernel.Role.OUTPUT) {
          TiledKernel.Port output = kernel.ports().get(pass.ports().get(store.port()));
          loaded.stream()
              .filter(
                  port ->
                      ports.get(port).role() == TiledKernel.Role.SCRATCH
                          && ports.get(port).buffer().dtype() == store.dtype()
                          && ports.get(port).layout().equals(output.layout()))
              .findFirst()
              .ifPresent(port -> ports.set(port, output));
        }
      }
      readLater.addAll(pass.ports());
    }
    return new TiledKernel(kernel.dims(), kernel.byRow(), ports, kernel.passes());
  }
}
