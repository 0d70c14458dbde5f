package dev.pantograph.runtime.internal.loop;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Group;
import dev.pantograph.runtime.internal.plan.Layout;
import dev.pantograph.runtime.internal.plan.Space;
import dev.pantograph.runtime.internal.plan.Task;
import dev.pantograph.runtime.internal.plan.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes a fused group in the loop IR. */
public final class KernelBuilder {
  private final Group group;
  private final Space space;
  private final PassScheduler schedule;
  private final List<TiledKernel.Port> ports = new ArrayList<>();

  private KernelBuilder(Group group, Space space, Target target) {
    this.group = group;
    this.space = space;
    this.schedule = new PassScheduler(group, space, target);
  }

  public static TiledKernel build(Group group, Space space, Target target) {
    KernelBuilder builder = new KernelBuilder(group, space, target);
    List<TiledKernel.Pass> passes =
        builder.schedule.batches().stream()
            .map(batch -> builder.new PassWriter(batch).write())
            .toList();
    return collapsed(space, builder.ports, passes);
  }

  /** A copy between two layouts with the same axes, from its first port to its second. */
  public static TiledKernel copy(DType dtype, Layout from, Layout to) {

    return collapsed(
        new Space(from.squeezed().dims(), false),
        List.of(
            new TiledKernel.Port(
                TiledKernel.Role.INPUT, Buffer.loose(dtype), from.squeezed(), null),
            new TiledKernel.Port(
                TiledKernel.Role.OUTPUT, Buffer.loose(dtype), to.squeezed(), null)),
        List.of(
            new TiledKernel.Pass(Loop.copy(dtype), List.of(0, 1), TiledKernel.Walk.ALONG_ROWS)));
  }

  private static TiledKernel collapsed(
      Space space, List<TiledKernel.Port> ports, List<TiledKernel.Pass> passes) {
    List<Integer> dims = collapsedDims(space, ports);
    return new TiledKernel(
        dims,
        space.byRow(),
        ports.stream()
            .map(
                port ->
                    new TiledKernel.Port(
                        port.role(),
                        port.buffer(),
                        requireNonNull(port.layout().reshaped(dims)),
                        port.reduction()))
            .toList(),
        passes);
  }

  /**
   * Merges the neighbouring axes that every port steps through evenly, so that loops are as long as
   * can be.
   */
  private static List<Integer> collapsedDims(Space space, List<TiledKernel.Port> ports) {
    List<Integer> dims = new ArrayList<>();
    for (int axis = 0; axis < space.dims().size(); axis++) {
      int inner = axis;
      int size = space.dims().get(axis);
      boolean isRow = space.byRow() && axis == space.dims().size() - 1;
      boolean merges =
          axis > 0
              && !isRow
              && ports.stream()
                  .map(port -> port.layout().strides())
                  .allMatch(strides -> strides.get(inner - 1) == strides.get(inner) * size);
      dims.add(merges ? dims.remove(dims.size() - 1) * size : size);
    }
    while (dims.size() < 2) {
      dims.add(0, 1);
    }
    return dims;
  }

  /** A task's layout, over the axes of the whole group. */
  private Layout overSpace(Layout layout) {
    int last = space.dims().size() - 1;
    return layout.rank() > last ? layout : layout.repeated(last, space.dims().get(last));
  }

  private TiledKernel.Port portOf(Task producer) {
    Reduction reduction = producer.op() instanceof Reduce reduce ? reduce.kind() : null;
    TiledKernel.Role role =
        reduction != null && !Space.reducesRows(producer)
            ? TiledKernel.Role.SHARED_OUTPUT
            : group.outputs().contains(producer.output())
                ? TiledKernel.Role.OUTPUT
                : TiledKernel.Role.SCRATCH;
    return new TiledKernel.Port(
        role, producer.output(), overSpace(producer.outputLayout()), reduction);
  }

  /** Writes one loop. */
  private final class PassWriter {
    private final PassScheduler.Batch batch;
    private final List<Instruction> body = new ArrayList<>();
    private final List<Integer> used = new ArrayList<>();
    private final Map<Task, Integer> computed = new HashMap<>();

    PassWriter(PassScheduler.Batch batch) {
      this.batch = batch;
    }

    TiledKernel.Pass write() {
      for (Task task : batch.tasks) {
        DType dtype = task.output().dtype();
        if (task.op() instanceof Reduce reduce) {
          int value = read(task, task.inputs().get(0));
          int port = use(portOf(task));
          if (task.outputLayout().innerStride() == 0) {
            add(new Instruction.Fold(dtype, port, reduce.kind(), value));
          } else {
            int soFar = add(new Instruction.Load(dtype, port, Instruction.Access.CONTIGUOUS));
            add(
                new Instruction.Store(
                    dtype,
                    port,
                    add(
                        new Instruction.Apply(
                            dtype, reduce.kind().combiner(), List.of(soFar, value)))));
          }
        } else {
          int value = compute(task);
          if (group.outputs().contains(task.output()) || schedule.isReadByAnotherLoop(task)) {
            add(new Instruction.Store(dtype, use(portOf(task)), value));
          }
        }
      }
      return new TiledKernel.Pass(
          new Loop(body),
          used,
          batch.perRow ? TiledKernel.Walk.PER_ROW : TiledKernel.Walk.ALONG_ROWS);
    }

    private int compute(Task task) {
      Integer value = computed.get(task);
      if (value == null) {
        List<Integer> arguments = task.inputs().stream().map(input -> read(task, input)).toList();
        value =
            task.op() instanceof Elementwise op
                ? add(new Instruction.Apply(task.output().dtype(), op, arguments))
                : arguments.get(0);
        computed.put(task, value);
      }
      return value;
    }

    private int read(Task reader, View input) {
      Task producer = schedule.producerOf(input);
      if (producer != null
          && (batch.tasks.contains(producer) || schedule.maskFor(reader, input) != null)) {
        return compute(producer);
      }
      Layout layout = input.layout().squeezed();
      Instruction.Access access =
          layout.innerStride() > 1
              ? Instruction.Access.STRIDED
              : layout.innerStride() == 1
                  ? Instruction.Access.CONTIGUOUS
                  : layout.strides().stream().allMatch(stride -> stride == 0)
                      ? Instruction.Access.SCALAR
                      : Instruction.Access.PER_ROW;
      TiledKernel.Port port =
          producer != null
              ? portOf(producer)
              : new TiledKernel.Port(
                  TiledKernel.Role.INPUT, input.buffer(), overSpace(layout), null);
      return add(new Instruction.Load(input.buffer().dtype(), use(port), access));
    }

    private int use(TiledKernel.Port port) {
      return intern(used, intern(ports, port));
    }

    private int add(Instruction instruction) {
      return intern(body, instruction);
    }
  }

  /** The index of an item, which is appended if it is new. */
  private static <T> int intern(List<T> items, T item) {
    if (!items.contains(item)) {
      items.add(item);
    }
    return items.indexOf(item);
  }
}
