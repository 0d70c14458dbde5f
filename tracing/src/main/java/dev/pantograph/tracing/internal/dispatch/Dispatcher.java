package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/**
 * Runs eager ops. The runtime provides one through {@link ServiceLoader}; without it, the plain
 * interpreter does.
 */
public interface Dispatcher extends Library.Source {
  /**
   * Runs an op, or queues it, on a device that suits the site. An input is a handle, or a bare
   * array.
   */
  List<TensorHandle> execute(Op op, List<? extends Operand> inputs, Site site);

  /**
   * The way into this dispatcher's context for a thread that is bound to {@code bound}, which may
   * be that way already.
   */
  Dispatcher entered(Dispatcher bound);

  /** Null unless the name is that of a device that has components. */
  default @Nullable Replicas replicas(DeviceName name) {
    return null;
  }
}
