package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.Allocation;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.CPrinter;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/**
 * A launch with several kernels to choose from, which give the same bits. The first serves until
 * the launch has done enough work to repay building the others. All are then timed once for the
 * device, on the call's inputs and on scratch outputs.
 */
final class TunedLaunch implements Backend.Action {
  private static final int MIN_RUNS = 8;

  /** In multiplications. */
  private static final long MIN_WORK = 1L << 30;

  private static final int TRIALS = 3;

  /** A kernel that has yet to be printed. */
  record Candidate(Launch launch, Supplier<KernelCode> code) {}

  private record Choice(KernelLaunch launch, boolean isFinal) {}

  private final Accelerator accelerator;
  private final List<Candidate> candidates;
  private final KernelCode first;
  private final AtomicLong runsLeft;
  private volatile Choice choice;

  TunedLaunch(Accelerator accelerator, List<Candidate> candidates) {
    this.accelerator = accelerator;
    this.candidates = candidates;
    first = candidates.get(0).code().get();
    runsLeft =
        new AtomicLong(Math.max(MIN_RUNS, MIN_WORK / candidates.get(0).launch().work().value()));
    int known = accelerator.choices().among(first);
    boolean isKnown = known >= 0 && known < candidates.size();
    choice = new Choice(build(isKnown ? known : 0), isKnown || candidates.size() == 1);
  }

  private KernelLaunch build(int position) {
    Candidate candidate = candidates.get(position);
    Launch launch = candidate.launch();
    return new KernelLaunch(
        accelerator,
        position == 0 ? first : candidate.code().get(),
        launch.buffers(),
        !launch.failures().isEmpty());
  }

  @Override
  public Runnable bind(Frame frame) {
    return new Runnable() {
      private Choice bound = choice;
      private Runnable runner = bound.launch().bind(frame);

      @Override
      public void run() {
        if (!bound.isFinal()) {
          if (runsLeft.decrementAndGet() == 0) {
            choice = new Choice(fastest(frame), true);
          }
          if (choice.isFinal()) {
            bound = choice;
            runner = bound.launch().bind(frame);
          }
        }
        runner.run();
      }
    };
  }

  private KernelLaunch fastest(Frame frame) {
    int best = 0;
    long least = Long.MAX_VALUE;
    for (int i = 0; i < candidates.size(); i++) {
      long nanos = time(i, frame);
      if (nanos < least) {
        least = nanos;
        best = i;
      }
    }
    if (least < Long.MAX_VALUE) {
      accelerator.choices().remember(first, best);
    }
    return build(best);
  }

  /**
   * One that the device has no room for, or cannot build, takes for ever. The call goes on without
   * it.
   */
  private long time(int position, Frame frame) {
    Launch launch = candidates.get(position).launch();
    Set<Array> written = launch.kernel().written();
    List<Allocation> arguments = new ArrayList<>();
    List<Allocation> scratch = new ArrayList<>();
    try {
      Driver.Kernel kernel = build(position).kernel();
      for (Array array : launch.kernel().arrays()) {
        Buffer buffer = launch.buffers().get(array.id());
        if (written.contains(array)) {
          scratch.add(GpuArray.allocate(accelerator, (TensorType) buffer.type()).memory);
          arguments.add(scratch.get(scratch.size() - 1));
        } else if (CPrinter.takes(buffer)) {
          arguments.add((Allocation) frame.provide(buffer.id()));
        }
      }
      if (!launch.failures().isEmpty()) {
        scratch.add(GpuMemory.newReport(accelerator).memory);
        arguments.add(scratch.get(scratch.size() - 1));
      }
      return LongStream.generate(
              () -> accelerator.time(kernel, arguments.toArray(Allocation[]::new)))
          .limit(TRIALS)
          .min()
          .orElseThrow();
    } catch (Driver.GroupTooLarge | PantographException unfit) {
      return Long.MAX_VALUE;
    } finally {
      scratch.forEach(Allocation::free);
    }
  }
}
