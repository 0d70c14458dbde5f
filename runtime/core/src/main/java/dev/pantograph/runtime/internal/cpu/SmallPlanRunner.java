package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.codegen.CompiledKernel;
import dev.pantograph.runtime.internal.codegen.KernelFailure;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Recorder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs a plan that is only a few short kernels in a row. A frame's record of who owns what would
 * take longer than they do, and is not needed: no storage changes hands, and every result is new.
 */
final class SmallPlanRunner implements Program {
  /** This bounds the temporaries that are kept between calls. */
  private static final int MAX_STEPS = 16;

  private record Result(TensorType type, int size) {}

  @SuppressWarnings("ArrayRecordComponent") // Nothing compares calls.
  private record KernelCall(
      CompiledKernel kernel, int[] arguments, int items, List<Failure> failures) {
    void run(Object[] arrays) {
      try {
        kernel.run(arrays, arguments, 0, 0, items);
      } catch (KernelFailure failure) {
        throw failures.get(failure.site).explain(failure.detail, Size::value);
      }
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // Nothing compares stages.
  private record Stage(Group group, KernelCall[] calls) {
    void run(Object[] arrays) {
      for (KernelCall call : calls) {
        call.run(arrays);
      }
    }
  }

  private final Device device;
  private final int parameters;

  /** The buffers of a call: its parameters, its results, and then constants and temporaries. */
  private final List<Buffer> slots;

  private final Stage[] stages;
  private final Result[] results;

  /** The arrays by slot, without parameters or results. A call that finds none makes its own. */
  private final AtomicReference<Object @Nullable []> idle = new AtomicReference<>();

  /** Null unless the plan is so small. */
  static @Nullable SmallPlanRunner of(Plan plan, Device device) {
    if (plan.steps().size() > MAX_STEPS) {
      return null;
    }
    for (Buffer parameter : plan.parameters()) {
      if (!parameter.isRegular() || !parameter.type().isStatic()) {
        return null;
      }
    }
    Set<Buffer> slots = new LinkedHashSet<>(plan.parameters());
    for (View result : plan.results()) {
      Buffer buffer = result.buffer();
      boolean isNew = buffer.constant() == null && slots.add(buffer);
      if (!isNew || !isSmall(buffer) || !result.type().isStatic()) {
        return null;
      }
    }
    List<Step.Launches> steps = new ArrayList<>();
    for (Step step : plan.steps()) {
      if (step instanceof Step.Launches launches && areShort(launches.launches())) {
        steps.add(launches);
        for (Buffer buffer : step.buffers()) {
          if (slots.add(buffer) && buffer.constant() == null && !isSmall(buffer)) {
            return null;
          }
        }
      } else if (!(step instanceof Step.Release)) {
        return null;
      }
    }
    return new SmallPlanRunner(plan, steps, List.copyOf(slots), device);
  }

  /** No other thread would help with such a launch. */
  private static boolean areShort(List<Launch> launches) {
    for (Launch launch : launches) {
      if (!launch.work().isAtMost(Launch.CHUNK_WORK)) {
        return false;
      }
    }
    return true;
  }

  /** No scope or arena would reuse such an array. */
  private static boolean isSmall(Buffer buffer) {
    return buffer.isRegular() && buffer.size().isAtMost(SpentArrays.MIN_SIZE - 1);
  }

  private SmallPlanRunner(Plan plan, List<Step.Launches> steps, List<Buffer> slots, Device device) {
    this.device = device;
    this.slots = slots;
    parameters = plan.parameters().size();
    stages = new Stage[steps.size()];
    for (int i = 0; i < stages.length; i++) {
      stages[i] = stageOf(steps.get(i), slots);
    }
    results = new Result[plan.results().size()];
    for (int i = 0; i < results.length; i++) {
      View result = plan.results().get(i);
      results[i] = new Result((TensorType) result.type(), (int) result.buffer().size().value());
    }
  }

  private static Stage stageOf(Step.Launches step, List<Buffer> slots) {
    KernelCall[] calls = new KernelCall[step.launches().size()];
    for (int i = 0; i < calls.length; i++) {
      Launch launch = step.launches().get(i);
      int[] arguments = new int[launch.buffers().size() + launch.sizes().size()];
      int next = 0;
      for (Buffer buffer : launch.buffers()) {
        arguments[next++] = slots.indexOf(buffer);
      }
      for (Size size : launch.sizes()) {
        arguments[next++] = (int) size.value();
      }
      calls[i] =
          new KernelCall(
              CompiledKernel.of(launch.kernel()),
              arguments,
              (int) launch.items().value(),
              launch.failures());
    }
    return new Stage(step.group(), calls);
  }

  @Override
  public void promote() {
    for (Stage stage : stages) {
      for (KernelCall call : stage.calls()) {
        call.kernel().promote();
      }
    }
  }

  @Override
  public List<Datum> run(List<Datum> arguments) {
    return run(arguments, Caller.VALUES);
  }

  @Override
  public <A, R> List<R> run(List<A> arguments, Caller<A, R> caller) {
    Object[] found = idle.getAndSet(null);
    Object[] arrays = found != null ? found : newArrays();
    for (int i = 0; i < parameters; i++) {
      arrays[i] = ((HostArray) caller.open(arguments.get(i))).storage();
    }
    for (int i = 0; i < results.length; i++) {
      arrays[parameters + i] = HostArray.allocate(results[i].type().dtype(), results[i].size());
    }
    for (Stage stage : stages) {
      if (Recorder.isOn()) {
        Recorder.time(device, stage.group(), () -> stage.run(arrays));
      } else {
        stage.run(arrays);
      }
    }
    List<R> values = results(arrays, caller);
    Arrays.fill(arrays, 0, parameters + results.length, null);
    idle.setRelease(arrays);
    return values;
  }

  private Object[] newArrays() {
    Object[] arrays = new Object[slots.size()];
    for (int i = parameters + results.length; i < arrays.length; i++) {
      Buffer buffer = slots.get(i);
      HostArray constant = buffer.constant();
      arrays[i] =
          constant != null
              ? constant.storage()
              : HostArray.allocate(buffer.dtype(), (int) buffer.size().value());
    }
    return arrays;
  }

  private <R> List<R> results(Object[] arrays, Caller<?, R> caller) {
    if (results.length == 1) {
      return List.of(result(0, arrays, caller));
    }
    List<R> values = new ArrayList<>(results.length);
    for (int i = 0; i < results.length; i++) {
      values.add(result(i, arrays, caller));
    }
    return Collections.unmodifiableList(values);
  }

  private <R> R result(int index, Object[] arrays, Caller<?, R> caller) {
    return caller.wrap(HostArray.wrap(results[index].type(), arrays[parameters + index]), true);
  }
}
