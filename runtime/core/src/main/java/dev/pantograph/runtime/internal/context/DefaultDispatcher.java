package dev.pantograph.runtime.internal.context;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.routing.Binding;
import dev.pantograph.tracing.internal.dispatch.Dispatcher;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** Sends the eager ops of threads that have no context bound to the default one. */
public final class DefaultDispatcher implements Dispatcher {
  /** The default context's engine. */
  public static final Engine ENGINE = new Engine(Options.of(1, false));

  private final Binding binding = ENGINE.router().unbound();

  /** For {@link ServiceLoader}. */
  public DefaultDispatcher() {}

  @Override
  public List<TensorHandle> execute(Op op, List<? extends Operand> inputs, Site site) {
    return binding.execute(op, inputs, site);
  }

  @Override
  public Dispatcher entered(Dispatcher bound) {
    return binding.entered(bound);
  }

  @Override
  public @Nullable Definition find(String name) {
    return binding.find(name);
  }

  @Override
  public @Nullable ImportRule findOp(String type) {
    return binding.findOp(type);
  }
}
