package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.runtime.internal.codegen.KernelBody;
import dev.pantograph.runtime.internal.codegen.KernelEmitter;
import dev.pantograph.runtime.internal.kernel.Launch;
import java.util.concurrent.atomic.AtomicBoolean;

/** Runs a kernel of the kernel IR, and shares its work items among threads. */
final class Launcher implements IndexedOp {
  /** Instructions in a chunk: enough to pay for handing it over. */
  static final int CHUNK_WORK = 1 << 15;

  private final KernelBody body;
  private final int[] sizes;
  private final int items;
  private final int chunks;
  private final WorkerPool pool;

  Launcher(Launch launch, KernelBody body, WorkerPool pool) {
    this.body = body;
    this.sizes = launch.sizes().stream().mapToInt(size -> size).toArray();
    this.items = launch.items();
    this.chunks = (int) Math.min(items, launch.work() / CHUNK_WORK);
    this.pool = pool;
  }

  /** For a kernel that is known to be short. */
  static Launcher of(Launch launch, WorkerPool pool) {
    return new Launcher(launch, KernelEmitter.compile(launch.kernel()).orElseThrow(), pool);
  }

  @Override
  public boolean run(Object[] arrays) {
    return run(arrays, items);
  }

  /** Does only the first so many items. */
  boolean run(Object[] arrays, int count) {
    int parts = Math.min(chunks, count);
    if (parts <= 1) {
      return body.run(arrays, sizes, 0, count);
    }
    AtomicBoolean failed = new AtomicBoolean();
    pool.run(
        parts,
        (thread, part) -> {
          if (!body.run(
              arrays,
              sizes,
              (int) ((long) count * part / parts),
              (int) (count * (part + 1L) / parts))) {
            failed.set(true);
          }
        });
    return !failed.get();
  }
}
