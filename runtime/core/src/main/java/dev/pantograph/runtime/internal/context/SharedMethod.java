package dev.pantograph.runtime.internal.context;

import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.function.Traceable;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A traced method for all the objects of its class. Its receiver is its first argument, so each
 * object has traces of its own, which do not keep it alive.
 */
public final class SharedMethod {
  /** The system property that makes such methods run eagerly, for debugging. */
  public static final String EAGER = "pantograph.eager";

  private final Method method;
  private final Map<Engine, CachedFunction> functions = new ConcurrentHashMap<>();

  public SharedMethod(Method method) {
    this.method = method;
  }

  /** Whether a call is to go to {@link #invoke}, and not run the method as it is written. */
  public static boolean compiles() {
    return !Scope.current().runsMethodsAsWritten() && !Boolean.getBoolean(EAGER);
  }

  /** Its function on the context that is bound to the thread, or else on the default one. */
  public CachedFunction function() {
    Engine engine = Engine.current();
    CachedFunction known = functions.get(engine);
    if (known != null) {
      return known;
    }
    functions.keySet().removeIf(other -> other.router().isClosed());
    return functions.computeIfAbsent(
        engine, key -> new CachedFunction(engine, Traceable.unbound(method)));
  }

  public @Nullable Object invoke(@Nullable Object[] arguments) {
    return function().invoke(arguments);
  }
}
