package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.gpu.internal.driver.Allocation;
import dev.pantograph.gpu.internal.source.CPrinter;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.gpu.internal.source.ProductKernels;
import dev.pantograph.gpu.internal.source.SortKernel;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.BufferKinds;
import dev.pantograph.runtime.internal.device.HostCall;
import dev.pantograph.runtime.internal.device.Regions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The steps of a plan on a GPU. Kernels are printed and built here, so one that cannot be fails the
 * call before anything has run.
 */
record GpuBackend(GpuDevice device) implements Backend {
  @Override
  public Memory newMemory() {
    return new GpuMemory(device);
  }

  @Override
  public Datum constant(HostArray value) {
    return device.residentIfPossible(value);
  }

  @Override
  public boolean onlyReads(Op op) {
    return op == VariableOp.ASSIGN_ADD || op == VariableOp.ASSIGN_SUB || op instanceof Convolution;
  }

  @Override
  public Action launch(Launch launch, SizeTable sizes) {
    return launcher(CPrinter.print(launch, device.target()), launch.buffers(), launch.failures());
  }

  private Action launcher(KernelCode code, List<Buffer> buffers, List<Failure> failures) {
    device.accelerator().prepare(code);
    return frame ->
        () -> {
          List<Allocation> arguments = new ArrayList<>(buffers.size() + 1);
          for (Buffer buffer : buffers) {
            arguments.add((Allocation) frame.provide(buffer.id()));
          }
          if (!failures.isEmpty()) {
            arguments.add(((GpuMemory) frame.memory()).watch(failures, frame));
          }
          device.accelerator().launch(code, arguments);
        };
  }

  @Override
  public Action product(Step.Product step, BufferKinds buffers, SizeTable sizes) {
    Task task = step.group().first();
    Launch epilogue = step.epilogue();
    return launcher(
        ProductKernels.matMul(task, epilogue, device.target()),
        Stream.concat(
                task.reads().stream(),
                (epilogue == null ? task.outputs() : epilogue.buffers()).stream())
            .toList(),
        epilogue == null ? List.of() : epilogue.failures());
  }

  /**
   * Runs of doubling length are merged, one launch for each, back and forth between the result and
   * a spare buffer.
   */
  @Override
  public Action sort(Task task, SizeTable sizes) {
    View x = task.inputs().get(0);
    TensorType type = (TensorType) x.type();
    List<KernelCode> rounds =
        LongStream.iterate(1, run -> run == 1 || run < type.shape().dim(-1), run -> 2 * run)
            .mapToObj(run -> SortKernel.mergeRuns(type, run, device.target()))
            .toList();
    device.accelerator().prepare(rounds.get(0));
    return frame ->
        () -> {
          List<Allocation> orders =
              List.of(
                  (Allocation) frame.provide(task.output().id()),
                  device.allocate(type.with(DType.INT32)).memory);
          for (int i = 0; i < rounds.size(); i++) {
            int left = rounds.size() - i;
            device
                .accelerator()
                .launch(
                    rounds.get(i),
                    List.of(
                        (Allocation) frame.provide(x.buffer().id()),
                        orders.get((left + 1) % 2),
                        orders.get(left % 2)));
          }
          orders.get(1).free();
        };
  }

  /** What a failed kernel left must steer no loop and reach no variable. */
  @Override
  public Action hostCall(Step.HostCall step, BufferKinds buffers, SizeTable sizes) {
    Op op = step.op();
    Task task = step.group().first();
    Action call =
        new HostCall(
            task,
            op.regions().isEmpty()
                ? inputs -> Operations.run(device, op, inputs, task.site())
                : new Regions(op, device),
            !onlyReads(op),
            sizes);
    return op.regions().isEmpty() && (!op.isStateful() || op == VariableOp.READ)
        ? call
        : frame -> {
          Runnable runner = call.bind(frame);
          return () -> {
            frame.memory().checkKernels();
            runner.run();
          };
        };
  }
}
