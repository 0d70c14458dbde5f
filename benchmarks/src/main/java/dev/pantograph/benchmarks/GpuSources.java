package dev.pantograph.benchmarks;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.gpu.internal.source.CPrinter;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.internal.structure.Flattener;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Writes to a folder every kernel that a large GPU might run for the workloads, at sizes that fill
 * one. It needs no device.
 */
public final class GpuSources {
  private static final Target TARGET = Target.ofWorkGroups(256, 4 * 132, 4096, true);

  private GpuSources() {}

  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createDirectories(Path.of(arguments[0]));
    for (Workload workload : Workload.values()) {

      TracingContext trace = TracingContext.create(workload.method);
      List<Tensor> parameters =
          workload
              .largeShapes()
              .map(shape -> trace.addParameter(TensorSpec.of(DType.FLOAT32, shape)))
              .toList();
      Fn<List<Tensor>, Object> function =
          Context.getDefault().jit(in -> workload.call.apply(new Workloads(), in));
      Flattener results = new Flattener();
      results.flatten(trace.call(() -> function.apply(parameters)));
      Graph graph = ((ExportedFunction) trace.finish(results.tensors())).graph();
      List<ValueType> types = Operand.typesOf(graph.parameters());
      List<String> kernels =
          Plan.of(Preparation.prepare(graph, types, TARGET), TARGET, new Conditions(types))
              .steps()
              .stream()
              .flatMap(GpuSources::launches)
              .map(launch -> CPrinter.print(launch, 0, TARGET).text())
              .distinct()
              .toList();
      for (int i = 0; i < kernels.size(); i++) {
        Files.writeString(folder.resolve(workload + "-" + i + ".cl"), kernels.get(i));
      }
    }
  }

  private static Stream<Launch> launches(Step step) {
    Launch whole = step instanceof Step.Repeat loop ? loop.whole() : null;
    if (whole != null) {
      return Stream.of(whole);
    }
    if (step instanceof Step.Product product) {
      return product.ways().stream().flatMap(List::stream);
    }
    return step instanceof Step.Launches own
        ? own.launches().stream()
        : step.blocks().stream().flatMap(List::stream).flatMap(GpuSources::launches);
  }
}
