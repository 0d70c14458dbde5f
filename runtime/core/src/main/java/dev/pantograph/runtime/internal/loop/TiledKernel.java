package dev.pantograph.runtime.internal.loop;

import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Layout;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fused group as a sequence of loops. A back end cuts the axes into tiles, and runs every pass on
 * one tile before it starts the next, so that what one pass leaves for another stays in cache.
 *
 * @param dims at least two axes, of which the last two are the rows and columns of the loops
 * @param byRow whether a tile must hold whole rows
 */
public record TiledKernel(List<Integer> dims, boolean byRow, List<Port> ports, List<Pass> passes) {
  public TiledKernel {
    dims = List.copyOf(dims);
    ports = List.copyOf(ports);
    passes = List.copyOf(passes);
  }

  /** Whether any pass goes down columns, in which case scratch holds one column after another. */
  public boolean isSideways() {
    return passes.stream().anyMatch(pass -> pass.walk() == Walk.DOWN_COLUMNS);
  }

  /**
   * An array that loops read or write.
   *
   * @param layout over the kernel's axes. For scratch, only whether the last stride is 0 counts: if
   *     so, it has an element for each row.
   * @param reduction set if the port accumulates one, and so must start as its identity
   */
  public record Port(Role role, Buffer buffer, Layout layout, @Nullable Reduction reduction) {}

  /** What a port is for. */
  public enum Role {
    INPUT,
    /** Each element is finished by one tile. */
    OUTPUT,
    /** A reduction to which several tiles may add. */
    SHARED_OUTPUT,
    /** It lasts for one tile. */
    SCRATCH
  }

  /** How a loop goes over a tile. */
  public enum Walk {
    ALONG_ROWS,
    /** Once for each row of the tile, taking those as its columns. */
    PER_ROW,
    /** Taking the tile's columns as its rows, and its rows as its columns. */
    DOWN_COLUMNS
  }

  /** One loop, and the kernel's port for each of the loop's. */
  public record Pass(Loop loop, List<Integer> ports, Walk walk) {
    public Pass {
      ports = List.copyOf(ports);
    }

    public boolean perRow() {
      return walk == Walk.PER_ROW;
    }
  }
}
