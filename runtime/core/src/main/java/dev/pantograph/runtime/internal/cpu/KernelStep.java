package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.runtime.internal.codegen.CompiledLoop;
import dev.pantograph.runtime.internal.codegen.JvmTarget;
import dev.pantograph.runtime.internal.loop.KernelBuilder;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import dev.pantograph.runtime.internal.plan.Group;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a fused kernel: shares its chunks among threads, and then combines their partial results.
 */
final class KernelStep implements Step {

  private final TiledKernel kernel;
  private final Tiling tiling;
  private final List<CompiledLoop> loops;
  private final WorkerPool pool;

  /** Integer division and powers are all that can fail in a kernel. */
  private final Site failing;

  KernelStep(Group group, WorkerPool pool) {
    TiledKernel built =
        KernelBuilder.build(group, requireNonNull(group.space()), JvmTarget.INSTANCE);
    this.kernel = Sideways.suits(built) ? Sideways.apply(built) : InPlace.apply(built);

    this.loops = kernel.passes().stream().map(pass -> CompiledLoop.of(pass.loop())).toList();
    this.tiling =
        new Tiling(
            kernel,
            IntStream.range(0, loops.size())
                .filter(i -> !kernel.passes().get(i).perRow())
                .map(i -> loops.get(i).cost())
                .sum());
    this.pool = pool;
    List<String> origins =
        group.tasks().stream()
            .filter(
                task ->
                    task.op() instanceof Binary op
                        && task.output().dtype().isInteger()
                        && !JvmTarget.INSTANCE.vectorizes(op, DType.INT32))
            .map(task -> task.site().origin())
            .distinct()
            .toList();
    this.failing = new Site("", DeviceName.any(), String.join(" or ", origins));
  }

  @Override
  public void promote() {
    new TileRunner(kernel, tiling, loops).promote();
  }

  @Override
  public Runnable bind(Registers registers) {
    return LoneTileRunner.suits(kernel, tiling)
        ? new LoneTileRunner(kernel, new TileRunner(kernel, tiling, loops), registers, failing)
        : new Runner(registers);
  }

  private final class Runner implements Runnable, WorkerPool.Job {
    private final Registers registers;
    private final TiledKernel.Port[] ports = kernel.ports().toArray(TiledKernel.Port[]::new);
    private final @Nullable Object[] arrays = new Object[ports.length];
    private final @Nullable Partials[] partials = Partials.of(kernel, tiling.copies);
    private final @Nullable TileRunner[] threads = new TileRunner[pool.threads()];

    private final Spares spares;

    Runner(Registers registers) {
      this.registers = registers;
      boolean overlaps = tiling.chunks > 1 && pool.threads() > 1;
      spares =
          new Spares(
              registers,
              Stream.of(ports)
                  .filter(port -> overlaps && port.role() == TiledKernel.Role.OUTPUT)
                  .map(TiledKernel.Port::buffer)
                  .distinct()
                  .toList());
    }

    @Override
    public void run() {
      int ahead = spares.wanted();
      for (int i = 0; i < ports.length; i++) {
        Partials partial = partials[i];
        arrays[i] =
            switch (ports[i].role()) {
              case INPUT -> registers.storage(ports[i].buffer());
              case OUTPUT -> registers.output(ports[i].buffer());
              case SHARED_OUTPUT ->
                  requireNonNull(partial).start(registers.output(ports[i].buffer()));
              case SCRATCH -> null;
            };
      }
      try {
        pool.run(ahead + tiling.chunks, spares.before(ahead, this));
      } catch (PantographException failure) {
        throw failing.locate(failure);
      }
      for (int i = 0; i < ports.length; i++) {
        Partials partial = partials[i];
        if (partial != null) {
          partial.finish(registers.storage(ports[i].buffer()));
        }
        arrays[i] = null;
      }
    }

    @Override
    public void run(int thread, int task) {

      TileRunner runner = threads[thread];
      if (runner == null) {
        runner = new TileRunner(kernel, tiling, loops);
        threads[thread] = runner;
      }
      runner.run(arrays, task);
    }
  }
}
