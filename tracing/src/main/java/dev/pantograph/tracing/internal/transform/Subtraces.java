package dev.pantograph.tracing.internal.transform;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.bytecode.BytecodeInterpreter;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.guard.Reads;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Traces a function apart, so that a transform can rewrite its graph, whether or not the thread is
 * tracing.
 */
final class Subtraces {
  private Subtraces() {}

  /** {@code context} are tensors of the place where the graph will be used. */
  static Region trace(
      List<Tensor> context,
      List<ValueType> types,
      Function<List<Tensor>, List<? extends Tensor>> body) {
    Supplier<Region> record = () -> Trace.function(Dispatch.traceFor(context)).record(types, body);
    return BytecodeInterpreter.active() != null ? record.get() : interpreted(record);
  }

  static List<Tensor> withCaptures(List<Tensor> tensors, Region region) {
    return Stream.concat(tensors.stream(), region.captures().stream().map(TensorHandle.class::cast))
        .toList();
  }

  /** For eager code, whose one run this is. */
  private static <R> R interpreted(Supplier<R> body) {
    Reads reads = new Reads(List.of());
    try {
      return BytecodeInterpreter.interpreting(reads, body);
    } finally {
      reads.reports().forEach(Runnable::run);
    }
  }
}
