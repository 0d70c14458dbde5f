package dev.pantograph.runtime.internal.execution;

import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.BufferKinds;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.List;
import java.util.function.Function;

/**
 * An all-reduce as one step of a CPU's plan, so that the work around it stays one program and keeps
 * its memory. The members read each other's operands where they lie, and each combines them on its
 * own threads.
 */
public final class AllReduce implements Backend.Action {
  private final Collective op;
  private final Device device;
  private final Task task;
  private final Frame.Reader[] inputs;
  private final boolean staysInside;
  private final Executable combination;

  public AllReduce(Collective op, Device device, Task task, BufferKinds buffers, SizeTable sizes) {
    this.op = op;
    this.device = device;
    this.task = task;
    inputs = Frame.Reader.of(task.inputs(), sizes);
    staysInside = buffers.staysInside(task.output());
    combination =
        new Executable(
            types ->
                device.compile(
                    Region.build(
                            types, (emitter, all) -> List.of(Contribution.reduce(op.kind(), all)))
                        .graph(),
                    types));
  }

  @Override
  public Runnable bind(Frame frame) {
    Function<List<Datum>, Datum> combine =
        all -> all.size() == 1 ? frame.copy(inputs[0]) : combination.run(all).get(0);
    return () -> {
      try {
        Collectives.Outcome outcome =
            Run.current().join(op, frame.read(inputs, false), device, combine);
        if (outcome.isOwn() && staysInside) {
          frame.borrow(task.output().id(), outcome.value(), () -> device.recycle(outcome.value()));
        } else {
          frame.set(task.output().id(), outcome.value());
        }
      } catch (PantographException failure) {
        throw task.site().locate(failure);
      }
    };
  }
}
