package dev.pantograph.runtime.internal.context;

import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.routing.CompiledFunction;
import dev.pantograph.runtime.internal.routing.Router;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A trace's function on a context, which lasts until the trace is evicted or its owner is
 * collected. It is linked to its own callees, and so goes on working if its name is removed.
 */
final class Lease extends WeakReference<Object> {
  private final ExportedFunction function;
  private final Function<String, @Nullable ImportRule> ops;
  private final CompiledFunction compiled;

  Lease(
      Object owner,
      ReferenceQueue<Object> abandoned,
      ExportedFunction function,
      Function<String, @Nullable ImportRule> ops,
      Router router,
      AtomicInteger compileCount) {
    super(owner, abandoned);
    // What knows the captures would keep the owner alive.
    this.function = function.capturing(List::of);
    this.ops = ops;
    List<@Nullable TensorType> open = new ArrayList<>();
    for (Value parameter : function.graph().parameters()) {
      open.add(
          parameter.type() instanceof TensorType type && type.shape().hasRank() && !type.isStatic()
              ? type
              : null);
    }
    this.compiled =
        new CompiledFunction(
            function.label(), this.function::name, router, this::lower, open, compileCount);
  }

  private Graph lower(List<ValueType> types) {
    if (function.importsAsItself(types)) {
      return function.graph();
    }
    List<Definition> all = function.definitions();
    return Importer.lower(Library.link(all.get(0), Library.Source.of(all, ops)), types);
  }

  ExportedFunction function() {
    return function;
  }

  CompiledFunction compiled() {
    return compiled;
  }
}
