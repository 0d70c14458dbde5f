package dev.pantograph.runtime.internal.codegen;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

/** Runs vector code, and tells from what it allocates how far C2 has come with it. */
final class AllocationProbe {
  enum Finding {
    /** Most vectors are objects, as in the interpreter. */
    UNCOMPILED,
    /** C2 has compiled the code, and left some vectors as objects. */
    BOXES,
    CLEAN
  }

  private final Runnable code;

  /** What one run allocated before the code was compiled. */
  private long coldBytes = -1;

  AllocationProbe(Runnable code) {
    this.code = code;
  }

  Finding run(int times) {
    if (coldBytes < 0) {
      // The first run also loads classes.
      code.run();
      coldBytes = allocatedBy(1);
    }
    long bytes = allocatedBy(times);
    if (bytes == 0) {
      return Finding.CLEAN;
    }
    return bytes > 0 && bytes / times < coldBytes / 4 ? Finding.BOXES : Finding.UNCOMPILED;
  }

  /** Negative if the JVM does not count. */
  private long allocatedBy(int times) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int run = 0; run < times; run++) {
      code.run();
    }
    return before < 0 ? -1 : threads.getCurrentThreadAllocatedBytes() - before;
  }
}
