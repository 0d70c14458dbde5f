package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import java.util.List;

/**
 * A kernel with its arguments.
 *
 * @param items how many work items there are. They write apart, so any thread may do any of them
 * @param work roughly how many instructions all of them take
 * @param failures by the site that the kernel reports
 */
public record Launch(
    Kernel kernel,
    List<Buffer> buffers,
    List<Size> sizes,
    Size items,
    Size work,
    List<Failure> failures) {
  /**
   * Instructions that pay for handing work to another thread, and are few enough to balance the
   * threads.
   */
  public static final int CHUNK_WORK = 1 << 16;

  public Launch {
    buffers = List.copyOf(buffers);
    sizes = List.copyOf(sizes);
    failures = List.copyOf(failures);
  }
}
