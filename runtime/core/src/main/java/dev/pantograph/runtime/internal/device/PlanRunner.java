package dev.pantograph.runtime.internal.device;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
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
    return run(arguments, Caller.VALUES);
  }

  @Override
  public <A, R> List<R> run(List<A> arguments, Caller<A, R> caller) {
    return run(arguments, caller, false);
  }

  /** Makes a call that may overwrite its first argument. */
  public List<Datum> runOver(List<Datum> arguments) {
    return run(arguments, Caller.VALUES, true);
  }

  private <A, R> List<R> run(List<A> arguments, Caller<A, R> caller, boolean donated) {
    Workspace workspace = first.getAndSet(null);
    workspace = workspace != null ? workspace : others.poll();
    workspace = workspace != null ? workspace : new Workspace();
    // After a failure the frame holds stale values, and is dropped.
    List<R> values = workspace.run(arguments, caller, donated);
    if (!first.compareAndSet(null, workspace)) {
      others.add(workspace);
    }
    return values;
  }

  private final class Workspace {
    private final Frame frame = new Frame(buffers, sizes, backend.newMemory());
    private final Runnable steps = body.bind(frame);

    <A, R> List<R> run(List<A> arguments, Caller<A, R> caller, boolean donated) {
      boolean sized = frame.version() != 0;
      for (int i = 0; i < parameters.length; i++) {
        Datum argument = caller.open(arguments.get(i));
        frame.set(parameters[i], argument);
        sized = sized && (!generic || frame.arguments().get(i).equals(argument.type()));
      }
      if (!sized) {
        ValueType[] types = new ValueType[parameters.length];
        for (int i = 0; i < types.length; i++) {
          types[i] = requireNonNull(frame.value(parameters[i])).type();
        }
        frame.resize(Arrays.asList(types), 0);
      }
      if (donated) {
        frame.adopt(parameters[0]);
      }
      steps.run();
      frame.memory().checkKernels();
      List<R> values = results(caller);
      for (Frame.Reader result : results) {
        frame.release(result.id());
      }
      for (int parameter : parameters) {
        frame.release(parameter);
      }
      frame.endCall();
      return values;
    }

    private <R> List<R> results(Caller<?, R> caller) {
      if (results.length == 1) {
        return List.of(result(results[0], caller));
      }
      List<R> values = new ArrayList<>(results.length);
      for (Frame.Reader result : results) {
        values.add(result(result, caller));
      }
      return Collections.unmodifiableList(values);
    }

    private <R> R result(Frame.Reader result, Caller<?, R> caller) {
      boolean fresh = frame.owns(result.id());
      return caller.wrap(frame.read(result, true), fresh);
    }
  }
}
