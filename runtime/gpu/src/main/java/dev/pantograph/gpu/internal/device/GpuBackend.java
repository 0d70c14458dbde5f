package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.Allocation;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.CPrinter;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.gpu.internal.source.SortKernel;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.BufferKinds;
import dev.pantograph.runtime.internal.device.HostCall;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.runtime.internal.device.VariableActions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** The steps of one plan on a GPU. */
final class GpuBackend implements Backend {
  private final GpuDevice device;
  private final Target target;

  /**
   * Those of all its launches, by the number under which they are reported. It is complete before
   * any call.
   */
  private final List<Failure> failures = new ArrayList<>();

  GpuBackend(GpuDevice device, Target target) {
    this.device = device;
    this.target = target;
  }

  @Override
  public GpuDevice device() {
    return device;
  }

  @Override
  public Memory newMemory() {
    return new GpuMemory(device, failures);
  }

  @Override
  public Datum constant(HostArray value) {
    return GpuArray.residentIfPossible(device.accelerator(), value);
  }

  @Override
  public boolean onlyReads(Op op) {
    return op == VariableOp.ASSIGN_ADD || op == VariableOp.ASSIGN_SUB;
  }

  private Supplier<KernelCode> codeOf(Launch launch) {
    int firstSite = failures.size();
    failures.addAll(launch.failures());
    return () -> CPrinter.print(launch, firstSite, target);
  }

  @Override
  public Action launch(Launch launch, SizeTable sizes) {
    return new KernelLaunch(
        device.accelerator(), codeOf(launch).get(), launch.buffers(), !launch.failures().isEmpty());
  }

  @Override
  public Action wholeLoop(Launch launch, SizeTable sizes) {
    return launch(launch, sizes);
  }

  @Override
  public Action product(Step.Product step, BufferKinds buffers, SizeTable sizes) {
    List<Action> actions = new ArrayList<>();
    actions.add(
        new TunedLaunch(
            device.accelerator(),
            step.ways().stream()
                .map(way -> new TunedLaunch.Candidate(way.get(0), codeOf(way.get(0))))
                .toList()));
    step.ways().get(0).stream().skip(1).forEach(launch -> actions.add(launch(launch, sizes)));
    return Action.sequence(actions);
  }

  /** Its rounds go back and forth between the result and a spare buffer. */
  @Override
  public Action sort(Task task, SizeTable sizes) {
    View x = task.inputs().get(0);
    TensorType type = (TensorType) x.type();
    Accelerator accelerator = device.accelerator();
    List<Driver.Kernel> rounds =
        SortKernel.rounds(type, target).stream().map(accelerator::prepare).toList();
    return frame ->
        () -> {
          Allocation keys = (Allocation) frame.provide(x.buffer().id());
          Allocation result = (Allocation) frame.provide(task.output().id());
          Allocation spare =
              rounds.size() == 1 ? result : device.allocate(type.with(DType.INT32)).memory;
          for (int i = 0; i < rounds.size(); i++) {
            boolean toResult = (rounds.size() - i) % 2 == 1;
            Allocation[] arguments =
                Arrays.copyOf(
                    new Allocation[] {keys, toResult ? result : spare, toResult ? spare : result},
                    i == 0 ? 2 : 3);
            accelerator.launch(rounds.get(i), arguments, new long[arguments.length]);
          }
          if (spare != result) {
            spare.free();
          }
        };
  }

  /** An op whose program depends on its inputs. */
  private record SingleOp(GpuDevice device, Op op, Site site) implements Program {
    @Override
    public List<Datum> run(List<Datum> inputs) {
      return run(inputs, Caller.VALUES);
    }

    @Override
    public <A, R> List<R> run(List<A> inputs, Caller<A, R> caller) {
      List<Datum> values = inputs.stream().map(caller::open).toList();
      return Operations.programFor(device, op, values, site).run(inputs, caller);
    }
  }

  /** What a failed kernel left must steer no loop and reach no variable. */
  @Override
  public Action hostCall(Step.HostCall step, BufferKinds buffers, SizeTable sizes) {
    Op op = step.op();
    Task task = step.group().first();
    Action own =
        op instanceof VariableOp access
            ? new VariableActions(device, task, buffers, sizes).of(access)
            : null;
    Action call =
        own != null
            ? own
            : new HostCall(
                task,
                op.regions().isEmpty()
                    ? new SingleOp(device, op, task.site())
                    : new Regions(op, device),
                false,
                sizes);
    return op.regions().isEmpty() && (!op.isStateful() || op == VariableOp.READ)
        ? call
        : Action.sequence(List.of(frame -> frame.memory()::checkKernels, call));
  }
}
