package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.List;
import java.util.stream.Stream;

/**
 * Shares a pipeline's portions among threads. Each thread runs them in a frame of its own, which
 * sees the call's buffers.
 */
record PipelineStep(Step.Pipeline step, Backend.Action portion, CpuDevice device)
    implements Backend.Action {
  private record Worker(Frame frame, Runnable steps) {}

  @Override
  public void promote() {
    portion.promote();
  }

  @Override
  public Runnable bind(Frame frame) {
    int[] shared = step.buffers().stream().mapToInt(Buffer::id).toArray();
    List<Worker> workers =
        Stream.generate(() -> frame.sibling(new HeapMemory(device)))
            .limit(device.pool().threads())
            .map(own -> new Worker(own, portion.bind(own)))
            .toList();
    return () -> {
      workers.forEach(worker -> worker.frame().share(frame, shared));
      HeapMemory.run(
          frame,
          step.portions(),
          (thread, number) -> {
            Worker worker = workers.get(thread);
            worker.frame().resize(frame.arguments(), number);
            worker.steps().run();
          });
      workers.forEach(worker -> worker.frame().endSharing(shared));
    };
  }
}
