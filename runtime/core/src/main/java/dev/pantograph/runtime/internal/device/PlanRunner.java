package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs a plan on any back end. Any number of threads may use it at once: each gets a frame of its
 * own.
 */
public final class PlanRunner implements Program {
  private final Backend backend;
  private final SizeTable sizes = new SizeTable();
  private final BufferKinds buffers;
  private final Backend.Action body;
  private final int[] parameters;
  private final Frame.Reader[] results;

  /** Whether a call must find the sizes. */
  private final boolean generic;

  /**
   * Idle frames, which hold next to no memory. The first serves a lone caller without allocating.
   */
  private final AtomicReference<@Nullable Workspace> first = new AtomicReference<>();

  private final Queue<Workspace> others = new ConcurrentLinkedQueue<>();

  public PlanRunner(Plan plan, Backend backend) {
    this.backend = backend;
    buffers = new BufferKinds(plan, backend, sizes);
    body = new Actions(backend, buffers, sizes).block(plan.steps());
    parameters = plan.parameters().stream().mapToInt(Buffer::id).toArray();
    results = Frame.Reader.of(plan.results(), sizes);
    generic = !plan.parameters().stream().allMatch(parameter -> parameter.type().isStatic());
  }

  @Override
  public void promote() {
    body.promote();
  }

  @Override
  public List<Datum> run(List<Datum> arguments) {
    return run(arguments, false);
  }

  /**
   * Makes one call.
   *
   * @param donated whether the call may overwrite its first argument
   */
  public List<Datum> run(List<Datum> arguments, boolean donated) {
    Workspace workspace = first.getAndSet(null);
    workspace = workspace != null ? workspace : others.poll();
    workspace = workspace != null ? workspace : new Workspace();
    // After a failure the frame holds stale values, and is dropped.
    List<Datum> values = workspace.run(arguments, donated);
    if (!first.compareAndSet(null, workspace)) {
      others.add(workspace);
    }
    return values;
  }

  private final class Workspace {
    private final Frame frame = new Frame(buffers, sizes, backend.newMemory());
    private final Runnable steps = body.bind(frame);

    List<Datum> run(List<Datum> arguments, boolean donated) {
      if (frame.version() == 0 || (generic && !Executable.areOf(frame.arguments(), arguments))) {
        frame.resize(Operand.typesOf(arguments));
      }
      for (int i = 0; i < parameters.length; i++) {
        frame.set(parameters[i], arguments.get(i));
      }
      if (donated) {
        frame.adopt(parameters[0]);
      }
      steps.run();
      frame.memory().checkKernels();
      List<Datum> values = frame.read(results, true);
      for (Frame.Reader result : results) {
        frame.release(result.id());
      }
      for (int parameter : parameters) {
        frame.release(parameter);
      }
      frame.endCall();
      return values;
    }
  }
}
