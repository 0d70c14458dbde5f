package dev.pantograph.spark.internal;

import com.google.protobuf.ByteString;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.wire.FunctionFiles;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.RegisteredFunction;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A function as it travels: its FunctionDefs, and the values that its captures had when it left.
 * Each executor gets one copy.
 */
public final class Shipment implements Serializable {
  private static final long serialVersionUID = 1;

  /** Spark runs a task on each core already. */
  private static final Context CONTEXT = Context.builder().threadsPerDevice(1).build();

  /** By content, so that new weights meet the code that is compiled already. */
  private static final RecentlyUsed<ByteString, RegisteredFunction> FUNCTIONS =
      new RecentlyUsed<>(32);

  private static final AtomicInteger LOADS = new AtomicInteger();

  private final byte[] library;
  private final Tensors weights;
  private final boolean[] variables;
  private transient @Nullable UnaryOperator<List<Tensor>> opened;

  public Shipment(ExportedFunction function) {
    List<Tensor> captures =
        function.captures().stream().map(capture -> ((TensorHandle) capture).asUserSees()).toList();
    library = function.toLibrary().toByteArray();
    weights = new Tensors(captures);
    variables = new boolean[captures.size()];
    IntStream.range(0, variables.length)
        .forEach(i -> variables[i] = captures.get(i) instanceof Variable);
  }

  /** The function of the declared inputs. */
  synchronized UnaryOperator<List<Tensor>> open() {
    if (opened == null) {
      RegisteredFunction function = FUNCTIONS.get(ByteString.copyFrom(library), Shipment::load);
      List<Tensor> values = weights.open();
      List<Tensor> captures =
          IntStream.range(0, variables.length)
              .mapToObj(i -> variables[i] ? Variable.of(values.get(i)) : values.get(i))
              .toList();
      opened = inputs -> function.apply(Stream.concat(inputs.stream(), captures.stream()).toList());
    }
    return opened;
  }

  private static RegisteredFunction load(ByteString library) {
    LOADS.incrementAndGet();
    List<Definition> all =
        FunctionFiles.parse(library.toByteArray()).getFunctionList().stream()
            .map(Definition::new)
            .toList();
    return CONTEXT.call(() -> RegisteredFunction.unlisted(all.get(0), Library.Source.of(all)));
  }

  /** How many functions this JVM has had to load. */
  public static int loads() {
    return LOADS.get();
  }
}
