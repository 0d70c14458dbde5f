package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.codegen.CompiledKernel;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.BufferKinds;
import dev.pantograph.runtime.internal.device.HostCall;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.runtime.internal.device.VariableActions;
import dev.pantograph.runtime.internal.execution.AllReduce;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The steps of a plan on the CPU. */
record CpuBackend(CpuDevice device) implements Backend {
  @Override
  public Memory newMemory() {
    return new HeapMemory(device);
  }

  @Override
  public Datum constant(HostArray value) {
    return value;
  }

  @Override
  public Action launch(Launch launch, SizeTable sizes) {
    return new Launcher(launch, CompiledKernel.of(launch.kernel()), sizes);
  }

  @Override
  public @Nullable Action wholeLoop(Launch launch, SizeTable sizes) {
    CompiledKernel kernel = CompiledKernel.ifShort(launch.kernel());
    return kernel == null ? null : new Launcher(launch, kernel, sizes);
  }

  @Override
  public Action product(Step.Product step, BufferKinds buffers, SizeTable sizes) {
    return new ProductStep(step.group().first(), device, buffers, sizes);
  }

  @Override
  public Action pipeline(Step.Pipeline step, Action portion) {
    return new PipelineStep(step, portion, device);
  }

  @Override
  public Action sort(Task task, SizeTable sizes) {
    View x = task.inputs().get(0);
    int last = x.dims().size() - 1;
    int[] shape =
        Stream.of(
                Size.product(x.dims().subList(0, last)),
                x.dims().get(last),
                task.output().dims().get(last))
            .mapToInt(sizes::positionOf)
            .toArray();
    return frame ->
        () ->
            new Sorter(
                    x.dtype(),
                    frame.provide(x.buffer().id()),
                    (int) frame.size(shape[0]),
                    (int) frame.size(shape[1]),
                    (int) frame.size(shape[2]))
                .sortInto((int[]) frame.provide(task.output().id()), device.pool());
  }

  @Override
  public boolean onlyReads(Op op) {
    return op instanceof Collective
        || op == VariableOp.ASSIGN_ADD
        || op == VariableOp.ASSIGN_SUB
        || (op instanceof Opaque opaque && opaque.kernel() instanceof RowWrites.Write);
  }

  @Override
  public Action hostCall(Step.HostCall step, BufferKinds buffers, SizeTable sizes) {
    Task task = step.group().first();
    if (step.op() instanceof Collective op) {
      return new AllReduce(op, device, task, buffers, sizes);
    }
    Action own =
        step.op() instanceof VariableOp op
            ? new VariableActions(device, task, buffers, sizes).of(op)
            : null;
    return own != null
        ? own
        : new HostCall(task, programFor(step.op(), task.site()), !onlyReads(step.op()), sizes);
  }

  private Program programFor(Op op, Site site) {
    if (!op.regions().isEmpty()) {
      return new Regions(op, device);
    }
    // Its result's size may be known only now.
    return op instanceof Segment
            || op instanceof Slice
            || op instanceof RandomDraw
            || op instanceof Range
            || (op instanceof Opaque opaque && opaque.kernel().isFormula())
        ? inputs -> device.run(op, inputs, site)
        : inputs -> Interpreter.run(op, inputs, site);
  }
}
