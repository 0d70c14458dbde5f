package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One CPU, no registered functions, and the plain interpreter. */
final class PlainDispatcher implements Dispatcher {

  @Override
  public List<TensorHandle> execute(Op op, List<? extends Operand> inputs, Site site) {
    require(
        site.device().matches(HostHandle.DEFAULT_DEVICE),
        "there is no device %s without the runtime, dev.pantograph:pantograph.",
        site.device());
    List<Datum> data =
        inputs.stream()
            .map(input -> input instanceof TensorHandle handle ? handle.fetch() : (Datum) input)
            .toList();
    return Interpreter.run(op, data, site).stream()
        .<TensorHandle>map(datum -> new HostHandle(datum, HostHandle.DEFAULT_DEVICE))
        .toList();
  }

  @Override
  public Dispatcher entered(Dispatcher bound) {
    return this;
  }

  @Override
  public @Nullable Definition find(String name) {
    return null;
  }
}
