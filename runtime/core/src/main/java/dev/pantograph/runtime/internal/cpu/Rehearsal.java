package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A compilation that nobody needs, made once on a spare processor. Most of the first real one is
 * the JVM loading the compiler, which can be done while the program still loads or traces.
 */
final class Rehearsal {
  private static final AtomicBoolean BEGUN = new AtomicBoolean();

  private @Nullable Thread thread;

  /** It does nothing if the JVM has had one. */
  synchronized void begin(CpuDevice device) {
    if (Runtime.getRuntime().availableProcessors() > 1 && BEGUN.compareAndSet(false, true)) {
      thread = new Thread(() -> compileSomething(device), "pantograph-rehearsal");
      thread.setDaemon(true);
      thread.start();
    }
  }

  private static void compileSomething(CpuDevice device) {
    List<ValueType> types = Collections.nCopies(2, TensorType.of(DType.FLOAT32, 4));
    device.compile(Region.of(Binary.ADD, types), types);
  }

  synchronized void await() {
    try {
      if (thread != null) {
        thread.join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
