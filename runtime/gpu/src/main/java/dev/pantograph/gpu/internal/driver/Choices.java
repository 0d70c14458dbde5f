package dev.pantograph.gpu.internal.driver;

import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Which of some equivalent kernels has proved the fastest on a device, in this process or an
 * earlier one.
 */
public final class Choices {
  private static final int CAPACITY = 1024;

  private final DiskCache disk;
  private final RecentlyUsed<KernelCode, AtomicInteger> known = new RecentlyUsed<>(CAPACITY);

  Choices(DiskCache disk) {
    this.disk = disk;
  }

  /**
   * The position of the fastest, among candidates that their first one stands for; -1 if they have
   * not been timed.
   */
  public int among(KernelCode first) {
    return entry(first).get();
  }

  public void remember(KernelCode first, int fastest) {
    entry(first).set(fastest);
    disk.write(keyOf(first), () -> new byte[] {(byte) fastest});
  }

  private AtomicInteger entry(KernelCode first) {
    return known.get(
        first,
        key -> {
          byte[] stored = disk.read(keyOf(key));
          return new AtomicInteger(stored == null ? -1 : stored[0]);
        });
  }

  private static String keyOf(KernelCode first) {
    return "choice " + first;
  }
}
