package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;

/** What a thread can ask a context to run: an op, or a function. */
interface Work {
  /** The work as a graph, for inputs of these types. */
  Graph lower(List<ValueType> types);

  /** The types of the results, as far as they are known before it runs. */
  List<ValueType> infer(List<? extends Operand> inputs);

  /**
   * Where each of so many results will be. It makes the checks of devices that {@link #run} would,
   * and needs no input's value.
   */
  List<? extends DeviceRef> locate(
      Binding binding, List<TensorHandle> inputs, Site site, int results);

  /** Runs it on this thread, waiting for the inputs if need be. */
  List<TensorHandle> run(Binding binding, List<TensorHandle> inputs, Site site);
}
