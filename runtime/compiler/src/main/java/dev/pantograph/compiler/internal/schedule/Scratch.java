package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.graph.DType;
import java.util.List;

/** Memory that lasts for one work item. Each thread has {@code length} elements of the buffer. */
record Scratch(Buffer buffer, Size length, int threads) {
  /** Elements between the threads' parts, which keep each one's prefetches out of the next part. */
  private static final int GAP = 1088;

  /**
   * Elements to leave unused at the start of an array that threads write again and again. Each loop
   * reads the array's length, which would otherwise lie in a cache line that another is writing.
   */
  static final int LEAD = 64;

  static Scratch of(Buffers buffers, DType dtype, Size length, int threads) {
    return new Scratch(
        buffers.tensor(dtype, List.of(threads > 1 ? length.plus(GAP).times(threads) : length)),
        length,
        threads);
  }

  Term.Load at(LaunchWriter code, Term index) {
    return code.array(buffer)
        .at(
            (threads > 1
                    ? Term.of(LEAD).add(Kernel.THREAD.mul(code.size(length.plus(GAP))))
                    : Term.of(0))
                .add(index));
  }
}
