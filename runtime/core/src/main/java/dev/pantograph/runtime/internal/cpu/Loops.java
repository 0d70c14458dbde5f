package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.codegen.KernelBody;
import dev.pantograph.runtime.internal.codegen.KernelEmitter;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.lower.ScalarLoop;
import dev.pantograph.runtime.internal.plan.Hoisting;
import dev.pantograph.runtime.internal.plan.Iteration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A {@link While} on the CPU. If its state keeps its types from one iteration to the next, it runs
 * in one workspace without allocating.
 */
final class Loops implements Program {
  private final While loop;
  private final CpuDevice device;
  private final Regions general;
  private final Executable specialized = new Executable(this::compile);

  Loops(While loop, CpuDevice device) {
    this.loop = loop;
    this.device = device;
    this.general = new Regions(loop, device);
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    return specialized.run(inputs);
  }

  @Override
  public void promote() {
    specialized.promote(Operand.typesOf(loop.body().parameters()));
  }

  private Program compile(List<ValueType> given) {
    // A list's type sharpens as it fills, so the declared one stands.
    List<ValueType> types =
        IntStream.range(0, given.size())
            .mapToObj(
                i ->
                    given.get(i) instanceof ListType
                        ? loop.body().parameters().get(i).type()
                        : given.get(i))
            .toList();
    Iteration once = Iteration.of(loop, types);
    if (once == null) {
      return general;
    }
    Hoisting hoisting = Hoisting.of(loop, types);
    if (hoisting == null) {
      return steady(loop, once, types);
    }
    Program prelude = new CompiledProgram(hoisting.prelude(), types, device);
    List<ValueType> all =
        Stream.concat(types.stream(), Operand.typesOf(hoisting.prelude().results()).stream())
            .toList();
    Program rest = steady(hoisting.loop(), requireNonNull(Iteration.of(hoisting.loop(), all)), all);
    return new Program() {
      @Override
      public List<Datum> run(List<Datum> inputs) {
        List<Datum> values = new ArrayList<>(inputs);
        values.addAll(prelude.run(inputs));
        return rest.run(values);
      }

      @Override
      public void promote() {
        prelude.promote();
        rest.promote();
      }
    };
  }

  private Program steady(While steady, Iteration once, List<ValueType> types) {
    Launch launch = ScalarLoop.lower(steady, types);
    KernelBody kernel = launch == null ? null : KernelEmitter.compile(launch.kernel()).orElse(null);
    if (launch == null || kernel == null) {
      return stepwise(once, types);
    }
    Launcher launcher = new Launcher(launch, kernel, device.pool());
    return inputs -> {
      Object[] arrays = new Object[inputs.size() + loop.stateSize()];
      List<Datum> results = new ArrayList<>();
      for (int i = 0; i < inputs.size(); i++) {
        arrays[i] = ((HostArray) inputs.get(i)).storage();
      }
      for (int i = 0; i < loop.stateSize(); i++) {
        HostArray result = HostArray.zeros((TensorType) types.get(i));
        arrays[inputs.size() + i] = result.storage();
        results.add(result);
      }
      // The kernel has no effects. If it fails, running the loop again by steps says why and where.
      return launcher.run(arrays) ? results : stepwise(once, types).run(inputs);
    };
  }

  private Program stepwise(Iteration once, List<ValueType> types) {
    List<Stage> stages =
        Stream.concat(Stream.ofNullable(once.unrolled()), Stream.of(once))
            .map(
                each ->
                    new Stage(
                        new CompiledProgram(each.test(), types, device),
                        new CompiledProgram(each.advance(), types, loop.stateSize(), device)))
            .toList();
    return new Program() {
      @Override
      public List<Datum> run(List<Datum> inputs) {
        List<Datum> values = new ArrayList<>(inputs);
        for (Stage stage : stages) {
          if (((HostArray) stage.test().run(values).get(0)).getLong(0) != 0) {
            stage.advance().repeat(values);
          }
        }
        return values.subList(0, loop.stateSize());
      }

      @Override
      public void promote() {
        stages.forEach(stage -> stage.advance().promote());
      }
    };
  }

  private record Stage(CompiledProgram test, CompiledProgram advance) {}
}
