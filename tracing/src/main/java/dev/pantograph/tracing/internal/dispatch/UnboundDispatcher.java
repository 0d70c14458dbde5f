package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/**
 * Serves threads that have no context bound. Finding the runtime searches the whole class path, so
 * that waits for the first op that needs it.
 */
enum UnboundDispatcher implements Dispatcher {
  INSTANCE;

  private static final class Found {
    static final Dispatcher DISPATCHER =
        ServiceLoader.load(Dispatcher.class, Dispatcher.class.getClassLoader())
            .findFirst()
            .orElseGet(PlainDispatcher::new);
  }

  @Override
  public List<TensorHandle> execute(Op op, List<? extends Operand> inputs, Site site) {
    return Found.DISPATCHER.execute(op, inputs, site);
  }

  @Override
  public Dispatcher entered(Dispatcher bound) {
    return Found.DISPATCHER.entered(bound);
  }

  @Override
  public @Nullable Definition find(String name) {
    return Found.DISPATCHER.find(name);
  }

  @Override
  public @Nullable ImportRule findOp(String type) {
    return Found.DISPATCHER.findOp(type);
  }
}
