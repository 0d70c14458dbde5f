package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.codegen.CompiledLoop;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.Loop;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The copies of a reduction's output into which a kernel's chunks accumulate, one after another in
 * a single array.
 */
final class Partials {
  private final int size;
  private final int chunks;
  private final HostArray identity;

  // Unused for a lone chunk, which accumulates into the output itself.
  private final Object copies;
  private final CompiledLoop combine;
  private final Object[] arrays;

  private Partials(TiledKernel.Port port, int chunks) {
    DType dtype = port.buffer().dtype();
    Reduction kind = requireNonNull(port.reduction());
    this.size = HostArray.sizeOf((TensorType) port.buffer().type());
    this.chunks = chunks;
    this.identity = kind.identity(dtype);
    this.copies = HostArray.allocate(dtype, chunks > 1 ? chunks * size : 0);
    this.combine =
        CompiledLoop.of(
            new Loop(
                List.of(
                    new Instruction.Load(dtype, 0, Instruction.Access.CONTIGUOUS),
                        new Instruction.Load(dtype, 1, Instruction.Access.CONTIGUOUS),
                    new Instruction.Apply(dtype, kind.combiner(), List.of(0, 1)),
                        new Instruction.Store(dtype, 0, 2))));
    this.arrays = new Object[] {copies, copies};
  }

  /** For each port; null for one that is not a shared output. */
  static @Nullable Partials[] of(TiledKernel kernel, int chunks) {
    return kernel.ports().stream()
        .map(
            port ->
                port.role() == TiledKernel.Role.SHARED_OUTPUT ? new Partials(port, chunks) : null)
        .toArray(Partials[]::new);
  }

  /** Gives the array for the kernel to write. */
  Object start(Object output) {
    Object target = chunks > 1 ? copies : output;
    fill(identity.storage(), target, 0, chunks * size);
    return target;
  }

  /**
   * Adds the upper half of the copies to the lower until one is left, so that rounding errors grow
   * only with the logarithm.
   */
  void finish(Object output) {
    for (int count = chunks; count > 1; count -= count / 2) {
      combine.run(
          arrays, new int[] {0, 0, 1, (count - count / 2) * size, 0, 1}, 1, count / 2 * size);
    }
    if (chunks > 1) {
      System.arraycopy(copies, 0, output, 0, size);
    }
  }

  /** Fills part of an array of any dtype with the first element of another. */
  static void fill(Object element, Object array, int offset, int length) {
    if (array instanceof float[] floats) {
      Arrays.fill(floats, offset, offset + length, ((float[]) element)[0]);
      return;
    }
    System.arraycopy(element, 0, array, offset, 1);
    for (int done = 1; done < length; done *= 2) {
      System.arraycopy(array, offset, array, offset + done, Math.min(done, length - done));
    }
  }
}
