package dev.pantograph.tracing;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.bytecode.Closure;
import java.io.Serializable;
import java.util.function.Function;

/**
 * A function that Pantograph can trace. It is serializable because that is how a lambda reveals its
 * body. It takes one argument: a record carries several.
 */
@FunctionalInterface
public interface Fn<A, R> extends Function<A, R>, Serializable {
  /** Unlike the JDK's, this composition lets a trace see both functions. */
  @Override
  default <V> Function<A, V> andThen(Function<? super R, ? extends V> after) {
    requireNonNull(after);
    return (Fn<A, V>) argument -> Closure.apply(after, Closure.apply(this, argument));
  }

  /** Unlike the JDK's, this composition lets a trace see both functions. */
  @Override
  default <V> Function<V, R> compose(Function<? super V, ? extends A> before) {
    requireNonNull(before);
    return (Fn<V, R>) argument -> Closure.apply(this, Closure.apply(before, argument));
  }
}
