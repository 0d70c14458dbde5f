package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Recorder;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Group;
import dev.pantograph.runtime.internal.plan.Iteration;
import dev.pantograph.runtime.internal.plan.Plan;
import dev.pantograph.runtime.internal.plan.Task;
import java.lang.ref.SoftReference;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A graph compiled for exact argument types. Any number of threads may run it at once: each gets a
 * workspace of its own.
 */
final class CompiledProgram implements Program {
  private final CpuDevice device;
  private final List<Group> groups;
  private final int[] parameters;
  private final Registers.Reader[] results;

  /**
   * For each result, whether a step makes it, as opposed to its being a parameter or a constant.
   */
  private final boolean[] made;

  private final List<Step> steps;
  private final BufferPlan buffers;

  /**
   * Idle workspaces. The first serves a lone caller without allocating; the collector may take any
   * of them back.
   */
  private final AtomicReference<@Nullable SoftReference<Workspace>> first = new AtomicReference<>();

  private final Queue<SoftReference<Workspace>> others = new ConcurrentLinkedQueue<>();

  /** The parts of a loop's state that its turns write in place. */
  private final int[] owned;

  CompiledProgram(Graph graph, List<ValueType> argumentTypes, CpuDevice device) {
    this(graph, argumentTypes, 0, device);
  }

  /** For a program that will only be {@link #repeat repeated}. */
  CompiledProgram(Graph graph, List<ValueType> argumentTypes, int stateSize, CpuDevice device) {
    Graph simple = Simplifier.simplify(graph, argumentTypes, device.abilities().forms());
    Plan plan = Plan.of(RowWrites.rewrite(simple, device.pool()), device.abilities());
    this.device = device;
    this.groups = plan.groups();
    this.parameters = plan.parameters().stream().mapToInt(Buffer::id).toArray();
    this.results = Registers.Reader.of(plan.results());
    this.buffers = new BufferPlan(plan, stateSize);
    this.steps = plan.groups().stream().map(this::compile).toList();
    this.owned =
        IntStream.range(0, stateSize)
            .filter(i -> buffers.takeovers().isTaken(plan.parameters().get(i)))
            .toArray();
    this.made = new boolean[results.length];
    for (int i = 0; i < made.length; i++) {
      Buffer buffer = plan.results().get(i).buffer();
      made[i] = buffer.constant() == null && !plan.parameters().contains(buffer);
    }
  }

  private Step compile(Group group) {
    Task task = group.tasks().get(0);
    return switch (task.kind()) {
      case FUSABLE -> new KernelStep(group, device.pool());
      case PRODUCT -> new ProductStep(task, device.pool());
      case STANDALONE -> standalone(task);
    };
  }

  private Step standalone(Task task) {
    if (task.op() == VariableOp.READ && buffers.staysInside(task.output())) {
      int variable = task.inputs().get(0).buffer().id();
      int value = task.output().id();
      return registers ->
          () -> {
            try {
              registers.borrow(value, (HostVariable) registers.get(variable));
            } catch (PantographException failure) {
              throw task.site().locate(failure);
            }
          };
    }
    if (IndexedStep.handles(task)) {
      return new IndexedStep(task, buffers.takeovers().takes(task.output()), device.pool());
    }
    return JoinStep.handles(task)
        ? new JoinStep(task, device.pool())
        : new StandaloneStep(task, device);
  }

  @Override
  public void promote() {
    steps.forEach(Step::promote);
  }

  @Override
  public List<Datum> run(List<Datum> arguments) {
    Workspace workspace = borrow();
    List<Datum> values = workspace.run(arguments);
    giveBack(workspace);
    return values;
  }

  /**
   * Runs an {@link Iteration#advance} until it says to stop, and leaves the last state at the head
   * of {@code values}.
   */
  void repeat(List<Datum> values) {
    Workspace workspace = borrow();
    workspace.repeat(values);
    giveBack(workspace);
  }

  /** Not after a failure, when it holds stale values. */
  private void giveBack(Workspace workspace) {
    if (!first.compareAndSet(null, workspace.reference)) {
      others.add(workspace.reference);
    }
  }

  private Workspace borrow() {
    SoftReference<Workspace> idle = first.getAndSet(null);
    idle = idle != null ? idle : others.poll();
    Workspace workspace = idle == null ? null : idle.get();
    return workspace != null ? workspace : new Workspace();
  }

  private final class Workspace {
    final SoftReference<Workspace> reference = new SoftReference<>(this);
    private final Registers registers = buffers.newRegisters();
    private final Runnable[] runners =
        steps.stream().map(step -> step.bind(registers)).toArray(Runnable[]::new);

    List<Datum> run(List<Datum> arguments) {
      enter(arguments);
      runSteps();
      List<Datum> values = registers.read(results);
      buffers.release(runners.length, registers);
      return values;
    }

    private void enter(List<Datum> arguments) {
      for (int i = 0; i < parameters.length; i++) {
        registers.set(parameters[i], arguments.get(i));
      }
    }

    private void runSteps() {
      boolean recorded = Recorder.isOn();
      for (int i = 0; i < runners.length; i++) {
        if (recorded) {
          Recorder.time(device, groups.get(i), runners[i]);
        } else {
          runners[i].run();
        }
        buffers.release(i, registers);
      }
    }

    /**
     * Two arrays take turns for each part of the state: an iteration writes the one that the
     * iteration before it read.
     */
    void repeat(List<Datum> values) {
      Cancellation cancellation = Cancellation.current();
      int flag = results.length - 1;
      Datum[] next = new Datum[results.length];
      @Nullable Datum[] previous = new Datum[results.length];
      for (int part : owned) {
        values.set(part, ((HostArray) values.get(part)).copy());
      }
      enter(values);
      do {
        cancellation.poll();
        runSteps();
        for (int i = 0; i <= flag; i++) {
          next[i] = registers.read(results[i]);
        }
        for (int i = 0; i <= flag; i++) {
          int id = results[i].id();
          if (buffers.isRecycled(i)) {
            Datum written = registers.get(id);
            registers.set(id, previous[i]);
            previous[i] = written;
          } else if (made[i]) {
            registers.set(id, null);
          }
        }
        for (int i = 0; i < flag; i++) {
          registers.set(parameters[i], next[i]);
        }
      } while (((boolean[]) ((HostArray) next[flag]).storage())[0]);
      Collections.copy(values, Arrays.asList(next).subList(0, flag));
      buffers.release(runners.length, registers);
    }
  }
}
